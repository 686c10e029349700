"""Files that a sweep can compute again: blocks of features, and parts of models and scores."""

import re
from pathlib import Path

from timitid.errors import StoreError
from timitid.store import container
from timitid.store.container import Header, Tree

FEATURES, PARTS = "features", "parts"  # their folders within a run's
NAME = re.compile(r"[0-9a-f]{32}(-[0-9a-f]{32})?\.h5")  # keys, which no user's file is named after


def save(path: Path, header: Header, arrays: Tree) -> None:
    container.write(path, "work", header | {"file": path.name}, arrays, sync=False)


def load(path: Path) -> tuple[Header, Tree]:
    header, arrays = container.read(path, "work")
    if header["file"] != path.name:
        raise StoreError(f"{path} has been replaced by another file.")
    return header, arrays


def find(path: Path) -> tuple[Header, Tree] | None:
    """What is stored there, if it is whole."""
    try:
        return load(path)
    except StoreError:
        return None
