"""Praat's TextGrid files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def textgrid(duration: float, tiers: Mapping[str, Iterable[tuple[Any, ...]]]) -> bytes:
    """A tier for each name, of intervals (start, end, mark) or of points (time, mark)."""
    from praatio.textgrid import IntervalTier, PointTier, Textgrid

    grid = Textgrid(0, duration)
    for name, marks in tiers.items():
        entries: list[Any] = [(*times, str(mark)) for *times, mark in marks]
        kind = PointTier if entries and len(entries[0]) == 2 else IntervalTier
        grid.addTier(kind(name, entries, 0, duration))
    with TemporaryDirectory() as folder:  # praatio writes only to a path
        grid.save(path := f"{folder}/grid", "long_textgrid", includeBlankSpaces=True)
        return Path(path).read_bytes()
