"""LBG and EM. They fit codebooks and GMMs to frames, and trajectories to resampled segments."""

import numpy as np

from timitid.kernels.elementary import aligned
from timitid.kernels.gaussians import density_terms, distance_terms, maximise, split_into_empty
from timitid.kernels.jit import kernel, summed_over_blocks, zeros
from timitid.kernels.tiles import accumulate, nearest, posteriors
from timitid.kernels.vector import LANES, item, lane_sum, load, store

# How vectors are given to components.
BY_DISTANCE, BY_DENSITY, BY_POSTERIOR = range(3)

_BLOCK_SIZE = 2**19  # numbers in a block of tiles: the unit of work, and of float32 sums


@kernel
def _block_statistics(
    block: int, blocks: int, tiles: np.ndarray, rows: np.ndarray, terms: np.ndarray, rule: int
) -> np.ndarray:
    """The E-step, eq. 7. After the components' rows comes (objective, total weight)."""
    sums, shares = aligned(len(terms), rows.shape[1]), aligned(len(terms), LANES)
    objective = 0.0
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

    statistics = zeros((len(terms) + 1, sums.shape[1]), np.float64)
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


@kernel
def _refine(
    tiles: np.ndarray,
    rows: np.ndarray,
    mixture: np.ndarray,
    floor: np.ndarray,
    rule: int,
    tolerance: float,
    overshoot: float,
    history: np.ndarray,
) -> int:
    if rule != BY_POSTERIOR:
        split_into_empty(mixture)
    for iteration in range(len(history)):
        if rule == BY_DISTANCE:
            terms = distance_terms(mixture, len(floor))
        else:
            terms = density_terms(mixture, 1, rule == BY_POSTERIOR)
        statistics = _statistics(-(-tiles.size // _BLOCK_SIZE), tiles, rows, terms, rule)
        _update(statistics, floor, rule, overshoot, mixture)
        history[iteration] = objective = statistics[-1, 0]
        scale = -objective if rule == BY_DISTANCE else statistics[-1, 1]
        if iteration and objective - history[iteration - 1] <= tolerance * scale:
            return iteration + 1
    return len(history)


def refine(
    tiles: np.ndarray,
    rows: np.ndarray,
    mixture: np.ndarray,
    floor: np.ndarray,
    rule: int,
    tolerance: float,
    iterations: int,
    overshoot: float = 0.0,
) -> np.ndarray:
    """Lloyd's algorithm or EM (eq. 7 to 10), in place, until the gain is under `tolerance`.

    That is a share of the distortion, or nats a vector, since a likelihood has no natural zero.
    Returns the objective before each iteration: the log likelihood, or −distortion / 2.
    """
    # Python between the steps would cost as much as one block does, but lets several share cores.
    loop = _refine if tiles.size <= _BLOCK_SIZE else _refine.py_func  # type: ignore[attr-defined]
    history = np.empty(iterations)
    return history[: loop(tiles, rows, mixture, floor, rule, tolerance, overshoot, history)]


@kernel
def assign(tiles: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """The best component's index for each lane of each tile."""
    winners = zeros((len(tiles), LANES), np.float32)
    for index in range(len(tiles)):
        store(winners, index, 0, nearest(terms, tiles[index])[1])
    return winners
