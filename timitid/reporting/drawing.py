"""The one renderer: a chart as lines and text in pixels, which `formats` writes as SVG or PDF."""

import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from timitid.reporting.blocks import COLOURS, Chart, Confusions, Series

WIDTH, LEFT, RIGHT, HEIGHT, ROW = 480, 52, 464, 248, 16
_LETTER = 0.62  # of a font's size: a generous width, since the viewer picks the font
# Shapes and dashes keep curves apart in black and white. A marker is its corners and their turn.
_MARKERS = (12, 0), (4, 45), (3, 30), (4, 0), (3, 90), (3, 60), (3, 0), (5, 54)
_DASHES = (), (6, 3), (6, 2, 1.5, 2), (1.5, 2)


class Line(NamedTuple):
    points: np.ndarray  # (count, 2), from the top left
    colour: str
    width: float = 1
    dashes: tuple[float, ...] = ()
    fill: str = "none"
    name: str = ""


class Text(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str = "middle"  # or start, or end
    size: float = 12
    turn: int = 0  # degrees


type Shape = Line | Text


class Drawing(NamedTuple):
    title: str
    shapes: list[Shape]
    top: float
    bottom: float


def draw(block: Chart | Confusions, subject: str = "") -> Drawing:
    """With a `subject`, the picture stands alone, and so has its title and note."""
    shapes = list(_chart(block) if isinstance(block, Chart) else _confusions(block))
    bottom = max(shape.y for shape in shapes if isinstance(shape, Text))
    if not subject:
        return Drawing(block.title, shapes, -8, bottom + 8)
    shapes.append(Text(WIDTH / 2, -12, block.title, size=14))
    for line in textwrap.wrap(f"{subject}. {block.note}", int(WIDTH / 9 / _LETTER)):
        shapes.append(Text(WIDTH / 2, (bottom := bottom + 12) + 6, line, size=9))
    return Drawing(block.title, shapes, -32, bottom + 14)


def _chart(chart: Chart) -> Iterator[Shape]:
    def placed(x: np.ndarray | float, y: np.ndarray | float) -> np.ndarray:
        across = np.interp(x, chart.x.limits, (LEFT, RIGHT))
        return np.column_stack(
            np.broadcast_arrays(across, np.interp(y, chart.y.limits, (HEIGHT, 0)))
        )

    for tick, text in chart.x.ticks.items():
        yield Line(ends := placed(tick, np.array(chart.y.limits)), "#88888833")
        yield Text(ends[0, 0], HEIGHT + ROW, text)
    for tick, text in chart.y.ticks.items():
        yield Line(ends := placed(np.array(chart.x.limits), tick), "#88888833")
        yield Text(LEFT - 6, ends[0, 1] + 4, text, "end")
    yield Line(_box(LEFT, 0, RIGHT - LEFT, HEIGHT), "#888888")
    yield Text((LEFT + RIGHT) / 2, HEIGHT + 36, chart.x.label)
    yield Text(14, HEIGHT / 2, chart.y.label, turn=90)
    x, y = RIGHT + 0.0, HEIGHT + 42
    for index, series in enumerate(chart.series):
        yield from _curve(series, index, placed(series.x, series.y), series.name)
        for at, ends in zip(series.x, () if series.bars is None else series.bars, strict=False):
            yield Line(placed(at, ends), f"{COLOURS[index]}99")
        lines = textwrap.wrap(series.name, int((RIGHT - LEFT - 26) / 11 / _LETTER)) or [""]
        if x + (width := 42 + 11 * _LETTER * len(lines[0])) > RIGHT or lines[1:]:
            x, y = LEFT, y + ROW
        yield from _curve(series, index, np.array([[x, y - 4], [x + 20, y - 4]]), "")
        yield from (Text(x + 26, y + ROW * n, line, "start", 11) for n, line in enumerate(lines))
        x, y = RIGHT if lines[1:] else x + width, y + ROW * (len(lines) - 1)


def _curve(series: Series, index: int, points: np.ndarray, name: str) -> Iterator[Line]:
    """Without a name it is the legend's, whose one marker is in the middle."""
    colour, (corners, turn) = COLOURS[index], _MARKERS[index]
    yield Line(points, colour, 1.8, () if series.markers else _DASHES[index % 4], name=name)
    angles = np.radians(turn + np.linspace(0, 360, corners + 1))
    outline = (2.4 + 5 / corners) * np.column_stack([np.cos(angles), np.sin(angles)])
    for point in (points if name else [points.mean(axis=0)]) if series.markers else ():
        yield Line(point + outline, colour, fill=colour)


def _confusions(block: Confusions) -> Iterator[Shape]:
    truths, choices = (
        [name if len(name) <= 20 else f"{name[:9]}…{name[-10:]}" for name in names]
        for names in (block.truths, block.choices)
    )
    left, below = (30 + 10 * _LETTER * max(map(len, names)) for names in (truths, choices))
    side = min((RIGHT - left) / len(choices), 72)
    bottom = side * len(truths)
    for (row, column), count in np.ndenumerate(block.counts):
        shade, x, y = 153 * count // block.counts.max(), left + column * side, row * side
        yield Line(_box(x, y, side, side), "#88888844", 0.5, fill=f"{COLOURS[0]}{shade:02x}")
        if count:
            yield Text(x + side / 2, y + side / 2 + 3, str(count), size=min(side / 2, 10))
    for place, name in enumerate(truths):
        yield Text(left - 4, (place + 0.5) * side + 3, name, "end", 10)
    for place, name in enumerate(choices):
        yield Text(left + (place + 0.5) * side + 3, bottom + 4, name, "end", 10, 90)
    yield Text(14, bottom / 2, "True label", turn=90)
    yield Text(left + side * len(choices) / 2, bottom + below - 6, "Chosen label")


def _box(x: float, y: float, width: float, height: float) -> np.ndarray:
    return np.array([[0, 0], [width, 0], [width, height], [0, height], [0, 0]]) + np.array([x, y])
