"""Pre-emphasis, framing and windowing, with HALF frames in the lanes."""

import numpy as np

from timitid.kernels.elementary import aligned, padded
from timitid.kernels.jit import inline, kernel
from timitid.kernels.vector import HALF, item, load_half, splat_half, store, transpose


@inline
def count_frames(samples: np.ndarray, window: np.ndarray, hop: int) -> int:
    return max((len(samples) - len(window)) // hop + 1, 0)


@kernel
def frame_buffer(window: np.ndarray, hop: int) -> np.ndarray:
    """Room for the samples of HALF frames, in rows of one hop: frame i begins at row i."""
    return aligned(HALF + padded(len(window), HALF) // hop + 1, hop)


@inline
def load_frames(
    samples: np.ndarray,
    first: int,
    window: np.ndarray,
    emphasis: float,
    buffer: np.ndarray,
    frames: np.ndarray,
    energies: np.ndarray,
) -> None:
    """Write frames `first` to `first + HALF` to the columns of `frames`, and their energies."""
    hop, factor = buffer.shape[1], np.float32(emphasis)
    for row in range(len(buffer)):
        begin, line = (first + row) * hop, buffer[row]
        present = samples[begin + 1 : begin + hop]
        previous, rest = samples[begin:], line[1:]
        for n in range(len(present)):
            rest[n] = present[n] - factor * previous[n]
        if begin < len(samples):
            line[0] = samples[begin] - (factor * samples[begin - 1] if begin else np.float32(0))
    for n in range(0, len(window), HALF):
        transpose(buffer, 0, n, frames, n, 0)
    energy = load_half(frames, 0, 0) * 0.0
    for n in range(len(window)):
        value = load_half(frames, n, 0) * window[n]
        store(frames, n, 0, value)
        energy += value * value
    for n in range(len(window), len(frames)):
        store(frames, n, 0, splat_half(0.0))
    store(energies, 0, first, energy)


@inline
def unload(columns: np.ndarray, rows: np.ndarray) -> None:
    """rows = columns.T, for as many lanes as `rows` has room for."""
    for lane in range(min(len(rows), HALF)):
        for j in range(rows.shape[1]):
            rows[lane, j] = item(columns, j, lane)
