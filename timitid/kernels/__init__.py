"""All Numba code. Arrays in, arrays out: no I/O, no validation, no knowledge of corpora."""
