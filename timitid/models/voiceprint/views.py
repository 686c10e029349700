"""A view joins several streams into one vector, and finds the direction of each voice in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from timitid.audio.degrade import Noise
from timitid.models.base import Parameters
from timitid.models.voiceprint.pieces import evenly
from timitid.models.voiceprint.spectra import Take
from timitid.models.voiceprint.streams import Stream, unit
from timitid.parallel import spread

_SAMPLE = 2400  # takes that the shared parts are fitted to; the rest only join their voice's mean
_RIDGE = 2.0
_BLOCK = 64  # takes embedded at once


class Fitted(NamedTuple):
    shared: Parameters
    means: np.ndarray  # of each voice's pieces, up to a factor
    directions: np.ndarray  # for each voice, that whose product with a piece is its score


class View(NamedTuple):
    name: str
    streams: tuple[Stream, ...]
    noises: tuple[Noise, ...] = ()  # each gives a copy of every training piece

    def fit(self, voices: Sequence[Sequence[Take]], size: int) -> Fitted:
        noises = [None, *self.noises]
        plan = [(v, take, n) for n in noises for v, voice in enumerate(voices) for take in voice]
        chosen = evenly(len(plan), _SAMPLE)
        sample = [_copy(*plan[index][1:]) for index in chosen]
        shared: Parameters = {}
        fits = spread(lambda stream: stream.fit(sample, size), self.streams)
        for number, (fitted, vectors) in enumerate(fits):
            fitted["mean"] = vectors.mean(axis=0)
            shared |= {f"{self._prefix(number)}{name}": array for name, array in fitted.items()}
        fitted_streams = self.unpack(shared)
        vectors = self._join([vectors for _, vectors in fits], fitted_streams)
        del fits

        owners = np.array([voice for voice, _, _ in plan])
        rest = np.setdiff1d(np.arange(len(plan)), chosen)
        means = np.zeros((len(voices), vectors.shape[1]), np.float32)
        _add(means, owners[chosen], vectors)

        def embedded(block: np.ndarray) -> np.ndarray:
            return self.embed([_copy(*plan[index][1:]) for index in block], fitted_streams)

        blocks = [rest[first : first + _BLOCK] for first in range(0, len(rest), _BLOCK)]
        for first in range(0, len(blocks), 16):
            batch = blocks[first : first + 16]
            for block, more in zip(batch, spread(embedded, batch), strict=True):
                _add(means, owners[block], more)
        return Fitted(shared, means, _directions(means, vectors))

    def unpack(self, shared: Parameters) -> list[Parameters]:
        """Each stream's own part of a model's parameters."""
        return [
            {name.removeprefix(p): array for name, array in shared.items() if name.startswith(p)}
            for p in map(self._prefix, range(len(self.streams)))
        ]

    def embed(self, takes: Sequence[Take], fitted: Sequence[Parameters]) -> np.ndarray:
        """A vector of length 1 for each take."""
        pairs = zip(self.streams, fitted, strict=True)
        return self._join([stream.embed(takes, own) for stream, own in pairs], fitted)

    def _join(self, parts: Sequence[np.ndarray], fitted: Sequence[Parameters]) -> np.ndarray:
        total = sum(stream.weight for stream in self.streams)
        for stream, part, own in zip(self.streams, parts, fitted, strict=True):
            part -= own["mean"]
            unit(part)[...] *= (stream.weight / total) ** 0.5
        return np.hstack(parts)

    def _prefix(self, number: int) -> str:
        return f"shared/{self.name}/{number}/"


def _copy(take: Take, noise: Noise | None) -> Take:
    return take._replace(samples=noise.added_to(take.samples, take.rate)) if noise else take


def _add(sums: np.ndarray, owners: np.ndarray, vectors: np.ndarray) -> None:
    for owner, vector in zip(owners, vectors, strict=True):
        sums[owner] += vector


def _directions(means: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """λ(XᵀX + λI)⁻¹ means, by Woodbury's identity: what many pieces share counts for less."""
    gram = (sample @ sample.T).astype(float) + _RIDGE * np.eye(len(sample))
    shares = np.linalg.solve(gram, sample @ means.T).astype(np.float32)
    directions = means - shares.T @ sample
    directions /= np.sqrt(np.abs(np.einsum("ij,ij->i", directions, means)))[:, None] + 1e-12
    return directions
