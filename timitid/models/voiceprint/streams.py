"""The ways of turning a piece of speech into one long vector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from timitid.kernels.clustering import count_blocks, fit_posteriors
from timitid.kernels.gaussians import density_terms, moments
from timitid.kernels.jit import drive
from timitid.kernels.posteriors import posterior_sums
from timitid.models.base import Parameters
from timitid.models.mixtures import frame_clusters
from timitid.models.speech import Speech
from timitid.models.voiceprint.spectra import Spectrum, Take, mean_row

_ALIGNED = 14  # the dimensions that choose a frame's component: they tell most of the phone
_MIXTURE_FRAMES, _ITERATIONS, _VARIANCE_FLOOR = 24_000, 6, 0.2
_RELEVANCE = 5  # the frames that give a component half its full weight
_POOLED_PIECES, _POOLED_SHARE = 30, 0.25  # how a component's covariance leans on the others'
_RIDGE = 0.2
_COVARIANCE_RIDGE = 0.5


class Supervector(NamedTuple):
    """How a piece's frames lie about each component of a mixture that all voices share."""

    spectrum: Spectrum
    weight: float = 1.0
    channel: float = 0.7  # the share of what all frames have in common that is not the voice's

    def fit(self, takes: Sequence[Take], size: int) -> tuple[Parameters, np.ndarray]:
        """What `embed` needs, and its result for these takes."""
        pieces = [self.spectrum.frames(take) for take in takes]
        step = max(sum(map(len, pieces)) // _MIXTURE_FRAMES, 1)
        some = [
            piece[index % step :: step, :_ALIGNED] - self._shift(piece)
            for index, piece in enumerate(pieces)
        ]
        fitted = _mixture(Speech.join(some), size)
        sums = self._sums(pieces, fitted)
        fitted["means"] = sums[..., :-1].sum(axis=1) / (sums[..., -1:].sum(axis=1) + 1e-6)
        offsets, weights = _offsets(sums, fitted["means"], self.channel)
        fitted["whitening"] = _whitening(offsets, weights)
        return fitted, _joined(offsets @ fitted["whitening"], weights)

    def embed(self, takes: Sequence[Take], fitted: Parameters) -> np.ndarray:
        sums = self._sums([self.spectrum.frames(take) for take in takes], fitted)
        offsets, weights = _offsets(sums, fitted["means"], self.channel)
        return _joined(offsets @ fitted["whitening"], weights)

    def _shift(self, frames: np.ndarray) -> np.ndarray:
        return self.channel * mean_row(frames)[:_ALIGNED]

    def _sums(self, pieces: Sequence[np.ndarray], fitted: Parameters) -> np.ndarray:
        """(components, pieces, dimensions + 1): the frames' sums, then their count."""
        centre, terms = fitted["centre"], fitted["terms"]
        return np.stack([posterior_sums(p, centre + self._shift(p), terms) for p in pieces], axis=1)


class Covariance(NamedTuple):
    """How the cepstra vary together, which no fixed filter changes."""

    spectrum: Spectrum
    weight: float = 1.0

    def fit(self, takes: Sequence[Take], size: int) -> tuple[Parameters, np.ndarray]:
        covariances = self._covariances(takes)
        scale = 1 / np.sqrt(covariances.mean(axis=0).diagonal() + 1e-6)
        return {"scale": scale}, _precisions(covariances, scale)

    def embed(self, takes: Sequence[Take], fitted: Parameters) -> np.ndarray:
        return _precisions(self._covariances(takes), fitted["scale"])

    def _covariances(self, takes: Sequence[Take]) -> np.ndarray:
        centred = (frames - mean_row(frames) for frames in map(self.spectrum.frames, takes))
        return np.array([frames.T @ frames / len(frames) for frames in centred])


Stream = Supervector | Covariance


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1, in place."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
    return vectors


def _mixture(speech: Speech, size: int) -> Parameters:
    """A few rounds of EM from broad components at random frames.

    A start from LBG identified worse, and more rounds no better.
    """
    tiles, rows, centre, floor, *_ = frame_clusters(speech, _VARIANCE_FLOOR)
    starts = speech.vectors[np.random.default_rng(size).integers(len(speech.vectors), size=size)]
    rest = np.r_[np.maximum(moments(speech.vectors)[1], floor), 1 / size]
    mixture = np.hstack([starts - centre, np.tile(rest, (size, 1))])
    drive(fit_posteriors, count_blocks(tiles))(tiles, rows, mixture, floor, 0.0, _ITERATIONS, 0.0)
    return {"centre": centre, "terms": density_terms(mixture, 1, True)}


def _offsets(sums: np.ndarray, means: np.ndarray, channel: float) -> tuple[np.ndarray, np.ndarray]:
    """Each component's mean less the usual one and the channel, and how far it can be trusted.

    A microphone moves every component alike. The plain cepstral mean would find that shift only
    mixed with whichever phones happened to be said.
    """
    counts = sums[..., -1]
    offsets = sums[..., :-1] / (counts[..., None] + 1e-6)
    offsets -= means[:, None]
    weights = counts / (counts + _RELEVANCE)
    offsets -= np.einsum("kn,knd->nd", channel * weights / weights.sum(axis=0), offsets)
    return offsets, weights


def _whitening(offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    scatters = (offsets * weights[..., None]).transpose(0, 2, 1) @ offsets
    counts = weights.sum(axis=1, dtype=float)[:, None, None]
    pooled, prior = scatters.sum(axis=0) / counts.sum(), _POOLED_PIECES + _POOLED_SHARE * counts
    covariances = (scatters + prior * pooled) / (counts + prior)
    covariances += (_RIDGE * pooled.diagonal().mean() + 1e-6) * np.eye(len(pooled))
    inverses = np.linalg.inv(np.linalg.cholesky(covariances))
    return np.ascontiguousarray(inverses.transpose(0, 2, 1), np.float32)


def _joined(whitened: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(pieces, components × dimensions). Lengths are rooted, so no one odd sound can rule."""
    lengths = np.sqrt(np.einsum("knd,knd->kn", whitened, whitened))
    whitened *= (weights / np.sqrt(lengths + 1e-3))[..., None]
    return unit(whitened.transpose(1, 0, 2).reshape(whitened.shape[1], -1))


def _precisions(covariances: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """(C + rI)⁻¹: it compresses eigenvalues much as the matrix logarithm does, but is quick."""
    inverses = np.linalg.inv(
        covariances * np.outer(scale, scale) + _COVARIANCE_RIDGE * np.eye(len(scale), dtype="f4")
    )
    return inverses[:, np.tri(len(scale), dtype=bool)]
