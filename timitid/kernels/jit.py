"""The project's decorators: how kernels are compiled, and spread over threads."""

import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numba
from numba.core import cgutils, event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.types.misc import unliteral
from numba.extending import intrinsic, overload

from timitid.errors import TimitidError
from timitid.kernels.caching import CACHE_FOLDER, Cache
from timitid.parallel import charge, spread
from timitid.text import log

if numba.config.DISABLE_JIT:
    raise TimitidError("timitid's kernels exist only as compiled code: unset NUMBA_DISABLE_JIT.")

# Not `fastmath=True`: its `nnan` and `ninf` would make -inf test as finite.
_OPTIONS = {"fastmath": {"contract", "nsz"}, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Unfinished(JITCodeLibrary):
    """IR to link into a kernel. Numba would optimise it and make machine code at every level."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _PieceCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = library = _Unfinished(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        # Numba knows a function by its entry point, which must be a builtin. This one is not run.
        result = super().compile_extra(function)._replace(entry_point=object().__sizeof__)
        context.insert_user_function(result.entry_point, result.fndesc, [library])
        return result


_PIECE = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": _PieceCompiler}


def _piece(function: Any, **options: bool) -> Any:
    """Numba would also compile the function again for each constant that a caller passes."""
    compiled = numba.njit(function, **_PIECE, **options)
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return compiled


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    compiled, piece = numba.njit(function, nogil=True, **_OPTIONS), _piece(function)
    compiled.get_call_template = piece.get_call_template  # for when another kernel calls it
    compiled.get_overload = piece.get_overload
    if CACHE_FOLDER:
        compiled._cache = Cache(function)
    return cast(Function, compiled)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a piece of an inner loop. It allocates nothing, so it counts no references."""
    return cast(Function, _piece(function, _nrt=False, forceinline=True))


@intrinsic
def zeros(_: Any, shape: Any, dtype: Any) -> Any:
    """Numba's `np.zeros` takes a tenth of a second to compile, for each kind of array."""
    array = numba.types.Array(dtype.dtype, getattr(shape, "count", 1), "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        from numba.np import arrayobj  # slow to import, and only compiling needs it

        _, sizes = arrayobj._parse_empty_args(context, builder, signature, args)
        new = arrayobj._empty_nd_impl(context, builder, array, sizes)
        cgutils.memset(builder, new.data, builder.mul(new.itemsize, new.nitems), 0)
        return new._getvalue()

    return array(shape, dtype), generate


def summed_over_blocks(step: Callable[..., Any]) -> Callable[..., Any]:
    """Turn the kernel `step(block, blocks, *args)` into `total(blocks, *args)`, its sum.

    Called from Python, the blocks are spread over threads and summed in order, so the result never
    depends on the number of threads. A kernel may call it only where there is one block.
    """

    def total(blocks: int, *args: Any) -> Any:
        return sum(spread(lambda block: step(block, blocks, *args), range(blocks)))

    def alone(blocks: int, *args: Any) -> Any:
        return step(0, 1, *args)

    alone.__qualname__ = f"{step.__name__}_alone"  # Numba names machine code after this
    overload(total, jit_options=_PIECE, strict=False)(lambda blocks, *args: alone)
    return total


@cache
def _announce_compiling() -> None:
    log.info("Compiling for this CPU. Later runs skip this.")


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
