"""VQ scoring in 16-bit integers, by Winograd's inner product.

With vectors cut into halves, x·c = (x₁ + c₂)·(x₂ + c₁) − x₁·x₂ − c₁·c₂. The last two terms are
found once, so half the products become sums, for which a CPU has more units. Partial sums may wrap.
"""

import numpy as np

from timitid.kernels.elementary import aligned, maximum
from timitid.kernels.frame_scores import CHUNK
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.tiles import pack_span
from timitid.kernels.vector import (
    LANES,
    Vector,
    add_pairs,
    add_products,
    as_float,
    item,
    lane_sum,
    load,
    pair,
    splat,
    sqrt,
    store,
    where_less,
)

_CODEWORD, _FRAME = 10_900.0, 21_800.0  # the longest of each, so that their sum has 16 bits


def rounded_codebooks(codebooks: np.ndarray) -> tuple[np.ndarray, float]:
    """Centred codebooks as pairs of int16, each row followed by its constant; and their gain."""
    labels, size, dimension = codebooks.shape
    gain = _CODEWORD / (float(np.einsum("lkd,lkd->lk", codebooks, codebooks).max()) ** 0.5 + 1e-20)
    half = -(-dimension // 4) * 2
    whole = np.zeros((labels, size, 2 * half + 2), "<i2")
    whole[..., :dimension] = np.rint(codebooks * np.float32(gain))
    both, books = np.add(whole[..., :half], whole[..., half:-2], dtype=np.int32), whole.view("<i4")
    books[..., -1] = np.einsum("lkd,lkd->lk", both, both) // -2
    return books, gain


@kernel
def score_rounded(
    shape: tuple[int, ...],
    frames: np.ndarray,
    offsets: np.ndarray,
    centre: np.ndarray,
    books: np.ndarray,
    gain: float,
) -> np.ndarray:
    """`score_frames` by Euclidean distance, within √dimension / gain. NaN if a frame is too far.

    `len(shape)` is the pairs in half a vector, so that the compiler keeps a tile in registers.
    """
    totals, height = zeros((len(offsets) - 1, len(books)), np.float64), 2 * len(shape) + 1
    rows = aligned(CHUNK // LANES * height, LANES).view(np.int32)
    for utterance in range(len(totals)):
        length, far = offsets[utterance + 1] - offsets[utterance], 0.0
        for begin in range(offsets[utterance], offsets[utterance + 1], CHUNK):
            tiles = pack_span(frames, begin, min(begin + CHUNK, offsets[utterance + 1]), centre)
            for index in range(len(tiles)):
                far += _round(tiles[index], gain, rows[index * height : (index + 1) * height])
            for label in range(len(books)):
                total = splat(0.0)
                for index in range(0 if far else len(tiles)):
                    square = _least_square(shape, books[label], rows[index * height :])
                    total += sqrt(square) * load(tiles[index], tiles.shape[1] - 1, 0)
                totals[utterance, label] -= np.nan if far else lane_sum(total) / length / gain
    return totals


@inline
def _round(tile: np.ndarray, gain: float, rows: np.ndarray) -> float:
    """Write the tile as pairs, then ‖x₁ + x₂‖². Returns how many of its frames are too long."""
    dimension, half, norm = len(tile) // 2 - 1, len(rows) // 2, splat(0.0)
    for row in range(2 * half):
        low = load(tile, 2 * row, 0) * gain if 2 * row < dimension else splat(0.0)
        high = load(tile, 2 * row + 1, 0) * gain if 2 * row + 1 < dimension else splat(0.0)
        store(rows, row, 0, pair(low, high))
        norm += low * low + high * high
    total = pair(splat(0.0), splat(0.0))
    for row in range(half):
        both = add_pairs(load(rows, row, 0), load(rows, half + row, 0))
        total = add_products(total, both, both)
    store(rows, 2 * half, 0, total)
    return lane_sum(where_less(norm, _FRAME * _FRAME, 0.0, 1.0))


@inline
def _least_square(shape: tuple[int, ...], book: np.ndarray, rows: np.ndarray) -> Vector:
    half, zero = len(shape), pair(splat(0.0), splat(0.0))
    best = add_products(-(2**31), zero, zero)
    for k in range(len(book)):
        total = add_products(item(book, k, 2 * half), zero, zero)
        for j in range(half):
            first = add_pairs(load(rows, j, 0), item(book, k, half + j))
            # Column 0, unknown to the compiler, which would hoist more than the registers hold.
            second = add_pairs(load(rows, half + j, k >> 40), item(book, k, j))
            total = add_products(total, first, second)
        best = maximum(best, total)
    return maximum(as_float(load(rows, 2 * half, 0) - best - best), 0.0)
