import numpy as np
import pytest
from recordings import speech
from scipy import special, stats

import timitid
from timitid.audio import vad
from timitid.audio.degrade import parse_condition
from timitid.audio.voices import Voice
from timitid.features.supervector import Supervectors, subsystem
from timitid.features.supervector.cepstra import Cepstra, Signal
from timitid.kernels.gaussians import density_terms
from timitid.kernels.posteriors import posterior_sums
from timitid.models import voiceprint
from timitid.parallel import threads
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.sequences import evenly

RATE = 16000


@pytest.fixture(scope="module")
def clips():
    """Four voices, with six clips each."""
    random = np.random.default_rng(1)
    voices = [Voice.draw(random, sex) for sex in "FMFM"]
    return [[voice.speak(random, 2.0) for _ in range(6)] for voice in voices]


def fitted(clips, rate=RATE, **settings):
    model, voices = (
        voiceprint.Voiceprint(**settings),
        {str(n): own[:5] for n, own in enumerate(clips)},
    )
    features, parameters = model.enrol(Supervectors(rate=rate), voices, {})
    return Trained(Recipe(model, features), list(voices), parameters)


def scored(trained, clips):
    return trained.score([trained.features.extract(clip).vectors for clip in clips])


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
    inverse = np.linalg.inv(sample.T @ sample / voiceprint._RIDGE + np.eye(40))
    expected = means @ inverse / np.sqrt(np.diag(means @ inverse @ means.T))[:, None]
    np.testing.assert_allclose(voiceprint._directions(means, sample), expected, atol=1e-5)


def test_a_warp_moves_what_is_heard_by_its_ratio():
    def tone(hertz):
        noise = np.random.default_rng(0).standard_normal(RATE) / 100
        return (np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE) + noise).astype(np.float32)

    def shape(hertz, warp=0.0):
        return (
            Cepstra(window=0.032, knee=700, bands=60, cepstra=30)
            .frames(Signal(tone(hertz), RATE, warp))
            .mean(axis=0)
        )

    tones = [500, 600, 720]
    assert min(tones, key=lambda f: np.linalg.norm(shape(f) - shape(600, np.log(1.2)))) == 500


def test_long_pauses_go_and_speech_stays():
    random = np.random.default_rng(0)
    memo = np.r_[np.zeros(20 * RATE), speech(seconds=3.0), np.zeros(20 * RATE)]
    memo += random.standard_normal(len(memo)) * speech(seconds=3.0).std() / 10
    assert 270 < len(vad.detect(memo.astype(np.float32), RATE)[1]) < 380
    assert not len(vad.detect(random.standard_normal(3 * RATE, np.float32), RATE)[0])


@pytest.mark.parametrize(("rows", "count"), [(1, 1), (449, 1), (451, 2), (3000, 10)])
def test_pieces_hold_every_sample(rows, count):
    samples = np.arange(rows * 160, dtype=np.float32)
    pieces = vad.cut(samples, RATE, 3)
    assert len(pieces) == count
    assert np.array_equal(np.concatenate(pieces), samples)


def test_an_even_choice():
    assert (evenly(range(10), 5), evenly(range(3), 5), evenly([], 5)) == (
        [0, 2, 4, 6, 8],
        [0, 1, 2],
        [],
    )


def test_noise_hands_a_chunk_to_the_noisy_subsystem(trained):
    clean = np.r_[speech(seconds=1.5), speech(seconds=0.5) / 100, speech(seconds=1.0)]
    for condition, shares in ("clean", [1, 0]), ("white:10", [0, 1]):
        (vector,) = trained.features.extract(
            parse_condition(condition).apply(clean, RATE, 0)
        ).vectors
        lengths = [np.linalg.norm(vector[columns]) for columns in trained.features.columns]
        np.testing.assert_allclose(lengths, shares, atol=1e-4)


def test_a_score_depends_on_neither_the_gain_nor_other_clips(trained, clips):
    tests = [own[5] for own in clips]
    scores = scored(trained, tests)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert np.array_equal(scored(trained, [tests[2]])[0], scores[2])
    np.testing.assert_allclose(scored(trained, [tests[2] / 100])[0], scores[2], atol=0.01)


def test_the_fit_does_not_depend_on_the_threads(clips):
    fits = []
    for jobs in (1, 3):
        with threads(jobs):
            fits.append(fitted(clips[:2], size=8).contents()[1])
    np.testing.assert_equal(*fits)


def test_chunks_beyond_the_sample_still_count(clips, monkeypatch):
    monkeypatch.setattr(subsystem, "_SAMPLE", 5)
    monkeypatch.setattr(subsystem, "_BLOCK", 1)  # so that there are several rounds of blocks
    voices = [[Signal(samples, RATE) for samples in own] for own in clips]
    clean, sums, sample, _ = Supervectors().designed("voice").subsystems["clean"].fit(voices, 4)
    assert len(sample) == 5
    np.testing.assert_allclose(sums, [clean.embed(own).sum(axis=0) for own in voices], atol=1e-3)


@pytest.mark.parametrize("trait", ["voice", "speech"])
@pytest.mark.parametrize("rate", [4000, 11025, 48000])
def test_any_rate_and_hardly_any_sound_give_finite_scores(trait, rate):
    short = np.random.default_rng(0).standard_normal(rate // 100, np.float32)
    silent = np.zeros(rate // 2, np.float32)
    model = fitted([[short], [silent]], rate=rate, trait=trait, size=3)
    assert np.isfinite(scored(model, [short, silent])).all()


def test_vectors_and_other_models_are_refused(voices):
    with pytest.raises(timitid.TimitidError, match="fitted to audio"):
        timitid.fit({"a": np.ones((100, 12))}, "voiceprint")
    with pytest.raises(timitid.TimitidError, match="fitted by its own model"):
        timitid.sweep(voices, model="vq", features="supervector")
    with pytest.raises(timitid.TimitidError, match="fitted to a group"):
        timitid.extract(voices / "voice0001/01.wav", "supervector")
