"""The commands that judge recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import timitid
from timitid.cli.options import (
    AudioPaths,
    Form,
    Format,
    Jobs,
    ModelFile,
    Name,
    Settings,
    Share,
    keywords,
    print_rows,
)
from timitid.text import log, printable


def identify(
    model: ModelFile,
    audio: AudioPaths,
    form: Form = Format.TABLE,
    false_accepts: Share = 0.02,
    closed_set: Annotated[
        bool, Option("--closed-set", help="Always name the nearest label, never unknown.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Name the speaker of each recording. A stranger is unknown."""
    from timitid.recognition.identifying import verdicts

    rows = [each._asdict() for each in verdicts(model, audio, false_accepts, closed_set, jobs)]
    hidden = {"csv": ("matches", "problem"), "table": ("nearest", "score", "problem", "seconds")}
    _print([{n: row[n] for n in row if n not in hidden.get(form, ())} for row in rows], form)


def verify(
    model: ModelFile,
    label: Name,
    audio: AudioPaths,
    form: Form = Format.TABLE,
    false_accepts: Share = 0.02,
    jobs: Jobs = None,
) -> None:
    """Say of each recording whether it is that person."""
    from timitid.recognition.verifying import answers

    _print([each._asdict() for each in answers(model, label, audio, false_accepts, jobs)], form)


def compare(
    one: Annotated[Path, Argument(metavar="AUDIO", help="A recording.")],
    other: Annotated[Path, Argument(metavar="AUDIO", help="Another.")],
    form: Form = Format.TABLE,
    false_accepts: Share = 0.02,
    assignments: Settings = None,
) -> None:
    """Say whether two recordings are of one person. It needs no model file."""
    options = keywords(assignments, one=one, other=other, false_accepts=false_accepts)
    _print(timitid.compare(**options).to_dict("records"), form)


def _print(rows: Sequence[dict[Any, Any]], form: Format) -> None:
    print_rows(rows, form)
    unusable = [row for row in rows if row["status"] == "unusable"]
    for row in unusable if form is Format.CSV else ():
        said = printable(f"{row['path']} cannot be judged: {row['reason']}.")
        log.warning("%s", said)
    if len(unusable) == len(rows):
        raise Exit(1)
