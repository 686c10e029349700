"""The commands that judge recordings."""

import csv
import json
import logging
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import timitid
from timitid.cli.options import AudioPaths, Jobs, ModelFile, Name, Settings, keywords, show
from timitid.spreadsheet import protect
from timitid.text import printable


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Form = Annotated[Format, Option("--format", help="How to print the results.")]
Share = Annotated[
    float, Option(metavar="SHARE", help="Of strangers' recordings that may pass: 0.005 to 0.1.")
]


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


def _print(found: Sequence[dict[Any, Any]], form: Format) -> None:
    rows = [{name: None if value != value else value for name, value in r.items()} for r in found]
    unusable = [row for row in rows if row["status"] == "unusable"]
    if form is Format.JSON:
        print(json.dumps(rows, indent=2))
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(
            [protect(v) if isinstance(v, str) else v for v in r.values()] for r in rows
        )
        for row in unusable:
            said = printable(f"{row['path']} cannot be judged: {row['reason']}.")
            logging.getLogger("timitid").warning("%s", said)
    else:
        from timitid.reporting.blocks import Table
        from timitid.reporting.formats.terminal import Blocks

        table = Table(
            "", list(rows[0]), [list(map(_text, row.values())) for row in rows], len(rows[0])
        )
        show(Blocks([table]), width=10_000)  # so wide that no path is folded
    if len(unusable) == len(rows):
        raise Exit(1)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{label} {score:.2f}" for label, score in value.items())
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
