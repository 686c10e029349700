"""Segments as trajectories of Q points (§4)."""

import numpy as np

from timitid.kernels.jit import kernel, zeros
from timitid.kernels.tiles import pack
from timitid.kernels.vector import LANES


@kernel
def resample(
    frames: np.ndarray, durations: np.ndarray, lags: np.ndarray, centre: np.ndarray, weighted: bool
) -> np.ndarray:
    """Tiles with one vector for each segment: its Q points end to end, weighted by d if asked.

    Eq. 5 is then one diagonal Gaussian, and eq. 7 to 10 are the EM of a GMM.
    """
    picks, count = zeros((len(durations), lags.shape[1]), np.int64), 0
    for t in range(len(durations)):
        if durations[t]:
            for point in range(lags.shape[1]):
                picks[count, point] = t - lags[durations[t], point]
            count += 1
    tiles = pack(frames, picks[:count], centre)
    count = 0
    for duration in durations[: len(durations) * weighted]:
        if duration:
            tiles[count // LANES, -1, count % LANES] = duration
            count += 1
    return tiles
