"""From feature vectors back to the spectra that they stand for."""

import math
from typing import NamedTuple

import numpy as np

from timitid.features.base import Features
from timitid.features.lsf import Lsf, log_spectra
from timitid.features.mfcc import Mfcc

POINTS = 128


class Spectra(NamedTuple):
    kilohertz: np.ndarray  # (POINTS,) evenly spaced
    decibels: np.ndarray  # (..., POINTS) after pre-emphasis, about a mean of zero


def spectra(vectors: np.ndarray, features: Features) -> Spectra | None:
    """The envelopes of `vectors` (..., dimension), or None if they cannot be recovered."""
    if not isinstance(features, Lsf | Mfcc) or features.normalise != "none":
        return None
    static = features.lpc_order if isinstance(features, Lsf) else features.cepstra
    if vectors.shape[-1] < static:  # `fit` takes any vectors, whatever it is told they are
        return None
    if isinstance(features, Lsf):
        return lsf_spectra(vectors[..., :static], features.rate)
    hertz, centres = _frequencies(features.rate), features.edges[1:-1]
    cosines = np.array([np.interp(hertz, centres, row) for row in features.filterbank.transform])
    return Spectra(hertz / 1000, vectors[..., :static] @ cosines * (10 / math.log(10)))


def lsf_spectra(lsfs: np.ndarray, rate: int) -> Spectra:
    return Spectra(_frequencies(rate) / 1000, log_spectra(lsfs, POINTS))


def _frequencies(rate: int) -> np.ndarray:
    return (np.arange(POINTS) + 0.5) * rate / 2 / POINTS
