"""Vector quantisation: an LBG codebook for each label (Nguyen, Akagi and Ho, §2)."""

from dataclasses import dataclass

import numpy as np

from timitid.features.base import Features
from timitid.kernels.clustering import BY_DISTANCE
from timitid.kernels.frame_scores import EUCLIDEAN, SQUARED, score_frames
from timitid.kernels.gaussians import distance_terms, variance_floor
from timitid.kernels.rounded import rounded_codebooks, score_rounded
from timitid.kernels.tiles import pack_span
from timitid.kernels.vector import HAS_PAIRS
from timitid.models.base import LabelModel, Parameters, Scorer, padded_history
from timitid.models.mixtures import LLOYD_ITERATIONS, Clusters, centre_of, lbg
from timitid.models.speech import Speech
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Vq(LabelModel):
    name = "vq"
    sizes = (16, 32, 64, 128, 256)

    size: int = setting(64, 1, 4096)
    distance: str = setting("euclidean", "euclidean", "squared")
    lbg_tolerance: float = setting(0.002, 0.0, 1.0)

    def fit_label(self, speech: Speech) -> Parameters:
        found = codebook(speech, self.size, self.lbg_tolerance)
        distortions = -2 * found.history / len(speech.vectors)
        codewords = (found.mixture[:, : len(found.centre)] + found.centre).astype(np.float32)
        curve = padded_history(distortions, LLOYD_ITERATIONS)
        return Parameters({"codewords": codewords}, training={"distortion": curve})

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        centre = centre_of(parameters["codewords"])
        width, measure = len(centre), EUCLIDEAN if self.distance == "euclidean" else SQUARED
        codebooks = (np.subtract(book, centre, dtype=float) for book in parameters["codewords"])
        terms = np.array([distance_terms(book, width) for book in codebooks])
        worthwhile = self.size >= 16 and self.size * (len(terms) - 1) >= 128 and width <= 64
        if not (HAS_PAIRS and measure == EUCLIDEAN and worthwhile):
            return lambda x: score_frames(x.vectors, x.offsets, centre, terms, measure)
        books, gain = rounded_codebooks(parameters["codewords"] - centre)
        shape = (0,) * (books.shape[2] // 2)

        def rounded(speech: Speech) -> np.ndarray:
            """Among labels that rounding could have reordered at the top, float32 decides."""
            scores = score_rounded(shape, speech.vectors, speech.offsets, centre, books, gain)
            close = ~(scores < scores.max(axis=1, keepdims=True) - 2 * width**0.5 / gain)
            for row in np.flatnonzero(close.sum(axis=1) > 1):
                span, own = speech.offsets[row : row + 2], close[row]
                exact = score_frames(speech.vectors, span, centre, terms[own], measure)
                scores[row, own] = exact[0]
            return scores

        return rounded


def codebook(speech: Speech, size: int, tolerance: float) -> Clusters:
    def start() -> Clusters:
        centre, variance = speech.moments
        tiles = pack_span(speech.vectors, 0, len(speech.vectors), centre)
        return Clusters.start(tiles, centre, variance_floor(centre, variance, 0.0))

    return lbg(speech, "frames", start, size, BY_DISTANCE, tolerance)
