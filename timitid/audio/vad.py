"""Voice activity detection (VAD) by energy, in frames of 10 ms."""

import numpy as np

from timitid.errors import AudioError

FRAME_RATE = 100
LEAST_SECONDS = 0.2

_SMOOTHING = 5  # frames on each side of a level's mean
_DEPTH = 1000  # speech is within 30 dB of the loud frames
_CONTRAST = 2  # and 3 dB above the quiet ones


def detect(samples: np.ndarray, rate: int, margin: float = 0.3) -> tuple[np.ndarray, np.ndarray]:
    """The samples without long pauses, and the numbers of the frames that they come from.

    `margin` seconds are kept on each side of speech. A steady sound, such as hiss, leaves none.
    """
    frames = _framed(samples, rate)
    kept = np.arange(len(frames))
    if len(frames) >= FRAME_RATE:  # a single word may have no quiet part
        powers = np.einsum("ij,ij->i", frames, frames) - frames.sum(axis=1) ** 2 / frames.shape[1]
        levels = moving_mean(powers, _SMOOTHING)
        ranked = np.sort(levels)
        quiet, loud = ranked[len(ranked) // 10], ranked[-1 - min(len(ranked) // 20, FRAME_RATE)]
        # Where there is much noise, the bar is a third of the way from its level to that of speech.
        active = levels >= max(loud / _DEPTH, np.cbrt(quiet * quiet * loud))
        kept = kept[
            (moving_mean(active, round(margin * FRAME_RATE)) > 0) & (loud > _CONTRAST * quiet)
        ]
    return (frames if len(kept) == len(frames) else frames[kept]).ravel(), kept


def speech_in(samples: np.ndarray, rate: int, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """What `detect` finds, or `AudioError` if that is too little to tell a voice by."""
    if (seconds := len(samples) / rate) < LEAST_SECONDS:
        raise AudioError(f"too short: {seconds:.2f} s, and a voice needs {LEAST_SECONDS} s")
    speech, kept = detect(samples, rate, margin)
    if len(kept) < LEAST_SECONDS * FRAME_RATE / 2 or not speech.any():
        raise AudioError("no speech: only a steady sound")
    return speech, kept


def cut(samples: np.ndarray, rate: int, seconds: float) -> list[np.ndarray]:
    """Even chunks of whole frames, of about so many seconds. There is at least one."""
    frames = _framed(samples, rate)
    count = max(round(len(frames) / (seconds * FRAME_RATE)), 1)
    return [chunk.ravel() for chunk in np.array_split(frames, count)]


def _framed(samples: np.ndarray, rate: int) -> np.ndarray:
    hop = rate // FRAME_RATE
    return samples[: len(samples) // hop * hop].reshape(-1, hop)


def moving_mean(values: np.ndarray, reach: int) -> np.ndarray:
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, "edge"), np.full(width, 1 / width), "valid")
