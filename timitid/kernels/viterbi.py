"""Viterbi scores for the ergodic HMM of regions (§6).

Emissions are computed with frames in the lanes, then transposed so that the recursion runs with
labels in the lanes. That is exact for an utterance of any length, and any labels can be grouped.
"""

import math

import numpy as np

from timitid.kernels.beam import prune, stride
from timitid.kernels.elementary import IMPOSSIBLE, aligned, log_add, maximum
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.tiles import ROWS, evaluate, pack_span
from timitid.kernels.vector import HALF, LANES, load_half, splat_half, store, transpose


@inline
def _emit(
    terms: np.ndarray,
    labels: np.ndarray,
    tile: np.ndarray,
    staging: np.ndarray,
    emissions: np.ndarray,
) -> None:
    """emissions[t, state · HALF + lane] = log b_state(x_t) for the label in that lane."""
    states = emissions.shape[1] // HALF - 1
    for state in range(0, states, ROWS):
        for lane in range(len(labels)):
            model = terms[labels[lane]]
            a, b, c, d = evaluate(model, state, tile)
            for row in range(states + state, len(model), states):
                e, f, g, h = evaluate(model, row, tile)
                a, b, c, d = log_add(a, e), log_add(b, f), log_add(c, g), log_add(d, h)
            store(staging, lane, 0, a)
            store(staging, lane, LANES, b)
            store(staging, lane, 2 * LANES, c)
            store(staging, lane, 3 * LANES, d)
        for column in range(0, ROWS * LANES, HALF):
            transpose(
                staging, 0, column, emissions, column % LANES, (state + column // LANES) * HALF
            )


@inline
def _step(
    shape: tuple[int, ...],
    moves: np.ndarray,
    emitted: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    """One frame of the recursion. `moves` has, for each region, its entries and its own moves."""
    states = len(shape)
    regions = len(before) // states
    for region in range(regions):
        own, first = moves[region * (regions + states * states) :], region * states
        entry = splat_half(IMPOSSIBLE)
        for source in range(regions):
            leaving = load_half(before, source * states + states - 1, 0)
            entry = maximum(entry, leaving + load_half(own, source, 0))
        for j in range(states):
            best = load_half(before, first, 0) + load_half(own, regions + j, 0)
            for i in range(1, j + 1):
                move = load_half(own, regions + i * states + j, 0)
                best = maximum(best, load_half(before, first + i, 0) + move)
            best = maximum(best, entry) if j == 0 else best
            store(after, first + j, 0, best + load_half(emitted, 0, (first + j) * HALF))


@kernel
def _advance(
    shape: tuple[int, ...],
    model: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
    tiles: np.ndarray,
    span: tuple[int, int, int],
    workspace: tuple[np.ndarray, ...],
    carried: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Take up to HALF labels over tiles `first` to `last`, adding their best paths' growth.

    `carried` keeps each label's state scores, less the best of them, between calls.
    """
    (terms, all_moves), (first, last, length) = model, span
    staging, emissions, moves, scores = workspace
    states = carried.shape[1]
    for lane in range(len(labels)):
        mine = all_moves[labels[lane]]
        for row in range(len(moves)):
            moves[row, lane] = mine[row]
        for state in range(states):
            scores[states + state, lane] = carried[labels[lane], state]
    for index in range(first, last):
        _emit(terms, labels, tiles[index], staging, emissions)
        frames = min(LANES, length - index * LANES)
        _recurse(shape, moves, emissions[:frames], index == 0, scores)
        for lane in range(len(labels)):
            totals[labels[lane]] += scores[-1, lane]
    for lane in range(len(labels)):
        for state in range(states):
            carried[labels[lane], state] = scores[states + state, lane]


@inline
def _recurse(
    shape: tuple[int, ...],
    moves: np.ndarray,
    emissions: np.ndarray,
    starting: bool,
    scores: np.ndarray,
) -> None:
    """`scores` is a spare buffer, the state scores, and a row for the best, which is subtracted."""
    states = len(scores) // 2
    before, after = scores[states : 2 * states], scores[:states]
    for t in range(len(emissions)):
        if starting and t == 0:  # every state is an equally likely start
            for state in range(states):
                store(after, state, 0, load_half(emissions, 0, state * HALF) - math.log(states))
        else:
            _step(shape, moves, emissions[t:], before, after)
        before, after = after, before
    best = load_half(before, 0, 0)
    for state in range(states):
        best = maximum(best, load_half(before, state, 0))
    for state in range(states):
        store(scores, states + state, 0, load_half(before, state, 0) - best)
    store(scores, 2 * states, 0, best)


@kernel
def score_paths(
    shape: tuple[int, ...],
    frames: np.ndarray,
    offsets: np.ndarray,
    centre: np.ndarray,
    terms: np.ndarray,
    moves: np.ndarray,
    beam: float,
) -> np.ndarray:
    """The best path's log probability a frame (utterances, labels); -inf where `beam` dropped it.

    `terms` is (labels, Gaussians of a state, padded states, ·). `moves` is (labels, regions, ·):
    the log probability of entering from each region's end, then the region's own square matrix.
    `len(shape)` is the number of states in a region.
    """
    labels, gaussians, rows, width = terms.shape
    states = moves.shape[1] * len(shape)
    model = (
        terms.reshape(labels, gaussians * rows, width),
        moves.reshape(labels, moves.size // labels),
    )
    workspace = (
        aligned(HALF, ROWS * LANES),
        aligned(LANES, (rows + 1) * HALF),  # an odd stride spreads rows over the cache
        aligned(model[1].shape[1], HALF),
        aligned(2 * states + 1, HALF),
    )
    totals = zeros((len(offsets) - 1, labels), np.float64)
    carried, alive = aligned(labels, states), zeros(labels, np.int64)
    for utterance in range(len(totals)):
        begin, end, row = offsets[utterance], offsets[utterance + 1], totals[utterance]
        tiles = pack_span(frames, begin, end, centre)
        step = stride(len(tiles), beam)
        for first in range(0, len(tiles), step):
            if first > 0:
                prune(row, beam)
            count = 0
            for label in range(labels):
                alive[count] = label
                count += row[label] > -np.inf
            span = first, min(first + step, len(tiles)), end - begin
            for group in range(0, count, HALF):
                members = alive[group : min(group + HALF, count)]
                _advance(shape, model, members, tiles, span, workspace, carried, row)
        for label in range(labels):
            row[label] /= end - begin
    return totals
