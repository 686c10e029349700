"""The project's decorators: how kernels are compiled, cached and spread over threads."""

import hashlib
import logging
import pickle
import tempfile
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import event
from numba.core.serialize import dumps
from numba.core.types.misc import unliteral
from numba.extending import overload, register_jitable

from timitid.errors import TimitidError
from timitid.parallel import charge, spread
from timitid.store.atomic import write_atomically

if numba.config.DISABLE_JIT:
    raise TimitidError("timitid's kernels exist only as compiled code: unset NUMBA_DISABLE_JIT.")

# Not `fastmath=True`: its `nnan` and `ninf` would make -inf test as finite.
_OPTIONS = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}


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


class _CacheFiles:
    """In place of Numba's numbered files and their index, which two machines can mix up.

    A file is named after its signature and CPU, and zlib's checksum tells a damaged one.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._stem = f"{CACHE_FOLDER}/{function.__module__[16:]}.{function.__name__}"

    def load(self, key: object) -> Any:
        with suppress(OSError, zlib.error):
            return pickle.loads(zlib.decompress(self._path(key).read_bytes()))

    def save(self, key: object, data: object) -> None:
        with suppress(TimitidError):
            write_atomically(self._path(key), zlib.compress(dumps(data), 0), sync=False)

    def _path(self, key: object) -> Path:
        return Path(f"{self._stem}-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")


def _ignoring_literals(compiled: Any) -> Any:
    """Numba would compile the function again for each constant that a caller passes."""
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return compiled


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
    try:
        compiled = numba.njit(function, nogil=True, cache=bool(CACHE_FOLDER), **_OPTIONS)
    finally:
        numba.config.CACHE_DIR = users_folder
    if CACHE_FOLDER:
        compiled._cache._cache_file = _CacheFiles(function)
    return cast(Function, _ignoring_literals(compiled))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a piece of an inner loop. It allocates nothing, so it counts no references."""
    options = _OPTIONS | {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, _ignoring_literals(numba.njit(function, **options)))


def driver[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a training loop: compiled where a kernel calls it, plain Python where Python does."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def summed_over_blocks(step: Callable[..., Any]) -> Callable[..., Any]:
    """Turn the kernel `step(block, *args)` into `total(blocks, *args)`, the sum of its arrays.

    Called from Python, the blocks are spread over threads. Called from a kernel, they run in turn.
    The order of the sum is the same, so the result never depends on the number of threads.
    """

    def total(blocks: int, *args: Any) -> Any:
        return sum(spread(lambda block: step(block, *args), range(blocks)))

    def in_turn(blocks: int, *args: Any) -> Any:
        result = step(0, *args)
        for block in range(1, blocks):
            part, sums = step(block, *args).ravel(), result.ravel()
            for index in range(len(sums)):
                sums[index] += part[index]
        return result

    in_turn.__qualname__ = f"{step.__name__}_in_turn"  # Numba names machine code after this
    overload(total, jit_options=_OPTIONS, strict=False)(lambda blocks, *args: in_turn)
    return total


def drive[Function: Callable[..., Any]](loop: Function, blocks: int) -> Function:
    """A kernel that is a training loop, in the form that suits data of so many blocks.

    With one block, Python between the steps would cost as much as the steps. With several,
    it costs nothing, and lets each step use every idle core.
    """
    return loop if blocks == 1 else cast(Function, loop.py_func)  # type: ignore[attr-defined]


@cache
def _announce_compiling() -> None:
    logging.getLogger("timitid").info("Compiling for this CPU. Later runs skip this.")


class _CompileListener(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith(__package__):
            _announce_compiling()

    def on_end(self, ended: event.Event) -> None:
        pass


class _CompilerClock(event.Listener, threading.local):
    """Keeps compiling, and loading from the cache, out of the reported CPU times."""

    depth, began = 0, 0.0

    def on_start(self, started: event.Event) -> None:
        if self.depth == 0:
            self.began = time.thread_time()
        self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            charge(self.began - time.thread_time())


event.register("numba:compile", _CompileListener())
event.register("numba:compiler_lock", _CompilerClock())
