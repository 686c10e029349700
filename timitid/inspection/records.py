"""What the arrays of a model file stand for. Any that is not listed here goes by its shape."""

import numpy as np

from timitid.models.base import Parameters
from timitid.models.gmm import Gmm
from timitid.models.seg import Seg
from timitid.models.shmm import Shmm1
from timitid.models.vq import Vq
from timitid.pipeline.trained import Trained

# Each training curve's step, and what it measures.
CURVES = {
    "rounds": ("Resegmentation round", "Eq. 12's score for a vector"),
    "likelihood": ("EM pass", "Log-likelihood of a vector"),
    "distortion": ("Lloyd pass, after the last split", "Mean squared distance"),
}

_LEADING_AXES = {
    Shmm1: ("Region", "State", "Gaussian"),
    Seg: ("Trajectory", "Point"),
    Gmm: ("Gaussian",),
    Vq: ("Codeword",),
}


def leading_axes(trained: Trained) -> tuple[str, ...]:
    """The axes of a label's means or codewords, before their dimensions."""
    return next((a for kind, a in _LEADING_AXES.items() if isinstance(trained.model, kind)), ())


def curves(own: Parameters) -> dict[str, np.ndarray]:
    """One label's training curves, without their padding."""
    return {name: unpadded(each) for name, each in own.training.items() if name in CURVES}


def unpadded(curve: np.ndarray) -> np.ndarray:
    return curve[~np.isnan(curve)]
