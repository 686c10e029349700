"""Blocks for rich. Text is always wrapped in `Text`, which rich does not read as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import rich.box
import rich.table
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.text import Text

from timitid.reporting.blocks import Block, Section, Strong, Table
from timitid.text import printable


@dataclass
class Blocks:
    blocks: Sequence[Block]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        """Without the spaces that rich leaves at the ends of lines."""
        parts = Group(*_renderables(self.blocks, options.max_width))
        for line in console.render_lines(parts, options, pad=False):
            while line and not line[-1].text.strip():
                line.pop()
            yield from line[:-1]
            yield from (Segment(last.text.rstrip(), last.style) for last in line[-1:])
            yield Segment.line()


def _renderables(blocks: Sequence[Block], width: int) -> Iterator[RenderableType]:
    for block in blocks:
        match block:
            case Section():
                yield Text()
                yield Text(printable(block.title), style="bold underline")
                yield from _renderables(block.blocks, width)
            case Table():
                gap, parts = _layout(block, width)
                for index, columns in enumerate(parts):
                    if block.title:
                        yield Text()
                        yield _text(Strong(block.title + ", continued" * bool(index)))
                    yield _table(block, columns, gap)
                    notes = block.notes if index == len(parts) - 1 else filter(None, [block.key])
                    yield from (Text(printable(line), style="dim") for line in notes)
            case str():
                yield _text(block)


def _text(text: str) -> Text:
    return Text(printable(text), style="bold" if isinstance(text, Strong) else "")


def _layout(table: Table, width: int) -> tuple[int, list[list[int]]]:
    """The gap between columns, and the columns of as many tables as the width needs."""
    widths = [max(map(cell_len, column)) for column in zip(table.header, *table.rows, strict=True)]
    gap = 3 if sum(widths) + 3 * (len(widths) - 1) <= width else 2
    names = list(range(table.text_columns))
    # Long names are folded, so they need not all have their full width.
    room = width + gap - min(sum(widths[index] + gap for index in names), 2 * width // 3)
    parts: list[list[int]] = [[]]
    for column in range(table.text_columns, len(widths)):
        if parts[-1] and sum(widths[index] + gap for index in [*parts[-1], column]) > room:
            parts.append([])
        parts[-1].append(column)
    return gap, [names + part for part in parts]


def _table(table: Table, columns: list[int], gap: int) -> rich.table.Table:
    box = rich.box.SIMPLE_HEAD if table.title else None  # else a script may be reading the lines
    drawn = rich.table.Table(box=box, show_edge=False, pad_edge=False, padding=(0, 0, 0, gap - 1))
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
