"""The container that every stored file shares: a tag, a JSON header, named arrays, a checksum."""

import json
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5o, h5p, h5s, h5t

from timitid.errors import StoreError
from timitid.store.atomic import write_atomically
from timitid.store.migrations import MIGRATIONS

FORMAT_VERSION = 2
# The group for large arrays that few readers need. It has a checksum of its own.
ATTACHED = "attached"

_UNDATED, _WITH_GROUPS = h5p.create(h5p.DATASET_CREATE), h5p.create(h5p.LINK_CREATE)
_UNDATED.set_obj_track_times(False)
_WITH_GROUPS.set_create_intermediate_group(True)
_WITH_GROUPS.set_char_encoding(h5t.CSET_UTF8)

type Header = dict[str, Any]
type Arrays = dict[str, np.ndarray]
type Tree = dict[str, Any]  # arrays, and trees as HDF5's groups


def write(path: Path, kind: str, header: Header, arrays: Tree, **options: Any) -> None:
    """Store `arrays` (numbers, or `str` objects) and `header` as a file of this `kind`."""
    datasets = {name: _encoded(array) for name, array in flattened(arrays).items()}
    datasets["header"] = _encoded(np.array([json.dumps(header)], dtype=object))
    # Built in memory, because HDF5 does not recover from a full disk.
    with h5py.File.in_memory(libver=("v108", "v108")) as file:
        file.attrs["format"] = np.bytes_(f"timitid-{kind}")
        file.attrs["version"] = FORMAT_VERSION
        for name, data in datasets.items():
            add_dataset(file, name, data)
        attached = {n: datasets.pop(n) for n in list(datasets) if _is_attached(n)}
        file.attrs["crc32"] = _checksum(datasets)
        if attached:
            file[ATTACHED].attrs["crc32"] = _checksum(attached)
        file.flush()
        image = file.id.get_file_image()
    write_atomically(path, image, **options)


def add_dataset(file: h5py.File, name: str, array: np.ndarray) -> None:
    """Through h5py's low level, which is several times as fast on small datasets."""
    kind, space = h5t.py_create(array.dtype, logical=True), h5s.create_simple(array.shape)
    path = name.encode(errors="surrogateescape")
    dataset = h5d.create(file.id, path, kind, space, dcpl=_UNDATED, lcpl=_WITH_GROUPS)
    dataset.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(array))


def datasets_of(
    file: h5py.File, wanted: Callable[[str], bool] = bool, floats: type | None = None
) -> Arrays:
    """Those with a `wanted` path, likewise. HDF5 converts any to `floats` as it reads them."""
    found: Arrays = {}

    def visit(path: bytes, info: h5o.ObjInfo) -> None:
        if info.type == h5o.TYPE_DATASET and wanted(name := path.decode(errors="surrogateescape")):
            dataset = h5d.open(file.id, path)
            stored = dataset.dtype
            found[name] = np.empty(
                dataset.shape, floats if floats and stored.kind == "f" else stored
            )
            dataset.read(h5s.ALL, h5s.ALL, found[name])

    h5o.visit(file.id, visit, info=True)
    return found


def read(path: Path, kind: str, *, attached: bool = False) -> tuple[Header, Tree]:
    """What `write` stored, in today's format, or `StoreError` with the reason why not."""
    if not path.is_file():
        raise StoreError(f"{path} is a folder." if path.is_dir() else f"{path} does not exist.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            _check_tag(path, kind, file.attrs)
            datasets = datasets_of(file, lambda name: not _is_attached(name))
            whole, version = file.attrs["crc32"] == _checksum(datasets), int(file.attrs["version"])
            if attached and ATTACHED in file:
                datasets |= (more := datasets_of(file, _is_attached))
                whole &= file[ATTACHED].attrs["crc32"] == _checksum(more)
    except PermissionError as error:
        raise StoreError(f"Cannot read {path}: permission denied.") from error
    except StoreError, MemoryError:
        raise
    except Exception as error:  # h5py has no one error for a damaged file
        raise StoreError(f"{path} is damaged, or is not a timitid {kind} file.") from error
    if not whole:
        raise StoreError(f"{path} is damaged: its contents do not match its checksum.")
    header = json.loads(_decoded(datasets.pop("header"))[0])
    arrays: Tree = {}
    for name, data in datasets.items():
        *groups, last = name.split("/")
        tree = arrays
        for group in groups:
            tree = tree.setdefault(group, {})
        tree[last] = _decoded(data)
    for earlier in range(version, FORMAT_VERSION):
        if migrate := MIGRATIONS.get((earlier, kind)):
            migrate(header, arrays)
    return header, arrays


def flattened(tree: Tree, above: str = "") -> Arrays:
    """The arrays by their paths in the file."""
    found: Arrays = {}
    for name, item in tree.items():
        path = above + name
        found |= flattened(item, f"{path}/") if isinstance(item, dict) else {path: item}
    return found


def _check_tag(path: Path, kind: str, attributes: Mapping[str, Any]) -> None:
    found = np.bytes_(attributes.get("format", "")).decode()
    if not found.startswith("timitid-"):
        raise StoreError(f"{path} is an HDF5 file, but not one of timitid's.")
    if attributes["version"] > FORMAT_VERSION:
        raise StoreError(
            f"{path} has store format {attributes['version']}, newer than the {FORMAT_VERSION} "
            "that this timitid reads: upgrade timitid."
        )
    if found != f"timitid-{kind}":
        raise StoreError(f"{path} is a {found.removeprefix('timitid-')} file, not a {kind} file.")


def _is_attached(name: str) -> bool:
    return name.startswith(f"{ATTACHED}/")


def _checksum(datasets: Arrays) -> int:
    crc = 0
    for name in sorted(datasets):
        crc = zlib.crc32(datasets[name].data, zlib.crc32(name.encode(), crc))
    return crc


def _encoded(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "OU":
        return np.ascontiguousarray(array)
    text = np.array([item.encode(errors="surrogateescape") for item in array], dtype=bytes)
    return text.astype(h5py.string_dtype("utf-8", text.itemsize))


def _decoded(data: np.ndarray) -> np.ndarray:
    if data.dtype.kind != "S":
        return data
    return np.array([item.decode(errors="surrogateescape") for item in data.tolist()], dtype=object)
