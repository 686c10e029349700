"""Baum-Welch for a region's left-to-right HMM (§5).

Transitions are a matrix (states, states + 1): from i to any j ≥ i, and from the last state out.
A segment enters at the first state. Each state's Gaussians are consecutive rows of one mixture.
`states` is passed as the length of a tuple, so that the compiler unrolls the loops over it.
"""

import math

import numpy as np

from timitid.kernels.elementary import aligned, exp, maximum
from timitid.kernels.gaussians import density_terms, maximise, split_into_empty
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.tiles import accumulate, by_vector, pack, project
from timitid.kernels.vector import LANES, item, lane_sum, load, store

_TRANSITION_PRIOR = 0.5  # pseudo-counts, so that no allowed move becomes impossible
_TINY = 1e-280


@inline
def _densities(
    terms: np.ndarray,
    tiles: np.ndarray,
    scores: np.ndarray,
    gaussians: np.ndarray,
    states: np.ndarray,
) -> float:
    """Fill in densities relative to each frame's best Gaussian. Returns the sum of the bests."""
    per_state, total = len(gaussians) // len(states), 0.0
    for index in range(len(tiles)):
        best, t = project(terms, tiles[index], scores, 0), index * LANES
        total += lane_sum(best * load(tiles[index], tiles.shape[1] - 1, 0))
        for row in range(len(gaussians)):
            # A fourth root in float32, raised again in float64, reaches down to e^-240.
            store(gaussians, row, t, exp((load(scores, row, 0) - best) * 0.25))
            square = load(gaussians, row, t) * load(gaussians, row, t)
            density, state = square * square, row // per_state
            store(gaussians, row, t, density)
            store(
                states, state, t, density + load(states, state, t) if row % per_state else density
            )
    return total


@inline
def _forward(
    shape: tuple[int, ...],
    moves: np.ndarray,
    densities: np.ndarray,
    ahead: np.ndarray,
    alpha: np.ndarray,
    span: tuple[int, int],
) -> float:
    """Fill in P(state | frames so far), before (`ahead`) and after (`alpha`) seeing each frame."""
    states, (first, last) = len(shape), span
    log_likelihood, likelihood = 0.0, 1.0
    for t in range(first, last + 1):
        before, after, total = ahead[t], alpha[t], 0.0
        for j in range(states):
            arriving = 1.0 if j == 0 else 0.0
            if t > first:
                arriving = 0.0
                for i in range(j + 1):
                    arriving += item(alpha, t - 1, i) * item(moves, i, j)
            before[j], after[j] = arriving, arriving * item(densities, j, t)
            total += after[j]
        scale = 1 / total
        for j in range(states):
            after[j] *= scale
        likelihood *= total
        if likelihood < 1e-80:
            log_likelihood, likelihood = log_likelihood + math.log(likelihood), 1.0
    return log_likelihood + math.log(likelihood * alpha[last, states - 1] * moves[-1, -1])


@inline
def _backward(
    shape: tuple[int, ...],
    moves: np.ndarray,
    counts: np.ndarray,
    ahead: np.ndarray,
    alpha: np.ndarray,
    span: tuple[int, int],
) -> None:
    """Turn `alpha` into P(state | the whole segment), and count the moves. Nothing can overflow."""
    states, (first, last) = len(shape), span
    for j in range(states):
        alpha[last, j] = j == states - 1
    counts[-1, -1] += 1
    for t in range(last - 1, first - 1, -1):
        ratios, now = ahead[t + 1], alpha[t]
        for j in range(states):
            ratios[j] = item(alpha, t + 1, j) * (1 / (ratios[j] + _TINY))
        for i in range(states):
            occupancy = 0.0
            for j in range(i, states):
                move = now[i] * item(moves, i, j) * ratios[j]
                counts[i, j] += move
                occupancy += move
            now[i] = occupancy


