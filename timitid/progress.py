"""Progress on standard error, shown while the `timitid` logger is at level INFO."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """`items`, with a bar on a terminal."""
    console = Console(stderr=True)
    if not (console.is_terminal and logging.getLogger("timitid").isEnabledFor(logging.INFO)):
        return iter(items)
    return iter(progress.track(items, description, total, console=console, transient=True))
