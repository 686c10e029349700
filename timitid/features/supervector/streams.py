"""Streams: the ways of turning a chunk's cepstra into one long vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from timitid.features.postprocessing import unit
from timitid.features.supervector.cepstra import Cepstra, Signal, mean_row
from timitid.kernels.clustering import BY_POSTERIOR, refine
from timitid.kernels.gaussians import density_terms, moments, variance_floor
from timitid.kernels.posteriors import posterior_sums
from timitid.kernels.tiles import by_vector, pack_span
from timitid.store.container import Arrays

# These matter only to fitting. What embedding needs is a field, and so is stored.
_UBM_FRAMES, _ITERATIONS, _VARIANCE_FLOOR = 24_000, 6, 0.2
_POOLED_CHUNKS, _POOLED_SHARE = 30, 0.25  # how a component's covariance leans on the others'
_RIDGE = 0.2


@dataclass(frozen=True, kw_only=True)
class MeanSupervector(Cepstra):
    """The GMM-UBM mean supervector, whitened for each component."""

    kind: str = "mean"
    weight: float = 1.0
    channel: float = 0.7  # the share of the offset common to all components that is removed
    relevance: float = 5  # MAP adaptation's: the frames that give a component half its weight
    aligned: int = 14  # the dimensions that the UBM sees: they tell most of the phone

    def fit(self, signals: Sequence[Signal], size: int) -> tuple[Arrays, np.ndarray]:
        """What `embed` needs, and its result for these signals."""
        chunks = list(map(self.frames, signals))
        step = max(sum(map(len, chunks)) // _UBM_FRAMES, 1)
        some = [c[n % step :: step, : self.aligned] - self._shift(c) for n, c in enumerate(chunks)]
        fitted = _ubm(np.concatenate(some), size)
        sums = self._statistics(chunks, fitted)
        fitted["means"] = sums[..., :-1].sum(axis=1) / (sums[..., -1:].sum(axis=1) + 1e-6)
        offsets, weights = self._offsets(sums, fitted["means"])
        fitted["whitening"] = _whitening(offsets, weights)
        return fitted, _joined(offsets @ fitted["whitening"], weights)

    def embed(self, signals: Sequence[Signal], fitted: Arrays) -> np.ndarray:
        sums = self._statistics(list(map(self.frames, signals)), fitted)
        offsets, weights = self._offsets(sums, fitted["means"])
        return _joined(offsets @ fitted["whitening"], weights)

    def _shift(self, frames: np.ndarray) -> np.ndarray:
        return self.channel * mean_row(frames)[: self.aligned]

    def _statistics(self, chunks: Sequence[np.ndarray], fitted: Arrays) -> np.ndarray:
        """Baum-Welch's, as (components, chunks, dimensions + 1): first order, then zeroth."""
        centre, terms = fitted["centre"], fitted["terms"]
        return np.stack([posterior_sums(c, centre + self._shift(c), terms) for c in chunks], axis=1)

    def _offsets(self, sums: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each component's mean less the UBM's and the channel, and its MAP weight.

        A microphone moves every component alike. The plain cepstral mean would find that shift only
        mixed with whichever phones happened to be said.
        """
        counts = sums[..., -1]
        offsets = sums[..., :-1] / (counts[..., None] + 1e-6)
        offsets -= means[:, None]
        weights = counts / (counts + self.relevance)
        offsets -= np.einsum("kn,knd->nd", self.channel * weights / weights.sum(axis=0), offsets)
        return offsets, weights


@dataclass(frozen=True, kw_only=True)
class Precision(Cepstra):
    """The cepstra's inverse covariance, which no fixed filter changes."""

    kind: str = "precision"
    weight: float = 1.0
    ridge: float = 0.5

    def fit(self, signals: Sequence[Signal], size: int) -> tuple[Arrays, np.ndarray]:
        covariances = self._covariances(signals)
        scale = 1 / np.sqrt(covariances.mean(axis=0).diagonal() + 1e-6)
        return {"scale": scale}, self._inverted(covariances, scale)

    def embed(self, signals: Sequence[Signal], fitted: Arrays) -> np.ndarray:
        return self._inverted(self._covariances(signals), fitted["scale"])

    def _covariances(self, signals: Sequence[Signal]) -> np.ndarray:
        centred = (frames - mean_row(frames) for frames in map(self.frames, signals))
        return np.array([frames.T @ frames / len(frames) for frames in centred])

    def _inverted(self, covariances: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """(C + rI)⁻¹: it compresses eigenvalues much as the matrix logarithm does, but is quick."""
        ridge = self.ridge * np.eye(len(scale), dtype="f4")
        inverses = np.linalg.inv(covariances * np.outer(scale, scale) + ridge)
        return inverses[:, np.tri(len(scale), dtype=bool)]


type Stream = MeanSupervector | Precision
STREAMS: dict[str, type[Stream]] = {"mean": MeanSupervector, "precision": Precision}


def _ubm(frames: np.ndarray, size: int) -> Arrays:
    """The universal background model: a few rounds of EM from broad components at random frames.

    A start from LBG identified worse, and more rounds no better.
    """
    centre, variance = moments(frames)
    floor = variance_floor(centre, variance, _VARIANCE_FLOOR)
    starts = frames[np.random.default_rng(size).integers(len(frames), size=size)]
    rest = np.r_[np.maximum(variance, floor), 1 / size]
    mixture = np.hstack([starts - centre, np.tile(rest, (size, 1))])
    tiles = pack_span(frames, 0, len(frames), centre)
    refine(tiles, by_vector(tiles), mixture, floor, BY_POSTERIOR, 0.0, _ITERATIONS)
    return {"centre": centre, "terms": density_terms(mixture, 1, True)}


def _whitening(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scatters = (offsets * weights[..., None]).transpose(0, 2, 1) @ offsets
    counts = weights.sum(axis=1, dtype=float)[:, None, None]
    pooled, prior = scatters.sum(axis=0) / counts.sum(), _POOLED_CHUNKS + _POOLED_SHARE * counts
    covariances = (scatters + prior * pooled) / (counts + prior)
    covariances += (_RIDGE * pooled.diagonal().mean() + 1e-6) * np.eye(len(pooled))
    inverses = np.linalg.inv(np.linalg.cholesky(covariances))
    return np.ascontiguousarray(inverses.transpose(0, 2, 1), np.float32)


def _joined(whitened: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(chunks, components × dimensions). Lengths are rooted, so no one odd sound can rule."""
    lengths = np.sqrt(np.einsum("knd,knd->kn", whitened, whitened))
    whitened *= (weights / np.sqrt(lengths + 1e-3))[..., None]
    return unit(whitened.transpose(1, 0, 2).reshape(whitened.shape[1], -1))
