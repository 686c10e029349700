"""Metrics, intervals and paired tests, against outside libraries and slow obvious twins."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics as sklearn

from timitid.evaluation import detection, metrics, uncertainty


def scored(seed, labels=8, trials=120, decimals=6):
    random = np.random.default_rng(seed)
    truth = random.integers(labels, size=trials)
    matrix = random.standard_normal((trials, labels))
    matrix[np.arange(trials), truth] += 1.5
    return matrix.round(decimals).astype(np.float32), truth


@pytest.mark.parametrize("seed", range(5))
def test_identification_agrees_with_scikit_learn(seed):
    matrix, truth = scored(seed)
    chosen, rank, _ = metrics.decide(matrix, truth)
    assert (chosen == matrix.argmax(axis=1)).all()
    for k in (1, 2, 5):
        assert np.mean(rank <= k) == sklearn.top_k_accuracy_score(truth, matrix, k=k)
    balanced = metrics.balanced_accuracy(truth, rank == 1)
    assert balanced == pytest.approx(sklearn.balanced_accuracy_score(truth, chosen))


def test_ties_and_missing_scores_are_errors():
    nan, inf = np.nan, np.inf
    matrix = np.array(
        [[3, 1, 2], [1, 1, 1], [0, 2, 2], [nan, nan, nan], [-inf, 1, 2], [4, -inf, -inf], [1, 2, 3]]
    )
    chosen, rank, margin = metrics.decide(matrix, np.array([0, 0, 2, 0, 0, 0, -1]))
    np.testing.assert_equal(chosen, [0, 1, 1, -1, 2, 0, 2])
    np.testing.assert_equal(rank, [1, 3, 2, nan, nan, 1, nan])
    np.testing.assert_equal(margin, [1, 0, 0, nan, nan, nan, nan])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_detection_agrees_with_scikit_learn(seed, decimals):
    matrix, truth = scored(seed, decimals=decimals)
    is_target = np.arange(matrix.shape[1]) == truth[:, None]
    false_alarm, hit, _ = sklearn.roc_curve(is_target.ravel(), matrix.ravel())
    eer = optimize.brentq(lambda rate: 1 - rate - np.interp(rate, false_alarm, hit), 0, 1)
    tradeoff = metrics.tradeoff(matrix, truth)
    assert tradeoff.equal_error_rate() == pytest.approx(eer)
    assert tradeoff.minimum_cost() == pytest.approx(
        min(0.01 * (1 - hit) + 0.99 * false_alarm) / 0.01
    )


@pytest.mark.parametrize(
    ("matrix", "eer", "cost"),
    [
        (np.eye(4), 0, 0),
        (-np.eye(4), 1, 1),
        (np.zeros((4, 4)), 0.5, 1),
        (np.r_[np.eye(4)[:3], np.full((1, 4), np.nan)], 0.25, 0.25),
    ],
    ids=["perfect", "perverse", "constant", "one unusable"],
)
def test_detection_at_the_extremes(matrix, eer, cost):
    tradeoff = metrics.tradeoff(metrics.standardise(matrix), np.arange(4))
    assert (tradeoff.equal_error_rate(), tradeoff.minimum_cost()) == (eer, cost)


def test_scores_are_relative_to_the_other_labels():
    matrix, _ = scored(0, labels=12)
    matrix[::3, 4] = -np.inf
    shifted = 3 * matrix + np.arange(len(matrix), dtype=np.float32)[:, None]
    expected = stats.zscore(np.where(np.isfinite(matrix), matrix, np.nan), 1, nan_policy="omit")
    expected[np.isnan(expected)] = -np.inf
    np.testing.assert_allclose(metrics.standardise(shifted), expected, atol=1e-4)
    np.testing.assert_equal(metrics.standardise(np.array([[1.0, 7.0]])), [[-3, 3]])


def test_trials_of_unknown_speakers_stand_alone():
    right, trials = uncertainty.tally(np.array(["a", "", "a", "", "1"]), np.array([1, 1, 0, 0, 1]))
    assert (right.tolist(), trials.tolist()) == ([1, 1, 0, 1], [2, 1, 1, 1])


@pytest.mark.parametrize(("right", "trials"), [(0, 20), (20, 20), (96, 98), (226, 228), (99, 195)])
def test_independent_trials_give_the_clopper_pearson_interval(right, trials):
    low, high = stats.binomtest(right, trials).proportion_ci()
    found = uncertainty.interval((np.arange(trials) < right).astype(int), np.ones(trials, int))
    assert found == pytest.approx((low, high), abs=0.03 * (high - low))


def test_repeating_a_speakers_trials_adds_no_certainty():
    right, trials = np.array([1] * 30 + [0] * 5), np.ones(35, int)
    assert uncertainty.interval(10 * right, 10 * trials) == pytest.approx(
        uncertainty.interval(right, trials)
    )


@pytest.mark.parametrize(
    ("sizes", "accuracy", "correlation"),
    [
        ([4] * 114, 0.99, 0.3),
        ([2] * 16, 0.97, 0.5),  # mostly 100% right
        ([4] * 114, 1.0, 0.5),
        ([6] * 70, 0.76, 0.5),
        ([1] * 20 + [5] * 5 + [40] * 2, 0.55, 0.3),
    ],
)
def test_intervals_cover_the_true_accuracy(sizes, accuracy, correlation):
    random, sizes, repeats = np.random.default_rng(0), np.array(sizes), 200
    weight = 1 / correlation - 1
    shape = weight * accuracy, weight * (1 - accuracy) + 1e-12
    outcomes = random.binomial(sizes, random.beta(*shape, (repeats, len(sizes))))
    low, high = np.transpose([uncertainty.interval(right, sizes) for right in outcomes])
    assert np.mean((low <= accuracy) & (accuracy <= high)) >= 0.94
    assert (high - low > 0.01).all()


@pytest.mark.parametrize("seed", range(10))
def test_the_paired_test_equals_enumeration(seed):
    differences = np.random.default_rng(seed).integers(-2, 5, size=10)
    totals = np.array(list(product([-1, 1], repeat=10))) @ differences
    expected = np.mean(np.abs(totals) >= abs(differences.sum()))
    assert uncertainty.paired_test(differences) == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses"), [(2, 0), (7, 7), (20, 6), (2100, 1900)])
def test_independent_trials_give_mcnemars_test(wins, losses):
    differences = np.array([1] * wins + [-1] * losses + [0] * 50)
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert uncertainty.paired_test(differences) == pytest.approx(expected)


def test_holms_correction():
    p_values = np.array([0.01, 0.04, 0.03, 0.005])
    assert uncertainty.holm(p_values, 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert uncertainty.holm(p_values, 30) == pytest.approx([0.29, 1, 0.84, 0.15])


@pytest.mark.parametrize("scale", [1e-38, 1e-6, 1, 1e30])
@pytest.mark.parametrize("offset", [0, 1000])
def test_counting_by_sorting_equals_comparing_every_score(scale, offset):
    random = np.random.default_rng(0)
    scores = (offset + scale * random.standard_cauchy(3000).round(2)).astype(np.float32)
    levels = np.unique(scores[:40])
    expected = [[np.sum(scores < level), np.sum(scores <= level)] for level in levels]
    assert detection._under(levels, scores).reshape(-1, 2).tolist() == expected
