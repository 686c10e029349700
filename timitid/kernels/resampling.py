"""Sums over trials under many reweightings of their speakers. The draws fill the lanes."""

import numpy as np

from timitid.kernels.jit import kernel


@kernel
def weighted_sums(
    speakers: np.ndarray, bins: np.ndarray, values: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Add each trial's value to `out[bin]`, times the weight of its one or two speakers."""
    for trial in range(len(bins)):
        one, other = weights[speakers[trial, 0]], weights[speakers[trial, 1]]
        sums, value = out[bins[trial]], values[trial]
        if speakers[trial, 0] == speakers[trial, 1]:
            for draw in range(len(sums)):
                sums[draw] += value * one[draw]
        else:
            for draw in range(len(sums)):
                sums[draw] += value * one[draw] * other[draw]
