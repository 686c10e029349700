"""Intervals and paired tests whose unit is the speaker, since one speaker's trials are alike."""

from collections import Counter

import numpy as np

ALPHA = 0.05
DRAWS = 10_000


def tally(speakers: np.ndarray, correct: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count each speaker's right answers and trials. A trial of unknown speaker stands alone."""
    seen: dict[str | int, int] = {}
    group = [seen.setdefault(name or trial, len(seen)) for trial, name in enumerate(speakers)]
    return np.bincount(group, correct).astype(int), np.bincount(group)


def interval(right: np.ndarray, trials: np.ndarray) -> tuple[float, float]:
    """A 95% interval of accuracy, from each speaker's counts.

    A Bayesian bootstrap of the speakers, joined by one more who is always wrong for the lower
    limit and always right for the upper. The plain bootstrap has no width at 100%; this one is
    Clopper and Pearson's interval when each speaker has one trial.
    """
    # Speakers with equal counts share one gamma weight, so the cost does not grow with speakers.
    kinds = sorted(Counter(zip(right.tolist(), trials.tolist(), strict=True)).items())
    random = np.random.default_rng(0)
    hits, total = np.zeros((2, DRAWS))
    for (kind_right, kind_trials), speakers in kinds:
        weight = random.standard_gamma(speakers, DRAWS)
        hits += kind_right * weight
        total += kind_trials * weight
    unseen = np.average(trials, weights=trials) * random.standard_exponential(DRAWS)
    tail = round(DRAWS * ALPHA / 2)
    low = np.partition(hits / (total + unseen), tail)[tail]
    high = np.partition((hits + unseen) / (total + unseen), -tail - 1)[-tail - 1]
    return float(low), float(high)


def paired_test(differences: np.ndarray) -> float:
    """The exact two-sided p-value of swapping two systems' results speaker by speaker.

    `differences` holds each speaker's right answers under one system less those under the other.
    With one trial a speaker this is McNemar's exact test.
    """
    chance = np.ones(1)  # of each total that one system could win
    for size, speakers in Counter(np.abs(differences[differences != 0]).tolist()).items():
        wins = np.arange(1, speakers + 1)
        log_ways = np.r_[0, np.cumsum(np.log(wins[::-1] / wins))]
        binomial = np.zeros(size * speakers + 1)
        binomial[::size] = np.exp(log_ways - speakers * np.log(2))
        chance = np.convolve(chance, binomial)
    fewer = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    return min(1.0, 2 * float(chance[: fewer + 1].sum()))


def holm(p_values: np.ndarray, comparisons: int) -> np.ndarray:
    """Holm's correction of these p-values, as members of a family of `comparisons`."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(
        p_values[order] * (comparisons - np.arange(len(order)))
    )
    return np.minimum(corrected, 1)
