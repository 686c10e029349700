"""What the arrays of a model file stand for. Any that is not listed here goes by its shape."""

import numpy as np

from timitid.models.base import Parameters
from timitid.models.gmm import Gmm
from timitid.models.seg import Seg
from timitid.models.shmm import Shmm1
from timitid.models.trained import Trained
from timitid.models.vq import Vq

# Each training curve's step, and what it measures.
CURVES = {
    "training/rounds": ("Resegmentation round", "Eq. 12's score for a vector"),
    "training/likelihood": ("EM pass", "Log-likelihood of a vector"),
    "training/distortion": ("Lloyd pass, after the last split", "Mean squared distance"),
}
AMOUNTS = ("training/utterances", "training/vectors")

_LEADING_AXES = {
    Shmm1: ("Region", "State", "Gaussian"),
    Seg: ("Trajectory", "Point"),
    Gmm: ("Gaussian",),
    Vq: ("Codeword",),
}


def leading_axes(trained: Trained) -> tuple[str, ...]:
    """The axes of a label's means or codewords, before their dimensions."""
    return next((a for kind, a in _LEADING_AXES.items() if isinstance(trained.model, kind)), ())


def curves(own: Parameters) -> Parameters:
    """One label's training curves, without their padding."""
    return {name: own[name][~np.isnan(own[name])] for name in CURVES if name in own}


def parameters(own: Parameters) -> Parameters:
    """One label's arrays, without the records of its training."""
    return {name: array for name, array in own.items() if not name.startswith("training/")}
