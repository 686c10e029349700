"""Whole utterances' vectors for a corpus that has no split, from its audio or from a file."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from timitid.audio.degrade import CLEAN
from timitid.audio.examine import with_problems
from timitid.corpora.band import shared_rate
from timitid.corpora.reading import Corpus
from timitid.experiments.blocks import Hearing
from timitid.experiments.feature_store import FeatureStore
from timitid.experiments.grid import Cell, salt_of, whole_utterances
from timitid.experiments.keys import key
from timitid.experiments.stored import StoredVectors, is_heard, unheard
from timitid.experiments.workers import Workers


class Gathering:
    """`cells` are at the rate that the audio allows. `problems` has each row's cause, or ""."""

    def __init__(
        self,
        corpus: Corpus,
        cells: Sequence[Cell],
        given: StoredVectors,
        folder: Path,
        seed: int,
        workers: Workers,
    ) -> None:
        self.cells, self.notes = list(cells), list[str]()
        self._given, self._workers = given, workers
        front_ends, self.store = [cell.recipe.features for cell in cells], None
        self.problems = self.fingerprints = [""] * len(corpus.table)
        if cells and is_heard(front_ends, corpus):
            self.store = FeatureStore(corpus, folder, seed, salt_of(cells))
            findings = self.store.examine(whole_utterances(cells), workers)
            findings = with_problems(findings, corpus.table["problem"].tolist())
            wanted = max(each.rate for each in front_ends)
            rate, _, notes, *_ = shared_rate(findings, wanted, None, corpus.name_row)
            self.cells = [cell.at_most(rate) for cell in cells]
            self.notes = notes if self.cells != list(cells) else []
            self.problems = [finding.problem for finding in findings]
        elif cells:
            noted, findings = unheard(corpus, given[front_ends[0]])
            self.notes = noted.notes[-1:]
        if cells:
            self.fingerprints = ["" if f.problem else f.fingerprint for f in findings]

    def extract(self, tested: np.ndarray) -> None:
        """Store every cell's features. Conditions are for the `tested` rows."""
        pairs = ((c.recipe.features, each) for c in self.cells for each in (CLEAN, c.condition))
        if self.store:
            wanted = list(dict.fromkeys(pair for pair in pairs if pair[0].heard))
            self.store.extract(wanted, tested, np.zeros_like(tested), self._workers)

    def vectors(self, hearing: Hearing) -> Iterator[tuple[int, np.ndarray]]:
        """Each row that has vectors, with them."""
        fine = np.array(self.problems) == ""
        if self.store and hearing[0].heard:
            return self.store.load(hearing, fine)
        given = self._given[hearing[0]]
        return ((row, given[row]) for row in np.flatnonzero(fine).tolist() if len(given[row]))

    def key(self, hearing: Hearing) -> str:
        """It changes with any of those vectors."""
        if self.store and hearing[0].heard:
            return key(self.store.counts[hearing].tobytes(), self.store.salt)
        digest = hashlib.sha256()
        for row, vectors in self.vectors(hearing):
            digest.update(b"%d %b" % (row, vectors.tobytes()))
        return digest.hexdigest() + salt_of(self.cells)
