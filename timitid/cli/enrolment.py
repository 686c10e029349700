"""The commands that make and change model files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import timitid
from timitid.cli.options import (
    AudioPaths,
    CorpusPath,
    Jobs,
    Label,
    ModelFile,
    Name,
    Settings,
    Task,
    keywords,
)
from timitid.text import counted, log, printable

if TYPE_CHECKING:
    import pandas as pd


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
    assignments: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Enrol every label of a corpus in a model file."""
    _summarise(timitid.train(**keywords(**locals())), out)


def enroll(
    model: ModelFile,
    label: Name,
    audio: AudioPaths,
    speaker: Annotated[
        str | None, Option(help="Take this speaker's turns: AUDIO is then CSV from diarize.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Take doubtful recordings too.")] = False,
    jobs: Jobs = None,
) -> None:
    """Add somebody to a model file, which may be new, or add to their speech."""
    _summarise(timitid.enroll(model, label, *audio, speaker=speaker, force=force, jobs=jobs), model)


def remove(model: ModelFile, label: Name, jobs: Jobs = None) -> None:
    """Take somebody out of a model file, and leave nothing of them."""
    _summarise(timitid.remove(model, label, jobs=jobs), model)


def rename(
    model: ModelFile,
    old: Annotated[str, Argument(metavar="OLD", help="A label.")],
    new: Annotated[str, Argument(metavar="NEW", help="Its new name.")],
    merge: Annotated[bool, Option("--merge", help="Join NEW if it is there already.")] = False,
    jobs: Jobs = None,
) -> None:
    """Give a label another name, or merge two."""
    _summarise(timitid.rename(model, old, new, merge=merge, jobs=jobs), model)


def _summarise(labels: pd.DataFrame, path: Path) -> None:
    recordings, seconds = int(labels["recordings"].sum()), labels["seconds"].sum()
    print(
        f"{printable(str(path))} holds {counted(len(labels), 'label')}, with {seconds:,.0f} s of "
        f"speech from {counted(recordings, 'recording')}."
    )
    log.info("Treat the file as personal data.")
