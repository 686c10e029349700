"""Worse versions of a recording: named test conditions, and random copies to train on."""

import math
import zlib
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import read_audio, resample
from timitid.errors import AudioError, TimitidError
from timitid.paths import expanded, stamp

TELEPHONE_BAND, TELEPHONE_RATE = (300.0, 3400.0), 8000
# Each condition that takes a number: what the number is, and its limits.
AMOUNTS = {
    "white": ("the SNR in dB", -100, 200),
    "noise": ("the SNR in dB", -100, 200),
    "tempo": ("the speaking rate", 0.5, 4),
    "first": ("the number of seconds", 0.1, 86400),
}


@dataclass(frozen=True)
class Condition:
    """One way to degrade test audio. `parse_condition` makes it from its text."""

    kind: str
    amount: float | None = None
    files: tuple[Path, ...] = ()

    def __str__(self) -> str:
        amount = [] if self.amount is None else [str(self.amount).removesuffix(".0")]
        return ":".join([self.kind, *map(str, self.files), *amount])

    def apply(self, samples: np.ndarray, rate: int, seed: int) -> np.ndarray:
        """Return the degraded samples, at the same rate. `seed` chooses the noise."""
        if self in (CLEAN, INTACT):
            return samples
        random = np.random.default_rng(seed)
        match self.kind, self.amount:
            case "white", float(snr):
                return _mixed(samples, random.standard_normal(len(samples), np.float32), snr)
            case "noise", float(snr):
                noise = _read_noise(self.files[0], rate, stamp(self.files[0]))
                return _mixed(samples, _stretch(noise, len(samples), random), snr)
            case "tempo", float(tempo):
                return _retimed(samples, rate, tempo)
            case "first", float(seconds):
                return samples[: round(seconds * rate)]
            case _:
                from scipy import fft

                size = fft.next_fast_len(len(samples) + rate // 10, real=True)
                gain = _band_pass(fft.rfftfreq(size, 1 / rate), *TELEPHONE_BAND)
                return fft.irfft(fft.rfft(samples, size) * gain, size)[: len(samples)]


CLEAN, TELEPHONE = Condition("clean"), Condition("telephone")
INTACT = Condition("intact")  # as clean, but like the others it is for test audio alone


class Noise(NamedTuple):
    """A kind of training copy: made noise, whose level and colour are drawn from these ranges."""

    snrs: tuple[float, float]  # dB
    slopes: tuple[float, float]  # the power goes as frequency^slope: 0 is white, -1 is pink

    def added_to(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """The samples choose the noise, so a copy does not depend on what else is trained on."""
        seed = zlib.crc32(samples[::64].tobytes(), zlib.crc32(repr(self).encode()))
        random = np.random.default_rng(seed)
        noise = _coloured(round(4 * random.uniform(*self.slopes)) / 4, rate)
        return _mixed(samples, _stretch(noise, len(samples), random), random.uniform(*self.snrs))


def parse_condition(text: str) -> Condition:
    """Read clean, white:SNR, noise:FILE:SNR, telephone, tempo:RATE or first:SECONDS."""
    kind, _, rest = text.strip().partition(":")
    kind = kind.lower()
    file, _, number = rest.rpartition(":")  # a Windows path has a colon of its own
    if kind in ("clean", "telephone") and not rest:
        return Condition(kind)
    if kind not in AMOUNTS or bool(file) != (kind == "noise"):
        raise TimitidError(
            f"'{text}' is not a condition. Use clean, white:10, noise:FILE:10, telephone, "
            "tempo:1.25 or first:1.5."
        )
    meaning, least, most = AMOUNTS[kind]
    try:
        amount = float(number)
    except ValueError:
        amount = math.nan
    if not least <= amount <= most:
        raise TimitidError(f"The condition '{text}' must end in {meaning}, from {least} to {most}.")
    if not file:
        return Condition(kind, amount)
    path = expanded(file).resolve()
    try:
        read_audio(path)
    except AudioError as error:
        raise TimitidError(f"The noise {file} cannot be used: {error}") from error
    return Condition(kind, amount, (path,))


def _mixed(samples: np.ndarray, noise: np.ndarray, snr: float) -> np.ndarray:
    """Add `noise` at `snr` dB below the samples' power, pauses included."""
    signal_power, noise_power = float(np.var(samples)), float(np.var(noise))
    if not noise_power:
        return samples
    return samples + noise * math.sqrt(signal_power / noise_power / 10 ** (snr / 10))


def _stretch(noise: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    """`length` samples from a random place in `noise`, which repeats as often as it must."""
    first = noise[random.integers(len(noise)) :][:length]
    missing = length - len(first)
    return np.concatenate([first, np.resize(noise[: missing + 1], missing)])


@lru_cache(maxsize=32)
def _coloured(slope: float, rate: int) -> np.ndarray:
    """Half a minute or so of noise. Its slope levels off below 100 Hz, as a microphone's does."""
    white = np.random.default_rng(0).standard_normal(2**19, np.float32)
    gain = (np.fft.rfftfreq(len(white), 1 / rate) / 100 + 1) ** (slope / 2)
    return np.fft.irfft(np.fft.rfft(white) * gain.astype(np.float32))


def _band_pass(hertz: np.ndarray, low: float, high: float) -> np.ndarray:
    """A gain of 1 from `low` to `high`, falling to 0 within 100 Hz outside them."""
    return np.interp(hertz, [low - 100, low, high, high + 100], [0, 1, 1, 0]).astype(np.float32)


@lru_cache(maxsize=4)
def _read_noise(path: Path, rate: int, _stamp: object) -> np.ndarray:
    return resample(read_audio(path), rate)


def _retimed(samples: np.ndarray, rate: int, tempo: float) -> np.ndarray:
    """Change the speaking rate but not the pitch, with FFmpeg's atempo."""
    import av.filter

    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(
            sample_rate=rate, format="flt", layout="mono", time_base=Fraction(1, rate)
        ),
        graph.add("atempo", str(tempo)),
        graph.add("abuffersink"),
    ).configure()
    frame = av.AudioFrame.from_ndarray(np.array([samples], np.float32), "flt", "mono")
    frame.sample_rate, frame.pts = rate, 0
    graph.push(frame)
    graph.push(None)
    pieces = [samples[:0]]
    try:
        while True:
            pieces.append(graph.pull().to_ndarray()[0])
    except av.EOFError:
        return np.concatenate(pieces)
