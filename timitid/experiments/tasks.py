"""The tasks that train and score. Their bulk passes through the store, never through a client."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.errors import StoreError
from timitid.experiments.dataset import Pieces
from timitid.experiments.extraction import load
from timitid.features.base import Features
from timitid.models.base import LabelModel, Model, Parameters, stack
from timitid.models.speech import Speech
from timitid.models.trained import Trained, amounts
from timitid.parallel import spread, timed
from timitid.store import work
from timitid.store.scores import Scores


class FoldScores(NamedTuple):
    model: Path
    parts: list[Path]
    trials: np.ndarray  # the rows of the cell's matrix that the parts fill, in their order
    labels: np.ndarray  # and the columns


def stored_key(path: Path, kind: type[Trained] | type[Scores]) -> str | None:
    """The key of a file that is whole."""
    try:
        found = kind.load(path)
    except StoreError:
        return None
    return found.key if isinstance(found, Scores) else found.about.get("key")


def fit_labels(
    parts: Mapping[Path, Model], features: Features, pieces: Pieces, counts: Sequence[int]
) -> None:
    """Fit each model to some labels, which have `counts` of the utterances in turn."""
    parts = {path: model for path, model in parts.items() if not work.find(path)}
    if not parts:
        return
    utterances = iter(_utterances(pieces))
    labels = [list(islice(utterances, count)) for count in counts]
    models = [model for model in parts.values() if isinstance(model, LabelModel)]

    def fit_all(own: list[np.ndarray]) -> list[tuple[Parameters, float]]:
        speech = Speech.join(own)  # made here, so that its stages go when the label is done
        return [timed(model.fit_label, speech) for model in models]

    if models:
        by_model = zip(*spread(fit_all, labels), strict=True)
        fitted = [(stack([p for p, _ in each]), sum(s for _, s in each)) for each in by_model]
    else:
        speeches = list(map(Speech.join, labels))
        fitted = [timed(model.fit, speeches, features) for model in parts.values()]
    for path, (parameters, seconds) in zip(parts, fitted, strict=True):
        work.save(path, {"seconds": seconds}, parameters | amounts(labels))


def assemble_model(path: Path, blank: Trained, parts: Sequence[Path]) -> None:
    headers, arrays = zip(*map(work.load, parts), strict=True)
    parameters = {name: np.concatenate([each[name] for each in arrays]) for name in arrays[0]}
    about = blank.about | {"train_seconds": sum(header["seconds"] for header in headers)}
    replace(blank, parameters=parameters, about=about).save(path)


def score_utterances(parts: Mapping[Path, Path], pieces: Pieces) -> None:
    """Score some utterances by each part's model file."""
    parts = {path: model for path, model in parts.items() if not work.find(path)}
    if parts:
        speech = Speech.join(_utterances(pieces))
        for path, model in parts.items():
            matrix, seconds = timed(Trained.load(model).score, speech)
            work.save(path, {"seconds": seconds}, {"matrix": matrix})


def assemble_scores(path: Path, blank: Scores, folds: Sequence[FoldScores]) -> None:
    matrix = np.full((len(blank.truth), len(blank.labels)), np.nan, np.float32)
    train_seconds = score_seconds = 0.0
    for fold in folds:
        trained = Trained.load(fold.model)
        train_seconds += trained.about["train_seconds"]
        matrix[fold.trials], first = -np.inf, 0
        for header, arrays in map(work.load, fold.parts):
            trials = fold.trials[first : first + len(arrays["matrix"])]
            matrix[np.ix_(trials, fold.labels)] = arrays["matrix"]
            score_seconds, first = score_seconds + header["seconds"], first + len(trials)
    replace(
        blank,
        matrix=matrix,
        dimension=trained.dimension,
        parameters=trained.model.count_parameters(trained.parameters),
        train_seconds=train_seconds,
        score_seconds=score_seconds,
    ).save(path)


def _utterances(pieces: Pieces) -> list[np.ndarray]:
    return [utterance for path, places in pieces for utterance in load(path, places)]
