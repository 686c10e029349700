"""A mixture of diagonal Gaussians for each label: the field's baseline."""

from dataclasses import dataclass

import numpy as np

from timitid.features.base import Features
from timitid.kernels.clustering import BY_POSTERIOR, refine
from timitid.kernels.frame_scores import LIKELIHOOD, score_frames
from timitid.kernels.gaussians import density_terms, variance_floor
from timitid.models.base import LabelModel, Parameters, Scorer, padded_history
from timitid.models.mixtures import as_mixtures, centre_of, named
from timitid.models.speech import Speech
from timitid.models.vq import codebook
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Gaussians(LabelModel):
    """The settings of every model that EM fits."""

    variance_floor: float = setting(0.01, 0.0, 1.0)  # of the label's variance
    tolerance: float = setting(0.001, 0.0, 10.0)  # EM's least gain, in nats a frame or segment
    iterations: int = setting(100, 1, 1000)
    lbg_tolerance: float = setting(0.01, 0.0, 1.0)


@dataclass(frozen=True, kw_only=True)
class Gmm(Gaussians):
    name = "gmm"
    sizes = (8, 16, 32, 64)

    overshoot: float = setting(0.8, 0.0, 0.99)  # of each step of EM's means; 0 is plain EM

    def fit_label(self, speech: Speech) -> Parameters:
        tiles, rows, centre, _, start, _ = codebook(speech, self.size, self.lbg_tolerance)
        floor = variance_floor(*speech.moments, self.variance_floor)
        mixture, count = start.copy(), len(speech.vectors)
        variances = mixture[:, len(centre) : -1]
        np.maximum(variances, floor, out=variances)
        stopping = self.tolerance, self.iterations
        history = refine(tiles, rows, mixture, floor, BY_POSTERIOR, *stopping, self.overshoot)
        curve = padded_history(history / count, self.iterations)
        return Parameters(named(mixture, centre), training={"likelihood": curve})

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        centre = centre_of(parameters["means"])
        terms = np.array([density_terms(each, 1, True) for each in as_mixtures(parameters, centre)])
        return lambda speech: score_frames(
            speech.vectors, speech.offsets, centre, terms, LIKELIHOOD
        )
