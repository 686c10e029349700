"""What a protocol must know of a recording: its length, its band, and what it is a copy of."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio, read_audio
from timitid.errors import AudioError

PERIOD = 0.4  # seconds: a whole number of samples at every usual rate, and lines 2.5 Hz apart
SKETCH_LINES = slice(100, 612)  # 250 to 1530 Hz, which every codec and telephone keeps
# How far the power above the telephone band must lie below that band's top, and below all of it.
CLIFF, DEPTH = 10 ** (40 / 10), 10 ** (55 / 10)


class Finding(NamedTuple):
    duration: float
    rate: int
    band: float  # Hz that the content reaches
    fingerprint: str  # "digest:sketch" in hex: see `_digest` and `_sketch`
    problem: str  # "" if the recording is usable


def examine(
    path: str | Path, start: float = math.nan, end: float = math.nan, channel: int = 0
) -> tuple[Audio | None, Finding]:
    """Decode a recording once. A bad one gives no audio, and a finding with the cause."""
    try:
        audio = read_audio(path, start, end, channel)
    except AudioError as error:
        return None, Finding(0.0, 0, 0.0, "", str(error))
    power = _line_spectrum(audio)
    fingerprint = f"{_digest(audio.samples)}:{_sketch(power)}"
    duration = len(audio.samples) / audio.rate
    return audio, Finding(duration, audio.rate, _band(power, audio.rate), fingerprint, "")


def with_problems(findings: Sequence[Finding], known: Sequence[str]) -> list[Finding]:
    """A cause that was known without decoding comes first."""
    return [
        f._replace(problem=cause) if cause else f for f, cause in zip(findings, known, strict=True)
    ]


def measure_band(audio: Audio) -> float:
    """Half the sample rate, or 4000 Hz for a telephone recording saved at a higher rate."""
    return _band(_line_spectrum(audio), audio.rate)


def _line_spectrum(audio: Audio) -> np.ndarray:
    """The power of the whole recording's Fourier transform at every multiple of 2.5 Hz.

    Adding up stretches of one period samples the transform exactly, for one short FFT.
    """
    samples, period = audio.samples, round(PERIOD * audio.rate)
    rest = len(samples) % period
    folded = samples[rest:].reshape(-1, period).sum(axis=0)
    folded[period - rest :] += samples[:rest]
    # Fade both ends, whose steps would spread over the whole band.
    fade = _fade(min(audio.rate // 200, len(samples) // 2))
    folded[-len(fade) :] -= samples[-len(fade) :] * fade[::-1]
    folded[np.arange(-rest, len(fade) - rest)] -= samples[: len(fade)] * fade
    return np.square(np.abs(np.fft.rfft(folded)), dtype=np.float64)


@cache
def _fade(length: int) -> np.ndarray:
    return np.cos(np.linspace(0, np.pi / 2, length, dtype=np.float32)) ** 2


def _band(power: np.ndarray, rate: int) -> float:
    """Find a telephone's empty upper band. Dull wide-band speech falls off much less steeply."""
    if rate < 11_025:
        return rate / 2

    def level(low: int, high: int) -> float:
        lines = power[round(low * PERIOD) : round(high * PERIOD)]
        return lines.sum() / len(lines)

    above = level(4600, 8000)  # from where resampling leaves no image
    empty = level(2000, 3400) > above * CLIFF and level(200, 3400) > above * DEPTH
    return 4000.0 if empty else rate / 2


def _digest(samples: np.ndarray) -> str:
    """Equal for equal samples. The peak's place tells sparse signals apart."""
    digest = hashlib.blake2b(samples[:: len(samples) // 512 + 1].tobytes(), digest_size=8)
    digest.update(b"%d %d" % (len(samples), samples.argmax()))
    return digest.hexdigest()


def _sketch(power: np.ndarray) -> str:
    """256 bits: which of two neighbouring lines is the stronger.

    That depends on the exact waveform, so it is a coin toss between two takes of one sentence,
    but gain, delay, padding, resampling and lossy coding leave most bits as they were.
    """
    lines = power[SKETCH_LINES]
    return np.packbits(lines[::2] > lines[1::2]).tobytes().hex()
