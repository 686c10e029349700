"""A subsystem: several streams joined into one supervector, trained on its own augmentation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any

import numpy as np

from timitid.audio.degrade import Noise
from timitid.features.postprocessing import unit
from timitid.features.supervector.cepstra import Signal
from timitid.features.supervector.streams import STREAMS, Stream
from timitid.parallel import spread
from timitid.sequences import evenly
from timitid.store.container import Arrays

_SAMPLE = 2400  # chunks that the streams are fitted to; the rest only join their voice's sum
_BLOCK, _BLOCKS = 64, 16  # chunks embedded at once, and such blocks in memory


@dataclass(frozen=True)
class Subsystem:
    streams: Sequence[Stream]
    noises: Sequence[Noise]  # each gives a copy of every training chunk
    gate: tuple[list[float], list[float]]  # contrasts in dB, and its share of the score at each
    fitted: Sequence[Arrays] = field(default=(), repr=False)  # for each stream

    @classmethod
    def of(cls, design: dict[str, Any], fitted: Sequence[Arrays] = ()) -> Subsystem:
        streams = [STREAMS[each["kind"]](**each) for each in design["streams"]]
        noises = [Noise(*map(tuple, each)) for each in design.get("noises", [])]
        return cls(streams, noises, design.get("gate", [[0], [1]]), fitted)

    def fit(
        self, voices: Sequence[Sequence[Signal]], size: int
    ) -> tuple[Subsystem, np.ndarray, np.ndarray, np.ndarray]:
        """Itself fitted, each voice's sum of vectors, a sample of them, and whose those are."""
        noises = [None, *self.noises]
        plan = [(v, each, n) for n in noises for v, voice in enumerate(voices) for each in voice]

        def augmented(index: int) -> Signal:
            _, signal, noise = plan[index]
            return signal._replace(samples=noise.added_to(*signal[:2])) if noise else signal

        def add(indices: Sequence[int], vectors: np.ndarray) -> None:
            for index, vector in zip(indices, vectors, strict=True):
                sums[plan[index][0]] += vector

        chosen = evenly(range(len(plan)), _SAMPLE)
        signals = list(map(augmented, chosen))
        fits = spread(lambda stream: stream.fit(signals, size), self.streams)
        new = replace(self, fitted=[own | {"mean": part.mean(axis=0)} for own, part in fits])
        sample = new._join([part for _, part in fits])
        del fits
        sums = np.zeros((len(voices), sample.shape[1]), np.float32)
        add(chosen, sample)
        rest = batched(np.setdiff1d(np.arange(len(plan)), chosen), _BLOCK, strict=False)
        for blocks in batched(rest, _BLOCKS, strict=False):
            embedded = spread(lambda block: new.embed(list(map(augmented, block))), blocks)
            for block, vectors in zip(blocks, embedded, strict=True):
                add(block, vectors)
        return new, sums, sample, np.array([plan[index][0] for index in chosen])

    @property
    def width(self) -> int:
        return sum(len(own["mean"]) for own in self.fitted)

    def embed(self, signals: Sequence[Signal]) -> np.ndarray:
        """A vector of length 1 for each signal."""
        pairs = zip(self.streams, self.fitted, strict=True)
        return self._join([stream.embed(signals, own) for stream, own in pairs])

    def _join(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        total = sum(stream.weight for stream in self.streams)
        for stream, part, own in zip(self.streams, parts, self.fitted, strict=True):
            part -= own["mean"]
            unit(part)[...] *= (stream.weight / total) ** 0.5
        return np.hstack(parts)
