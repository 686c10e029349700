"""Detection metrics of target and nontarget scores. A score of -inf is always rejected."""

from typing import NamedTuple

import numpy as np

TARGET_PRIOR = 0.01
_BLOCK = 1 << 19  # scores, so that temporaries stay small


class Tradeoff(NamedTuple):
    """The corners of the detection error trade-off (DET), as the threshold rises."""

    miss: np.ndarray
    false_alarm: np.ndarray

    @classmethod
    def of(cls, targets: np.ndarray, nontargets: np.ndarray) -> Tradeoff:
        # The curve turns only at a target's score: just below it, and just above.
        levels = np.unique(np.append(targets, -np.inf))
        blocks = np.array_split(nontargets, 1 + len(nontargets) // _BLOCK)
        missed = _under(levels, targets)
        rejected = sum((_under(levels, each) for each in blocks), 0 * missed)
        return cls(
            np.r_[missed[1:] / len(targets), 1], 1 - np.r_[rejected[1:] / len(nontargets), 1]
        )

    def equal_error_rate(self) -> float:
        """Where the two rates meet, with straight lines between the corners."""
        return float(np.interp(0, self.miss - self.false_alarm, self.miss))

    def minimum_cost(self, prior: float = TARGET_PRIOR) -> float:
        """minDCF."""
        return float(cost(self.miss, self.false_alarm, prior).min())


def cost(miss: np.ndarray, false_alarm: np.ndarray, prior: float) -> np.ndarray:
    """The detection cost (DCF) with unit costs, scaled so that the better fixed answer has 1."""
    return (prior * miss + (1 - prior) * false_alarm) / min(prior, 1 - prior)


def errors(llrs: np.ndarray, target: np.ndarray, prior: float) -> np.ndarray:
    """Which trials the Bayes decision gets wrong. Their rates give the actual DCF."""
    return (llrs >= np.log((1 - prior) / prior)) != target


def log_losses(llrs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Each trial's cost in bits. The mean of the two classes' means is Cllr."""
    return np.logaddexp(0, np.where(target, -llrs, llrs)) / np.log(2)


def minimum_cllr(scores: np.ndarray, target: np.ndarray) -> float:
    """Cllr after the best monotonic calibration: pool adjacent violators, with ties as one."""
    from scipy.optimize import isotonic_regression
    from scipy.special import xlogy

    levels = np.unique(scores, return_inverse=True)[1]
    hits, others = (np.bincount(levels, own) / own.sum() for own in (target, ~target))
    posterior = isotonic_regression(hits / (hits + others), weights=hits + others).x
    return abs(float(np.sum(xlogy(hits, posterior) + xlogy(others, 1 - posterior)))) / np.log(4)


def _under(levels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each level in turn, how many scores are below it, and how many are not above it."""
    scores = np.sort(scores)
    return np.ravel([scores.searchsorted(levels), scores.searchsorted(levels, "right")], "F")
