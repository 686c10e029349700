"""How much audio is taken as one utterance. Decoders ask before they allocate anything."""

import numpy as np

from timitid.errors import AudioError

# Audio is decoded and mixed down in blocks, so that only the mono samples are ever held whole.
Block = tuple[np.ndarray, int]  # (frames, channels) float32, and their rate
BLOCK = 1 << 17  # frames

LOWEST_RATE, HIGHEST_RATE = 4_000, 384_000
MOST_HOURS = 4
MOST_SAMPLES = 1_500_000_000  # over all channels: more than four hours of 48 kHz stereo


def check_rate(rate: float) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(
            f"its sample rate, {rate} Hz, is outside the limits of {LOWEST_RATE} to "
            f"{HIGHEST_RATE} Hz"
        )


def check_size(frames: float, channels: int, rate: float) -> None:
    if frames > MOST_HOURS * 3600 * rate:
        raise AudioError(f"longer than the limit of {MOST_HOURS} hours")
    if frames * channels > MOST_SAMPLES:
        raise AudioError(f"longer than the limit of {MOST_SAMPLES:,} samples over all channels")


def span_frames(start: float, end: float, rate: int, length: int) -> tuple[int, int]:
    """The first frame and the number of frames of a span, cut to a recording's `length`."""
    check_rate(rate)
    first = round(min(start * rate, length)) if start > 0 else 0
    last = round(end * rate) if end * rate < length else length
    return first, max(last - first, 0)
