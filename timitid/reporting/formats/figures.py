"""Charts as matplotlib figures. Nothing here touches pyplot or leaves a setting changed."""

import io
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from timitid.corpora.text import printable
from timitid.reporting.blocks import COLOURS, Chart, Confusions
from timitid.settings import check_known

STYLE = {
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 9,
    "axes.titlesize": 10,
    "grid.color": "0.9",
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "timitid",
}
# Without dates, the same figure is the same bytes.
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
# Shapes and dashes keep curves apart in black and white.
MARKERS = "os^Dv<>P"
DASHES = ("-", "--", "-.", ":")


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]):
        yield


def drawable(text: str) -> str:
    """With the characters that the font lacks spelt out, since it would draw all alike."""
    font = font_manager.get_font(font_manager.findfont("DejaVu Sans"))
    return "".join(c if font.get_char_index(ord(c)) else ascii(c)[1:-1] for c in printable(text))


def image(figure: Figure, kind: str) -> bytes:
    """The figure as a "pdf", "svg" or "png" file."""
    check_known(kind, METADATA, "picture format")
    file = io.BytesIO()
    with style():
        figure.savefig(file, format=str(kind), metadata=METADATA[kind])
    return file.getvalue()


@style()
def draw(block: Chart | Confusions, subject: str) -> Figure:
    footnote = textwrap.wrap(drawable(f"{subject}. {block.note}"), 90)
    if isinstance(block, Chart):
        figure = _chart(block, len(footnote))
    else:
        figure = Figure(figsize=(5.5, 5.5), layout="constrained")
        _confusions(figure.subplots(), block)
    figure.axes[0].set_title(drawable(block.title))
    figure.supxlabel("\n".join(footnote), fontsize=7, color="0.3")
    return figure


def _chart(chart: Chart, footnote_lines: int) -> Figure:
    """The legend stands below, where it hides nothing. Automatic layout would double the time."""
    names = [textwrap.fill(drawable(series.name), 72) for series in chart.series]
    columns = min(max(72 // (max(map(len, names)) + 8), 1), 4)
    rows = math.ceil(len(names) / columns) + "".join(names).count("\n")
    below = 0.65 + 0.18 * rows + 0.12 * footnote_lines  # inches
    figure = Figure(figsize=(5, height := below + 3.1))
    axes = figure.add_axes((0.12, below / height, 0.85, 2.8 / height))
    lines = []
    for index, series in enumerate(chart.series):
        colour = COLOURS[index]
        marker, dashes = (MARKERS[index], "-") if series.markers else ("", DASHES[index % 4])
        lines += axes.plot(series.x, series.y, color=colour, marker=marker, ms=4, ls=dashes)
        if series.bars is not None:
            axes.vlines(series.x, series.bars[:, 0], series.bars[:, 1], colour, lw=0.8, alpha=0.6)
    for drawn, axis in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        drawn.set_ticks(list(axis.ticks), list(axis.ticks.values()))
        drawn.set_label_text(axis.label)
    axes.set(xlim=chart.x.limits, ylim=chart.y.limits, axisbelow=True)
    axes.grid()
    place = {"bbox_to_anchor": (0.46, -0.15), "ncols": columns}
    axes.legend(lines, names, loc="upper center", fontsize=8, frameon=False, **place)
    return figure


def _confusions(axes: Axes, block: Confusions) -> None:
    counts = block.counts
    axes.pcolormesh(counts, cmap="Blues", vmin=0, vmax=1.8 * counts.max(), edgecolors="0.9", lw=0.3)
    for row, column in np.argwhere(counts):
        axes.text(
            column + 0.5, row + 0.5, str(counts[row, column]), ha="center", va="center", size=7
        )
    for drawn, names in ((axes.xaxis, block.choices), (axes.yaxis, block.truths)):
        shortened = [name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}" for name in names]
        drawn.set_ticks(np.arange(len(names)) + 0.5, map(drawable, shortened))
    axes.tick_params("x", rotation=90)
    axes.set(xlabel="Chosen label", ylabel="True label", ylim=(len(counts), 0))
