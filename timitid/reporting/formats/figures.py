"""Pictures through matplotlib. Nothing here touches pyplot or leaves a setting changed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline

from timitid.errors import TimitidError
from timitid.reporting.drawing import WIDTH, Drawing, Text
from timitid.settings import check_known
from timitid.store.ownership import write_own
from timitid.text import printable

STYLE = {
    "text.parse_math": False,  # a label may hold dollar signs
    "font.size": 9,
    "axes.titlesize": 10,
    "savefig.dpi": 150,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "timitid",
}
# Without dates, the same figure is the same bytes.
METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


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
def pdf(drawing: Drawing) -> bytes:
    _, shapes, top, bottom = drawing
    figure = Figure(figsize=(WIDTH / 72, (bottom - top) / 72))  # a pixel is then a point
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(bottom, top))
    axes.set_axis_off()
    for shape in shapes:
        if isinstance(shape, Text):
            x, y, text, anchor, size, turn = shape
            side = {"start": "left", "middle": "center", "end": "right"}[anchor]
            axes.text(
                x, y, drawable(text), ha=side, size=size, rotation=turn, rotation_mode="anchor"
            )
        else:
            points, colour, width, dashes, fill, _ = shape
            pattern = (0, [each / width for each in dashes]) if dashes else "-"
            axes.add_artist(PathPatch(Outline(points), ec=colour, fc=fill, lw=width, ls=pattern))
    return image(figure, "pdf")


def check(path: Path) -> str:
    """The format of a picture that is to be saved there."""
    if (kind := path.suffix[1:].lower()) not in METADATA:
        raise TimitidError(f"A picture's name must end in .png, .pdf or .svg: {path} does not.")
    return kind


def save(figure: Figure, path: Path) -> None:
    write_own(path.parent, {path.name: image(figure, check(path))})
