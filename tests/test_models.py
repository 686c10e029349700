"""Every model against its twin or an outside library, at sizes that do not fill a vector."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture

import timitid
from timitid.models.seg import Seg
from timitid.models.speech import Speech

PAPERS_AND_GMM = ["seg", "shmm1", "shmm2", "vq", "gmm"]
LENGTHS = [1, 2, 3, 15, 31, 32, 33, 70, 130]
SHAPES = [(1, 1), (3, 3), (10, 5), (13, 12), (39, 2), (60, 3)]  # dimension, size


def utterances(lengths, dimension, seed=0):
    random = np.random.default_rng(seed)
    return [twins.speech_like(random, length, dimension) for length in lengths]


def trained(model, dimension, labels=2, **settings):
    vectors = {f"s{n}": utterances([90, 211, 64], dimension, 10 + n) for n in range(labels)}
    return timitid.fit(vectors, model, **settings)


def mixture(own, prefix=""):
    weights = own[prefix + "weights"].astype(float)
    arrays = (own[prefix + name].reshape(*weights.shape, -1) for name in ("means", "variances"))
    return weights, *(array.astype(float) for array in arrays)


def curve(own, name):
    values = own[f"training/{name}"]
    return values[~np.isnan(values)]


def ergodic(own):
    """The whole SHMM as one transition matrix, and its states' mixtures."""
    (regions, states), transitions = own["weights"].shape[:2], own["transitions"].astype(float)
    matrix = block_diag(*transitions[..., :-1])
    matrix[states - 1 :: states, ::states] += transitions[:, -1, -1:] * own["bigram"]
    return matrix, [part.reshape(regions * states, *part.shape[2:]) for part in mixture(own)]


@pytest.mark.parametrize(("dimension", "size"), [*SHAPES, (12, 67)])
@pytest.mark.parametrize("distance", ["euclidean", "squared"])
def test_vq_scores_are_mean_distances(dimension, size, distance):
    model, tests = (
        trained("vq", dimension, size=size, distance=distance),
        utterances([*LENGTHS, 1100], dimension),
    )
    metric = {"squared": "sqeuclidean"}.get(distance, distance)
    books = model.parameters["codewords"]
    expected = [[-cdist(x, book, metric).min(1).mean() for book in books] for x in tests]
    assert_allclose(model.score(tests), expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("dimension", "size"), SHAPES)
def test_lbg_matches_its_twin(dimension, size):
    (x,) = utterances([501], dimension)
    model = timitid.fit({"a": x}, "vq", size=size)
    _, means, _ = twins.lbg(x.astype(float), size, 0, model.model.lbg_tolerance)
    assert_allclose(model.parameters["codewords"][0], means, atol=1e-4)


@pytest.mark.parametrize(("dimension", "size"), SHAPES)
def test_gmm_scores_match_scikit_learn(dimension, size):
    model, tests = trained("gmm", dimension, size=size), utterances(LENGTHS, dimension)
    peer = GaussianMixture(size, covariance_type="diag")
    peer.weights_, peer.means_, variances = mixture(model.of_label("s1"))
    peer.precisions_cholesky_ = variances**-0.5
    assert_allclose(model.score(tests)[:, 1], [peer.score(x) for x in tests], rtol=1e-4)


@pytest.mark.parametrize(
    ("length", "dimension", "size"), [(501, 3, 7), (333, 13, 6), (30_000, 10, 3)]
)
@pytest.mark.parametrize("overshoot", [0, 0.8])
def test_gmm_training_matches_its_twin_and_never_falls(length, dimension, size, overshoot):
    (x,) = utterances([length], dimension)
    model = timitid.fit({"a": x}, "gmm", size=size, tolerance=1e-4, overshoot=overshoot)
    x, found = x.astype(float), curve(model.of_label("a"), "likelihood")
    start = twins.lbg(x, size, 0.01 * x.var(0), model.model.lbg_tolerance)
    _, history = twins.em(x, start, 0.01 * x.var(0), -np.inf, len(found), overshoot)
    assert_allclose(found, np.array(history) / length, rtol=2e-5)
    assert np.diff(found).min() > -1e-5


