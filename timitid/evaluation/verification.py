"""The metrics of a list of trials, with intervals from a Bayesian bootstrap of the speakers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from timitid.evaluation import detection
from timitid.evaluation.detection import Tradeoff
from timitid.evaluation.uncertainty import ALPHA
from timitid.kernels.resampling import weighted_sums
from timitid.parallel import spread

BLOCKS, DRAWS_A_BLOCK = 16, 64
_LEVELS = 150  # thresholds of each of three kinds, at which a draw's curve is taken


class Verified(NamedTuple):
    figures: dict[str, float]  # the EER in percent; NaN where there are no LLRs
    tradeoff: Tradeoff
    draws: np.ndarray  # the EER, then its draws. Systems on the same trials share their weights


def suffixes(priors: Sequence[float]) -> dict[str, float]:
    """What follows a cost's name for each prior."""
    return {f"_{prior:g}" * bool(place): prior for place, prior in enumerate(priors)}


def verified(
    scores: np.ndarray,
    llrs: np.ndarray | None,
    target: np.ndarray,
    speakers: np.ndarray,
    priors: Sequence[float],
) -> Verified:
    """`speakers` is (trials, 2). A NaN is a trial that is rejected, with an LLR of 0 for Cllr."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    people, speakers = np.unique(speakers, return_inverse=True)
    losses = {}
    if llrs is not None:
        losses["cllr"] = detection.log_losses(np.nan_to_num(llrs), target), 0.5, 0.5
        for suffix, prior in suffixes(priors).items():
            losses[f"act_dcf{suffix}"] = detection.errors(llrs, target, prior), prior, 1.0

    def figures(curve: Tradeoff, means: Sequence[Sequence[np.ndarray]]) -> dict[str, float]:
        found = {"eer": 100 * curve.equal_error_rate()}
        found |= {f"min_dcf{n}": curve.minimum_cost(prior) for n, prior in suffixes(priors).items()}
        for (name, (_, prior, scale)), (false, true) in zip(losses.items(), means, strict=True):
            found[name] = scale * float(detection.cost(true, false, prior))
        return found

    levels, classes = _levels(scores[target], scores[~target]), target.astype(int)
    bins, ones = 2 * levels.searchsorted(scores, "right") + classes, np.ones(len(scores))
    paid = [
        (speakers[some], classes[some], values[some].astype(float))
        for values, *_ in losses.values()
        for some in [values > 1e-12]
    ]

    def draws(block: int) -> list[dict[str, float]]:
        weights = np.random.default_rng(block).standard_exponential((len(people), DRAWS_A_BLOCK))

        def sums(count: int, *trials: np.ndarray) -> np.ndarray:
            weighted_sums(*trials, weights, out := np.zeros((2 * count, DRAWS_A_BLOCK)))  # type: ignore[call-arg]
            return out.reshape(count, 2, -1)

        below = sums(len(levels) + 1, speakers, bins, ones).cumsum(axis=0)
        rates, means = (below / below[-1]).T, [sums(1, *each)[0] / below[-1] for each in paid]
        return [
            figures(Tradeoff(true, 1 - false), [own[:, draw] for own in means])
            for draw, (false, true) in enumerate(rates)
        ]

    tradeoff = Tradeoff.of(scores[target], scores[~target])
    found = figures(tradeoff, [(v[~target].mean(), v[target].mean()) for v, *_ in losses.values()])
    drawn = np.array([list(each.values()) for own in spread(draws, range(BLOCKS)) for each in own])
    lows, highs = np.quantile(drawn, [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    unseen = min(3 / target.sum(), 0.5)  # the rule of three, for a list with no errors
    highs[: 1 + len(priors)] = np.maximum(highs, unseen)[: 1 + len(priors)]
    highs[0] = max(highs[0], 100 * unseen)
    for (name, value), low, high in zip(list(found.items()), lows, highs, strict=True):
        found |= {f"{name}_low": min(low, value), f"{name}_high": max(high, value)}
    found["min_cllr"] = detection.minimum_cllr(scores, target)
    found |= {n: np.nan for n in ("cllr", *(f"act_dcf{s}" for s in suffixes(priors))) if not losses}
    counts = {"trials": len(target), "targets": int(target.sum()), "speakers": len(people)}
    return Verified(found | counts, tradeoff, np.r_[found["eer"], drawn[:, 0]])


def paired_test(one: np.ndarray, other: np.ndarray, speakers: int) -> float:
    """The two-sided p-value, by Student's t, for two systems' EERs, each followed by its draws.

    A small rate varies with its square root, so the roots are compared.
    """
    difference, *draws = np.sqrt(one) - np.sqrt(other)
    freedom = max(speakers - 1, 1)
    deviation = np.std(draws) * np.sqrt(speakers / freedom) + 1e-12
    return 2 * float(stdtr(freedom, -abs(difference) / deviation))


def _levels(targets: np.ndarray, nontargets: np.ndarray) -> np.ndarray:
    """Thresholds all over the targets, and closely where either kind of error is rare."""
    lowest, highest = np.sort(targets), np.sort(nontargets)[::-1]
    ranks = [np.geomspace(1, len(own), _LEVELS).astype(int) - 1 for own in (lowest, highest)]
    even = lowest[np.linspace(0, len(lowest) - 1, _LEVELS).astype(int)]
    found = np.r_[lowest[ranks[0]], even, highest[ranks[1]]]
    return np.unique(np.r_[found[found > -np.inf], np.nextafter(found, np.inf)])
