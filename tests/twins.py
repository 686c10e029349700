"""Slow, obvious versions of the kernels, in float64, straight from the equations."""

import math
from itertools import pairwise

import numpy as np
from scipy.special import logsumexp


def speech_like(random, length, dimension):
    """Vectors that rest at a few places and wander between them, away from the origin."""
    places = np.random.default_rng(dimension).normal(3, 2, (5, dimension))
    path = np.repeat(random.integers(5, size=length), random.integers(2, 9, length))[:length]
    return (places[path] + random.normal(0, 0.7, (length, dimension))).astype(np.float32)


def log_normal(x, means, variances):
    return -0.5 * (np.log(2 * np.pi * variances) + (x - means) ** 2 / variances).sum(-1)


def maximised(x, shares, floor, overshoot=0, before=0):
    """Eq. 8 to 10 for shares (vectors, components)."""
    counts = shares.sum(0)
    means = shares.T @ x / counts[:, None]
    means += overshoot * (means - before)
    spreads = np.einsum("nk,nkd->kd", shares, (x[:, None] - means) ** 2)
    variances = np.maximum(spreads / counts[:, None], floor)
    return counts / counts.sum(), means, variances


def em(x, mixture, floor, tolerance, iterations, overshoot=0):
    history = []
    for _ in range(iterations):
        joint = np.log(mixture[0]) + log_normal(x[:, None], *mixture[1:])
        each = logsumexp(joint, axis=1)
        mixture = maximised(x, np.exp(joint - each[:, None]), floor, overshoot, mixture[1])
        history.append(each.sum())
        if history[1:] and history[-1] - history[-2] <= tolerance * len(x):
            break
    return mixture, history


def lbg(x, size, floor, tolerance, *, by_density=False):
    """Split the most distorted components across their widest dimension, and refine."""
    mixture = maximised(x, np.ones((len(x), 1)), floor)
    while len(mixture[0]) < size:
        weights, means, variances = mixture
        worst = np.argsort(-weights * variances.sum(1))[: size - len(weights)]
        steps = np.zeros_like(means)
        for k in worst:
            steps[k, variances[k].argmax()] = math.sqrt(2 / math.pi * variances[k].max())
        means = np.vstack([means - steps, (means + steps)[worst]])
        mixture, before = (None, means, np.vstack([variances, variances[worst]])), -np.inf
        for _ in range(20):
            scores = -0.5 * ((x[:, None] - mixture[1]) ** 2).sum(-1)
            scores = log_normal(x[:, None], *mixture[1:]) if by_density else scores
            mixture = maximised(x, np.eye(len(means))[scores.argmax(1)], floor)
            objective = scores.max(1).sum()
            if objective - before <= tolerance * (len(x) if by_density else -objective):
                break
            before = objective
    return mixture


def resampled(segment, points):
    last = len(segment) - 1
    places = [i * last / (points - 1) for i in range(points)] if points > 1 else [last / 2]
    return segment[[math.floor(place + 0.5) for place in places]].ravel().astype(float)


def centroid_score(penalty):
    """Eq. 3, negated."""
    return lambda segment: -((segment - segment.mean(0)) ** 2).sum() - penalty


def trajectory_score(mixture, points, *, best=False):
    """Eq. 12, or eq. 14."""

    def score(segment):
        each = log_normal(resampled(segment, points), *mixture[1:])
        return len(segment) * (each.max() if best else logsumexp(each, b=mixture[0]))

    return score


def cut(x, durations):
    return [x[begin:end] for begin, end in pairwise(np.cumsum([0, *durations]))]


def every_segmentation(length, shortest, longest):
    if length == 0:
        yield ()
    for first in range(shortest, min(longest, length) + 1):
        yield from (
            (first, *rest) for rest in every_segmentation(length - first, shortest, longest)
        )


def by_enumeration(x, score, shortest, longest):
    options = every_segmentation(len(x), min(shortest, len(x)), longest)
    return max((sum(map(score, cut(x, option))), option) for option in options)


def by_recursion(x, score, shortest, longest):
    best = {0: (0.0, ())}
    for t in range(1, len(x) + 1):
        durations = [d for d in range(min(shortest, len(x)), longest + 1) if t - d in best]
        options = [(best[t - d][0] + score(x[t - d : t]), (*best[t - d][1], d)) for d in durations]
        if options:
            best[t] = max(options)
    return best[len(x)]


