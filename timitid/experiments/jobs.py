"""What each cell trains on and is tested on, and the keys that follow from that."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from timitid.corpora.reading import Corpus
from timitid.experiments.dataset import Dataset
from timitid.experiments.extraction import Stream
from timitid.experiments.grid import Cell
from timitid.experiments.keys import key
from timitid.models.base import Model
from timitid.models.trained import Trained
from timitid.store.scores import Scores

_TOO_SHORT = "too short to give a vector"


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows of the protocol's table, in the order of their blocks, and so of their labels."""

    stream: Stream
    rows: np.ndarray
    labels: list[str]  # those that have rows
    counts: np.ndarray  # of rows, for each label
    vectors: np.ndarray  # likewise
    key: str


@dataclass(frozen=True, eq=False)
class Training:
    """One model file."""

    name: str
    model: Model
    fold: Fold
    key: str


@dataclass(frozen=True, eq=False)
class Job:
    """One cell: a training and a test for each fold."""

    cell: Cell
    trainings: list[Training]
    tests: list[Fold]
    trials: np.ndarray  # the rows that are tested, in the table's order
    key: str


class Planner:
    def __init__(self, corpus: Corpus, dataset: Dataset, salt: str) -> None:
        self.corpus, self.dataset, self.salt = corpus, dataset, salt
        table = dataset.protocol.table
        self.folds = table["fold"].to_numpy()
        self.labels, self.problems = (table[name].to_numpy(object) for name in ("label", "problem"))
        self._order = np.lexsort([dataset.places, dataset.blocks])
        self._fold, self._training = cache(self._make_fold), cache(self._make_training)
        self._trials = cache(self._make_trials)

    def job(self, cell: Cell) -> Job:
        numbers, stream = range(self.dataset.protocol.folds), Stream(cell.features, cell.condition)
        trainings = [
            self._training(cell.model_name, cell.model, Stream(cell.features), cell.labels, number)
            for number in numbers
        ]
        tests = [self._fold(stream, cell.labels, number, True) for number in numbers]
        trials, described = self._trials(cell.labels)
        keys = [each.key for each in trainings], [each.key for each in tests]
        return Job(cell, trainings, tests, trials, key(cell.settings(), keys, described))

    def blank_model(self, training: Training) -> Trained:
        facts = self.corpus.label, self.corpus.synthetic, {"key": training.key}
        features, labels = training.fold.stream.features, training.fold.labels
        return Trained(training.model, features, labels, {}, *facts)

    def blank_scores(self, job: Job) -> Scores:
        """All but what training and scoring find."""
        train = sum(self._totals(training.fold) for training in job.trainings)
        test = sum(map(self._totals, job.tests))
        columns = {name: column[job.trials] for name, column in self._columns.items()}
        unscored = ~np.isin(job.trials, np.concatenate([fold.rows for fold in job.tests]))
        columns["problem"][unscored & (columns["problem"] == "")] = _TOO_SHORT
        labels = sorted({label for training in job.trainings for label in training.fold.labels})
        return Scores(
            name=job.cell.name,
            key=job.key,
            settings=job.cell.settings(),
            dimension=0,
            parameters=0,
            train_vectors=int(np.take(train, 0)),
            train_frames=int(np.take(train, 1)),
            test_vectors=int(np.take(test, 0)),
            test_frames=int(np.take(test, 1)),
            train_seconds=0.0,
            score_seconds=0.0,
            labels=np.array(labels, object),
            matrix=np.empty(0),
            **columns,
        )

    def _totals(self, fold: Fold) -> np.ndarray:
        return self.dataset.counts[fold.stream][fold.rows, :2].sum(axis=0)

    def _among(self, labels: frozenset[str]) -> np.ndarray:
        return np.array([not labels or label in labels for label in self.labels])

    def _make_fold(self, stream: Stream, labels: frozenset[str], number: int, test: bool) -> Fold:
        counts = self.dataset.counts[stream]
        used = self._among(labels) & (self.problems == "") & (counts[:, 0] > 0)
        rows = self._order[(used & ((self.folds == number) == test))[self._order]]
        names, firsts, sizes = np.unique(self.labels[rows], return_index=True, return_counts=True)
        vectors = np.add.reduceat(counts[rows, 0], firsts)
        # A test's parts are rows of the matrix, so there the place in the table matters too.
        content = names.tolist(), sizes.tolist(), counts[rows].tobytes(), test and rows.tobytes()
        return Fold(stream, rows, names.tolist(), sizes, vectors, key(content))

    def _make_training(
        self, name: str, model: Model, stream: Stream, labels: frozenset[str], number: int
    ) -> Training:
        fold = self._fold(stream, labels, number, False)
        name += f"-fold{number + 1}" if self.dataset.protocol.folds > 1 else ""
        facts = self.corpus.label, self.corpus.synthetic, self.salt
        return Training(name, model, fold, key(model, stream.features, fold.key, facts))

    def _make_trials(self, labels: frozenset[str]) -> tuple[np.ndarray, str]:
        rows = np.flatnonzero(self._among(labels) & (self.folds >= 0))
        return rows, key([column[rows].tolist() for column in self._columns.values()])

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """What `Scores` says of each trial."""
        table = self.dataset.protocol.table
        return {
            "truth": self.labels,
            "path": np.array(_shortened(table["path"].tolist(), self.corpus.root), object),
            "audio": self.dataset.audio,
            "start": table["start"].to_numpy(float),
            "end": table["end"].to_numpy(float),
            "speaker": table["speaker"].to_numpy(object),
            "session": table["overlap"].to_numpy(object),
            "problem": self.problems,
        }


def _shortened(paths: list[str], root: Path) -> list[str]:
    """From the corpus's folder, or else the recordings' own: a report may be published."""
    shared = os.path.commonprefix(paths)
    above = f"{root}{os.sep}" if shared.startswith(f"{root}{os.sep}") else shared
    return [path[above.rfind(os.sep) + 1 :].replace(os.sep, "/") for path in paths]
