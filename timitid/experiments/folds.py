"""What each cell trains on and is tested on, and the keys that follow from that."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from timitid.corpora.protocol import Protocol
from timitid.corpora.reading import Corpus
from timitid.experiments.blocks import Extraction
from timitid.experiments.feature_store import FeatureStore
from timitid.experiments.grid import Cell
from timitid.experiments.keys import key
from timitid.pipeline.recipe import Recipe
from timitid.store.scores import Scores

_NO_VECTORS = "too short, or with too little speech, to give a vector"


class Side(NamedTuple):
    """The training or the test rows of a fold, in the store's order, and so by label."""

    extraction: Extraction
    rows: np.ndarray
    labels: list[str]  # those that have rows
    firsts: np.ndarray  # where each one's rows begin
    vectors: np.ndarray  # how many each has
    frames: int
    key: str


class Fold(NamedTuple):
    """One model file, and what it is tested on."""

    name: str
    key: str
    recipe: Recipe
    train: Side
    test: Side
    narrow: bool  # whether it is the same fold again, for the narrow trials alone


class Experiment:
    """A protocol, with its features stored."""

    def __init__(self, corpus: Corpus, protocol: Protocol, store: FeatureStore) -> None:
        self.corpus, self.protocol, self.store = corpus, protocol, store
        table = protocol.table
        self._fold = table["fold"].to_numpy()
        self._columns = {  # what `Scores` says of each trial
            "truth": table["label"].to_numpy(object),
            "path": np.array(corpus.short_paths, object),
            "audio": np.array([f.fingerprint.partition(":")[0] for f in store.findings], object),
            "session": table["overlap"].to_numpy(object),
            **{name: table[name].to_numpy(float) for name in ("start", "end")},
            **{name: table[name].to_numpy(object) for name in ("speaker", "problem")},
        }
        self._side, self.trials = cache(self._make_side), cache(self._make_trials)

    def folds(self, cell: Cell) -> list[Fold]:
        folds, narrow = [], cell.at_most(self.protocol.narrow_rate or cell.recipe.features.rate)
        forms = [(cell, None)] if narrow.recipe == cell.recipe else [(narrow, True), (cell, False)]
        for number, (own, apart) in product(range(self.protocol.folds), forms):
            train = self._side(own.extractions[0], cell.labels, number, False)
            test = self._side(own.extractions[1], cell.labels, number, True, apart)
            name = cell.model_name + f"-fold{number + 1}" * (self.protocol.folds > 1)
            name += "-narrow" * bool(apart)
            fitted = key(own.recipe, train.key, self.store.salt)
            if len(test.rows) or not apart:
                folds.append(Fold(name, fitted, own.recipe, train, test, bool(apart)))
        return folds

    def key(self, cell: Cell) -> str:
        keys = [(fold.key, fold.test.key) for fold in self.folds(cell)]
        return key(cell.settings(), keys, self.trials(cell.labels)[1])

    def blank_scores(self, cell: Cell) -> Scores:
        """All but what training and scoring find."""
        folds, (trials, _) = self.folds(cell), self.trials(cell.labels)
        columns = {name: column[trials] for name, column in self._columns.items()}
        unscored = ~np.isin(trials, np.concatenate([fold.test.rows for fold in folds]))
        columns["problem"][unscored & (columns["problem"] == "")] = _NO_VECTORS
        return Scores(
            name=cell.name,
            key=self.key(cell),
            settings=cell.settings(),
            train_vectors=int(sum(f.train.vectors.sum() for f in folds if not f.narrow)),
            train_frames=sum(fold.train.frames for fold in folds if not fold.narrow),
            test_vectors=int(sum(fold.test.vectors.sum() for fold in folds)),
            test_frames=sum(fold.test.frames for fold in folds),
            labels=np.array(sorted({n for fold in folds for n in fold.train.labels}), object),
            matrix=np.empty(0),
            **columns,
        )

    def among(self, labels: frozenset[str]) -> np.ndarray:
        return np.array([not labels or label in labels for label in self._columns["truth"]])

    def _make_side(
        self,
        extraction: Extraction,
        labels: frozenset[str],
        number: int,
        test: bool,
        narrow: bool | None = None,
    ) -> Side:
        counts, order = self.store.counts[extraction], self.store.order
        used = self.among(labels) & (self._columns["problem"] == "") & (counts[:, 0] > 0)
        if narrow is not None:
            used &= self.protocol.table["narrow"].to_numpy() == narrow
        rows = order[(used & ((self._fold == number) == test))[order]]
        names, firsts = np.unique(self._columns["truth"][rows], return_index=True)
        vectors, frames = np.add.reduceat(counts[rows, 0], firsts), int(counts[rows, 1].sum())
        # A test's parts are rows of the matrix, so there the place in the table matters too.
        content = names.tolist(), firsts.tolist(), counts[rows].tobytes(), test and rows.tobytes()
        return Side(extraction, rows, names.tolist(), firsts, vectors, frames, key(content))

    def _make_trials(self, labels: frozenset[str]) -> tuple[np.ndarray, str]:
        """The rows that are tested, in the table's order, and their key."""
        rows = np.flatnonzero(self.among(labels) & (self._fold >= 0))
        return rows, key([column[rows].tolist() for column in self._columns.values()])
