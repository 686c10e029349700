"""The commands that look at corpora and download them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

import timitid
from timitid.cli.options import CorpusPath, Jobs, Label, Resplit, Task, show
from timitid.errors import TimitidError


def corpus(
    source: CorpusPath,
    label: Label = None,
    task: Task = None,
    seed: Annotated[int, Option(help="The seed of a split that timitid makes.")] = 0,
    folds: Annotated[int, Option(help="Cross-validate in this many folds.")] = 1,
    resplit: Resplit = False,
    jobs: Jobs = None,
) -> None:
    """Show what a corpus holds, how it will be split, and what is unusable."""
    found = timitid.corpus(
        source, label=label, task=task, seed=seed, folds=folds, resplit=resplit, jobs=jobs
    )
    show(found)
    if found.refusal:
        raise TimitidError(found.refusal)


def fetch(
    name: Annotated[
        str,
        Argument(
            help="timit-sample; LibriSpeech's dev-clean, dev-other, test-clean, test-other or "
            "train-clean-5; or readers, for all five."
        ),
    ],
    to: Annotated[Path, Option(help="The folder to put it in.")] = Path("data"),
) -> None:
    """Download an open corpus, and print where it is."""
    echo(timitid.fetch(name, to))
