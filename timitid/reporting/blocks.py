"""What a report is made of, apart from how it is shown. All text in a block is plain text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

# Okabe and Ito's colours, which colour-blind readers can tell apart, without their yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888")
SYNTHETIC = "The voices are synthetic: this is no measure of real speech."


class Strong(str):
    """A paragraph or table entry to be emphasised."""


class Code(str):
    """Lines to be shown as they are."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the leading columns, which are set left; figures follow, set right
    note: str = ""
    key: str = ""  # to its marks. It stands under every part of a table that is cut

    @property
    def notes(self) -> list[str]:
        return list(filter(None, [self.key, self.note]))


@dataclass(frozen=True)
class Axis:
    """A linear axis. Other scales transform their data, and name the ticks accordingly."""

    label: str
    limits: tuple[float, float]
    ticks: dict[float, str]


@dataclass(frozen=True)
class Series:
    name: str
    x: np.ndarray
    y: np.ndarray
    markers: bool = True
    bars: np.ndarray | None = None  # (points, 2): each point's interval


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]  # at most one for each of COLOURS
    note: str = ""


@dataclass(frozen=True)
class Confusions:
    title: str
    truths: Sequence[str]
    choices: Sequence[str]
    counts: np.ndarray  # (truths, choices)
    note: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    folded: bool = False  # detail that a page shows on request


Block = str | Table | Chart | Confusions | Section


def flatten(blocks: Sequence[Block], within: str = "") -> Iterator[tuple[str, Block]]:
    """Every block but the sections, with the titles of the sections around it."""
    for block in blocks:
        if isinstance(block, Section):
            yield from flatten(block.blocks, f"{within}: {block.title}" if within else block.title)
        else:
            yield within, block


def span(values: Iterable[float]) -> str:
    """Such as "10-12", or "12" if all are equal."""
    found = sorted(values)
    return "-".join(f"{end:,.10g}" for end in sorted({found[0], found[-1]}))
