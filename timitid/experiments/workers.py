"""Where tasks run. Threads and Dask are both a `concurrent.futures.Executor`."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timitid.errors import TimitidError
from timitid.experiments.keys import code_version
from timitid.parallel import available_cores, threads

_CONNECT_SECONDS = 5


@dataclass(frozen=True)
class Workers:
    executor: Executor
    width: int  # how many tasks run at once
    visible: tuple[str, ...] = ()  # what a worker on another machine must be able to see

    def run[Result](
        self, tasks: Iterable[Callable[[], Result]], step: Callable[[], None] = lambda: None
    ) -> list[Result]:
        """Every task's result, in order. The first error ends them all."""
        futures = [
            self.executor.submit(_checked, code_version(), self.visible, task) for task in tasks
        ]
        try:
            for future in as_completed(futures):
                future.result()
                step()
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
        if not client.nthreads():
            logging.getLogger("timitid").info("Waiting for the scheduler's first worker.")
            client.wait_for_workers(1)
        for address, found in client.run(_probe(paths)).items():
            _check_worker(f"The worker at {address}", code_version(), *found)
        try:
            yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()), paths)
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            raise TimitidError(
                "The cluster lost its workers or its scheduler. What was finished is stored: "
                "run the same command again."
            ) from error


def _probe(paths: tuple[str, ...]) -> Callable[[], tuple[str, list[str]]]:
    def probe() -> tuple[str, list[str]]:  # nested, so that it is sent whole, and needs no timitid
        try:
            from timitid.experiments.keys import code_version

            version = code_version()
        except ImportError:
            version = "missing"
        return version, [path for path in paths if not Path(path).exists()]

    return probe
