"""`train` and `enroll`: read recordings, fit, and replace the model file in one step."""

import logging
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock

from timitid.audio.decode import AUDIO_NAME, Audio, read_audio
from timitid.corpora.reading import read_corpus
from timitid.corpora.text import printable, some
from timitid.direct import configured
from timitid.errors import AudioError, StoreError, TimitidError
from timitid.features import front_end_for
from timitid.models.trained import Trained
from timitid.models.voiceprint.pieces import evenly
from timitid.parallel import spread, threads
from timitid.progress import bar
from timitid.recognition.enrolment import (
    Piece,
    allowance,
    packed,
    pieces_from,
    read_pieces,
    trimmed,
)
from timitid.recognition.fitting import Recipe
from timitid.recognition.sources import Recordings, Source, sources
from timitid.store import container

_logger = logging.getLogger("timitid")

_BACKGROUND_VOICES, _BACKGROUND_RECORDINGS = 100, 16
_BATCH = 64  # recordings read between trimmings
_AMPLE_SECONDS = 10

Voices = str | Path | pd.DataFrame | Mapping[str, Recordings]


class _Listing(NamedTuple):
    recordings: dict[str, list[Source]]  # by label
    label: str  # what the labels are
    groups: bool = False  # whether a label is known to stand for several people
    synthetic: bool = False


