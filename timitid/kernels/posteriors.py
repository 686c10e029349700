"""Baum-Welch statistics of one utterance under a UBM."""

import numpy as np

from timitid.kernels.elementary import aligned, padded
from timitid.kernels.jit import kernel
from timitid.kernels.tiles import accumulate, pack_span, posteriors
from timitid.kernels.vector import LANES, item


@kernel
def posterior_sums(frames: np.ndarray, centre: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """A row (Σ posterior · frame, Σ posterior) for each row of `terms`.

    The posteriors come from the frames' first `len(centre)` dimensions, less `centre`.
    """
    count, dimension = frames.shape
    tiles = pack_span(frames[:, : len(centre)].copy(), 0, count, centre)
    rows, shares = aligned(LANES, padded(dimension + 1, LANES)), aligned(len(terms), LANES)
    sums = aligned(len(terms), rows.shape[1])
    for index in range(len(tiles)):
        tile = tiles[index]
        for lane in range(min(LANES, count - index * LANES)):
            for j in range(dimension):
                rows[lane, j] = item(frames, index * LANES + lane, j)
            rows[lane, dimension] = 1
        posteriors(terms, tile, shares)
        accumulate(shares, rows, sums)
    return sums[:, : dimension + 1]