def seg(utterances, model):
    """§4.3. Returns the mixture, and each round's ΣL(T)."""

    def segmented(score):
        found = [by_recursion(x, score, model.min_duration, model.max_duration) for x in utterances]
        segments = [
            s for x, (_, option) in zip(utterances, found, strict=True) for s in cut(x, option)
        ]
        vectors = np.array([resampled(segment, model.points) for segment in segments])
        return sum(total for total, _ in found), list(map(len, segments)), vectors

    variance = np.vstack(utterances).var(0, dtype=float)
    floor, history = np.tile(model.variance_floor * variance, model.points), []
    *_, vectors = segmented(centroid_score(variance.sum()))
    mixture, before = lbg(vectors, model.size, floor, model.lbg_tolerance, by_density=True), None
    for _ in range(model.rounds):
        total, durations, vectors = segmented(trajectory_score(mixture, model.points))
        history.append(total)
        if durations == before:
            break
        (mixture, _), before = (
            em(vectors, mixture, floor, model.tolerance, model.iterations),
            durations,
        )
    return mixture, history


def baum_welch_step(segments, mixtures, moves, prior, floor):
    """One pass for a region. `mixtures` is weights, means and variances (states, Gaussians, ...).

    `prior` is each Gaussian's pseudo-frames, with their mean and variance. Returns the new
    mixtures and moves, and the penalised log likelihood of the old ones.
    """
    (weights, means, variances), (pseudo, mean, variance) = mixtures, prior
    states, counts = len(moves), 0.5 * (moves > 0)
    expected = log_normal(mean, means, variances) - 0.5 * (variance / variances).sum(-1)
    objective = pseudo * (expected + np.log(weights)).sum() + 0.5 * np.log(moves[moves > 0]).sum()
    sums = [np.zeros_like(weights) + pseudo, 0 * means + pseudo * mean]
    sums.append(0 * means + pseudo * (variance + mean**2))
    for x in segments:
        parts = weights * np.exp(log_normal(x[:, None, None], means, variances))
        densities, within = parts.sum(-1), moves[:, :-1]
        alpha, beta = np.zeros((2, len(x), states))
        alpha[0, 0], beta[-1] = densities[0, 0], moves[:, -1]
        for t in range(1, len(x)):
            alpha[t] = alpha[t - 1] @ within * densities[t]
            beta[-1 - t] = within @ (densities[-t] * beta[-t])
        likelihood = alpha[-1] @ beta[-1]
        objective += np.log(likelihood)
        counts[:, :-1] += within * (alpha[:-1].T @ (densities * beta)[1:]) / likelihood
        counts[-1, -1] += 1
        shares = (alpha * beta / likelihood / densities)[..., None] * parts
        sums[0] += shares.sum(0)
        sums[1] += np.einsum("tsg,td->sgd", shares, x)
        sums[2] += np.einsum("tsg,td->sgd", shares, x**2)
    means = sums[1] / sums[0][..., None]
    variances = np.maximum(sums[2] / sums[0][..., None] - means**2, floor)
    weights = sums[0] / sums[0].sum(1, keepdims=True)
    return (weights, means, variances), counts / counts.sum(1, keepdims=True), objective


def decomposition(y, passes, ordered):
    """MRTD with a dense Φ. `ordered` restores the order of one target."""
    padded, slopes = np.pad(y, ((2, 2), (0, 0)), "edge"), np.arange(-2, 3) / 10
    rates = [((slopes @ padded[n : n + 5]) ** 2).sum() for n in range(len(y))]
    minima = [n for n in range(1, len(y) - 1) if rates[n - 1] > rates[n] <= rates[n + 1]]
    events = sorted({0, *minima, len(y) - 1})
    targets = y[events]
    for _ in range(passes):
        functions = np.zeros((len(events), len(y)))
        functions[range(len(events)), events] = 1
        for k, (begin, end) in enumerate(pairwise(events)):
            step = targets[k] - targets[k + 1]
            for n in range(begin + 1, end):
                best = (y[n] - targets[k + 1]) @ step / (step @ step)
                functions[k, n] = min(functions[k, n - 1], max(0, best))
                functions[k + 1, n] = 1 - functions[k, n]
        targets = np.array(list(map(ordered, np.linalg.lstsq(functions.T, y, rcond=None)[0])))
    return events, targets, functions


def plda(voices, between, within, prior, iterations):
    """EM for the two covariances, a vector at a time. Their start is also their prior."""
    first_between, first_within = between, within
    for _ in range(iterations):
        of_voices, of_errors = prior * first_between, prior * first_within
        for own in voices:
            covariance = np.linalg.inv(np.linalg.inv(between) + len(own) * np.linalg.inv(within))
            voice = covariance @ np.linalg.solve(within, own.sum(axis=0))
            of_voices = of_voices + covariance + np.outer(voice, voice)
            for vector in own:
                of_errors = of_errors + covariance + np.outer(vector - voice, vector - voice)
        between = of_voices / (len(voices) + prior)
        within = of_errors / (sum(map(len, voices)) + prior)
    return between, within