@pytest.mark.parametrize(("shortest", "longest", "points"), [(2, 20, 5), (1, 3, 1), (3, 5, 2)])
@pytest.mark.parametrize("length", [1, 2, 5, 11])
def test_each_segment_dp_equals_enumeration(length, shortest, longest, points):
    limits = {"min_duration": shortest, "max_duration": longest}
    model, (x,) = trained("seg", 3, size=3, points=points, **limits), utterances([length], 3)
    parts = mixture(model.of_label("s0"))

    def best(score):
        return twins.by_enumeration(x.astype(float), score, shortest, longest)

    eq3 = best(twins.centroid_score(x.var(0).sum()))[1]
    assert tuple(Seg(**limits).segment(Speech.of(x)).durations) == eq3
    eq12 = best(twins.trajectory_score(parts, points))[0]
    assert model.score(x)[0, 0] == pytest.approx(eq12 / length, rel=1e-4)
    eq14, found = best(twins.trajectory_score(parts, points, best=True))[1], model.segment(x, "s0")
    assert tuple(found.durations) == eq14
    each = [twins.log_normal(twins.resampled(s, points), *parts[1:]) for s in twins.cut(x, eq14)]
    assert_array_equal(found.regions, np.argmax(each, axis=1))


@pytest.mark.parametrize(
    ("dimension", "size", "points", "longest"),
    [(1, 1, 5, 20), (13, 12, 5, 20), (39, 3, 3, 7), (10, 5, 8, 45), (3, 2, 9, 12), (12, 8, 5, 20)],
)
def test_seg_scores_match_the_plain_recursion(dimension, size, points, longest):
    model = trained("seg", dimension, size=size, points=points, max_duration=longest)
    tests, found = utterances([3, 31, 32, 33, 97], dimension), []
    score = twins.trajectory_score(mixture(model.of_label("s1")), points)
    found = [twins.by_recursion(x, score, 2, longest)[0] / len(x) for x in tests]
    assert_allclose(model.score(tests)[:, 1], found, rtol=1e-4)


@pytest.mark.parametrize(("dimension", "size"), [(3, 2), (13, 3)])
def test_seg_training_matches_its_twin(dimension, size):
    speech = utterances([150, 97, 120], dimension)
    model = timitid.fit({"a": speech}, "seg", size=size, max_duration=9)
    own = model.of_label("a")
    expected, history = twins.seg([x.astype(float) for x in speech], model.model)
    assert len(history) > 2
    assert_allclose(curve(own, "rounds"), np.array(history) / 367, rtol=1e-4)
    assert_allclose(mixture(own)[1], expected[1], atol=1e-2)


def test_weighting_by_duration_makes_the_rounds_rise():
    model = trained("seg", 10, labels=8, size=4, weight_by_duration=True)
    for label in model.labels:
        assert np.diff(curve(model.of_label(label), "rounds")).min() > -1e-4


