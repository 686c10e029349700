"""`train` and `enroll`: read recordings, fit, and replace the model file in one step."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from timitid.audio.decode import AUDIO_NAME
from timitid.audio.recordings import Clip, Recordings, clips_of
from timitid.errors import StoreError, TimitidError
from timitid.parallel import threads
from timitid.paths import AnyPath, expanded
from timitid.pipeline.enrolment import Chunk, Enrolment, capped, embedded, read_chunks
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.progress import track
from timitid.recognition.choosing import embedded_by_the_best, recipe_for
from timitid.recognition.recogniser import in_shared_band, recogniser
from timitid.recognition.voices import Group, Roster, roster, tidy
from timitid.sequences import evenly
from timitid.store import container
from timitid.task import Task
from timitid.text import printable, some

_log = logging.getLogger("timitid")

_COHORT_VOICES, _COHORT_RECORDINGS = 100, 16
_AMPLE_SECONDS = 10


def train(
    corpus: Group,
    out: AnyPath,
    *,
    label: str | None = None,
    task: str | None = None,
    model: str | None = None,
    features: str | None = None,
    background: Group | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Enrol every label of a corpus in the model file `out`.

    Parameters
    ----------
    corpus : path, DataFrame, or dict from each label to its recordings
    label, task, model, features, **settings
        As for `sweep`, with one value each. The default model is the best for the task.
    background : like `corpus`
        Other people's speech: a cohort, which helps a small group to be told from strangers.

    Returns
    -------
    DataFrame
        A row for each label, with the `recordings` and `seconds` of speech that were used.

    Examples
    --------
    >>> kept = timitid.train({"ann": "voices/voice0001", "bob": "voices/voice0002"}, "team.h5")
    """
    _check_replaceable(path := expanded(out))
    by_trait = Task.SPEECH if str(settings.get("trait")).lower() == "speech" else None
    own = roster(corpus, label, task or by_trait)
    if background is not None and own.task is not Task.PEOPLE:
        raise TimitidError(f"A background helps to tell people from strangers, not a {own.label}.")
    others = sorted(roster(background).clips.items()) if background is not None else []
    cohort = {n: evenly(each, _COHORT_RECORDINGS) for n, each in evenly(others, _COHORT_VOICES)}
    clips, recipe = own.clips, recipe_for(own, model, features, settings)
    with threads(jobs):
        chunks, notes = _usable(clips, recipe), []
        rate, _, narrowing = in_shared_band(chunks, recipe.features.rate, recipe)
        if rate < recipe.features.rate:  # a sweep cuts its chunks at the shared rate too
            recipe, notes = recipe.at(rate), narrowing
            chunks = _read(clips, recipe)[0]
        chunks += _usable(cohort, recipe, background=True) if cohort else []
        if recipe.pooled:
            chunks, recipe = embedded_by_the_best(chunks, recipe)
        with _locked(path):
            _check_replaceable(path)
            return _write(path, recipe, chunks, notes)


def enroll(
    model: AnyPath, label: str, *recordings: Recordings, jobs: int | None = None
) -> pd.DataFrame:
    """Add a label to a model file, or more speech to one that is there. The file may be new.

    After an error the file is as it was.

    Parameters
    ----------
    *recordings : paths of files or folders, or (samples, rate)

    Returns
    -------
    DataFrame
        As from `train`.

    Examples
    --------
    >>> kept = timitid.enroll("team.h5", "kim", "voices/voice0003")
    """
    path, label, clips = expanded(model), tidy(label), clips_of(recordings)
    if AUDIO_NAME.search(label):
        raise TimitidError(f"'{label}' is a recording's name: the label comes before the audio.")
    if os.path.lexists(path):
        container.read(path, "model")  # before a lock is left beside something else
    with _locked(path), threads(jobs):
        if not path.exists():
            recipe = recipe_for(Roster({}, "speaker", Task.PEOPLE, False), None, None, {})
            kept = Enrolment([], recipe.features.rate)
        elif found := (trained := Trained.load(path)).enrolment:
            kept, recipe = found, trained.recipe.at(found.rate)
        else:
            raise TimitidError(
                f"{path} keeps no speech to be fitted again from: only a file that `train` wrote "
                "does."
            )
        owners = {chunk.recording: chunk.label for chunk in kept.chunks if not chunk.background}
        new, problems = _read({label: clips}, recipe)
        if problems:
            raise TimitidError(
                f"Nothing was enrolled, since this cannot be used: {some(problems, 20, '; ')}."
            )
        if others := {owners.get(chunk.recording, label) for chunk in new} - {label}:
            raise TimitidError(
                f"Nothing was enrolled: this speech is already there as {some(sorted(others))}."
            )
        new = [chunk for chunk in new if chunk.recording not in owners]
        chunks = capped(kept.chunks + new, recipe.chunking)
        table = _write(
            path, recipe, embedded(chunks, recipe.chunking) if recipe.pooled else chunks, []
        )
    _log.info("%s %s.", "Extended" if label in owners.values() else "Added", printable(label))
    return table


def _read(
    clips: dict[str, list[Clip]], recipe: Recipe, background: bool = False
) -> tuple[list[Chunk], list[str]]:
    labelled = [(label, clip) for label, own in clips.items() for clip in own]
    return read_chunks(
        track(labelled, "Reading", len(labelled)), recipe.chunking, background=background
    )


def _usable(clips: dict[str, list[Clip]], recipe: Recipe, background: bool = False) -> list[Chunk]:
    """The chunks of all that can be read. The rest is named."""
    chunks, problems = _read(clips, recipe, background)
    if not chunks:
        whose = "of the background " if background else ""
        raise TimitidError(
            f"No recording {whose}is usable: {some(problems, 20, '; ') or 'none was given'}."
        )
    if problems:
        _log.warning("Left out as unusable: %s.", some(problems, 20, "; "))
    if lost := clips.keys() - {chunk.label for chunk in chunks}:
        _log.warning("Left out for having no usable recording: %s.", some(sorted(lost)))
    return chunks


def _write(path: Path, recipe: Recipe, chunks: list[Chunk], notes: list[str]) -> pd.DataFrame:
    if not chunks:
        raise TimitidError(f"No recording is long enough for {recipe.features.name}.")
    rate = recipe.features.rate
    trained, more = recogniser(recipe, Enrolment(chunks, rate), rate)
    trained.save(os.path.realpath(path))
    own = [(c.label, c.recording, c.length / rate) for c in chunks if not c.background]
    table = pd.DataFrame(own, columns=["label", "recordings", "seconds"])
    table = table.groupby("label", as_index=False).agg({"recordings": "nunique", "seconds": "sum"})
    if len(brief := table["label"][table["seconds"] < _AMPLE_SECONDS]):
        more.append(f"Under {_AMPLE_SECONDS} s of speech, so often missed: {some(brief)}.")
    for note in dict.fromkeys(notes + more):
        _log.warning("%s", note)
    return table


def _check_replaceable(path: Path) -> None:
    if os.path.lexists(path):
        try:
            container.read(path, "model")
        except StoreError as error:
            raise TimitidError(
                f"{path} exists, and only a whole model file is replaced: choose another --out."
            ) from error


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """One writer at a time, so that none undoes another's work."""
    real = Path(os.path.realpath(path))
    try:
        lock = FileLock(real.with_name(f".{real.name}.timitid-lock")).acquire()
    except OSError as error:
        raise TimitidError(f"Cannot write {path}: {error.strerror}.") from error
    with lock:
        yield
