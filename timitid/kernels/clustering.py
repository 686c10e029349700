"""LBG and EM. They fit codebooks and GMMs to frames, and trajectories to resampled segments."""

import numpy as np

from timitid.kernels.elementary import aligned
from timitid.kernels.gaussians import density_terms, distance_terms, maximise, split_into_empty
from timitid.kernels.jit import driver, kernel, summed_over_blocks
from timitid.kernels.tiles import accumulate, nearest, posteriors
from timitid.kernels.vector import LANES, item, lane_sum, load, store

# How vectors are given to components.
BY_DISTANCE, BY_DENSITY, BY_POSTERIOR = range(3)

_BLOCK_SIZE = 2**19  # numbers in a block of tiles: the unit of work, and of float32 sums
LLOYD_ITERATIONS = 20


@driver
def count_blocks(tiles: np.ndarray) -> int:
    return -(-tiles.size // _BLOCK_SIZE)


@kernel
def _block_statistics(
    block: int, tiles: np.ndarray, rows: np.ndarray, terms: np.ndarray, rule: int
) -> np.ndarray:
    """The E-step, eq. 7. After the components' rows comes (objective, total weight)."""
    sums, shares = aligned(len(terms), rows.shape[1]), aligned(len(terms), LANES)
    blocks, objective = count_blocks(tiles), 0.0
    for index in range(block * len(tiles) // blocks, (block + 1) * len(tiles) // blocks):
        tile, vectors = tiles[index], rows[index * LANES :]
        weight = load(tile, len(tile) - 1, 0)
        if rule == BY_POSTERIOR:
            best = posteriors(terms, tile, shares)
            accumulate(shares, vectors, sums)
        else:
            best, winners = nearest(terms, tile)
            store(shares, 0, 0, winners)
            for j in range(0, sums.shape[1], LANES):
                for lane in range(LANES):
                    k, share = int(item(shares, 0, lane)), item(tile, len(tile) - 1, lane)
                    store(sums, k, j, load(sums, k, j) + load(vectors, lane, j) * share)
        objective += lane_sum(best * weight)

    statistics = np.zeros((len(terms) + 1, sums.shape[1]))
    for k in range(len(terms)):
        for j in range(0, sums.shape[1], LANES):
            store(statistics, k, j, load(sums, k, j))
        if rule == BY_DISTANCE:  # add the ‖x‖² that the terms leave out
            for j in range(terms.shape[1] - 1, tiles.shape[1] - 2):
                objective -= 0.5 * sums[k, j]
        statistics[-1, 1] += sums[k, tiles.shape[1] - 2]
    statistics[-1, 0] = objective
    return statistics


_statistics = summed_over_blocks(_block_statistics)


@kernel
def _update(
    statistics: np.ndarray, floor: np.ndarray, rule: int, overshoot: float, mixture: np.ndarray
) -> None:
    maximise(statistics, floor, overshoot, mixture)
    if rule != BY_POSTERIOR:
        split_into_empty(mixture)


@driver
def refine(
    tiles: np.ndarray,
    rows: np.ndarray,
    mixture: np.ndarray,
    floor: np.ndarray,
    rule: int,
    tolerance: float,
    iterations: int,
    overshoot: float,
) -> np.ndarray:
    """Re-estimate `mixture` in place until the gain is under `tolerance`.

    That is a share of the distortion, or nats a vector, since a likelihood has no natural zero.
    Returns the objective before each iteration: the log likelihood, or −distortion / 2.
    """
    history = np.empty(iterations)
    for iteration in range(iterations):
        if rule == BY_DISTANCE:
            terms = distance_terms(mixture, len(floor))
        else:
            terms = density_terms(mixture, 1, rule == BY_POSTERIOR)
        statistics = _statistics(count_blocks(tiles), tiles, rows, terms, rule)
        _update(statistics, floor, rule, overshoot, mixture)
        history[iteration] = objective = statistics[-1, 0]
        scale = -objective if rule == BY_DISTANCE else statistics[-1, 1]
        if iteration and objective - history[iteration - 1] <= tolerance * scale:
            return history[: iteration + 1]
    return history


@kernel
def _enlarged(mixture: np.ndarray, size: int) -> np.ndarray:
    larger = np.zeros((size, mixture.shape[1]))
    for k in range(len(mixture)):
        for j in range(mixture.shape[1]):
            larger[k, j] = mixture[k, j]
    split_into_empty(larger)
    return larger


@kernel
def grow(
    tiles: np.ndarray,
    rows: np.ndarray,
    mixture: np.ndarray,
    floor: np.ndarray,
    rule: int,
    tolerance: float,
    size: int,
) -> tuple[np.ndarray, np.ndarray]:
    """LBG: double `mixture`, which may have no rows, and refine it, until it has `size`.

    Returns the new mixture, and the objectives of its last refinement.
    """
    history = np.empty(0)
    while len(mixture) < size:
        if len(mixture) == 0:
            mixture, iterations = np.ones((1, mixture.shape[1])), 2
        else:
            mixture, iterations = _enlarged(mixture, min(2 * len(mixture), size)), LLOYD_ITERATIONS
        history = refine(tiles, rows, mixture, floor, rule, tolerance, iterations, 0.0)
    return mixture, history


@kernel
def fit_posteriors(
    tiles: np.ndarray,
    rows: np.ndarray,
    mixture: np.ndarray,
    floor: np.ndarray,
    tolerance: float,
    iterations: int,
    overshoot: float,
) -> np.ndarray:
    """EM, eq. 7 to 10, in place. Returns the log likelihood before each iteration."""
    return refine(tiles, rows, mixture, floor, BY_POSTERIOR, tolerance, iterations, overshoot)


@kernel
def assign(tiles: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The best component's index for each lane of each tile."""
    winners = np.empty((len(tiles), LANES), np.float32)
    for index in range(len(tiles)):
        store(winners, index, 0, nearest(terms, tiles[index])[1])
    return winners
