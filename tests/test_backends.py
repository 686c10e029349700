"""The back ends for embeddings, against their definitions and outside libraries."""

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import timitid
from timitid.features.postprocessing import unit
from timitid.kernels.plda import fit_covariances


def labelled(counts, width=5, seed=0):
    random = np.random.default_rng(seed)
    mixing = random.normal(size=(width, width)) / 3
    return [
        unit(random.normal(size=width) + random.normal(size=(n, width)) @ mixing) for n in counts
    ]


def fitted(model, voices, **settings):
    return timitid.fit({n: list(own[:, None]) for n, own in enumerate(voices)}, model, **settings)


TESTS = labelled([7], seed=9)[0]


def test_without_whitening_it_is_the_plain_cosine():
    voices = labelled([3, 1, 8])
    expected = 1 - cdist(TESTS, [own.mean(axis=0) for own in voices], "cosine")
    assert_allclose(
        fitted("cosine", voices, whiten=0).score(list(TESTS[:, None])), expected, atol=1e-5
    )


def test_asnorm_matches_its_definition():
    means = np.array([own.mean(axis=0) for own in labelled([3] * 8)])
    raw, among = (1 - cdist(each, means, "cosine") for each in (TESTS, means))
    found = fitted("cosine", labelled([3] * 8), whiten=0, asnorm=4).score(list(TESTS[:, None]))
    for (test, label), score in np.ndenumerate(raw):
        cohorts = sorted(raw[test])[-5:-1], sorted(np.delete(among[label], label))[-4:]
        expected = np.mean([(score - np.mean(each)) / np.std(each) for each in cohorts])
        assert found[test, label] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("counts", [[1, 1], [4], [2, 9, 1, 5, 3, 3, 7]])
def test_plda_matches_its_twin(counts):
    voices = labelled(counts)
    means = np.array([own.mean(axis=0) for own in voices])
    scatter = sum((own - own.mean(axis=0)).T @ (own - own.mean(axis=0)) for own in voices)
    statistics = means, np.array(counts, float), scatter, 3.0
    expected = twins.plda(voices, *fit_covariances(*statistics, 0), 3.0, 6)
    assert_allclose(fit_covariances(*statistics, 6), expected, atol=1e-9)


def test_pldas_score_is_the_likelihood_ratio():
    voices = labelled([2, 4, 1])
    model = fitted("plda", voices, prior_vectors=3)
    origin, basis, ratios = (model.parameters.shared[n] for n in ("origin", "basis", "ratios"))

    def together(vectors):
        count, projected = len(vectors), (vectors - origin) @ basis
        covariance = np.kron(np.ones((count, count)), np.diag(ratios)) + np.eye(projected.size)
        return multivariate_normal(cov=covariance).logpdf(projected.ravel())

    expected = [
        [together(np.vstack([own, x])) - together(own) - together(x[None]) for own in voices]
        for x in TESTS
    ]
    assert_allclose(model.score(list(TESTS[:, None])), expected, atol=1e-3)


def test_linear_without_shrinkage_is_scikit_learns_lda():
    voices = labelled([40] * 3)
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(np.vstack(voices), np.repeat(range(3), 40))
    ours = fitted("linear", voices, shrinkage=0.001).score(list(TESTS[:, None]))
    assert_allclose(np.diff(ours), np.diff(peer.decision_function(TESTS)), rtol=0.02, atol=0.1)
