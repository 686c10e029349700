"""The project's decorators: how kernels are compiled, cached and spread over threads."""

import hashlib
import logging
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.extending import overload, register_jitable

from timitid.parallel import spread

Function = TypeVar("Function", bound=Callable[..., Any])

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


_CACHE_FOLDER = _cache_folder()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        compiled = numba.njit(function, nogil=True, cache=bool(_CACHE_FOLDER), **_OPTIONS)
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a piece of an inner loop. It allocates nothing, so it counts no references."""
    options = _OPTIONS | {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(function, **options))


def driver(function: Function) -> Function:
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
        result = step(blocks - blocks, *args)  # a literal 0 would compile `step` a second time
        for block in range(1, blocks):
            part, sums = step(block, *args).ravel(), result.ravel()
            for index in range(len(sums)):
                sums[index] += part[index]
        return result

    in_turn.__qualname__ = f"{step.__name__}_in_turn"  # Numba names machine code after this
    overload(total, jit_options=_OPTIONS, strict=False)(lambda blocks, *args: in_turn)
    return total


def drive(loop: Function, blocks: int) -> Function:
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


event.register("numba:compile", _CompileListener())
