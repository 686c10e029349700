"""The voiceprint's front ends: cepstra of any band, frequency scale and window."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from timitid.audio.degrade import TELEPHONE_BAND, TELEPHONE_RATE
from timitid.features.postprocessing import loud, normalised
from timitid.features.waveform import ROWS_A_SECOND
from timitid.kernels.cepstra import cepstra, plan_fft

_EMPHASIS = 0.95
_SPEECH_DECIBELS = 27


class Take(NamedTuple):
    """A piece of speech, as it is to be heard."""

    samples: np.ndarray
    rate: int
    warp: float = 0.0  # the log of how much lower every frequency is heard: another's voice


class Spectrum(NamedTuple):
    window: float  # seconds
    knee: float  # Hz: bands are even below it and widen above. The mel scale's is 700
    bands: int
    cepstra: int  # from c0
    low: float = 60
    high: float = 7800
    reach: int = 0  # if set, frames also hold the changes over as many frames before and after

    def frames(self, take: Take) -> np.ndarray:
        """The loud frames, with a c0 that does not depend on the gain."""
        every, levels = self.analyse(take)
        chosen = np.flatnonzero(loud(np.exp(levels), _SPEECH_DECIBELS))
        frames = every.take(chosen, axis=0)
        if self.reach:
            before, after = (
                every.take(chosen + n, 0, mode="clip") for n in (-self.reach, self.reach)
            )
            return normalised(np.hstack([frames, frames - before, after - frames]), variance=True)
        frames[:, 0] -= mean_row(frames)[0]
        return frames

    def analyse(self, take: Take) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's cepstra, and the mean of its bands' log powers."""
        plan = _plan(self, take.rate, take.warp)
        samples, window, bands = take.samples, plan[0][0], plan[-1].shape[1]
        if len(samples) < len(window):
            samples = np.pad(samples, (0, len(window) - len(samples)))
        every, _ = cepstra(samples, *plan)
        return every, every[:, 0].astype(float) / math.sqrt(bands)


def mean_row(frames: np.ndarray) -> np.ndarray:
    """`frames.mean(axis=0)`, several times faster on small matrices."""
    return np.full(len(frames), 1 / len(frames), np.float32) @ frames


@lru_cache(maxsize=512)
def _plan(spectrum: Spectrum, rate: int, warp: float) -> tuple[Any, ...]:
    """The kernel's arguments. A narrower band keeps the resolution, and so has fewer cepstra."""
    lowest, highest = TELEPHONE_BAND if rate <= TELEPHONE_RATE else (0, math.inf)
    band = max(spectrum.low, lowest), min(spectrum.high, highest, rate / 2)
    wanted, there = np.log1p(np.array([(spectrum.low, spectrum.high), band]) / spectrum.knee)
    share = np.ptp(there) / np.ptp(wanted)
    bands, orders = round(share * spectrum.bands), math.ceil(share * spectrum.cepstra)
    edges = spectrum.knee * np.expm1(np.linspace(there[0], there[1], bands + 2))
    # The bilinear warp: a change of scale at low frequencies that leaves the top edge in place.
    angles = np.pi / 2 * edges / edges[-1]
    edges = np.arctan2(math.exp(warp) * np.sin(angles), np.cos(angles)) * edges[-1] / (np.pi / 2)
    window = np.hamming(round(spectrum.window * rate)).astype(np.float32)
    size = 1 << (len(window) - 1).bit_length()
    hertz = np.linspace(0, rate / 2, size // 2 + 1)
    filters = np.array([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bands)], "f4")
    supports = np.column_stack(
        [np.searchsorted(hertz, edges[:-2]), np.searchsorted(hertz, edges[2:])]
    )
    transform = np.cos(np.outer(np.arange(orders), np.arange(bands) + 0.5) * np.pi / bands)
    framing = window, max(rate // ROWS_A_SECOND, len(window) * 2 // 5), _EMPHASIS
    return (
        framing,
        plan_fft(size),
        (filters, np.minimum(supports, len(hertz))),
        (transform / math.sqrt(bands)).astype("f4"),
    )
