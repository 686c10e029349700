"""Tiles, and the one matrix product that VQ, GMM, SEG and SHMM share.

A tile holds LANES vectors, one in each lane. Its rows are x, x², 1 and a weight; unused lanes are
zero. A diagonal Gaussian's log density is linear in (x, x², 1), and a squared distance is linear
in (x, 1), so a model is a matrix of *terms*: a row for each component, whose last column is the
constant. Vectors are centred first, or float32 would lose the small variances.
"""

import numpy as np

from timitid.kernels.elementary import IMPOSSIBLE, aligned, exp, log, maximum, padded
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.vector import (
    HALF,
    LANES,
    Vector,
    item,
    load,
    splat,
    store,
    transpose,
    where_less,
)

ROWS = 4  # components computed at once; every matrix of terms is padded to a multiple


@kernel
def pack(frames: np.ndarray, picks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Tiles (count, 2·width + 2, LANES) of the vectors `frames[picks[n]].ravel()`, of weight 1."""
    (count, points), dimension = picks.shape, frames.shape[1]
    width = points * dimension
    height, used = 2 * width + 2, padded(count, LANES) // LANES
    spare = LANES // height + 1  # `by_vector` reads whole squares, past the last tile's end
    tiles = aligned((used + spare) * height, LANES).reshape(used + spare, height, LANES)[:used]
    for index in range(used):
        _fill(tiles[index], frames, picks[index * LANES : (index + 1) * LANES], centre)
    return tiles


@inline
def _fill(tile: np.ndarray, frames: np.ndarray, picks: np.ndarray, centre: np.ndarray) -> None:
    dimension, width = frames.shape[1], len(tile) // 2 - 1
    for lane in range(len(picks)):
        for point in range(picks.shape[1]):
            frame, part = picks[lane, point], tile[point * dimension :]
            for j in range(dimension):
                part[j, lane] = item(frames, frame, j) - centre[j]
        tile[-2, lane] = tile[-1, lane] = 1
    for j in range(width):
        store(tile, width + j, 0, load(tile, j, 0) * load(tile, j, 0))


@kernel
def pack_span(frames: np.ndarray, begin: int, end: int, centre: np.ndarray) -> np.ndarray:
    picks = zeros((end - begin, 1), np.int64)
    for index in range(end - begin):
        picks[index, 0] = begin + index
    return pack(frames, picks, centre)


@kernel
def by_vector(tiles: np.ndarray) -> np.ndarray:
    """The tiles transposed, for summing statistics: a row (x, x², 1, padding) for each vector."""
    rows = aligned(len(tiles) * LANES, padded(tiles.shape[1] - 1, LANES))
    for index in range(len(tiles)):
        for lane in range(0, LANES, HALF):
            for j in range(0, tiles.shape[1] - 1, HALF):
                transpose(tiles[index], j, lane, rows, index * LANES + lane, j)
    return rows


@inline
def _multiply_add(
    left: np.ndarray, row: int, right: np.ndarray, column: int, depth: int, sums: tuple[Vector, ...]
) -> tuple[Vector, ...]:
    """sums + left[row : row + ROWS, :depth] @ right[:depth, column : column + LANES]."""
    a, b, c, d = sums
    for j in range(depth):
        x = load(right, j, column)
        a += x * item(left, row, j)
        b += x * item(left, row + 1, j)
        c += x * item(left, row + 2, j)
        d += x * item(left, row + 3, j)
    return a, b, c, d


@inline
def evaluate(terms: np.ndarray, row: int, tile: np.ndarray) -> tuple[Vector, ...]:
    """The scores of ROWS components for the tile's vectors."""
    last = terms.shape[1] - 1
    a, b = splat(item(terms, row, last)), splat(item(terms, row + 1, last))
    c, d = splat(item(terms, row + 2, last)), splat(item(terms, row + 3, last))
    return _multiply_add(terms, row, tile, 0, last, (a, b, c, d))


@inline
def put(array: np.ndarray, row: int, column: int, vectors: tuple[Vector, ...]) -> None:
    store(array, row, column, vectors[0])
    store(array, row + 1, column, vectors[1])
    store(array, row + 2, column, vectors[2])
    store(array, row + 3, column, vectors[3])


@inline
def project(terms: np.ndarray, tile: np.ndarray, scores: np.ndarray, column: int) -> Vector:
    """Write every component's scores to `scores`, from this column on. Returns the best."""
    best = splat(IMPOSSIBLE)
    for row in range(0, len(terms), ROWS):
        a, b, c, d = evaluate(terms, row, tile)
        put(scores, row, column, (a, b, c, d))
        best = maximum(best, maximum(maximum(a, b), maximum(c, d)))
    return best


@inline
def nearest(terms: np.ndarray, tile: np.ndarray) -> tuple[Vector, Vector]:
    """The best component's score and its index. Where the index is unused, it costs nothing."""
    best, index = splat(IMPOSSIBLE), splat(0.0)
    for row in range(0, len(terms), ROWS):
        a, b, c, d = evaluate(terms, row, tile)
        low, high = maximum(a, b), maximum(c, d)
        which = where_less(low, high, where_less(c, d, 3.0, 2.0), where_less(a, b, 1.0, 0.0))
        index = where_less(best, maximum(low, high), which + row, index)
        best = maximum(best, maximum(low, high))
    return best, index


@inline
def _ratios(scores: np.ndarray, row: int, best: Vector) -> tuple[Vector, ...]:
    """ROWS components' likelihoods as shares of the best one's, from their logs."""
    a, b = exp(load(scores, row, 0) - best), exp(load(scores, row + 1, 0) - best)
    return a, b, exp(load(scores, row + 2, 0) - best), exp(load(scores, row + 3, 0) - best)


@inline
def log_sum(scores: np.ndarray, best: Vector) -> Vector:
    """ln Σ e^scores, given the largest."""
    total = splat(0.0)
    for row in range(0, len(scores), ROWS):
        a, b, c, d = _ratios(scores, row, best)
        total = total + a + b + c + d
    return best + log(total)


@inline
def posteriors(terms: np.ndarray, tile: np.ndarray, shares: np.ndarray) -> Vector:
    """Write each component's posterior, times the weight, to `shares`. Returns log likelihoods."""
    best, total = project(terms, tile, shares, 0), splat(0.0)
    for row in range(0, len(terms), ROWS):
        a, b, c, d = _ratios(shares, row, best)
        put(shares, row, 0, (a, b, c, d))
        total = total + a + b + c + d
    scale = load(tile, len(tile) - 1, 0) / total
    for row in range(len(terms)):
        store(shares, row, 0, load(shares, row, 0) * scale)
    return best + log(total)


@inline
def accumulate(shares: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    """sums += shares (components, LANES) @ rows (LANES, terms): one tile's soft statistics."""
    for row in range(0, len(shares), ROWS):
        for j in range(0, sums.shape[1], LANES):
            a, b = load(sums, row, j), load(sums, row + 1, j)
            c, d = load(sums, row + 2, j), load(sums, row + 3, j)
            put(sums, row, j, _multiply_add(shares, row, rows, j, shares.shape[1], (a, b, c, d)))
