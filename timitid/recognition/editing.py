"""Changing a model file: one writer at a time, and all of a change or none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock

from timitid.errors import TimitidError, trying
from timitid.parallel import threads
from timitid.paths import AnyPath, expanded
from timitid.pipeline.enrolment import Chunk, Enrolment, capped
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.recognition.recogniser import recogniser
from timitid.settings import check_known
from timitid.store import container, speech
from timitid.text import log, printable, some, tidy

_AMPLE_SECONDS = 10


def remove(model: AnyPath, label: str, *, jobs: int | None = None) -> pd.DataFrame:
    """Take a label out of a model file, and fit it again, so that nothing of them stays.

    Returns
    -------
    DataFrame
        As from `train`.

    Examples
    --------
    >>> kept = timitid.remove("team.h5", "bob")
    """
    with locked(path := expanded(model), existing=True), threads(jobs):
        trained, recipe, chunks = opened(path)
        check_known(label := tidy(label), {chunk.label for chunk in chunks}, "label of this model")
        if trained.labels == [label]:
            raise TimitidError(f"{printable(label)} is the only label: delete the file instead.")
        theirs = {chunk.recording for chunk in chunks if chunk.label == label}
        aliases = {label} | {c.label for c in chunks if c.background and c.recording in theirs}
        return write(path, *fitted(recipe, [c for c in chunks if c.label not in aliases]))


def rename(
    model: AnyPath, old: str, new: str, *, merge: bool = False, jobs: int | None = None
) -> pd.DataFrame:
    """Give a label another name. With `merge`, that may be one that is there, which it joins.

    Returns
    -------
    DataFrame
        As from `train`.

    Examples
    --------
    >>> kept = timitid.rename("team.h5", "ann", "Ann Lee")
    """
    old, new = tidy(old), tidy(new)
    with locked(path := expanded(model), existing=True), threads(jobs):
        trained, recipe, chunks = opened(path)
        trained.row(old)  # which names a label that is not there
        if new != old and new in trained.labels and not merge:
            raise TimitidError(f"{printable(new)} is there already: --merge makes the two one.")
        renamed = [c._replace(label=new) if c[:2] == (False, old) else c for c in chunks]
        return write(path, *fitted(recipe, renamed))


def opened(path: Path) -> tuple[Trained, Recipe, list[Chunk]]:
    """A file's model, and the recipe and chunks to fit it again from."""
    if not (kept := (trained := Trained.load(path)).enrolment):
        raise TimitidError(
            f"{path} keeps no speech to be fitted again from: only a file that `train` wrote does."
        )
    if not (trained.recipe.pooled or kept.is_audio):
        raise TimitidError(f"To be changed, {path} needs its speech, in {speech.path_of(path)}.")
    return trained, trained.recipe.at(kept.rate), kept.chunks


def fitted(recipe: Recipe, chunks: list[Chunk]) -> tuple[Trained, list[str]]:
    if not (chunks := recipe.enrolled(capped(chunks, recipe.chunking))):
        raise TimitidError(f"No recording is long enough for {recipe.features.name}.")
    return recogniser(recipe, Enrolment(chunks, recipe.features.rate))


def write(path: Path, trained: Trained, notes: list[str]) -> pd.DataFrame:
    """Save it, say the notes, and return how much speech each label has."""
    trained.save(os.path.realpath(path))
    table = pd.DataFrame(trained.amounts(), columns=["label", "recordings", "seconds"])
    if len(brief := table["label"][table["seconds"] < _AMPLE_SECONDS]):
        notes = [*notes, f"Under {_AMPLE_SECONDS} s of speech, so often missed: {some(brief)}."]
    for note in dict.fromkeys(notes):
        log.warning("%s", note)
    if trained.enrolment and trained.enrolment.is_audio:
        place = printable(str(speech.path_of(path)))
        log.info("%s holds the speech itself. Only changes to the model need it.", place)
    return table


@contextmanager
def locked(path: Path, *, existing: bool = False) -> Iterator[None]:
    """So that no writer undoes another's work."""
    if existing:
        container.read(path, "model")  # before a lock is left beside something else
    real = Path(os.path.realpath(path))
    with trying(f"write {path}"):
        lock = FileLock(real.with_name(f".{real.name}.timitid-lock")).acquire()
    with lock:
        yield
