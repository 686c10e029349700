"""What may be done to any feature set's vectors, one utterance at a time."""

import numpy as np

# Shifted deltas in the usual N-d-P-k scheme: 7-1-3-k.
_SHIFTED_DIMENSIONS, _SHIFT = 7, 3
_LOUD_QUANTILE = 0.95  # not the loudest frame, which may be a click


def with_deltas(vectors: np.ndarray, orders: int, reach: int, shifted_blocks: int) -> np.ndarray:
    """Append `orders` of regression slopes over ±`reach` vectors, then the shifted deltas."""
    parts, steps = [vectors], range(1, reach + 1)
    scale = 2 * sum(step**2 for step in steps)
    for _ in range(orders):
        parts.append(np.add.reduce([step / scale * _difference(parts[-1], step) for step in steps]))
    if shifted_blocks:
        differences = _difference(vectors[:, :_SHIFTED_DIMENSIONS], 1)
        parts += [_shifted(differences, block * _SHIFT) for block in range(shifted_blocks)]
    return np.hstack(parts) if len(parts) > 1 else vectors


def loudness(energies: np.ndarray) -> np.ndarray:
    """Each frame's energy as a share of the loud frames'."""
    rank = int(_LOUD_QUANTILE * len(energies))
    return energies / np.partition(energies, rank)[rank]


def loud(energies: np.ndarray, decibels: float) -> np.ndarray:
    """Which frames are within `decibels` of the loud ones."""
    return loudness(energies) >= 10 ** (-decibels / 10)


def normalised(vectors: np.ndarray, *, variance: bool) -> np.ndarray:
    """Cepstral mean normalisation (CMN), or that of mean and variance (CMVN)."""
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype)
    if variance:
        centred /= np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred)) + 1e-6
    return centred


def unit(vectors: np.ndarray) -> np.ndarray:
    """Length normalisation of each row, in place."""
    vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None] + 1e-12
    return vectors


def _difference(vectors: np.ndarray, reach: int) -> np.ndarray:
    return _shifted(vectors, reach) - _shifted(vectors, -reach)


def _shifted(vectors: np.ndarray, offset: int) -> np.ndarray:
    """Row t is vectors[t + offset], with the ends repeated."""
    return vectors.take(np.arange(offset, offset + len(vectors)), axis=0, mode="clip")
