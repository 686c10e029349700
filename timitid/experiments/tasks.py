"""The tasks that train and score. Their bulk passes through the store, never through a client."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from pathlib import Path

import numpy as np

from timitid.audio.degrade import CLEAN
from timitid.errors import StoreError, TimitidError
from timitid.experiments.blocks import Hearing
from timitid.experiments.feature_store import Located
from timitid.experiments.folds import Fold
from timitid.models.base import Parameters
from timitid.models.speech import Speech
from timitid.parallel import timed
from timitid.pipeline.enrolment import Enrolment, capped, embedded, read_chunks
from timitid.pipeline.fitting import fit_enrolment, fit_vectors
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Provenance, Trained
from timitid.store import work
from timitid.store.scores import Record, Scores


def stored_key(path: Path, kind: type[Trained] | type[Record]) -> str | None:
    """The key of a file that is whole."""
    try:
        found = kind.load(path)
    except StoreError:
        return None
    return found.key if isinstance(found, Record) else found.provenance and found.provenance.key


def fit_to_chunks(path: Path, fold: Fold, located: Located) -> None:
    """Fit all labels at once, as `train` does."""
    how, sizes = fold.recipe.chunking, np.diff([*fold.train.firsts, len(fold.train.rows)])
    labels = chain(*map(repeat, fold.train.labels, sizes.tolist(), strict=True))
    if fold.recipe.pooled:
        stored = (
            own[p] for block, places in located for own in [block.chunks(how)] for p in places
        )
        chunks = [c._replace(label=n) for n, own in zip(labels, stored, strict=True) for c in own]
        chunks = embedded(capped(chunks, how), how)
    else:
        clips = (block.clip(place) for block, places in located for place in places)
        chunks, _ = read_chunks(zip(labels, clips, strict=True), how)
    if not chunks:
        raise TimitidError("No training recording is speech: to take other sounds, set vad=false.")
    trained, seconds = timed(fit_enrolment, fold.recipe, Enrolment(chunks, how.features.rate))
    replace(trained, provenance=Provenance(fold.key, seconds)).save(path)


def fit_to_vectors(
    parts: Mapping[Path, Recipe], sizes: Mapping[str, int], located: Located
) -> None:
    """Fit each part's recipe to some labels, which have `sizes` of the utterances in turn."""
    if parts := {path: recipe for path, recipe in parts.items() if not work.find(path)}:
        recipes = list(parts.values())
        utterances = iter(_load((recipes[0].features, CLEAN), located))
        vectors = {label: list(islice(utterances, size)) for label, size in sizes.items()}
        for path, (trained, seconds) in zip(parts, fit_vectors(recipes, vectors), strict=True):
            own = trained.parameters
            arrays = {"arrays": own, "training": own.training, "shared": own.shared}
            work.save(path, {"seconds": seconds}, arrays)


def join_model(path: Path, fold: Fold, parts: Sequence[Path]) -> None:
    headers, trees = zip(*map(work.load, parts), strict=True)
    first, *rest = (Parameters(**tree) for tree in trees)
    parameters = Parameters.joined([first, *rest], np.concatenate) if rest else first
    provenance = Provenance(fold.key, sum(header["seconds"] for header in headers))
    Trained(fold.recipe, fold.train.labels, parameters, provenance=provenance).save(path)


def score(parts: Mapping[Path, Path], extraction: Hearing, located: Located) -> None:
    """Score some utterances by each part's model file."""

    def scores(trained: Trained) -> np.ndarray:
        return trained.score(speech or [trained.features.extract(x).vectors for x in loaded])

    if parts := {path: model for path, model in parts.items() if not work.find(path)}:
        loaded = _load(extraction, located)
        speech = None if extraction[0].learns else Speech.join(loaded)
        for path, model in parts.items():
            matrix, seconds = timed(scores, Trained.load(model))
            work.save(path, {"seconds": seconds}, {"matrix": matrix})


def join_scores(
    path: Path, blank: Scores, folds: Sequence[tuple[Path, list[Path], np.ndarray, bool]]
) -> None:
    """Each fold has its model file, its parts, the rows that those fill, and its `narrow`."""
    matrix = np.full((len(blank.truth), len(blank.labels)), np.nan, np.float32)
    train_seconds, score_seconds, vectors = 0.0, 0.0, 0
    for model, parts, trials, narrow in folds:
        trained = Trained.load(model)
        train_seconds += trained.provenance.train_seconds if trained.provenance else 0
        vectors += 0 if narrow else int(trained.parameters.training["vectors"].sum())
        columns = np.searchsorted(blank.labels, np.array(trained.labels, object))
        matrix[trials] = -np.inf
        for header, arrays in map(work.load, parts):
            own, trials = np.split(trials, [len(arrays["matrix"])])
            matrix[np.ix_(own, columns)] = arrays["matrix"]
            score_seconds += header["seconds"]
    replace(
        blank,
        matrix=matrix,
        dimension=trained.dimension,
        parameters=trained.parameter_count,
        train_vectors=vectors,  # a cap leaves fewer, and as large a share of the frames
        train_frames=blank.train_frames * vectors // blank.train_vectors,
        train_seconds=train_seconds,
        score_seconds=score_seconds,
    ).save(path)


def _load(extraction: Hearing, located: Located) -> list[np.ndarray]:
    return list(chain(*(block.load(extraction, places) for block, places in located)))
