"""`train` and `enroll`: read recordings, fit, and replace the model file in one step."""

import os
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from timitid.audio.files import AUDIO_NAME
from timitid.audio.recordings import Clip, Recordings, clips_of
from timitid.errors import StoreError, TimitidError
from timitid.parallel import threads
from timitid.paths import AnyPath, expanded
from timitid.pipeline.enrolment import Chunk, Chunking, read_chunks
from timitid.pipeline.recipe import Recipe
from timitid.progress import track
from timitid.recognition.choosing import embedded_by_the_best, recipe_for
from timitid.recognition.doubts import doubts
from timitid.recognition.editing import fitted, locked, opened, write
from timitid.recognition.recogniser import in_shared_band
from timitid.recognition.voices import Group, Roster, roster, turns_of
from timitid.sequences import evenly, grouped
from timitid.store import container
from timitid.task import Task
from timitid.text import itemised, log, printable, some, tidy

_COHORT_VOICES, _COHORT_RECORDINGS = 100, 16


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
    clips, recipe, notes = own.clips, recipe_for(own, model, features, settings), []
    others = grouped(() if background is None else roster(background).clips, itemgetter(0))
    chosen = evenly(sorted(others), _COHORT_VOICES)
    cohort = [pair for name in chosen for pair in evenly(others[name], _COHORT_RECORDINGS)]
    if cohort and recipe.pooled:
        log.info("The background is left out: %s has no use for one.", recipe.model.name)
    with threads(jobs):
        chunks = _usable(clips, recipe)
        rate, _, narrowing = in_shared_band(chunks, recipe)
        if rate < recipe.features.rate:  # a sweep cuts its chunks at the shared rate too
            recipe, notes = recipe.at(rate), narrowing
            chunks = _read(clips, recipe.chunking)[0]
        if recipe.pooled:
            chunks, recipe = embedded_by_the_best(chunks, recipe)
        elif cohort:
            chunks += _usable(cohort, recipe, background=True)
        trained, more = fitted(recipe, chunks)
        if doubtful := doubts(trained, None):
            more.append(f"Kept, but worth a listen: {itemised(doubtful)}.")
        with locked(path):
            _check_replaceable(path)
            return write(path, trained, notes + more)


def enroll(
    model: AnyPath,
    label: str,
    *recordings: Recordings,
    speaker: str | None = None,
    force: bool = False,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Add a label to a model file, or more speech to one that is there. The file may be new.

    After an error the file is as it was.

    Parameters
    ----------
    *recordings : paths of files or folders, or (samples, rate)
    speaker : str
        Take this speaker's turns instead, from what `diarize` gave: a DataFrame or a CSV file.
    force : bool
        Take them even if they seem to be no speech, somebody else's, or two people's.

    Returns
    -------
    DataFrame
        As from `train`.

    Examples
    --------
    >>> kept = timitid.enroll("team.h5", "kim", "voices/voice0003")
    """
    path, label = expanded(model), tidy(label)
    clips = clips_of(recordings) if speaker is None else turns_of(recordings, tidy(speaker))
    if AUDIO_NAME.search(label):
        raise TimitidError(f"'{label}' is a recording's name: the label comes before the audio.")
    with locked(path, existing=os.path.lexists(path)), threads(jobs):
        before, recipe, kept = opened(path) if path.exists() else (None, recipe_for(Roster()), [])
        owners = {chunk.recording: chunk.label for chunk in kept if not chunk.background}
        how = recipe.chunking._replace(screened=False) if force else recipe.chunking
        new, problems = _read([(label, clip) for clip in clips], how)
        if problems:
            raise TimitidError(
                f"Nothing was enrolled, since this cannot be used: {itemised(problems)}."
                + _advice(problems, "use --force")
            )
        if others := {owners.get(chunk.recording, label) for chunk in new} - {label}:
            raise TimitidError(
                f"Nothing was enrolled: this speech is already there as {some(sorted(others))}."
            )
        trained, notes = fitted(recipe, kept + [c for c in new if c.recording not in owners])
        if label not in trained.labels:
            raise TimitidError("Nothing was enrolled: the speech is too short or too narrow.")
        if not force and (doubtful := doubts(trained, before)):
            raise TimitidError(
                f"Nothing was enrolled: {itemised(doubtful)}. If all is well, use --force."
            )
        table = write(path, trained, notes)
    log.info("%s %s.", "Extended" if label in owners.values() else "Added", printable(label))
    return table


def _read(
    clips: Sequence[tuple[str, Clip]], how: Chunking, background: bool = False
) -> tuple[list[Chunk], list[str]]:
    return read_chunks(track(clips, "Reading", len(clips)), how, background=background)


def _usable(
    clips: Sequence[tuple[str, Clip]], recipe: Recipe, background: bool = False
) -> list[Chunk]:
    """The chunks of all that can be read. The rest is named."""
    chunks, problems = _read(clips, recipe.chunking, background)
    if not chunks:
        whose = "of the background " if background else ""
        raise TimitidError(
            f"No recording {whose}is usable: {itemised(problems) or 'none was given'}."
            + _advice(problems, "set vad=false")
        )
    if problems:
        log.warning("Left out as unusable: %s.", itemised(problems))
    if lost := {label for label, _ in clips} - {chunk.label for chunk in chunks}:
        log.warning("Left out for having no usable recording: %s.", some(sorted(lost)))
    return chunks


def _advice(problems: list[str], remedy: str) -> str:
    wrong = any(each.endswith("(not speech)") for each in problems)
    return f" To take other sounds than speech, {remedy}." if wrong else ""


def _check_replaceable(path: Path) -> None:
    if os.path.lexists(path):
        try:
            container.read(path, "model")
        except StoreError as error:
            raise TimitidError(
                f"{path} exists, and only a whole model file is replaced: choose another --out."
            ) from error
