"""The DP over segment durations, which eq. 3, 12 and 14 share.

Segment scores do not depend on the recursion, so they are computed a tile at a time, with the
segments' last frames in the lanes. A segmentation is an array with each segment's duration at its
last frame, and zero elsewhere.
"""

from typing import NamedTuple

import numpy as np

from timitid.kernels.beam import prune, stride
from timitid.kernels.elementary import IMPOSSIBLE, aligned, maximum, padded
from timitid.kernels.jit import driver, inline, kernel, summed_over_blocks
from timitid.kernels.tiles import ROWS, log_sum, pack_span, project, put
from timitid.kernels.vector import (
    HALF,
    LANES,
    item,
    load,
    load_half,
    splat,
    splat_half,
    store,
    where_less,
)

BY_CENTROID, BY_MIXTURE, BY_BEST_COMPONENT = range(3)  # eq. 3, eq. 12, eq. 14

BLOCK_FRAMES = 2**14  # the unit of work in training


class Search(NamedTuple):
    """What the DP maximises."""

    rule: int
    lags: np.ndarray  # [d, i]: how far before the end of a segment of d frames its point i lies
    shortest: int
    components: int  # for BY_CENTROID, dimensions
    penalty: float  # BY_CENTROID's charge for each segment


@driver
def count_blocks(frames: np.ndarray) -> int:
    return -(-len(frames) // BLOCK_FRAMES)


@kernel
def _workspace(search: Search, term_rows: int) -> tuple[np.ndarray, ...]:
    past = padded(len(search.lags) - 1, LANES)
    scores = aligned(max(len(search.lags), HALF), LANES)
    for d in range(len(scores)):
        store(scores, d, 0, splat(IMPOSSIBLE))
    return (
        aligned(term_rows, past + LANES),  # each frame's score under each Gaussian
        aligned(padded(search.components, ROWS), LANES),  # one duration's, for each component
        scores,  # segment scores for each duration
        aligned(1, past + LANES),  # L(t)
    )


@inline
def _centroid_gains(search: Search, frames: np.ndarray, scores: np.ndarray) -> None:
    """Eq. 3, negated: a segment's distortion is Σ‖x‖² − ‖Σx‖² / d, and Σ‖x‖² is paid anyway."""
    now = frames.shape[1] - LANES
    for d in range(len(search.lags)):
        store(scores, d, 0, splat(-search.penalty))
    for j in range(search.components):
        total = splat(0.0)
        for d in range(1, len(search.lags)):
            total += load(frames, j, now + 1 - d)
            store(scores, d, 0, load(scores, d, 0) + total * total * (1 / d))


@inline
def _trajectory_scores(
    search: Search, shortest: int, emissions: np.ndarray, parts: np.ndarray, scores: np.ndarray
) -> None:
    """d · log P(X | d) by eq. 4 and 5, or the best component's share of it."""
    now, lags = emissions.shape[1] - LANES, search.lags
    points = lags.shape[1]
    for d in range(shortest, len(lags)):
        best = splat(IMPOSSIBLE)
        for k in range(0, len(parts), ROWS):
            a = b = c = e = splat(0.0)
            for i in range(points):
                row, t = k * points + i * ROWS, now - item(lags, d, i)
                a, b = a + load(emissions, row, t), b + load(emissions, row + 1, t)
                c, e = c + load(emissions, row + 2, t), e + load(emissions, row + 3, t)
            put(parts, k, 0, (a, b, c, e))
            best = maximum(best, maximum(maximum(a, b), maximum(c, e)))
        if search.rule == BY_MIXTURE:
            best = log_sum(parts, best)
        store(scores, d, 0, best * d)


@inline
def _recurse(scores: np.ndarray, shortest: int, best: np.ndarray) -> None:
    """L(t) = max over d of L(t − d) + scores[d, t]."""
    past = best.shape[1] - LANES
    store(best, 0, past, splat(IMPOSSIBLE))
    for first in range(0, LANES, HALF):
        # Segments that begin before these frames take vectors; only the others wait in turn.
        now, values = past + first, splat_half(IMPOSSIBLE)
        for d in range(shortest, len(scores)):
            values = maximum(values, load_half(best, 0, now - d) + load_half(scores, d, first))
        store(best, 0, now, values)
        for t in range(HALF):
            value = item(best, 0, now + t)
            for d in range(t, 0, -1):
                candidate = item(best, 0, now + t - d) + item(scores, d, first + t)
                value = candidate if candidate > value else value
            best[0, now + t] = value


@inline
def _trace(
    scores: np.ndarray, shortest: int, best: np.ndarray, choices: np.ndarray, tile: int
) -> None:
    value, choice = splat(IMPOSSIBLE), splat(shortest)
    for d in range(shortest, len(scores)):
        candidate = load(best, 0, best.shape[1] - LANES - d) + load(scores, d, 0)
        choice, value = where_less(value, candidate, d, choice), maximum(value, candidate)
    store(choices, tile, 0, choice)


@kernel
def _advance(
    search: Search,
    terms: np.ndarray,
    tiles: np.ndarray,
    span: tuple[int, int, int],
    workspace: tuple[np.ndarray, ...],
    carried: np.ndarray,
    choices: np.ndarray,
) -> float:
    """Run the DP over tiles `first` to `last` of an utterance of `length` frames.

    Returns the growth of L. `carried` keeps the latest L(t), less the last, between calls; that
    subtraction also keeps float32 from drifting. `choices`, if not empty, gets the best durations.
    """
    (first, last, length), (emissions, parts, scores, best) = span, workspace
    past, shortest, growth = len(carried), min(search.shortest, length), 0.0
    for t in range(past):
        best[0, t] = carried[t] if first > 0 else 0.0 if t == past - 1 else IMPOSSIBLE
    for index in range(max(first - past // LANES, 0), last):
        for row in range(len(emissions)):
            for t in range(0, past, LANES):
                store(emissions, row, t, load(emissions, row, t + LANES))
        project(terms, tiles[index], emissions)
        if index < first:
            continue
        if search.rule == BY_CENTROID:
            _centroid_gains(search, emissions, scores)
        else:
            _trajectory_scores(search, shortest, emissions, parts, scores)
        for d in range(shortest):
            store(scores, d, 0, splat(IMPOSSIBLE))
        _recurse(scores, shortest, best)
        if len(choices):
            _trace(scores, shortest, best, choices, index)
        latest = best[0, past + min(LANES, length - index * LANES) - 1]
        growth += latest
        for t in range(0, past, LANES):
            store(best, 0, t, load(best, 0, t + LANES) - latest)
    for t in range(past):
        carried[t] = best[0, t]
    return growth


@kernel
def score_segments(
    frames: np.ndarray,
    offsets: np.ndarray,
    centre: np.ndarray,
    terms: np.ndarray,
    search: Search,
    beam: float,
) -> np.ndarray:
    """L(T) / T for each utterance and label; -inf for labels that `beam`, if positive, dropped."""
    totals = np.zeros((len(offsets) - 1, len(terms)))
    workspace = _workspace(search, terms.shape[1])
    carried = aligned(len(terms), workspace[0].shape[1] - LANES)
    for utterance in range(len(totals)):
        begin, end, row = offsets[utterance], offsets[utterance + 1], totals[utterance]
        tiles = pack_span(frames, begin, end, centre)
        step = stride(len(tiles), beam)
        for first in range(0, len(tiles), step):
            if first > 0:
                prune(row, beam)
            span = first, min(first + step, len(tiles)), end - begin
            for label in range(len(terms)):
                if row[label] > -np.inf:
                    row[label] += _advance(
                        search, terms[label], tiles, span, workspace, carried[label], carried[:0]
                    )
        for label in range(len(terms)):
            row[label] /= end - begin
    return totals


@kernel
def _segment_block(
    block: int,
    frames: np.ndarray,
    offsets: np.ndarray,
    centre: np.ndarray,
    terms: np.ndarray,
    search: Search,
    durations: np.ndarray,
) -> np.ndarray:
    outcome = np.zeros(2)
    workspace = _workspace(search, len(terms))
    carried = aligned(1, workspace[0].shape[1] - LANES)[0]
    for utterance in range(len(offsets) - 1):
        begin, length = offsets[utterance], offsets[utterance + 1] - offsets[utterance]
        if begin // BLOCK_FRAMES != block:
            continue
        tiles = pack_span(frames, begin, begin + length, centre)
        choices, span = aligned(len(tiles), LANES), (0, len(tiles), length)
        outcome[0] += _advance(search, terms, tiles, span, workspace, carried, choices)
        segment_end = length - 1
        for t in range(length - 1, -1, -1):
            duration = int(choices[t // LANES, t % LANES]) if t == segment_end else 0
            outcome[1] += durations[begin + t] != duration
            durations[begin + t] = duration
            segment_end -= duration
    return outcome


_segment_blocks = summed_over_blocks(_segment_block)


@driver
def segment(
    frames: np.ndarray,
    offsets: np.ndarray,
    centre: np.ndarray,
    terms: np.ndarray,
    search: Search,
    durations: np.ndarray,
) -> np.ndarray:
    """Write the best segmentation to `durations`. Returns ΣL(T), and how many entries changed."""
    return _segment_blocks(count_blocks(frames), frames, offsets, centre, terms, search, durations)
