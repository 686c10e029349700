"""The container that every stored file shares: a tag, a JSON header, named arrays, a checksum."""

import io
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from timitid.errors import StoreError
from timitid.store.atomic import write_atomically
from timitid.store.migrations import MIGRATIONS

FORMAT_VERSION = 2
# The group for large arrays that few readers need. It has a checksum of its own.
ATTACHED = "attached"

type Header = dict[str, Any]
type Arrays = dict[str, np.ndarray]
type Tree = dict[str, Any]  # arrays, and trees as HDF5's groups


def write(path: Path, kind: str, header: Header, arrays: Tree, **options: Any) -> None:
    """Store `arrays` (numbers, or `str` objects) and `header` as a file of this `kind`."""
    datasets = {name: _encoded(array) for name, array in flattened(arrays).items()}
    datasets["header"] = _encoded(np.array([json.dumps(header)], dtype=object))
    # Built in memory, because HDF5 does not recover from a full disk.
    image = io.BytesIO()
    with h5py.File(image, "w", libver=("v108", "v108")) as file:
        file.attrs["format"] = np.bytes_(f"timitid-{kind}")
        file.attrs["version"] = FORMAT_VERSION
        for name, data in datasets.items():
            file[name] = data
        attached = {n: datasets.pop(n) for n in list(datasets) if n.startswith(f"{ATTACHED}/")}
        file.attrs["crc32"] = _checksum(datasets)
        if attached:
            file[ATTACHED].attrs["crc32"] = _checksum(attached)
    write_atomically(path, image.getvalue(), **options)


def read(path: Path, kind: str, *, attached: bool = False) -> tuple[Header, Tree]:
    """What `write` stored, in today's format, or `StoreError` with the reason why not."""
    if not path.is_file():
        raise StoreError(f"{path} is a folder." if path.is_dir() else f"{path} does not exist.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            _check_tag(path, kind, file.attrs)
            datasets, version = _datasets(file), int(file.attrs["version"])
            whole = file.attrs["crc32"] == _checksum(datasets)
            if attached and ATTACHED in file:
                datasets |= (more := _datasets(file[ATTACHED]))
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


def _datasets(group: h5py.Group) -> Arrays:
    found: Arrays = {}
    for item in (item for name, item in group.items() if name != ATTACHED):
        found |= _datasets(item) if isinstance(item, h5py.Group) else {item.name[1:]: item[...]}
    return found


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
