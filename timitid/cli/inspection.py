"""The commands that look inside runs, models and recordings."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import timitid
from timitid.cli.options import Assignments, keywords, show
from timitid.text import log, printable


class Format(StrEnum):
    table = "table"
    json = "json"


class Picture(StrEnum):
    png = "png"
    pdf = "pdf"
    svg = "svg"


def inspect(
    path: Annotated[Path, Argument(help="A run's folder, a model file or a scores file.")],
    label: Annotated[str | None, Option(help="Show this label's parameters.")] = None,
    form: Annotated[Format, Option("--format", help="How to print.")] = Format.table,
    out: Annotated[
        Path | None, Option(help="Draw the label in this .png, .pdf or .svg file instead.")
    ] = None,
) -> None:
    """Show a run's cells, what a model file holds, or one label's parameters."""
    found = timitid.inspect(path, label=label, out=out)
    if form is Format.json:
        echo(found.json())
    elif out is None:
        show(found)
    if out is not None:
        log.info("Wrote %s.", out)


def analyze(
    audio: Annotated[Path, Argument(help="A recording.")],
    out: Annotated[Path, Option(help="The folder for the picture, arrays and TextGrid.")],
    model: Annotated[
        Path | None, Option(help="A SEG or SHMM model file, to give the segments regions.")
    ] = None,
    label: Annotated[
        str | None, Option(help="Whose regions.", show_default="the best-scoring label")
    ] = None,
    start: Annotated[float | None, Option(help="Where the picture starts, in seconds.")] = None,
    end: Annotated[float | None, Option(help="Where the picture ends.")] = None,
    picture: Annotated[Picture, Option(help="The picture's format.")] = Picture.png,
    assignments: Assignments = None,
) -> None:
    """Draw one recording's segments and events, and save them with its features."""
    options = keywords(
        assignments, recording=audio, model=model, label=label, start=start, end=end, out=out
    )
    del options["out"]  # `save` also takes the format
    found = timitid.analyze(**options)
    written = found.save(out, picture)
    echo(found)
    log.info("Wrote %s.", printable(", ".join(map(str, written))))
