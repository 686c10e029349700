"""Viterbi against hmmlearn. `nox -s hmmlearn` runs this: plain pytest needs no C++ compiler."""

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from numpy.testing import assert_allclose
from test_models import LENGTHS, ergodic, trained, utterances


@pytest.mark.parametrize("name", ["shmm1", "shmm2"])
@pytest.mark.parametrize(
    ("dimension", "size", "states"), [(1, 1, 3), (13, 5, 3), (39, 3, 2), (12, 8, 3)]
)
def test_viterbi_matches_hmmlearn(name, dimension, size, states):
    model = trained(name, dimension, labels=19, size=size, states=states)
    tests = utterances(LENGTHS, dimension)
    scores = model.score(tests)
    for column in (0, 7, 18):
        matrix, (weights, means, variances) = ergodic(model.of_label(model.labels[column]))
        peer = GMMHMM(len(matrix), weights.shape[1], covariance_type="diag")
        peer.startprob_, peer.transmat_ = np.full(len(matrix), 1 / len(matrix)), matrix
        peer.weights_, peer.means_, peer.covars_ = weights, means, variances
        assert_allclose(scores[:, column], [peer.decode(x)[0] / len(x) for x in tests], rtol=1e-4)
