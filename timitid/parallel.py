"""Threads for serial `nogil` kernels, and the CPU clock that follows work across them."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from timitid.errors import TimitidError


class _ThreadState(threading.local):
    pool: ThreadPoolExecutor | None = None
    is_worker = False
    charged_seconds = 0.0


_state = _ThreadState()
_blas = threading.Lock()


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and new libraries come with imports."""
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Only the first of overlapping callers sets the limit: a later one would "restore" it to 1."""
    with ExitStack() as stack:
        if _blas.acquire(blocking=False):
            stack.callback(_blas.release)
            stack.enter_context(_libraries(len(sys.modules)).limit(limits=1, user_api="blas"))
        yield


def available_cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def threads(jobs: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """A pool of `jobs` threads (default: every core), which `spread` uses inside this block."""
    if jobs is not None and jobs < 1:
        raise TimitidError(f"jobs must be at least 1, not {jobs}.")
    jobs = jobs or available_cores()

    def join_pool() -> None:
        _state.pool, _state.is_worker = shared, True

    pool = ThreadPoolExecutor(jobs, "timitid", initializer=join_pool)
    shared = pool if jobs > 1 else None
    outer = _state.pool, _state.is_worker
    _state.pool, _state.is_worker = shared, False
    try:
        with _one_blas_thread():
            yield pool
    finally:
        _state.pool, _state.is_worker = outer
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for running work


def spread[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`map`, in order, on whichever threads of the pool are idle. Calls may nest."""
    pool, calls = _state.pool, [(function, item) for item in items]
    if pool is None or len(calls) < 2:
        return [function(item) for _, item in calls]

    def call(index: int) -> tuple[Result, float]:
        return timed(*calls[index])

    futures = [pool.submit(call, index) for index in range(len(calls))]
    results = {}
    try:
        # A worker that only waited could deadlock the pool, so it takes back what has not begun.
        for index in reversed(range(len(calls))):
            if _state.is_worker and futures[index].cancel():
                results[index] = call(index)[0]
        for index, future in enumerate(futures):
            if index not in results:
                results[index], seconds = future.result()
                charge(seconds)
    finally:
        for future in futures:
            future.cancel()
        calls.clear()  # cancelled calls stay in the pool's queue, and must not pin large arrays
    return [results[index] for index in range(len(futures))]


def cpu_seconds() -> float:
    """This thread's CPU time, plus what was spent elsewhere on its behalf."""
    return time.thread_time() + _state.charged_seconds


def timed[Result](function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """The function's result, and its CPU time."""
    began = cpu_seconds()
    return function(*arguments), cpu_seconds() - began


def charge(seconds: float) -> None:
    _state.charged_seconds += seconds
