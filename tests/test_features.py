"""Every feature set against an outside library or its twin."""

import librosa
import numpy as np
import pytest
import twins
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize, signal

import timitid
from timitid.audio.voices import RATE, Voice
from timitid.features.events import EventLsf, EventTargets
from timitid.features.lsf import Lsf, log_spectra
from timitid.features.mfcc import Mfcc
from timitid.kernels.decomposition import restore_order

FRAME_SETS = ["mfcc", "lsf", "event-lsf", "event-targets"]


@pytest.fixture(scope="module")
def samples():
    random = np.random.default_rng(0)
    speech = Voice.draw(random, "F").speak(random, 3.0)
    return (speech + random.normal(0, 1e-3, len(speech))).astype(np.float32)


def frames(samples, features):
    window, hop, emphasis = features.framing
    emphasised = signal.lfilter([1, -emphasis], 1, samples)
    return np.lib.stride_tricks.sliding_window_view(emphasised, len(window))[::hop] * window


def predictor(frame, order):
    r = np.correlate(frame, frame, "full")[len(frame) - 1 :][: order + 1]
    return np.r_[1, -linalg.solve_toeplitz(r[:-1], r[1:])]


def ordered(target, gap=0.01):
    gaps = gap * np.arange(1, len(target) + 1)
    levels = optimize.isotonic_regression(target - gaps).x
    return levels.clip(0, np.pi - gaps[-1] - gap) + gaps


@pytest.mark.parametrize("length", [1400, 1761, 7003])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"rate": 8000},
        {"rate": 11025, "cepstra": 19, "window": 0.025},
        {"rate": 44100, "bands": 40},
    ],
)
def test_mfcc_matches_librosa(samples, settings, length):
    features, clip = Mfcc(**settings), samples[9000 : 9000 + length]
    size, bands = 2 * len(features.filterbank.fft[1]), len(features.edges) - 2
    bank = librosa.filters.mel(sr=features.rate, n_fft=size, n_mels=bands, htk=True, norm=None)
    powers = np.abs(np.fft.rfft(frames(clip, features), size)) ** 2
    expected = librosa.feature.mfcc(S=np.log(bank @ powers.T), n_mfcc=features.cepstra + 1)[1:].T
    assert_allclose(features.extract(clip).vectors, expected, atol=2e-3)


def test_band_counts_and_orders_follow_the_rate():
    assert [len(Mfcc(rate=rate).edges) - 2 for rate in (8000, 16000)] == [20, 24]
    assert [Lsf(rate=rate).lpc_order for rate in (8000, 16000)] == [10, 18]


@pytest.mark.parametrize("order", [2, 3, 10, 13, 18, 39, 60])
def test_lsfs_are_the_roots_that_numpy_finds(samples, order):
    features, clip = Lsf(order=order), samples[9000:15_001]
    found = features.extract(clip).vectors
    for frame, lsfs in zip(frames(clip, features), found, strict=True):
        a = np.r_[predictor(frame, order), 0]
        angles = np.sort(np.angle(np.r_[np.roots(a + a[::-1]), np.roots(a - a[::-1])]))
        assert_allclose(lsfs, angles[(angles > 1e-6) & (angles < np.pi - 1e-6)], atol=1e-3)
    response = signal.freqz(1, a, (np.arange(256) + 0.5) * np.pi / 256)[1]
    assert_allclose(log_spectra(found)[-1], 20 * np.log10(np.abs(response)), atol=0.1)


@pytest.mark.parametrize("count", [1, 2, 3, 17, 200])
def test_mrtd_matches_its_dense_twin(samples, count):
    lsfs = Lsf(order=10).extract(samples).vectors[40 : 40 + count]
    events, targets, functions = twins.decomposition(lsfs.astype(float), 5, ordered)
    found = EventTargets(order=10).decompose(lsfs, {})
    assert_array_equal(found.events, events)
    assert_allclose(found.targets, targets, atol=1e-5)
    assert_allclose(found.rebuilt(), functions.T @ targets, atol=1e-5)
    assert_allclose(functions.sum(0), 1)
    for function, event in zip(functions, events, strict=True):
        assert (np.diff(function[: event + 1]) >= 0).all() and (
            np.diff(function[event:]) <= 0
        ).all()


