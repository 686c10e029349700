"""Write a file so that a reader sees all of it or none."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from timitid.errors import trying

PARTIAL_SUFFIX = ".timitid-partial"


def write_atomically(path: Path, content: bytes, **options: Any) -> None:
    with replacing(path, **options) as file:
        file.write(content)


@contextmanager
def replacing(path: Path, *, sync: bool = True, private: Path | None = None) -> Iterator[BinaryIO]:
    """Write a sibling and rename it. `sync=False` suits files that can be computed again.

    A file for its owner alone names that sibling as `private`.
    """
    partial = private or path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    with trying(f"write {path}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.unlink(missing_ok=True)
            with partial.open("x+b") as file:
                if private:
                    partial.chmod(0o600)
                if path.exists():  # a file that its owner made private stays so
                    partial.chmod(path.stat().st_mode & 0o777 | 0o600)
                yield file
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
