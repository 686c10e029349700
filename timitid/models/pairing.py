"""Verification: scores of listed pairs, from a back end that has heard only other speakers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from timitid.parallel import spread

_NUMBERS = 1 << 20  # in a block
_DENSE = 30  # a matrix product makes a score about so many times as fast as a gathered pair


class Pairing(NamedTuple):
    """The lists hold places in `utterances`: vectors, or samples for a learnt front end."""

    utterances: list[np.ndarray]
    background: list[list[int]]  # by speaker
    enrolments: list[list[int]]
    pairs: np.ndarray  # (trials, 2): a place in `enrolments`, and one in `utterances`

    def of(self, places: list[int]) -> list[np.ndarray]:
        return [self.utterances[place] for place in places]


def blockwise(
    function: Callable[..., np.ndarray], width: int, *arrays: np.ndarray, numbers: int = _NUMBERS
) -> np.ndarray:
    """`function` on blocks of rows, each of which makes temporaries of `width` numbers a row."""
    step = max(numbers // width, 1)
    first = function(*(array[:1] for array in arrays))
    out = np.empty((len(arrays[0]), *first.shape[1:]), np.float32)

    def fill(start: int) -> None:
        out[start : start + step] = function(*(array[start : start + step] for array in arrays))

    spread(fill, range(0, len(out), step))
    return out


def dots(enrolled: np.ndarray, tested: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The inner product of each pair of rows."""
    if len(enrolled) * len(tested) <= _DENSE * len(pairs):
        return (enrolled @ tested.T)[*pairs.T]

    def block(some: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", enrolled[some[:, 0]], tested[some[:, 1]])

    return blockwise(block, 8 * enrolled.shape[1], pairs)


def cohort_moments(tested: np.ndarray, cohort: np.ndarray, nearest: int) -> np.ndarray:
    """(2, rows): the mean and deviation of each row's `nearest` scores against the cohort."""

    def block(some: np.ndarray) -> np.ndarray:
        (scores := some @ cohort.T).partition(first := max(len(cohort) - nearest, 0))
        return np.column_stack(
            [scores[:, first:].mean(axis=1), scores[:, first:].std(axis=1) + 1e-6]
        )

    return blockwise(block, len(cohort), tested, numbers=2 * _NUMBERS).T
