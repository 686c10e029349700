"""Training a mixture of stochastic trajectories (§4.3)."""

import numpy as np

from timitid.kernels.clustering import BY_POSTERIOR, refine
from timitid.kernels.gaussians import density_terms
from timitid.kernels.jit import kernel
from timitid.kernels.segmentation import Search, segment
from timitid.kernels.tiles import by_vector, pack
from timitid.kernels.vector import LANES


@kernel
def resample(
    frames: np.ndarray, durations: np.ndarray, lags: np.ndarray, centre: np.ndarray, weighted: bool
) -> np.ndarray:
    """Tiles with one vector for each segment: its Q points end to end, weighted by d if asked.

    Eq. 5 is then one diagonal Gaussian, and eq. 7 to 10 are the EM of a GMM.
    """
    picks, count = np.empty((len(durations), lags.shape[1]), np.int64), 0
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


@kernel
def fit_trajectories(
    speech: tuple[np.ndarray, np.ndarray, np.ndarray],
    search: Search,
    mixture: np.ndarray,
    floor: np.ndarray,
    weighted: bool,
    stopping: tuple[float, int],
    history: np.ndarray,
) -> None:
    """Steps 3 to 5: resegment and run EM, in place, until the boundaries repeat.

    `speech` is frames, offsets and centre; `stopping` is EM's tolerance and most iterations.
    `history` gets each round's ΣL(T), and its length caps the rounds.
    """
    frames, offsets, centre = speech
    durations = np.zeros(len(frames), np.int64)
    for index in range(len(history)):
        terms = density_terms(mixture, search.lags.shape[1], True)
        outcome = segment(frames, offsets, centre, terms, search, durations)
        history[index] = outcome[0]
        if index > 0 and outcome[1] == 0:
            break
        tiles = resample(frames, durations, search.lags, centre, weighted)
        refine(tiles, by_vector(tiles), mixture, floor, BY_POSTERIOR, *stopping, 0.0)