@pytest.mark.parametrize(("dimension", "size", "states"), [(3, 2, 3), (13, 5, 3), (10, 3, 2)])
def test_baum_welch_matches_its_twin(dimension, size, states):
    speech, settings = utterances([150, 97, 220], dimension), {"size": size, "states": states}
    single, double = (timitid.fit({"a": speech}, name, **settings) for name in ("shmm1", "shmm2"))
    regions = [[] for _ in range(size)]
    for x in speech:
        found = single.segment(x, "a")
        for segment, region in zip(twins.cut(x, found.durations), found.regions, strict=True):
            regions[region].append(segment.astype(float))
    mean, variance = np.vstack(speech).mean(0, float), np.vstack(speech).var(0, float)

    def converged(segments, mixtures, moves):
        prior, history = (4 / mixtures[0].shape[1], mean, variance), []
        least = single.model.tolerance * max(sum(map(len, segments)), 1)
        while len(history) < 2 or history[-1] - history[-2] > least:
            mixtures, moves, objective = twins.baum_welch_step(
                segments, mixtures, moves, prior, 0.01 * variance
            )
            history.append(objective)
        assert np.diff(history).min() > -1e-6
        return mixtures, moves, history[-1]

    totals = np.zeros(2)
    for region, segments in enumerate(regions):
        allowed = np.c_[np.triu(np.ones((states, states))), np.eye(states)[-1]]
        flat = np.ones((states, 1)), *(np.tile(part, (states, 1, 1)) for part in (mean, variance))
        (_, means, variances), moves, first = converged(
            segments, flat, allowed / allowed.sum(1)[:, None]
        )
        assert_allclose(single.of_label("a")["means"][region], means, atol=1e-2)
        assert_allclose(single.of_label("a")["transitions"][region], moves, atol=1e-2)
        steps = np.sqrt(2 / np.pi * variances) * (variances == variances.max(-1, keepdims=True))
        halves = (
            np.full((states, 2), 0.5),
            np.hstack([means - steps, means + steps]),
            np.hstack([variances] * 2),
        )
        totals += first, converged(segments, halves, moves)[2]
    curves = [curve(model.of_label("a"), "likelihood") for model in (single, double)]
    assert_allclose([each[-1] for each in curves], totals / 467, rtol=2e-4)
    assert all(each[-1] > each[0] and np.diff(each).min() > -1e-5 for each in curves)


def test_the_bigram_counts_pairs_within_utterances():
    speech = utterances([150, 97, 220], 5)
    model, counts = timitid.fit({"a": speech}, "shmm1", size=3), np.full((3, 3), 0.5)
    for x in speech:
        for before, after in itertools.pairwise(model.segment(x, "a").regions):
            counts[before, after] += 1
    assert_allclose(model.of_label("a")["bigram"], counts / counts.sum(1)[:, None], rtol=1e-6)


@pytest.mark.parametrize("points", [1, 2, 5])
def test_weights_by_duration_sum_to_one(points):
    model = trained("seg", 4, size=3, points=points, weight_by_duration=True)
    assert_allclose(model.parameters["weights"].sum(axis=1), 1, rtol=1e-5)


def test_viterbi_equals_enumeration():
    model, (x,) = trained("shmm2", 3, size=2), utterances([5], 3)
    matrix, (weights, *gaussians) = ergodic(model.of_label("s0"))
    emissions = logsumexp(twins.log_normal(x[:, None, None], *gaussians), b=weights, axis=-1)
    paths = np.array(list(itertools.product(range(6), repeat=5)))
    chances = matrix[paths[:, :-1], paths[:, 1:]].prod(1) * np.exp(
        emissions[range(5), paths].sum(1)
    )
    assert model.score(x)[0, 0] == pytest.approx(np.log(chances.max() / 6) / 5, rel=1e-4)


@pytest.mark.parametrize("name", ["seg", "shmm1"])
def test_a_beam_drops_labels_and_leaves_the_others_scores(name):
    vectors = {str(n): [x + n / 3 for x in utterances([300], 6, n)] for n in range(21)}
    tests = [x + 2 for x in utterances([20, 170, 333], 6)]
    whole, pruned = (timitid.fit(vectors, name, size=3, beam=b).score(tests) for b in (0, 60))
    kept = np.isfinite(pruned)
    assert 0 < kept[1:].mean() < 0.6
    assert_allclose(pruned[kept], whole[kept], rtol=1e-5)
    assert_array_equal(pruned.argmax(1), whole.argmax(1))


@pytest.mark.parametrize("name", PAPERS_AND_GMM)
def test_results_do_not_depend_on_threads(name):
    vectors = {"long": utterances([50_000, 900], 12), "short": utterances([400], 12)}
    one, three = (
        timitid.fit(vectors, name, size=3, rounds=2, jobs=n)
        if name[0] == "s"
        else timitid.fit(vectors, name, size=3, jobs=n)
        for n in (1, 3)
    )
    for array in one.parameters:
        assert_array_equal(one.parameters[array], three.parameters[array])


