"""From scores to log likelihood ratios (LLRs) and decisions, for every model.

A score's *position* is how far it stands above what impostors score on that recording, as a share
of what the person's own voice should score. The LLR is a straight line in the position.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from timitid.settings import checked

FALSE_ACCEPTS = 0.02  # the default share of strangers' recordings that may be named

type Curve = tuple[list[float], list[float]]  # seconds of speech, and the value at each


class Prior(NamedTuple):
    """What holds for one kind of score in any group. A model file keeps its own."""

    enrolled: Curve  # the genuine score of a test of 3 s, by the speech that was enrolled
    tested: Curve  # the share of it that a shorter test gets
    impostor: float  # an impostor's score as a share of it, where no other label shows that
    evidence: float  # what each other label's score counts beside that guess
    nearest: float  # the weight of the nearest of them, beside their mean
    slope: float  # of the LLR
    middle: float  # the position at which it is 0
    bar: float  # the position that 2% of strangers reach against one label
    crowd: float  # its rise with the log of the number of labels
    caution: float  # and with the log of how much rarer false accepts must be

    def expected(self, enrolled: Any, tested: Any) -> np.ndarray:
        """What one voice scores with so many seconds on each side."""
        return np.interp(enrolled, *self.enrolled) * np.interp(tested, *self.tested)

    def threshold(self, false_accepts: float, claims: int) -> float:
        rarer = np.log(FALSE_ACCEPTS / false_accepts)
        return self.slope * (
            self.bar + self.crowd * np.log(claims) + self.caution * rarer - self.middle
        )


def reliability(seconds: np.ndarray) -> np.ndarray:
    """An embedding's cosine to its voice's true direction grows with its seconds."""
    return np.sqrt(seconds / (seconds + 1.1))


def _reliable(seconds: list[float], of: float) -> Curve:
    return seconds, (of * reliability(np.array(seconds))).round(3).tolist()


COSINE = Prior(
    _reliable([0.5, 1, 2, 4, 8, 16, 32, 180], 0.77),
    _reliable([0.2, 0.5, 1, 1.5, 2, 3], 1.17),
    impostor=0.5,
    evidence=1.25,
    nearest=0.4,
    slope=25,
    middle=0.15,
    bar=0.172,
    crowd=0.047,
    caution=0.05,
)
# T-norm has taken the impostors' level off already.
TNORM = Prior(
    ([24, 60, 180], [7.2, 6.6, 6.0]),
    ([3], [1]),
    impostor=0,
    evidence=0,
    nearest=0,
    slope=11,
    middle=0.42,
    bar=0.57,
    crowd=0.03,
    caution=0.07,
)

_SELF_TRUST = 0.25  # one sitting's agreement with itself says little of another day's
_TIE = 0.5  # nats
_NEWTON_STEPS, _RIDGE = 50, 1e-6


@dataclass(frozen=True)
class Calibration:
    prior: Prior
    genuine: np.ndarray  # (labels,) what each one's own voice should score in 3 s

    @classmethod
    def of(
        cls, prior: Prior, seconds: np.ndarray, agreement: np.ndarray | float = 1
    ) -> Calibration:
        """`agreement` is each enrolment's with itself, as a share of what the prior expects."""
        return cls(prior, np.interp(seconds, *prior.enrolled) * (1 + _SELF_TRUST * (agreement - 1)))

    def llrs(self, scores: np.ndarray, seconds: np.ndarray | float) -> np.ndarray:
        """For scores (..., labels), that each recording is each label's and not somebody else's."""
        prior, others = self.prior, scores.shape[-1] - 1
        genuine = self.genuine * np.expand_dims(np.interp(seconds, *prior.tested), -1)
        ranked = np.sort(scores)
        best, second = ranked[..., -1:], ranked[..., max(others - 1, 0), None]
        mean = (scores.sum(axis=-1, keepdims=True) - scores) / max(others, 1)
        seen = mean + prior.nearest * (np.where(scores < best, best, second) - mean)
        weight = others * prior.evidence
        impostor = (weight * seen + prior.impostor * genuine) / (weight + 1)
        return prior.slope * ((scores - impostor) / genuine - prior.middle)

    def threshold(self, false_accepts: float = FALSE_ACCEPTS, claims: int | None = None) -> float:
        """The least LLR to accept, for the best of so many `claims`: by default, of all labels."""
        return float(self.prior.threshold(false_accepts, claims or len(self.genuine)))


def tied(llrs: np.ndarray) -> np.ndarray:
    """Whether the best two labels are too close to choose between."""
    ranked = np.sort(llrs)
    return (ranked[..., -1:] - ranked[..., :-1] < _TIE).any(axis=-1)


def allowed(false_accepts: float) -> float:
    return checked("false_accepts", false_accepts, float, (0.005, 0.1))


def logistic(scores: np.ndarray, target: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From (trials, systems) to LLRs, by logistic regression on these development trials.

    With several systems this is their fusion. Platt's soft labels keep the weights finite.
    """
    mean, deviation = scores.mean(axis=0), scores.std(axis=0) + 1e-12

    def inputs(some: np.ndarray) -> np.ndarray:
        return np.column_stack([(some - mean) / deviation, np.ones(len(some))])

    counts, known = np.where(target, target.sum(), (~target).sum()), inputs(scores)
    labels, weights = np.abs(target - 1 / (counts + 2)), np.zeros(known.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(known @ weights / 2)) / 2
        gradient = known.T @ ((chances - labels) / counts) + _RIDGE * weights
        hessian = (known.T * (chances * (1 - chances) / counts)) @ known
        weights -= (step := np.linalg.solve(hessian + _RIDGE * np.eye(len(weights)), gradient))
        if np.abs(step).max() < 1e-8:
            break
    return lambda some: inputs(some) @ weights
