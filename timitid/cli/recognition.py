"""The commands that enrol voices and identify recordings."""

import csv
import json
import logging
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import timitid
from timitid.cli.options import CorpusPath, Jobs, Label, Task, keywords, show
from timitid.spreadsheet import protect
from timitid.text import counted, printable

if TYPE_CHECKING:
    import pandas as pd

    from timitid.recognition.identifying import Verdict

_logger = logging.getLogger("timitid")

ModelFile = Annotated[Path, Argument(metavar="FILE.h5", help="A model file.")]
AudioPaths = Annotated[
    list[Path], Argument(metavar="AUDIO...", help="Files or folders, or a corpus.")
]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def train(
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="FILE.h5", help="The model file to write.")],
    label: Label = None,
    task: Task = None,
    background: Annotated[
        Path | None,
        Option(metavar="CORPUS", help="Other voices, recorded as the group's are, to borrow."),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            help="cosine, voiceprint, or any that a sweep takes.", show_default="the task's best"
        ),
    ] = None,
    features: Annotated[
        str | None, Option(help="The front end.", show_default="the model's own")
    ] = None,
    size: Annotated[int | None, Option(help="Components.", show_default="the model's own")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Any setting, such as rate=8000. Repeatable."),
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Enrol every label of a corpus in a model file."""
    _summarise(timitid.train(**keywords(**locals())), out)


def enroll(
    model: ModelFile,
    label: Annotated[str, Argument(metavar="LABEL", help="A new name, or one that is there.")],
    audio: AudioPaths,
    jobs: Jobs = None,
) -> None:
    """Add somebody to a model file, which may be new, or add to their speech."""
    _summarise(timitid.enroll(model, label, audio, jobs=jobs), model)


def identify(
    model: ModelFile,
    audio: AudioPaths,
    form: Annotated[Format, Option("--format", help="How to print the results.")] = Format.TABLE,
    closed_set: Annotated[
        bool, Option("--closed-set", help="Always name the nearest label, never unknown.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Name the speaker of each recording. A stranger is unknown."""
    from timitid.recognition.identifying import verdicts

    found = verdicts(model, audio, closed_set=closed_set, jobs=jobs)
    {Format.TABLE: _print_table, Format.CSV: _print_csv, Format.JSON: _print_json}[form](found)
    if all(verdict.problem for verdict in found):
        raise Exit(1)


def _summarise(labels: pd.DataFrame, path: Path) -> None:
    recordings, seconds = int(labels["recordings"].sum()), labels["seconds"].sum()
    print(
        f"{printable(str(path))} holds {counted(len(labels), 'label')}, with {seconds:,.0f} s of "
        f"speech from {counted(recordings, 'recording')}."
    )
    _logger.info("Treat the file as personal data.")


def _print_table(found: list[Verdict]) -> None:
    from timitid.reporting.blocks import Table
    from timitid.reporting.formats.terminal import Blocks

    def matches(each: Verdict) -> str:
        return ", ".join(f"{label} {score:.2f}" for label, score in each.matches.items())

    rows = [[*each[:3], matches(each) or each.problem] for each in found]
    table = Table("", ["path", "status", "label", "best matches"], rows, 4)
    show(Blocks([table]), width=10_000)  # so wide that no path is folded


def _print_csv(found: list[Verdict]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["path", "status", "label", "nearest", "score"])
    for each in found:
        writer.writerow([*map(protect, each[:4]), "" if each.problem else each.score])
        if each.problem:
            _logger.warning("%s", printable(f"{each.path} cannot be judged: {each.problem}."))


def _print_json(found: list[Verdict]) -> None:
    rows = [each._asdict() | ({"score": None} if each.problem else {}) for each in found]
    print(json.dumps(rows, indent=2))
