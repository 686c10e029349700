import numpy as np
import pytest
from recordings import save, speech
from scipy import signal

from timitid.audio.degrade import Noise, parse_condition
from timitid.errors import TimitidError

RATE = 16000
SPEECH = speech(seconds=2.0)


def snr(noisy, clean=SPEECH):
    return 10 * np.log10(clean.var() / (noisy - clean).var())


def band_level(samples, low, high):
    hertz, power = signal.welch(samples, RATE, nperseg=1024)
    return 10 * np.log10(power[(hertz >= low) & (hertz <= high)].mean())


@pytest.mark.parametrize("decibels", [-5, 10, 30])
def test_white_noise_has_the_asked_level_and_follows_its_seed(decibels):
    condition = parse_condition(f"white:{decibels}")
    noisy = condition.apply(SPEECH, RATE, 1)
    assert snr(noisy) == pytest.approx(decibels, abs=0.01)
    assert np.array_equal(noisy, condition.apply(SPEECH, RATE, 1))
    assert not np.array_equal(noisy, condition.apply(SPEECH, RATE, 2))


def test_a_short_noise_file_of_another_rate_is_resampled_and_repeated(tmp_path):
    hum = save(tmp_path / "a:hum.wav", np.sin(2 * np.pi * 500 * np.arange(4410) / 44100) / 2, 44100)
    noisy = parse_condition(f"noise:{hum}:5").apply(SPEECH, RATE, 0)
    added = noisy - SPEECH
    assert snr(noisy) == pytest.approx(5, abs=0.01)
    assert np.abs(np.fft.rfft(added)).argmax() * RATE / len(added) == pytest.approx(500, abs=1)
    assert added[-RATE // 2 :].std() == pytest.approx(added.std(), rel=0.02)


def test_the_telephone_keeps_only_its_band():
    white = np.random.default_rng(0).standard_normal(4 * RATE, np.float32)
    call = parse_condition("telephone").apply(white, RATE, 0)
    assert band_level(call, 350, 3350) == pytest.approx(band_level(white, 350, 3350), abs=0.05)
    assert (
        max(band_level(call, 20, 150), band_level(call, 3600, 8000))
        < band_level(white, 0, 8000) - 50
    )


@pytest.mark.parametrize("tempo", [0.8, 1.5])
def test_tempo_changes_the_length_and_not_the_pitch(tempo):
    tone = np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE).astype(np.float32)
    retimed = parse_condition(f"tempo:{tempo}").apply(tone, RATE, 0)
    assert len(retimed) == pytest.approx(len(tone) / tempo, rel=0.03)
    assert np.abs(np.fft.rfft(retimed)).argmax() * RATE / len(retimed) == pytest.approx(200, abs=2)


def test_first_and_clean():
    assert np.array_equal(parse_condition("first:0.5").apply(SPEECH, RATE, 0), SPEECH[:8000])
    assert np.array_equal(parse_condition("clean").apply(SPEECH, RATE, 0), SPEECH)


@pytest.mark.parametrize("text", ["clean", "telephone", "white:10", "tempo:1.25", "first:1.5"])
def test_a_condition_prints_as_it_was_written(text):
    assert str(parse_condition(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pink:10", "not a condition"),
        ("noise:10", "not a condition"),
        ("white", "the SNR in dB"),
        ("white:nan", "the SNR in dB"),
        ("tempo:9", "the speaking rate"),
        ("noise:missing.wav:10", "no such file"),
    ],
)
def test_a_wrong_condition_is_explained(text, cause):
    with pytest.raises(TimitidError, match=cause):
        parse_condition(text)


@pytest.mark.parametrize("slope", [0, -1])
def test_a_training_copy_has_its_level_and_colour(slope):
    noise = Noise(snrs=(8, 12), slopes=(slope, slope))
    copy = noise.added_to(SPEECH, RATE)
    assert copy.dtype == np.float32
    assert 8 <= snr(copy) <= 12
    octave = band_level(copy - SPEECH, 4000, 6000) - band_level(copy - SPEECH, 2000, 3000)
    assert octave == pytest.approx(3 * slope, abs=0.5)
    assert np.array_equal(copy, noise.added_to(SPEECH.copy(), RATE))
