"""Between models and kernels: LBG in stages that sizes share, and mixtures as named arrays."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from timitid.kernels import clustering
from timitid.kernels.gaussians import moments
from timitid.kernels.jit import drive
from timitid.kernels.tiles import by_vector, pack_span
from timitid.models.base import Parameters
from timitid.models.speech import Speech

_RESOLUTION = 1e-6  # the least variance, for its mean's square, that float32 terms can stand for


class Clusters(NamedTuple):
    """Centred vectors in the kernels' two layouts, and a mixture that is fitted to them."""

    tiles: np.ndarray
    rows: np.ndarray
    centre: np.ndarray
    floor: np.ndarray
    mixture: np.ndarray
    history: np.ndarray

    @classmethod
    def start(cls, tiles: np.ndarray, centre: np.ndarray, floor: np.ndarray) -> Clusters:
        nothing = np.empty((0, 2 * len(floor) + 1))
        return cls(tiles, by_vector(tiles), centre, floor, nothing, np.empty(0))

    def grown(self, size: int, rule: int, tolerance: float) -> Clusters:
        grow = drive(clustering.grow, clustering.count_blocks(self.tiles))
        arguments = self.tiles, self.rows, self.mixture, self.floor, rule, tolerance, size
        mixture, history = grow(*arguments)
        return self._replace(mixture=mixture, history=history)


def variance_floor(centre: np.ndarray, variance: np.ndarray, share: float) -> np.ndarray:
    """`share` of the variance, or what float32 can resolve where the vectors hardly vary."""
    return np.maximum(share * variance, _RESOLUTION * (variance + centre * centre).mean() + 1e-10)


def frame_clusters(speech: Speech, share: float) -> Clusters:
    centre, variance = moments(speech.vectors)
    tiles = pack_span(speech.vectors, 0, len(speech.vectors), centre)
    return Clusters.start(tiles, centre, variance_floor(centre, variance, share))


def lbg(
    speech: Speech,
    key: Hashable,
    start: Callable[[], Clusters],
    size: int,
    rule: int,
    tolerance: float,
) -> Clusters:
    """LBG passes through every smaller power of two, so each of those is a stage."""

    def compute() -> Clusters:
        if size <= 4:
            return speech.stage(key, start).grown(size, rule, tolerance)
        smaller = 1 << (size - 1).bit_length() - 1
        return lbg(speech, key, start, smaller, rule, tolerance).grown(size, rule, tolerance)

    return speech.stage((key, size, rule, tolerance), compute)


def named(mixture: np.ndarray, centre: np.ndarray, *shape: int) -> Parameters:
    """A mixture's arrays. `shape` is what comes between the components and the dimensions."""
    width, full = mixture.shape[-1] // 2, (*mixture.shape[:-1], *shape, len(centre))
    return {
        "weights": mixture[..., -1].astype(np.float32),
        "means": (mixture[..., :width].reshape(full) + centre).astype(np.float32),
        "variances": mixture[..., width:-1].reshape(full).astype(np.float32),
    }


def centre_of(means: np.ndarray) -> np.ndarray:
    return means.reshape(-1, means.shape[-1]).mean(axis=0, dtype=np.float64).astype(np.float32)


def as_mixtures(parameters: Parameters, centre: np.ndarray, prefix: str = "") -> np.ndarray:
    """The inverse of `named`, about another centre."""
    weights, means, variances = (parameters[prefix + n] for n in ("weights", "means", "variances"))
    means = means - centre
    parts = means, np.maximum(variances, _RESOLUTION * means**2), weights
    return np.concatenate([part.reshape(*weights.shape, -1) for part in parts], -1, dtype=float)
