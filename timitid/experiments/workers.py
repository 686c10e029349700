"""Where tasks run. Threads and Dask are both a `concurrent.futures.Executor`."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timitid.errors import TimitidError
from timitid.experiments.keys import code_version
from timitid.parallel import available_cores, threads
from timitid.text import log

_CONNECT_SECONDS, _PATIENCE = 5, 60  # for a scheduler, and for its first or next worker
_LOST = "What was finished is stored: run the same command again."


@dataclass(frozen=True)
class Workers:
    executor: Executor
    width: int  # how many tasks run at once
    visible: tuple[str, ...] = ()  # what a worker on another machine must be able to see
    check: Callable[[], None] = lambda: None  # raises if no result can come any more

    def run[Result](
        self, tasks: Iterable[Callable[[], Result]], step: Callable[[], None] = lambda: None
    ) -> list[Result]:
        """Every task's result, in order. The first error ends them all."""
        futures = [
            self.executor.submit(_checked, code_version(), self.visible, task) for task in tasks
        ]
        try:
            waiting = set(futures)
            while waiting:
                done, waiting = wait(waiting, 1, FIRST_COMPLETED)
                for future in done:
                    future.result()
                    step()
                if not done:
                    self.check()
                    # `wait` never returns what a pool cancelled as it shut down.
                    if any(future.cancelled() for future in waiting):
                        raise CancelledError
        finally:
            for future in futures:
                future.cancel()
        return [future.result() for future in futures]


def _checked[Result](version: str, visible: tuple[str, ...], task: Callable[[], Result]) -> Result:
    """Workers may join a cluster at any time, so each task checks its own."""
    _check_worker("A worker", version, code_version(), [p for p in visible if not Path(p).exists()])
    return task()


def _check_worker(worker: str, ours: str, theirs: str, unseen: list[str]) -> None:
    if theirs != ours:
        raise TimitidError(f"{worker} has timitid {theirs}, not {ours}: install the same on all.")
    if unseen:
        raise TimitidError(
            f"{worker} cannot see {unseen[0]}: the corpus and the run's folder must be at the "
            "same paths on every machine."
        )


@contextmanager
def connect(jobs: int | None, scheduler: Any, visible: Iterable[str]) -> Iterator[Workers]:
    """`jobs` threads, or the workers of `scheduler`: a Dask client, or its scheduler's address."""
    if scheduler is None:
        with threads(jobs) as pool:
            yield Workers(pool, jobs or available_cores())
        return
    try:
        import distributed
    except ImportError as error:
        raise TimitidError(
            "A scheduler needs Dask: install timitid with its extra 'dask'."
        ) from error
    with ExitStack() as stack:
        client, paths = scheduler, tuple(visible)
        if not isinstance(scheduler, distributed.Client):
            try:
                client = distributed.Client(
                    scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, ImportError) as error:
                raise TimitidError(f"No Dask scheduler answers at {scheduler}.") from error
            stack.enter_context(client)
        seen = time.monotonic()

        def check() -> None:
            """A cluster that the client made may have its workers in a queue for hours."""
            nonlocal seen
            if client.status != "running":
                raise CancelledError
            if client.nthreads() or client.cluster:
                seen = time.monotonic()
            elif time.monotonic() - seen > _PATIENCE:
                raise TimitidError(f"The scheduler has had no worker for {_PATIENCE} s. {_LOST}")

        try:
            if not client.nthreads():
                log.warning("Waiting for the scheduler's first worker.")
            while not client.nthreads():
                check()
                time.sleep(0.2)
            for address, found in client.run(_probe(paths)).items():
                _check_worker(f"The worker at {address}", code_version(), *found)
            width = sum(client.nthreads().values())
            yield Workers(client.get_executor(pure=False), width, paths, check)
        except Exception as error:
            lost = distributed.KilledWorker, distributed.comm.CommClosedError, CancelledError
            if isinstance(error, lost) or client.status != "running":
                raise TimitidError(
                    f"The cluster lost its workers or its scheduler. {_LOST}"
                ) from error
            raise


def _probe(paths: tuple[str, ...]) -> Callable[[], tuple[str, list[str]]]:
    def probe() -> tuple[str, list[str]]:  # nested, so that it is sent whole, and needs no timitid
        try:
            from timitid.experiments.keys import code_version

            version = code_version()
        except ImportError:
            version = "missing"
        return version, [path for path in paths if not Path(path).exists()]

    return probe
