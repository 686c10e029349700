"""Ergodic HMMs: of the speakers in a recording, and of the regions in a voice."""

import numpy as np

from timitid.kernels.jit import kernel


@kernel
def occupancies(likelihoods: np.ndarray, priors: np.ndarray, stays: np.ndarray) -> np.ndarray:
    """Forward-backward: P(state) at each step.

    Into step t the state stays with the chance `stays[t]`, or else any is drawn by its prior.
    """
    steps, states = likelihoods.shape
    posteriors, later = np.empty((steps, states)), np.ones(states)
    for t in range(steps):
        total = 0.0
        for s in range(states):
            stayed = stays[t] * (posteriors[t - 1, s] - priors[s]) if t else 0.0
            posteriors[t, s] = (priors[s] + stayed) * likelihoods[t, s]
            total += posteriors[t, s]
        for s in range(states):
            posteriors[t, s] /= total
    for t in range(steps - 1, -1, -1):
        total = fresh = 0.0
        for s in range(states):
            posteriors[t, s] *= later[s]
            total += posteriors[t, s]
            later[s] *= likelihoods[t, s]
            fresh += priors[s] * later[s]
        for s in range(states):
            posteriors[t, s] /= total
            later[s] = stays[t] * later[s] / fresh + 1 - stays[t]
    return posteriors


@kernel
def best_path(scores: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Viterbi: each step's state, where a change into step t costs `penalties[t]`."""
    steps, states = scores.shape
    totals, path = np.zeros(states), np.zeros(steps + 1, np.int64)
    changed = np.empty((steps, states), np.bool_)
    for t in range(steps):
        entering = totals[path[t]] - penalties[t]
        for s in range(states):
            changed[t, s] = entering > totals[s]
            totals[s] = max(totals[s], entering) + scores[t, s]
            if totals[s] > totals[path[t + 1]] or s == 0:
                path[t + 1] = s
    for t in range(steps - 1, 0, -1):  # until now, path[t] was the best state before step t
        if not changed[t, path[t + 1]]:
            path[t] = path[t + 1]
    return path[1:]


@kernel
def align(emissions: np.ndarray, within: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Viterbi through an SHMM, by whole regions: each frame's state, counted over all regions.

    All are logs. `within` is (regions, states, states), and `entries` from a region to the next.
    """
    (frames, count), states = emissions.shape, within.shape[1]
    totals, sources = np.full((2, count), -np.inf), np.zeros((frames, count), np.int16)
    for t in range(frames):
        before, after = totals[t % 2], totals[1 - t % 2]
        for to in range(count):
            region, j = divmod(to, states)
            best = 0.0 if t == 0 and j == 0 else -np.inf
            for n in range(len(entries) + 1 if j == 0 else j + 1):
                entering = n > j
                source = n * states - 1 if entering else region * states + n
                move = entries[n - 1, region] if entering else within[region, n, j]
                if before[source] + move > best:
                    best, sources[t, to] = before[source] + move, source
            after[to] = best + emissions[t, to]
    path, last = np.full(frames, states - 1), totals[frames % 2]
    for state in range(states - 1, count, states):
        path[-1] = state if last[state] > last[path[-1]] else path[-1]
    for t in range(frames - 1, 0, -1):
        path[t - 1] = sources[t, path[t]]
    return path