@pytest.mark.parametrize("name", PAPERS_AND_GMM)
def test_a_score_does_not_depend_on_other_utterances_or_drift_with_length(name):
    model, tests = trained(name, 12, size=4), utterances(LENGTHS * 30, 12)
    assert_array_equal(model.score(tests)[100], model.score(tests[100])[0])
    assert_allclose(
        model.score(np.tile(tests[8], (2000, 1))),
        model.score(np.tile(tests[8], (100, 1))),
        rtol=1e-3,
    )


@pytest.mark.parametrize("name", PAPERS_AND_GMM)
def test_starved_and_constant_labels_give_finite_scores(name):
    (usual,) = utterances([300], 10)
    vectors = {"usual": usual, "one": usual[:1], "few": usual[:5], "zero": 0 * usual}
    vectors |= {"constant": 0 * usual + 7, "two values": np.tile(usual[:2], (50, 1))}
    model = timitid.fit(vectors, name, size=16)
    scores = model.score(list(vectors.values()))
    assert np.isfinite(scores).all()
    assert scores.argmax(1)[[0, 3, 4]].tolist() == [0, 3, 4]


@pytest.mark.parametrize("name", PAPERS_AND_GMM)
def test_a_model_is_the_same_alone_or_after_its_family(name):
    speech, kind = Speech.of(utterances([300, 200], 12)), timitid.MODELS[name]
    for other in PAPERS_AND_GMM:
        timitid.MODELS[other](size=16).fit_label(speech)
    shared, alone = (
        kind(size=12).fit_label(speech),
        kind(size=12).fit_label(Speech.of(list(speech))),
    )
    for array in alone:
        assert_array_equal(shared[array], alone[array])


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        (np.zeros((5, 4)), "vectors of 3 numbers, not 4"),
        (np.zeros(3), "must be a matrix"),
        (np.zeros((0, 3)), "must be a matrix"),
        ([], "must be a matrix"),
        (np.full((5, 3), np.nan), "finite"),
    ],
)
def test_bad_vectors_never_reach_a_kernel(vectors, cause):
    with pytest.raises(timitid.TimitidError, match=cause):
        trained("vq", 3, size=2).score(vectors)


@pytest.mark.parametrize("dimension", [1, 10, 12, 13, 39])
def test_many_codebooks_score_closely_and_decide_as_float32_does(dimension, monkeypatch):
    """They are scored in 16 bits, which cannot tell two of these apart, nor hold the far frames."""
    model = trained("vq", dimension, labels=9, size=17)
    books = model.parameters["codewords"]
    books[1] = books[0] + 1e-4
    tests = utterances([*LENGTHS, 1100], dimension) + utterances([90, 211], dimension, 10)
    tests += [np.r_[tests[-1], tests[-3], 40 * tests[0]], tests[2] + 1e4]
    expected = np.array([[-cdist(x, book).min(1).mean() for book in books] for x in tests])
    found = model.score(tests)
    longest = np.linalg.norm(books - books.mean(axis=(0, 1)), axis=2).max()
    assert_allclose(found, expected, rtol=1e-5, atol=1e-4 * longest * dimension**0.5)
    assert_allclose(found[-4:, :2], expected[-4:, :2], rtol=1e-5, atol=1e-5)
    assert_allclose(found[-2:], expected[-2:], rtol=1e-4, atol=1e-4)
    monkeypatch.setattr("timitid.models.vq.HAS_PAIRS", False)
    assert_array_equal(found.argmax(axis=1), replace(model).score(tests).argmax(axis=1))


@pytest.mark.parametrize("beam", [0, 1e8])
def test_seg_scores_frames_far_from_every_trajectory(beam):
    """Their products of densities leave float32's range."""
    model = trained("seg", 12, size=8, beam=beam)
    (x,) = utterances([150], 12)
    x[40:90] *= np.random.default_rng(0).normal(0, 8, (50, 12)).astype("f4")
    expected = twins.by_recursion(
        x, twins.trajectory_score(mixture(model.of_label("s1")), 5), 2, 20
    )
    assert model.score(x)[0, 1] == pytest.approx(expected[0] / len(x), rel=1e-5)
