"""Progress on standard error, shown on a terminal while the `timitid` logger is at level INFO."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console

from timitid.text import log


@contextmanager
def bar(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yields the function that takes one step. Any thread may call it."""
    console = Console(stderr=True)
    main = threading.current_thread() is threading.main_thread()  # a task is a step of another bar
    if not (main and console.is_terminal and log.isEnabledFor(logging.INFO)):
        yield lambda: None
        return
    from rich.progress import Progress

    with Progress(console=console, transient=True, refresh_per_second=5) as progress:
        task = progress.add_task(description, total=total)
        yield lambda: progress.advance(task)


def track[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    with bar(description, total) as step:
        for item in items:
            yield item
            step()
