"""The kernels' machine code on disk."""

import hashlib
import pickle
import sys
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from timitid.errors import TimitidError
from timitid.store.atomic import write_atomically


def _cache_folder() -> str | None:
    """A writable folder named after all kernel sources, since Numba overlooks a changed callee."""
    here = Path(__file__).parent
    sources = b"".join(path.read_bytes() for path in sorted(here.glob("*.py")))
    name = "kernels-" + hashlib.sha256(sources + numba.__version__.encode()).hexdigest()[:16]
    for parent in (
        numba.config.CACHE_DIR or platformdirs.user_cache_dir("timitid"),
        here / "__pycache__",
    ):
        folder = Path(parent, name)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return None


CACHE_FOLDER = _cache_folder()


class Cache(NullCache):
    """In place of Numba's numbered files and their index, which two machines can mix up.

    A file is named after its signature and CPU, and zlib's checksum tells a damaged one.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._stem = f"{CACHE_FOLDER}/{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = pickle.loads(zlib.decompress(self._path(signature, context).read_bytes()))
        except OSError, zlib.error:
            return context.refresh()
        rtsys.initialize(context)  # `refresh` would import the whole compiler too
        return CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, result: Any) -> None:
        content = zlib.compress(dumps(result._reduce()), 0)
        with suppress(TimitidError):
            write_atomically(self._path(signature, result.target_context), content, sync=False)

    def _path(self, signature: Any, context: Any) -> Path:
        key = repr((signature, context.codegen().magic_tuple(), sys.version))
        return Path(f"{self._stem}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc")
