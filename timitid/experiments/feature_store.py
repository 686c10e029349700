"""The features of a corpus, cached in a folder by key, in blocks."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from timitid.audio.examine import Finding
from timitid.corpora.reading import Corpus
from timitid.experiments.blocks import Block, Counts, Extraction, Hearing
from timitid.experiments.keys import key
from timitid.experiments.workers import Workers
from timitid.features.base import Features
from timitid.paths import stamp
from timitid.progress import bar

_SECONDS = 256  # of audio in a block, on average
_BYTES_A_SECOND = 20_000  # enough of a guess to size a block before anything is decoded

type Located = list[tuple[Block, list[int]]]  # blocks, and the places of some utterances in each


class FeatureStore:
    """`block`, `place`, `findings` and each of `counts` have a row for each row of the table."""

    def __init__(self, corpus: Corpus, folder: Path, seed: int, salt: str = "") -> None:
        """Blocks go by label. Names decide where they end, so a new recording changes few."""
        table, utterances, stamped = corpus.table, corpus.spans, cache(stamp)
        self.order = np.array(sorted(range(len(table)), key=table["label"].tolist().__getitem__))
        self.block, self.place = np.zeros((2, len(table)), int)
        self.blocks: list[Block] = []
        self.counts: Counts = {}
        self.salt = salt  # in every key
        own, total = list[tuple[str, float, float, int]](), 0.0
        for row in self.order.tolist():
            path, start, end, _ = utterances[row]
            guess = stamped(path)[0] / _BYTES_A_SECOND if math.isnan(end) else end - max(0, start)
            self.block[row], self.place[row] = len(self.blocks), len(own)
            own.append(utterances[row])
            total += (seconds := max(guess, 1))
            chance = zlib.crc32(ascii((path[-40:], start)).encode()) / 2**32
            may_end = total > 0.75 * _SECONDS and chance < 4 * seconds / _SECONDS
            if may_end or total > 2 * _SECONDS or row == self.order[-1]:
                name = key([(*each, *stamped(each[0])) for each in own], salt)
                present = [path for path, *_ in own if stamped(path)[1]]
                self.blocks.append(Block(folder, name, own, present, seed))
                own, total = [], 0.0
        self._stored: list[Counts] = [{} for _ in self.blocks]

    @property
    def samples(self) -> list[str]:
        """A few recordings, which every worker must be able to see."""
        return [path for block in (self.blocks[0], self.blocks[-1]) for path in block.present[:1]]

    def put(self, features: Features, vectors: Sequence[np.ndarray]) -> None:
        """Store each row's vectors, which came from elsewhere."""
        ordered = (vectors[row] for row in self.order)
        for block, stored in zip(self.blocks, self._stored, strict=True):
            stored |= block.put(features, list(islice(ordered, len(block.utterances))))

    def examine(self, wanted: Sequence[Features], workers: Workers) -> list[Finding]:
        """Each row's finding. Most of `wanted` is stored on the way."""
        with bar("Reading", len(self.blocks)) as step:
            examined = workers.run((partial(b.examine, wanted) for b in self.blocks), step)
        self._stored = [own | new for own, (_, new) in zip(self._stored, examined, strict=True)]
        self.findings = [examined[b][0][p] for b, p in zip(self.block, self.place, strict=True)]
        return self.findings

    def extract(
        self,
        wanted: Sequence[Extraction],
        tested: np.ndarray,
        trained: np.ndarray,
        workers: Workers,
    ) -> None:
        """Store the rest. Conditions are for the `tested` rows, and chunks for the `trained`."""
        for number, places in self._places(self.order[tested[self.order]]):
            self.blocks[number] = replace(self.blocks[number], tested=places)
        for number, places in self._places(self.order[trained[self.order]]):
            self.blocks[number] = replace(self.blocks[number], trained=places)
        todo = [
            (stored, partial(block.extract, missing))
            for block, stored in zip(self.blocks, self._stored, strict=True)
            if (missing := [each for each in wanted if each not in stored])
        ]
        with bar("Extracting", len(todo)) as step:
            for (stored, _), more in zip(
                todo, workers.run((t for _, t in todo), step), strict=True
            ):
                stored |= more
        back = np.argsort(self.order)
        self.counts = {e: np.concatenate([own[e] for own in self._stored])[back] for e in wanted}

    def load(self, extraction: Hearing, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each of these rows that has vectors, with them, a block at a time."""
        rows = self.order[(rows & (self.counts[extraction][:, 0] > 0))[self.order]]
        loaded = (v for block, places in self.locate(rows) for v in block.load(extraction, places))
        return zip(rows.tolist(), loaded, strict=True)

    def locate(self, rows: np.ndarray) -> Located:
        """Where these rows are, for a task on any machine. They must be in the store's `order`."""
        return [(self.blocks[number], places) for number, places in self._places(rows)]

    def _places(self, rows: np.ndarray) -> list[tuple[int, list[int]]]:
        runs = groupby(rows.tolist(), self.block.item)
        return [(number, self.place[list(run)].tolist()) for number, run in runs]
