"""Whether a sound is speech at all, and whether it is one of timitid's synthetic voices.

Each is a logistic regression on how pitch and spectrum move, within the telephone band.
`benchmarks/screening.py` fits their weights.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from timitid.audio.decode import Audio, resample
from timitid.features.filterbank import Filterbank, dct, mel_edges
from timitid.features.postprocessing import loud
from timitid.sequences import evenly

WEIGHTS = Path(__file__).with_suffix(".json")
LEAST_SECONDS = 1.5  # a single word cannot be told from other sounds

_RATE, _HOP, _WINDOW = 8000, 80, np.hanning(320).astype(np.float32)
_STRETCH, _STRETCHES = 6, 8  # seconds judged at once, and of how many one must be speech
_LAGS, _SHRILL = slice(10, 120), 17  # pitch periods in samples; the shortest is no voice's
_GROUPS = 2, 4, 8, 14, 22  # of cepstra, from the spectrum's tilt to its harmonics


def is_speech(audio: Audio) -> bool:
    return len(audio.samples) < LEAST_SECONDS * audio.rate or _anywhere(audio, "speech")


def is_synthetic(audio: Audio) -> bool:
    return _anywhere(audio, "synthetic")


def cues(audio: Audio) -> np.ndarray:
    """What the regressions see of a few seconds, after a constant 1."""
    samples = resample(audio, _RATE)
    cepstra, (power, lags, periodicity) = _filterbank()(samples)[0], _pitch(samples)
    heard = loud(power**1.5 + 1e-30, 30)
    rows, glide = np.flatnonzero(heard), np.abs(np.diff(np.log(lags), append=0))
    voiced = heard & (periodicity > 0.4) & (glide < 0.08)
    gliding = voiced & (glide > 0.004)  # a note holds its pitch, and a voice does not
    count, spoken = voiced.sum(), np.sum(gliding & (lags > _SHRILL))
    vowels = cepstra[voiced if count > 3 else heard].std(axis=0)
    moves = [np.abs(cepstra.take(rows + n, 0, mode="clip") - cepstra[rows]).mean(0) for n in (1, 6)]
    rhythm = np.abs(np.fft.rfft(power - power.mean(), 1024)) ** 2
    positive: list[ArrayLike] = [
        *(np.add.reduceat(each, _GROUPS) for each in (cepstra[rows].std(axis=0), *moves)),
        [moves[0][0], moves[1][0], moves[0][1], moves[1][1], vowels[0], vowels[1:9].mean()],
        np.array([spoken, count]) / len(rows),
        np.array([spoken, len(rows)]) / len(heard),
        [(count + 1) / (np.sum(voiced[1:] & ~voiced[:-1]) + 1)],  # the length of a voiced run
        [rhythm[20:82].sum() / (rhythm.sum() + 1e-20)],  # syllables: 2 to 8 a second
    ]
    shares = np.array([count - gliding.sum(), np.sum(voiced & (lags <= _SHRILL))]) / (count + 5)
    plain = np.r_[shares, np.median(periodicity[rows]), cepstra[rows, 1:3].mean(axis=0)]
    return np.r_[1, np.log(np.concatenate(positive) + 0.02), plain]


def voicing(audio: Audio) -> np.ndarray:
    """Which frames of 10 ms have a pitch that a voice could have."""
    _, lags, periodicity = _pitch(resample(audio, _RATE))
    return (
        (periodicity > 0.35) & (lags > _SHRILL) & (np.abs(np.diff(np.log(lags), append=0)) < 0.08)
    )


def _anywhere(audio: Audio, what: str) -> bool:
    count = max(len(audio.samples) // (_STRETCH * audio.rate), 1)
    stretches = evenly(np.array_split(audio.samples, count), _STRETCHES)
    return any(cues(Audio(each, audio.rate)) @ _weights()[what] > 0 for each in stretches)


def _pitch(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each frame's power, its period in samples, and its autocorrelation there."""
    frames = sliding_window_view(samples, len(_WINDOW))[::_HOP]
    spectra = np.abs(np.fft.rfft((frames - frames.mean(axis=1)[:, None]) * _WINDOW, 512)) ** 1.3
    spectra[:, :4] = spectra[:, 130:] = 0
    lagged = np.fft.irfft(spectra)[:, : _LAGS.stop + 1]
    tapering = np.correlate(_WINDOW, _WINDOW, "full")[len(_WINDOW) - 1 :][: _LAGS.stop + 1]
    lagged *= np.sqrt(tapering[0] / tapering) / (lagged[:, :1] + 1e-20)
    lags = lagged[:, _LAGS].argmax(axis=1) + _LAGS.start
    left, peak, right = (lagged[np.arange(len(lags)), lags + step] for step in (-1, 0, 1))
    between = np.clip((right - left) / (2 * (2 * peak - left - right) + 1e-9), -0.5, 0.5)
    return spectra.sum(axis=1, dtype=float), lags + between, peak


@cache
def _filterbank() -> Filterbank:
    transform = dct(range(32), 40) / np.sqrt(40)
    return Filterbank.of((_WINDOW, _HOP, 0.95), _RATE, mel_edges(200, 3400, 40), transform)


@cache
def _weights() -> dict[str, list[float]]:
    return json.loads(WEIGHTS.read_bytes())
