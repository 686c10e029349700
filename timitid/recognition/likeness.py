"""Cosines of unit embeddings, as shares of what one voice gives for so much speech."""

import numpy as np

from timitid.features.postprocessing import unit
from timitid.pipeline.calibration import COSINE

_LEAST_SHARE = 0.15  # of a recording's chunks, for a second voice


def two_voices(vectors: np.ndarray, seconds: np.ndarray, bar: float = 0.62) -> bool:
    """Whether the chunks fall into two unlike groups, about the two that are least alike."""
    if len(vectors) < 2:
        return False
    one, other = np.unravel_index((vectors @ vectors.T).argmin(), (len(vectors),) * 2)
    side = vectors @ (vectors[one] - vectors[other]) > 0
    side = side if side.mean() <= 0.5 else ~side
    if side.mean() < _LEAST_SHARE:
        return False
    return likeness_to(vectors[side], seconds[side], vectors[~side], seconds[~side]) < bar


def likeness_to(
    some: np.ndarray, seconds: np.ndarray, rest: np.ndarray, theirs: np.ndarray
) -> float:
    cosines = some @ unit(rest.sum(axis=0)[None])[0]
    return float(np.mean(cosines / as_tested(seconds)) / as_enrolled(theirs.sum()))


def as_tested(seconds: np.ndarray) -> np.ndarray:
    return np.interp(seconds, *COSINE.tested)


def as_enrolled(seconds: np.ndarray) -> np.ndarray:
    return np.interp(seconds, *COSINE.enrolled)
