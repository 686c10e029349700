"""From scores to decisions: how near a voice must be to be named."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from timitid.pipeline.trained import Trained

_AMPLE_COHORT = 25  # voices
_MISMATCH = 0.3, 0.8  # from where a cohort counts less, and where it lowers the threshold no more


@dataclass(frozen=True)
class Calibration:
    threshold: float  # the least T-normed score of somebody who is enrolled
    cohort: int  # how many background voices there are
    verifier: Trained | None  # gives that score, for a model whose own scores are not T-normed


def threshold(labels: int, cohort: int, mismatch: float = 0.0) -> float:
    """The more labels, the more chances an impostor has.

    Up to 35 labels it is measured; beyond, it grows as the best of that many normal scores does.
    A cohort makes impostors' scores lower and surer, unless the group stands apart from it. The
    group then shares something else, such as a microphone, which impostors may share too.
    """
    size, sizes = np.log(labels), np.log([3, 10, 35, 1e3, 1e5])
    alone = np.interp(size, sizes, [4.3, 4.3, 4.3, 5.6, 7.0])
    helped = np.interp(size, sizes, [2.7, 3.5, 4.3, 5.6, 7.0])
    trust = min(cohort / _AMPLE_COHORT, 1) * np.interp(mismatch, _MISMATCH, [1, 0])
    return round(float(alone + trust * (helped - alone)), 2)
