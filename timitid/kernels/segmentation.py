"""The DP over segment durations, which eq. 3, 12 and 14 share.

Segment scores do not depend on the recursion, so they are computed a tile at a time, with the
segments' last frames in the lanes. A segmentation is an array with each segment's duration at its
last frame, and zero elsewhere.
"""

from typing import NamedTuple

import numpy as np

from timitid.kernels.beam import prune, stride
from timitid.kernels.elementary import IMPOSSIBLE, aligned, exp_above, log, maximum, padded
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.tiles import ROWS, log_sum, pack_span, project, put
from timitid.kernels.vector import (
    HALF,
    LANES,
    Vector,
    any_less,
    item,
    load,
    load_half,
    splat,
    splat_half,
    store,
    where_less,
)

BY_CENTROID, BY_MIXTURE, BY_BEST_COMPONENT = range(3)  # eq. 3, eq. 12, eq. 14

_TINY, _LOG_TINY = 1e-37, -85.0  # added to products, to keep them from slow denormal numbers


class Search(NamedTuple):
    """What the DP maximises."""

    rule: int
    lags: np.ndarray  # [d, i]: how far before the end of a segment of d frames its point i lies
    points: tuple[int, ...]  # as many as there are, so that the compiler unrolls their loops
    shortest: int
    components: int  # for BY_CENTROID, dimensions
    penalty: float  # BY_CENTROID's charge for each segment


@kernel
def _workspace(search: Search, term_rows: int, tiles: int) -> tuple[np.ndarray, ...]:
    """The first two arrays slide: a row's new tile goes over the next row's oldest, uncopied."""
    width = padded(len(search.lags) - 1, LANES) + LANES
    scores, spare = aligned(max(len(search.lags), HALF), LANES), tiles * LANES // width + 1
    for d in range(len(scores)):
        store(scores, d, 0, splat(IMPOSSIBLE))
    ratio_rows = (term_rows + 1) * _multiplies(search)
    return (
        aligned(term_rows + spare, width)[:term_rows],  # each frame's score under each Gaussian
        aligned(ratio_rows + spare, width)[:ratio_rows],  # see `_by_products`
        aligned(padded(search.components, ROWS), LANES),  # one duration's, for each component
        scores,  # segment scores for each duration
        aligned(1, width),  # L(t)
    )


@inline
def _centroid_gains(search: Search, now: int, frames: np.ndarray, scores: np.ndarray) -> None:
    """Eq. 3, negated: a segment's distortion is Σ‖x‖² − ‖Σx‖² / d, and Σ‖x‖² is paid anyway."""
    for d in range(len(search.lags)):
        store(scores, d, 0, splat(-search.penalty))
    for j in range(search.components):
        total = splat(0.0)
        for d in range(1, len(search.lags)):
            total += load(frames, j, now + 1 - d)
            store(scores, d, 0, load(scores, d, 0) + total * total * (1 / d))


@inline
def _by_logs(search: Search, d: int, now: int, emissions: np.ndarray, parts: np.ndarray) -> Vector:
    """log P(X | d) by eq. 4 and 5, or the best component's share of it."""
    points, best = len(search.points), splat(IMPOSSIBLE)
    for k in range(0, len(parts), ROWS):
        a = b = c = e = splat(0.0)
        for i in range(points):
            row, t = k * points + i * ROWS, now - item(search.lags, d, i)
            a, b = a + load(emissions, row, t), b + load(emissions, row + 1, t)
            c, e = c + load(emissions, row + 2, t), e + load(emissions, row + 3, t)
        put(parts, k, 0, (a, b, c, e))
        best = maximum(best, maximum(maximum(a, b), maximum(c, e)))
    return log_sum(parts, best) if search.rule == BY_MIXTURE else best


@inline
def _multiplies(search: Search) -> bool:
    """With more points or narrower components, too many products would leave float32's range."""
    return search.rule == BY_MIXTURE and len(search.points) <= 8 and search.components <= 32


