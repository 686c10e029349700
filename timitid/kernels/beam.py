"""Pruning (§6): labels that fall far behind are dropped for the rest of the utterance."""

import numpy as np

from timitid.kernels.jit import inline
from timitid.kernels.vector import LANES

_FRAMES_BETWEEN_CHECKS = 32


@inline
def stride(tiles: int, beam: float) -> int:
    """How many tiles every label advances before the labels are compared."""
    return _FRAMES_BETWEEN_CHECKS // LANES if beam > 0 else max(tiles, 1)


@inline
def prune(totals: np.ndarray, beam: float) -> None:
    best = -np.inf
    for label in range(len(totals)):
        best = max(best, totals[label])
    for label in range(len(totals)):
        if totals[label] < best - beam:
            totals[label] = -np.inf