def train(
    corpus: Voices,
    out: str | Path,
    *,
    label: str | None = None,
    model: str = "voiceprint",
    features: str | None = None,
    background: Voices | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Enrol a corpus, or a dictionary from each label to its recordings, in the file `out`.

    `background` is other people's speech, which helps a small group to be told from strangers.
    Returns a row for each label: its recordings and seconds of speech, as the file keeps them.
    """
    _check_replaceable(path := Path(out))
    listing = _listed(corpus, label)
    chosen, front_end = configured(
        model, features or "mfcc", settings, front_end_for(listing.label)
    )
    if features and features.lower() != front_end.name:
        raise TimitidError(
            f"{chosen.name} has its own front ends: --features needs another --model."
        )
    trait = (front_end_for(listing.label) | chosen.values()).get("trait", "voice")
    people = trait == "voice" and not listing.groups and listing.label not in ("sex", "age")
    recipe = Recipe(chosen, front_end, listing.label, people, listing.synthetic)
    if background is not None and not people:
        raise TimitidError(
            f"A background helps to tell people from strangers, not a {recipe.label}."
        )
    borrowed = {} if background is None else _some_of(_listed(background, None).recordings)
    with threads(jobs):
        pieces = _usable(listing.recordings, recipe, background=False)
        pieces += _usable(borrowed, recipe, background=True) if borrowed else []
        with _locked(path):
            _check_replaceable(path)
            return _write(path, recipe, pieces)


def enroll(
    model: str | Path, label: str, *recordings: Recordings, jobs: int | None = None
) -> pd.DataFrame:
    """Add a label to a file from `train`, or more speech to one that is there.

    The result is what training on everything at once gives. After an error the file is as it was.
    """
    path, label, given = Path(model), _tidy(label), sources(recordings)
    if AUDIO_NAME.search(label):
        raise TimitidError(f"'{label}' is a recording's name: the label comes before the audio.")
    container.read(path, "model")  # before a lock is left beside something else
    with _locked(path), threads(jobs):
        kept = read_pieces(path)
        recipe = Recipe.of(Trained.load(path))
        owners = {piece.recording: piece.label for piece in kept if not piece.background}
        labels = {*owners.values(), label}
        new, problems = _read({label: given}, recipe, len(labels), background=False)
        if problems:
            raise TimitidError(
                f"Nothing was enrolled, since this cannot be used: {some(problems, 20, '; ')}."
            )
        if others := {owners.get(piece.recording, label) for piece in new} - {label}:
            raise TimitidError(
                f"Nothing was enrolled: this speech is already there as {some(sorted(others))}."
            )
        seconds = allowance(len(labels), people=recipe.people)
        table = _write(path, recipe, trimmed(kept + new, seconds, recipe.features.rate))
    _logger.info("%s %s.", "Extended" if label in owners.values() else "Added", printable(label))
    return table


def _listed(voices: Voices, label: str | None) -> _Listing:
    if isinstance(voices, Mapping):
        recordings: dict[str, list[Source]] = {}
        for name, own in voices.items():
            named = (each._replace(name=f"{name}: {each.name}") for each in sources(own))
            recordings.setdefault(_tidy(name), []).extend(named)
        return _Listing(recordings, (label or "speaker").strip().lower())
    corpus, recordings = read_corpus(voices, label), {}
    table = corpus.table
    for note in corpus.notes:
        _logger.info("%s", note)
    if {"train", "test"} <= set(table["split"]):
        table = table[table["split"] == "train"]
    for row, name, problem, *span in table[
        ["label", "problem", "path", "start", "end", "channel"]
    ].itertuples():
        read = partial(_refuse, problem) if problem else partial(read_audio, *span)
        recordings.setdefault(name, []).append(Source(corpus.name_row(row), read))
    groups = bool(table.groupby("label")["speaker"].nunique().median() > 1)
    return _Listing(recordings, corpus.label, groups, corpus.synthetic)


def _refuse(problem: str) -> Audio:
    raise AudioError(problem)


def _tidy(label: str) -> str:
    name = (
        unicodedata.normalize("NFC", str(label)).strip()
        if isinstance(label, str | Integral)
        else ""
    )
    if not name:
        raise TimitidError("A label must be a name that is not blank.")
    return name


def _some_of(recordings: dict[str, list[Source]]) -> dict[str, list[Source]]:
    voices = sorted(recordings.items(), key=lambda voice: voice[0])
    chosen = (voices[index] for index in evenly(len(voices), _BACKGROUND_VOICES))
    return {
        name: [own[i] for i in evenly(len(own), _BACKGROUND_RECORDINGS)] for name, own in chosen
    }


def _usable(
    recordings: dict[str, list[Source]], recipe: Recipe, *, background: bool
) -> list[Piece]:
    """The pieces of all that can be read. The rest is named."""
    pieces, problems = _read(recordings, recipe, len(recordings), background=background)
    if not pieces:
        whose = "of the background " if background else ""
        raise TimitidError(
            f"No recording {whose}is usable: {some(problems, 20, '; ') or 'none was given'}."
        )
    if problems:
        _logger.warning("Left out as unusable: %s.", some(problems, 20, "; "))
    if lost := recordings.keys() - {piece.label for piece in pieces}:
        _logger.warning("Left out for having no usable recording: %s.", some(sorted(lost)))
    return pieces


def _read(
    recordings: dict[str, list[Source]], recipe: Recipe, labels: int, *, background: bool
) -> tuple[list[Piece], list[str]]:
    """The pieces to keep, and each unusable recording with its cause."""
    rate, seconds = recipe.features.rate, allowance(max(labels, 1), people=recipe.people)
    listed = [(label, source) for label, own in recordings.items() for source in own]
    pieces: list[Piece] = []
    problems: dict[str, str] = {}

    def read(item: tuple[str, Source]) -> list[Piece]:
        label, source = item
        try:
            found = pieces_from(source.read(), label, rate, background=background)
            return trimmed(found, seconds, rate)
        except AudioError as error:
            problems[source.name] = str(error)
            return []
        finally:
            step()

    with bar("Reading", len(listed)) as step:
        for first in range(0, len(listed), _BATCH):
            found = spread(read, listed[first : first + _BATCH])
            pieces = trimmed(chain(pieces, *found), seconds, rate)
    return pieces, [f"{name} ({cause})" for name, cause in sorted(problems.items())]


def _write(path: Path, recipe: Recipe, pieces: Sequence[Piece]) -> pd.DataFrame:
    trained, notes = recipe.fit(pieces)
    trained.save(os.path.realpath(path), packed(pieces))
    own = [
        (p.label, p.recording, len(p.samples) / recipe.features.rate)
        for p in pieces
        if not p.background
    ]
    table = pd.DataFrame(own, columns=["label", "recordings", "seconds"])
    table = table.groupby("label", as_index=False).agg({"recordings": "nunique", "seconds": "sum"})
    if len(brief := table["label"][table["seconds"] < _AMPLE_SECONDS]):
        notes.append(f"Under {_AMPLE_SECONDS} s of speech, so often missed: {some(brief)}.")
    for note in notes:
        _logger.warning("%s", note)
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
