"""Cepstra of any band, frequency scale and window, with vocal tract length perturbation (VTLP)."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from timitid.audio.degrade import TELEPHONE_BAND, TELEPHONE_RATE
from timitid.audio.vad import FRAME_RATE
from timitid.features.filterbank import Filterbank, dct, mel_edges
from timitid.features.postprocessing import loud, normalised


class Signal(NamedTuple):
    samples: np.ndarray
    rate: int
    warp: float = 0.0  # VTLP: the log of how much lower every frequency is heard


@dataclass(frozen=True, kw_only=True)
class Cepstra:
    window: float  # seconds
    knee: float  # Hz: see `mel_edges`
    bands: int
    cepstra: int  # from c0
    low: float = 60
    high: float = 7800
    reach: int = 0  # if set, frames get deltas over as many frames before and after, and CMVN
    emphasis: float = 0.95
    drop_silence: float = 27  # dB below the loud frames

    def frames(self, signal: Signal) -> np.ndarray:
        """The loud frames, with a c0 that does not depend on the gain."""
        every, levels = self.analyse(signal)
        chosen = np.flatnonzero(loud(np.exp(levels), self.drop_silence))
        frames = every.take(chosen, axis=0)
        if self.reach:
            before, after = (every.take(chosen + n * self.reach, 0, mode="clip") for n in (-1, 1))
            return normalised(np.hstack([frames, frames - before, after - frames]), variance=True)
        frames[:, 0] -= mean_row(frames)[0]
        return frames

    def analyse(self, signal: Signal) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's cepstra, and the mean of its bands' log powers."""
        bank, samples = _filterbank(self, signal.rate, signal.warp), signal.samples
        if (missing := len(bank.framing[0]) - len(samples)) > 0:
            samples = np.pad(samples, (0, missing))
        every, _ = bank(samples)
        return every, every[:, 0].astype(float) / math.sqrt(bank.transform.shape[1])

    def contrast(self, signal: Signal) -> float:
        """The dB between loud and quiet frames, which noise lowers."""
        levels = np.sort(self.analyse(signal)[1])
        return (levels[-1 - len(levels) // 10] - levels[len(levels) // 10]) * 10 / math.log(10)


def mean_row(frames: np.ndarray) -> np.ndarray:
    """`frames.mean(axis=0)`, several times faster on small matrices."""
    return np.full(len(frames), 1 / len(frames), np.float32) @ frames


@lru_cache(maxsize=512)
def _filterbank(own: Cepstra, rate: int, warp: float) -> Filterbank:
    """A narrower band keeps the resolution, and so has fewer cepstra."""
    lowest, highest = TELEPHONE_BAND if rate <= TELEPHONE_RATE else (0, math.inf)
    band = max(own.low, lowest), min(own.high, highest, rate / 2)
    wanted, there = np.ptp(np.log1p(np.array([(own.low, own.high), band]) / own.knee), axis=1)
    bands, orders = round(there / wanted * own.bands), math.ceil(there / wanted * own.cepstra)
    edges = mel_edges(*band, bands, own.knee)
    # The bilinear warp: a change of scale at low frequencies that leaves the top edge in place.
    angles = np.pi / 2 * edges / edges[-1]
    edges = np.arctan2(math.exp(warp) * np.sin(angles), np.cos(angles)) * edges[-1] / (np.pi / 2)
    window = np.hamming(round(own.window * rate)).astype(np.float32)
    framing = window, max(rate // FRAME_RATE, len(window) * 2 // 5), own.emphasis
    return Filterbank.of(framing, rate, edges, dct(range(orders), bands) / math.sqrt(bands))
