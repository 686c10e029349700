"""Blocks for rich. Text is always wrapped in `Text`, which rich does not read as markup."""

from collections.abc import Iterator, Sequence

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import RenderableType
from rich.text import Text

from timitid.reporting.blocks import Block, Section, Strong, Table, printable

GAP = 3


def render(blocks: Sequence[Block], width: int) -> Iterator[RenderableType]:
    for block in blocks:
        match block:
            case Section():
                yield Text()
                yield Text(printable(block.title), style="bold underline")
                yield from render(block.blocks, width)
            case Table():
                yield Text()
                yield _text(Strong(block.title))
                yield from (_table(block, columns) for columns in _parts(block, width))
                if block.note:
                    yield Text(printable(block.note), style="dim")
            case str():
                yield _text(block)


def _text(text: str) -> Text:
    return Text(printable(text), style="bold" if isinstance(text, Strong) else "")


def _parts(table: Table, width: int) -> list[list[int]]:
    """Deal the columns of figures among as many tables as the width needs."""
    widths = [
        max(map(cell_len, column)) + GAP for column in zip(table.header, *table.rows, strict=True)
    ]
    names = list(range(table.text_columns))
    # Long names are folded, so they need not all have their full width.
    room = width + GAP - min(sum(widths[: table.text_columns]), 2 * width // 3)
    parts: list[list[int]] = [[]]
    for column in range(table.text_columns, len(widths)):
        if parts[-1] and sum(widths[index] for index in [*parts[-1], column]) > room:
            parts.append([])
        parts[-1].append(column)
    return [names + part for part in parts]


def _table(table: Table, columns: list[int]) -> rich.table.Table:
    drawn = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        is_figure = column >= table.text_columns
        drawn.add_column(
            _text(table.header[column]),
            justify="right" if is_figure else "left",
            no_wrap=is_figure,
            overflow="fold",
        )
    for row in table.rows:
        drawn.add_row(*(_text(row[column]) for column in columns))
    return drawn
