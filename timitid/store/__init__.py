"""HDF5 in and out: the only code that imports h5py."""
