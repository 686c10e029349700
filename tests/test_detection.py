"""Verification's metrics against outside implementations, and its statistics by simulation."""

import numpy as np
import pytest
from llreval.bayes_error_rate import fast_Bayes_error_rate
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV, ROCCH
from scipy.optimize import brentq
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from timitid.evaluation.verification import paired_test, verified
from timitid.kernels.resampling import weighted_sums
from timitid.pipeline.calibration import logistic


@pytest.mark.parametrize("decimals", [6, 1, 0], ids=["distinct", "ties", "many ties"])
@pytest.mark.parametrize("seed", range(3))
def test_metrics_agree_with_scikit_learn_and_llreval(seed, decimals):
    random = np.random.default_rng(seed)
    target = random.random(3000) < 0.2
    llrs = np.round(3 * random.normal(np.where(target, 1.5, -1.5)), decimals)
    found = verified(llrs, llrs, target, random.integers(30, size=(3000, 2)), (0.01, 0.3)).figures

    alarm, hit, _ = roc_curve(target, llrs, drop_intermediate=False)
    steps = np.arange(len(hit))
    meeting = brentq(np.interp, 0, steps[-1], (steps, 1 - hit - alarm))
    assert found["eer"] == pytest.approx(100 * np.interp(meeting, steps, alarm))
    assert found["cllr"] == pytest.approx(cllr(llrs[target], llrs[~target]))
    assert found["min_cllr"] == pytest.approx(min_cllr(PAV(llrs, target.astype(int))))
    for suffix, prior in ("", 0.01), ("_0.3", 0.3):
        odds = np.log([prior / (1 - prior)])
        least = ROCCH(PAV(llrs, target.astype(int))).Bayes_error_rate(odds)
        actual = fast_Bayes_error_rate(llrs, target.astype(int), odds)
        assert found[f"min_dcf{suffix}"] == pytest.approx(least[0] / prior)
        assert found[f"act_dcf{suffix}"] == pytest.approx(actual[0] / prior)


def test_no_errors_still_have_an_interval_and_an_unscored_target_is_a_miss():
    target, speakers = np.arange(200) < 50, np.arange(400).reshape(-1, 2) % 20
    found = verified(target * 1.0, None, target, speakers, (0.01,)).figures
    assert (found["eer"], found["eer_high"], found["min_dcf_high"]) == (0, 6, 0.06)
    assert np.isnan(found["cllr"])
    scores = np.where(np.arange(200) < 5, np.nan, target)
    assert verified(scores, None, target, speakers, (0.01,)).figures["min_dcf"] == pytest.approx(
        0.1
    )


def test_weighted_sums_against_a_loop():
    random = np.random.default_rng(0)
    speakers, bins = random.integers(5, size=(100, 2)), random.integers(7, size=100)
    values, weights, expected = random.random(100), random.random((5, 11)), np.zeros((7, 11))
    for pair, place, value in zip(speakers, bins, values, strict=True):
        expected[place] += value * weights[np.unique(pair)].prod(axis=0)
    weighted_sums(speakers, bins, values, weights, found := np.zeros((7, 11)))
    np.testing.assert_allclose(found, expected)


def simulated(random, people, merits):
    """Systems on the same trials, for each of which some speakers are hard."""
    one, other = np.repeat(np.arange(people), 20), random.integers(people, size=20 * people)
    other[::2] = one[::2]
    for merit in merits:
        scores = (merit + random.normal(0, 1, people))[one] * (one == other)
        scores += random.normal(size=len(one))
        yield verified(scores, None, one == other, np.c_[one, other], (0.01,))


def test_intervals_cover_and_equal_systems_are_seldom_told_apart():
    random = np.random.default_rng(0)
    truth = next(simulated(random, 3000, [3])).figures["eer"]
    pairs = [list(simulated(random, 30, [3, 3, 6])) for _ in range(40)]
    ends = [
        (each.figures["eer_low"], each.figures["eer_high"]) for own in pairs for each in own[:2]
    ]
    assert np.mean([low <= truth <= high for low, high in ends]) >= 0.9
    assert np.mean([paired_test(a.draws, b.draws, 30) < 0.05 for a, b, _ in pairs]) <= 0.1
    assert np.mean([paired_test(a.draws, c.draws, 30) < 0.05 for a, _, c in pairs]) >= 0.9


def test_a_fusion_is_scikit_learns_logistic_regression():
    random = np.random.default_rng(0)
    target = random.random(20_000) < 0.3
    scores = random.normal(target[:, None] * [1, 30], [1, 20])
    theirs = LogisticRegression(alpha=1e-9, class_weight="balanced", tol=1e-8).fit(scores, target)
    expected = theirs.decision_function(scores)
    np.testing.assert_allclose(logistic(scores, target)(scores), expected, atol=0.03)