def test_order_is_restored_with_the_least_change():
    targets = np.linspace(0, np.pi, 10) + np.random.default_rng(1).normal(0, 0.3, (200, 10))
    expected = list(map(ordered, targets))
    restore_order(targets, 0.01)
    assert_allclose(targets, expected, atol=1e-12)


def test_a_set_event_rate_is_met_and_fits_better_the_higher_it_is(samples):
    lsfs, errors = Lsf().extract(samples).vectors, []
    for rate in (0.1, 5, 12, 30, 60, 500):
        found = EventTargets(event_rate=rate).decompose(lsfs, {})
        assert len(found.events) == np.clip(round(rate * len(lsfs) / 100), 2, len(lsfs))
        assert (np.diff(found.events) > 0).all()
        errors.append(np.mean((found.rebuilt() - lsfs) ** 2))
    assert errors == sorted(errors, reverse=True)


def test_event_lsfs_are_the_frames_at_the_events(samples):
    vectors, positions, count = EventLsf().extract(samples)
    assert count == len(Lsf().extract(samples).vectors)
    assert_array_equal(vectors, Lsf().extract(samples).vectors[positions])


def test_postprocessing(samples):
    plain = Mfcc().extract(samples).vectors
    deltas = Mfcc(deltas=2).extract(samples).vectors
    assert_allclose(
        deltas[:, 12:24], librosa.feature.delta(plain, width=5, axis=0, mode="nearest"), atol=1e-5
    )
    wide = Mfcc(deltas=1, delta_reach=3, energy=True).extract(samples).vectors
    energies = np.log((frames(samples, Mfcc()) ** 2).sum(1))
    assert_allclose(wide[:, 12], energies - np.quantile(energies, 0.95, method="higher"), atol=1e-3)
    slopes = librosa.feature.delta(wide[:, :13], width=7, axis=0, mode="nearest")
    assert_allclose(wide[:, 13:], slopes, atol=1e-5)
    shifted = Mfcc(shifted_deltas=3).extract(samples).vectors
    assert_allclose(shifted[50, 12:], (plain[[51, 54, 57]] - plain[[49, 52, 55]])[:, :7].ravel())
    normal = Mfcc(normalise="variance", drop_silence=20).extract(samples).vectors
    assert len(plain) / 10 < len(normal) < len(plain)
    assert_allclose([normal.mean(0), normal.std(0)], [[0] * 12, [1] * 12], atol=1e-4)
    assert_allclose(
        Mfcc(normalise="mean").extract(samples).vectors, plain - plain.mean(0), atol=1e-4
    )
    assert_array_equal(Mfcc(every=5).extract(samples).vectors, plain[::5])


@pytest.mark.parametrize("name", FRAME_SETS)
def test_the_level_does_not_matter(samples, name):
    quiet, loud = (timitid.extract((samples * gain, RATE), name) for gain in (2**-12, 1))
    assert_allclose(quiet, loud, atol=1e-3)


@pytest.mark.parametrize("name", FRAME_SETS)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {
            "rate": 8000,
            "deltas": 2,
            "shifted_deltas": 2,
            "normalise": "variance",
            "drop_silence": 30,
        },
    ],
)
def test_awkward_signals_give_finite_vectors(samples, name, settings):
    features, time = timitid.FEATURES[name](**settings), np.arange(8000, dtype=np.float32)
    click = (time == 4000).astype(np.float32)
    gapped = np.concatenate([samples[:9000], 0 * time, samples[9000:]])
    for clip in (gapped, np.sin(time * 0.3), click, 0 * time + 0.5, time % 2, samples[9000:9800]):
        vectors = features.extract(clip).vectors
        assert len(vectors) and np.isfinite(vectors).all()
        if name != "mfcc" and not settings:
            assert (np.diff(vectors, prepend=0, append=np.pi) > 0).all()
    for clip in (0 * time, samples[:100], samples[:0]):
        assert len(features.extract(clip).vectors) == 0


def test_only_digital_silence_is_dropped(samples):
    gapped = np.concatenate([samples[:16000], np.zeros(16000, np.float32), samples[16000:]])
    kept = Mfcc().extract(gapped).positions
    assert set(range(398)) - set(kept) == set(range(101, 198))
