"""Diagonal Gaussians: their terms, their maximum-likelihood estimates, and splitting them.

A *mixture* is a float64 matrix with a row (means, variances, weight) for each component. Its
*statistics* have the rows (Σx, Σx², count). A codebook is a mixture whose variances only guide
splitting.
"""

import math

import numpy as np

from timitid.kernels.elementary import IMPOSSIBLE, padded
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.tiles import ROWS

RESOLUTION = 1e-6  # the least variance, for its mean's square, that float32 terms can stand for
_LOG_2PI = math.log(2 * math.pi)
_LEAST_COUNT = 1e-8  # a component with less keeps its parameters, and a weight of zero
_HALF_NORMAL_MEAN = math.sqrt(2 / math.pi)


@kernel
def moments(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each dimension's mean (float32, to serve as the centre) and variance."""
    count, dimension = frames.shape
    total, variance = zeros(dimension, np.float64), zeros(dimension, np.float64)
    mean = zeros(dimension, np.float32)
    for t in range(count):
        for j in range(dimension):
            offset = np.float64(frames[t, j]) - frames[0, j]
            total[j] += offset
            variance[j] += offset * offset
    for j in range(dimension):
        mean[j] = frames[0, j] + total[j] / count
        variance[j] = max(variance[j] / count - (total[j] / count) ** 2, 0.0)
    return mean, variance


def variance_floor(centre: np.ndarray, variance: np.ndarray, share: float) -> np.ndarray:
    """`share` of the variance, or what float32 can resolve where the vectors hardly vary."""
    return np.maximum(share * variance, RESOLUTION * (variance + centre * centre).mean() + 1e-10)


@kernel
def _blank_terms(components: int, width: int) -> np.ndarray:
    terms = zeros((padded(components, ROWS), width + 1), np.float32)
    for row in range(components, len(terms)):
        terms[row, width] = IMPOSSIBLE
    return terms


@kernel
def identity_terms(dimension: int) -> np.ndarray:
    """Terms whose scores are the vectors themselves."""
    terms = _blank_terms(dimension, dimension)
    for j in range(dimension):
        terms[j, j] = 1
    return terms


@kernel
def distance_terms(mixture: np.ndarray, width: int) -> np.ndarray:
    """Terms for (‖x‖² − ‖x − mean‖²) / 2, which is largest for the nearest mean."""
    terms = _blank_terms(len(mixture), width)
    for k in range(len(mixture)):
        norm = 0.0
        for j in range(width):
            terms[k, j] = mixture[k, j]
            norm += mixture[k, j] ** 2
        terms[k, width] = -0.5 * norm
    return terms


@kernel
def density_terms(mixture: np.ndarray, points: int, weighted: bool) -> np.ndarray:
    """Terms for log densities. Components of several points go ROWS at a time, point by point."""
    width = mixture.shape[1] // 2
    dimension = width // points
    terms = zeros((padded(len(mixture), ROWS) * points, 2 * dimension + 1), np.float32)
    for row in range(len(terms)):
        k, first = row // (ROWS * points) * ROWS + row % ROWS, row // ROWS % points * dimension
        if k >= len(mixture):
            terms[row, -1] = IMPOSSIBLE
            continue
        means, variances = mixture[k, first:], mixture[k, width + first :]
        constant, determinant = dimension * _LOG_2PI, 1.0
        for j in range(dimension):
            precision = 1 / variances[j]
            terms[row, j] = means[j] * precision
            terms[row, dimension + j] = -0.5 * precision
            constant += means[j] ** 2 * precision
            determinant *= variances[j]
            if j % 16 == 15:  # one logarithm serves as many factors as cannot overflow
                constant, determinant = constant + math.log(determinant), 1.0
        if weighted and first == 0:
            constant -= 2 * math.log(max(mixture[k, -1], 1e-30))
        terms[row, -1] = -0.5 * (constant + math.log(determinant))
    return terms


@inline
def maximise(
    statistics: np.ndarray, floor: np.ndarray, overshoot: float, mixture: np.ndarray
) -> None:
    """The M-step, eq. 8 to 10, dividing by each component's own count and flooring variances.

    Each mean goes past its best place by `overshoot` of its step. Below 1, it still ends nearer
    than it began, so the likelihood still rises, and in fewer passes.
    """
    width, total = len(floor), 0.0
    for k in range(len(mixture)):
        total += statistics[k, 2 * width]
    for k in range(len(mixture)):
        count = statistics[k, 2 * width]
        variances = mixture[k, width:]
        squares = statistics[k, width:]
        if count < _LEAST_COUNT:
            mixture[k, -1] = 0.0
            continue
        mixture[k, -1], share = count / total, 1 / count
        for j in range(width):
            mean = statistics[k, j] * share
            beyond = overshoot * (mean - mixture[k, j])
            mixture[k, j] = mean + beyond
            variances[j] = max(squares[j] * share - mean**2 + beyond**2, floor[j])


@kernel
def split_into_empty(mixture: np.ndarray) -> int:
    """Give each component of weight zero half of the most distorted one that is not yet split.

    The cut is across the dimension of greatest variance. Returns the number of splits.
    """
    width, splits = mixture.shape[1] // 2, 0
    distortions = zeros(len(mixture), np.float64)
    for empty in range(len(mixture)):
        if mixture[empty, -1] > 0:
            continue
        if splits == 0:
            for k in range(len(mixture)):
                for j in range(width, 2 * width):
                    distortions[k] += mixture[k, -1] * mixture[k, j]
        worst = _largest(distortions)
        widest = _largest(mixture[worst, width:-1])
        step = _HALF_NORMAL_MEAN * math.sqrt(mixture[worst, width + widest])
        mixture[worst, -1] /= 2
        for j in range(2 * width + 1):
            mixture[empty, j] = mixture[worst, j]
        mixture[worst, widest] -= step
        mixture[empty, widest] += step
        distortions[worst] *= 1e-9
        splits += 1
    return splits


@inline
def _largest(values: np.ndarray) -> int:
    index, largest = 0, values[0]
    for candidate in range(1, len(values)):
        if values[candidate] > largest:
            index, largest = candidate, values[candidate]
    return index