@kernel
def _expect(
    shape: tuple[int, ...],
    speech: tuple[np.ndarray, np.ndarray, np.ndarray],
    terms: np.ndarray,
    moves: np.ndarray,
    statistics: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Add the segments' statistics and move counts. Returns their log likelihood."""
    (tiles, rows, durations), states = speech, len(shape)
    gaussians = zeros((len(statistics), len(rows)), np.float64)
    densities = zeros((states, len(rows)), np.float64)
    ahead = zeros((len(rows), states), np.float64)
    occupancy = zeros((len(rows), states), np.float64)
    shares, sums = aligned(len(terms), LANES), aligned(len(terms), rows.shape[1])

    log_likelihood, first = _densities(terms, tiles, shares, gaussians, densities), 0
    for n in range(len(durations)):
        span = first, first + durations[n] - 1
        log_likelihood += _forward(shape, moves, densities, ahead, occupancy, span)
        _backward(shape, moves, counts, ahead, occupancy, span)
        first += durations[n]

    per_state, turned = len(statistics) // states, zeros((states, LANES), np.float64)
    shares = aligned(len(terms), LANES)
    for t in range(0, len(rows), LANES):
        for lane in range(LANES):
            for j in range(states):
                turned[j, lane] = item(occupancy, t + lane, j)
        for row in range(len(statistics)):
            share = load(turned, row // per_state, 0)
            if per_state > 1:
                share *= load(gaussians, row, t) / load(densities, row // per_state, t)
            store(shares, row, 0, maximum(share, 1e-25))
        accumulate(shares, rows[t:], sums)
    for row in range(len(statistics)):
        for j in range(statistics.shape[1]):
            statistics[row, j] += sums[row, j]
    return log_likelihood


@kernel
def fit_regions(
    shape: tuple[int, ...],
    frames: np.ndarray,
    centre: np.ndarray,
    segments: tuple[np.ndarray, np.ndarray, np.ndarray],
    prior: tuple[np.ndarray, np.ndarray],
    models: tuple[np.ndarray, np.ndarray],
    tolerance: float,
    history: np.ndarray,
) -> None:
    """Train regions in place. Gaussians of weight zero are first split off their state's others.

    `segments` is last frames and durations, sorted by region, and where each region's begin.
    `prior` is the statistics that every Gaussian starts with, and the variance floor. `models` is
    each region's mixture and transitions. `history` (regions, iterations) gets the penalised log
    likelihood before each iteration.
    """
    (ends, all_durations, offsets), (pseudo, floor), states = segments, prior, len(shape)
    for region in range(len(history)):
        mixture, moves = models[0][region], models[1][region]
        per_state = len(mixture) // states
        for j in range(states):
            split_into_empty(mixture[j * per_state : (j + 1) * per_state])
        mine = slice(offsets[region], offsets[region + 1])
        picks = _frames_of(ends[mine], all_durations[mine])
        tiles = pack(frames, picks, centre)
        speech = tiles, by_vector(tiles), all_durations[mine]

        for iteration in range(history.shape[1]):
            terms = density_terms(mixture, 1, True)
            statistics = zeros((len(mixture), len(pseudo)), np.float64)
            counts = zeros(moves.shape, np.float64)
            objective = _start_from_prior(pseudo, terms, moves, statistics, counts)
            objective += _expect(shape, speech, terms, moves, statistics, counts)
            for i in range(states):
                own = slice(i * per_state, (i + 1) * per_state)
                maximise(statistics[own], floor, 0.0, mixture[own])
                total = 0.0
                for j in range(states + 1):
                    total += counts[i, j]
                for j in range(states + 1):
                    moves[i, j] = counts[i, j] / total
            history[region, iteration] = objective
            if iteration and objective - history[region, iteration - 1] <= tolerance * max(
                len(picks), 1
            ):
                break


@inline
def _start_from_prior(
    pseudo: np.ndarray,
    terms: np.ndarray,
    moves: np.ndarray,
    statistics: np.ndarray,
    counts: np.ndarray,
) -> float:
    """Start the statistics from the pseudo-data, and return that data's log likelihood."""
    penalty = 0.0
    for row in range(len(statistics)):
        for j in range(len(pseudo)):
            statistics[row, j] = pseudo[j]
            penalty += pseudo[j] * terms[row, j]
    for i in range(len(moves)):
        for j in range(len(moves) + 1):
            if moves[i, j] > 0:
                counts[i, j] = _TRANSITION_PRIOR
                penalty += _TRANSITION_PRIOR * math.log(moves[i, j])
    return penalty


@kernel
def _frames_of(ends: np.ndarray, durations: np.ndarray) -> np.ndarray:
    count = 0
    for n in range(len(ends)):
        count += durations[n]
    picks, count = zeros((count, 1), np.int64), 0
    for n in range(len(ends)):
        for t in range(ends[n] - durations[n] + 1, ends[n] + 1):
            picks[count, 0] = t
            count += 1
    return picks
