import numpy as np
import pytest
from recordings import speech
from scipy import special, stats

import timitid
from timitid.audio.degrade import parse_condition
from timitid.audio.voices import Voice
from timitid.features.waveform import Waveform, as_rows
from timitid.kernels.gaussians import density_terms
from timitid.kernels.posteriors import posterior_sums
from timitid.models.voiceprint import threshold, views
from timitid.models.voiceprint.design import shares
from timitid.models.voiceprint.pieces import cut, evenly, without_pauses
from timitid.models.voiceprint.spectra import Spectrum, Take

RATE = 16000


@pytest.fixture(scope="module")
def clips():
    """Four voices, with six clips each as waveform rows."""
    random = np.random.default_rng(1)
    voices = [Voice.draw(random, sex) for sex in "FMFM"]
    return [[as_rows(voice.speak(random, 2.0), RATE) for _ in range(6)] for voice in voices]


def fitted(clips, **settings):
    return timitid.fit({n: own[:5] for n, own in enumerate(clips)}, "voiceprint", **settings)


@pytest.fixture(scope="module")
def trained(clips):
    return fitted(clips, size=16)


@pytest.mark.parametrize("count", [1, 31, 32, 33, 300])
@pytest.mark.parametrize(("dimension", "aligned", "size"), [(5, 3, 1), (31, 14, 7), (32, 14, 128)])
def test_posterior_sums_match_their_definition(count, dimension, aligned, size):
    random = np.random.default_rng(count)
    frames = random.standard_normal((count, dimension), np.float32)
    centre = random.standard_normal(aligned, np.float32)
    means, variances = random.normal(size=(size, aligned)), random.uniform(1, 3, (size, aligned))
    weights = random.dirichlet(np.ones(size))
    densities = stats.norm.logpdf((frames[:, :aligned] - centre)[:, None], means, variances**0.5)
    posteriors = special.softmax(densities.sum(axis=2) + np.log(weights), axis=1)
    terms = density_terms(np.column_stack([means, variances, weights]), 1, True)
    sums = posterior_sums(frames, centre, terms)
    expected = posteriors.T @ np.column_stack([frames, np.ones(count)])
    np.testing.assert_allclose(sums[:size], expected, atol=1e-3)
    np.testing.assert_allclose(sums[size:], 0, atol=1e-6)


def test_directions_are_the_ridge_solution():
    random = np.random.default_rng(0)
    sample, means = (random.standard_normal((rows, 40), np.float32) / 6 for rows in (25, 3))
    inverse = np.linalg.inv(sample.T @ sample / views._RIDGE + np.eye(40))
    expected = means @ inverse / np.sqrt(np.diag(means @ inverse @ means.T))[:, None]
    np.testing.assert_allclose(views._directions(means, sample), expected, atol=1e-5)


def test_a_warp_moves_what_is_heard_by_its_ratio():
    def tone(hertz):
        noise = np.random.default_rng(0).standard_normal(RATE) / 100
        return (np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE) + noise).astype(np.float32)

    def shape(hertz, warp=0.0):
        return Spectrum(0.032, 700, 60, 30).frames(Take(tone(hertz), RATE, warp)).mean(axis=0)

    tones = [500, 600, 720]
    assert min(tones, key=lambda f: np.linalg.norm(shape(f) - shape(600, np.log(1.2)))) == 500


def test_long_pauses_go_and_speech_stays():
    random = np.random.default_rng(0)
    memo = np.r_[np.zeros(20 * RATE), speech(seconds=3.0), np.zeros(20 * RATE)]
    memo += random.standard_normal(len(memo)) * speech(seconds=3.0).std() / 10
    assert 270 < len(without_pauses(as_rows(memo.astype(np.float32), RATE))) < 380
    assert not len(without_pauses(as_rows(random.standard_normal(3 * RATE, np.float32), RATE)))


@pytest.mark.parametrize(("rows", "count"), [(1, 1), (449, 1), (451, 2), (3000, 10)])
def test_pieces_hold_every_sample(rows, count):
    samples = np.arange(rows * 160, dtype=np.float32)
    pieces = cut(Waveform().extract(samples).vectors)
    assert len(pieces) == count
    assert np.array_equal(np.concatenate(pieces), samples)


def test_an_even_choice():
    assert (evenly(10, 5), evenly(3, 5), evenly(0, 5)) == ([0, 2, 4, 6, 8], [0, 1, 2], [])


def test_noise_hands_a_piece_to_the_noisy_view():
    clean = np.r_[speech(seconds=2.5), speech(seconds=0.5) / 100]
    noisy = parse_condition("white:10").apply(clean, RATE, 0)
    assert shares("voice", Take(noisy, RATE)) == (0, 1)
    assert shares("voice", Take(clean, RATE)) == (1, 0)


def test_a_score_depends_on_neither_the_gain_nor_other_clips(trained, clips):
    tests = [own[5] for own in clips]
    scores = trained.score(tests)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert np.array_equal(trained.score(tests[2])[0], scores[2])
    np.testing.assert_allclose(trained.score(tests[2] / 100)[0], scores[2], atol=0.01)


def test_the_fit_does_not_depend_on_the_threads(clips):
    one, three = (fitted(clips[:2], size=8, jobs=jobs).parameters for jobs in (1, 3))
    assert all(np.array_equal(one[name], three[name]) for name in one)


def test_pieces_beyond_the_sample_still_count(clips, monkeypatch):
    monkeypatch.setattr(views, "_SAMPLE", 40)
    scores = fitted(clips, size=16).score([own[5] for own in clips])
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("trait", ["voice", "speech"])
@pytest.mark.parametrize("rate", [4000, 11025, 48000])
def test_any_rate_and_hardly_any_sound_give_finite_scores(trait, rate):
    random = np.random.default_rng(0)
    short, silent = random.standard_normal((1, rate // 100)), np.zeros((50, rate // 100))
    model = timitid.fit({"a": short, "b": silent}, "voiceprint", rate=rate, trait=trait, size=3)
    assert np.isfinite(model.score([short, silent])).all()


def test_other_features_are_refused():
    with pytest.raises(timitid.TimitidError, match="takes the features 'waveform'"):
        timitid.fit({"a": np.ones((100, 12))}, "voiceprint")


def test_the_threshold_rises_with_the_labels_and_falls_with_a_background():
    alone = [threshold(labels, 0) for labels in (35, 100, 1000)]
    assert alone == sorted(set(alone))
    assert threshold(3, 25) < threshold(3, 2) < threshold(3, 0)
