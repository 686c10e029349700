"""Between models and kernels: LBG in stages that sizes share, and mixtures as named arrays."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from timitid.kernels.clustering import refine
from timitid.kernels.gaussians import RESOLUTION
from timitid.kernels.tiles import by_vector
from timitid.models.speech import Speech
from timitid.store.container import Arrays

LLOYD_ITERATIONS = 20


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
        """LBG: double the mixture, which may have no rows, and refine it, until it has `size`."""
        tiles, rows, _, floor, mixture, history = self
        while (count := len(mixture)) < size:
            larger = np.zeros((min(2 * count, size) or 1, mixture.shape[1]))
            larger[: count or 1] = mixture if count else 1  # `refine` splits into empty rows
            mixture, iterations = larger, LLOYD_ITERATIONS if count else 2
            history = refine(tiles, rows, mixture, floor, rule, tolerance, iterations)
        return self._replace(mixture=mixture, history=history)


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


def named(mixture: np.ndarray, centre: np.ndarray, *shape: int) -> Arrays:
    """A mixture's arrays. `shape` is what comes between the components and the dimensions."""
    width, full = mixture.shape[-1] // 2, (*mixture.shape[:-1], *shape, len(centre))
    return {
        "weights": mixture[..., -1].astype(np.float32),
        "means": (mixture[..., :width].reshape(full) + centre).astype(np.float32),
        "variances": mixture[..., width:-1].reshape(full).astype(np.float32),
    }


def centre_of(means: np.ndarray) -> np.ndarray:
    return means.reshape(-1, means.shape[-1]).mean(axis=0, dtype=np.float64).astype(np.float32)


def as_mixtures(parameters: Arrays, centre: np.ndarray) -> np.ndarray:
    """The inverse of `named`, about another centre."""
    weights, means, variances = (parameters[n] for n in ("weights", "means", "variances"))
    means = means - centre
    parts = means, np.maximum(variances, RESOLUTION * means**2), weights
    return np.concatenate([part.reshape(*weights.shape, -1) for part in parts], -1, dtype=float)
