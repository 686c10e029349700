"""Scoring by models that take each frame alone: VQ and GMM."""

import numpy as np

from timitid.kernels.elementary import aligned, maximum
from timitid.kernels.jit import kernel, zeros
from timitid.kernels.tiles import log_sum, nearest, pack_span, project
from timitid.kernels.vector import LANES, lane_sum, load, splat, sqrt, store

EUCLIDEAN, SQUARED, LIKELIHOOD = range(3)

CHUNK = 512  # frames that stay in cache while every label meets them


@kernel
def score_frames(
    frames: np.ndarray, offsets: np.ndarray, centre: np.ndarray, terms: np.ndarray, measure: int
) -> np.ndarray:
    """Means (utterances, labels) of log likelihoods, or of minus the distances to codewords."""
    totals = zeros((len(offsets) - 1, len(terms)), np.float64)
    scores = aligned(terms.shape[1], LANES)
    norms = aligned(CHUNK // LANES, LANES)
    dimension = frames.shape[1]
    for utterance in range(len(totals)):
        length = offsets[utterance + 1] - offsets[utterance]
        for begin in range(offsets[utterance], offsets[utterance + 1], CHUNK):
            tiles = pack_span(frames, begin, min(begin + CHUNK, offsets[utterance + 1]), centre)
            for index in range(len(tiles)):
                norm = splat(0.0)
                for j in range(dimension, 2 * dimension):
                    norm += load(tiles[index], j, 0)
                store(norms, index, 0, norm)
            for label in range(len(terms)):
                model, total = terms[label], splat(0.0)
                for index in range(len(tiles)):
                    tile = tiles[index]
                    if measure == LIKELIHOOD:
                        score = log_sum(scores, project(model, tile, scores, 0))
                    else:
                        square = maximum(load(norms, index, 0) - 2.0 * nearest(model, tile)[0], 0.0)
                        score = 0.0 - (sqrt(square) if measure == EUCLIDEAN else square)
                    total += score * load(tile, len(tile) - 1, 0)
                totals[utterance, label] += lane_sum(total) / length
    return totals