@inline
def _by_products(search: Search, d: int, now: int, ratios: np.ndarray) -> Vector:
    """P(X | d) over its frames' best densities, with no exponential for this duration.

    `ratios` has densities as shares of each frame's best, and then the log of that best.
    """
    points, total = len(search.points), splat(0.0)
    for k in range(0, len(ratios) - 1, points * ROWS):
        t = now - item(search.lags, d, 0)
        a, b = load(ratios, k, t), load(ratios, k + 1, t)
        c, e = load(ratios, k + 2, t), load(ratios, k + 3, t)
        for i in range(1, points):
            row, t = k + i * ROWS, now - item(search.lags, d, i)
            a, b = a * load(ratios, row, t) + _TINY, b * load(ratios, row + 1, t) + _TINY
            c, e = c * load(ratios, row + 2, t) + _TINY, e * load(ratios, row + 3, t) + _TINY
        total += (a + b) + (c + e)
    return total


@inline
def _trajectory_scores(
    search: Search, shortest: int, now: int, workspace: tuple[np.ndarray, ...]
) -> None:
    """d · log P(X | d). A mixture's is a sum of products, unless those leave float32's range."""
    emissions, ratios, parts, scores, _ = workspace
    for d in range(shortest, len(search.lags) * _multiplies(search)):
        store(scores, d, 0, _by_products(search, d, now, ratios))
    for d in range(shortest, len(search.lags)):
        if _multiplies(search) and not any_less(load(scores, d, 0), 1e7 * _TINY):
            score = log(load(scores, d, 0))
            for i in range(len(search.points)):
                score += load(ratios, len(emissions), now - item(search.lags, d, i))
        else:
            score = _by_logs(search, d, now, emissions, parts)
        store(scores, d, 0, score * d)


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
        own = best[0, now:]
        for t in range(HALF):
            value = own[t]
            for d in range(t, 0, -1):
                candidate = own[t - d] + item(scores, d, first + t)
                value = candidate if candidate > value else value
            own[t] = value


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
    (first, last, length), (emissions, ratios, _, scores, best) = span, workspace
    past, shortest, growth = len(carried), min(search.shortest, length), 0.0
    for t in range(past):
        best[0, t] = carried[t] if first > 0 else 0.0 if t == past - 1 else IMPOSSIBLE
    for row in range(len(ratios)):
        for t in range(0, past, LANES):
            store(ratios, row, t, splat(1.0))
    for index in range(max(first - past // LANES, 0), last):
        now = past + index * LANES
        peak = project(terms, tiles[index], emissions, now)
        if _multiplies(search):
            for row in range(0, len(emissions), 2):
                a, b = load(emissions, row, now) - peak, load(emissions, row + 1, now) - peak
                store(ratios, row, now, exp_above(a, _LOG_TINY))
                store(ratios, row + 1, now, exp_above(b, _LOG_TINY))
            store(ratios, len(emissions), now, peak)
        if index < first:
            continue
        if search.rule == BY_CENTROID:
            _centroid_gains(search, now, emissions, scores)
        else:
            _trajectory_scores(search, shortest, now, workspace)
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
    durations: np.ndarray,
) -> np.ndarray:
    """L(T) / T for each utterance and label; -inf for labels that `beam`, if positive, dropped.

    `durations`, unless it is empty, is zeros that get the last label's best segmentation.
    """
    totals = zeros((len(offsets) - 1, len(terms)), np.float64)
    carried = aligned(len(terms), padded(len(search.lags) - 1, LANES))
    for utterance in range(len(totals)):
        begin, end, row = offsets[utterance], offsets[utterance + 1], totals[utterance]
        tiles = pack_span(frames, begin, end, centre)
        workspace, step = _workspace(search, terms.shape[1], len(tiles)), stride(len(tiles), beam)
        choices = aligned(len(tiles) * (len(durations) > 0), LANES)
        for first in range(0, len(tiles), step):
            if first > 0:
                prune(row, beam)
            span = first, min(first + step, len(tiles)), end - begin
            for label in range(len(terms)):
                if row[label] > -np.inf:
                    row[label] += _advance(
                        search, terms[label], tiles, span, workspace, carried[label], choices
                    )
        for label in range(len(terms)):
            row[label] /= end - begin
        t = end - begin - 1 if len(durations) else -1
        while t >= 0:
            durations[begin + t] = choices[t // LANES, t % LANES]
            t -= durations[begin + t]
    return totals
