"""Utterances as one matrix and offsets."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from timitid.errors import TimitidError
from timitid.kernels.gaussians import moments
from timitid.parallel import charge, timed

LARGEST = 1e7  # beyond it, products of variances could overflow


class Speech:
    """Utterance i is `vectors[offsets[i] : offsets[i + 1]]`. None is empty."""

    def __init__(self, vectors: np.ndarray, offsets: np.ndarray) -> None:
        self.vectors, self.offsets = vectors, offsets
        self._stages: dict[Hashable, tuple[Any, float]] = {}

    @classmethod
    def join(cls, utterances: Sequence[np.ndarray]) -> Speech:
        offsets = np.cumsum([0, *map(len, utterances)], dtype=np.int64)
        return cls(np.ascontiguousarray(np.concatenate(utterances, dtype=np.float32)), offsets)

    @classmethod
    def of(cls, utterances: Utterances, dimension: int | None = None) -> Speech:
        """A user's matrix of vectors, or several. The kernels check nothing, so this does."""
        if not isinstance(utterances, Speech):
            single = isinstance(utterances, np.ndarray) and utterances.ndim < 3
            arrays = [np.asarray(each) for each in ([utterances] if single else utterances)]
            valid = (a.ndim == 2 and a.size and a.dtype.kind in "iuf" for a in arrays)
            if not all(valid) or len({array.shape[1] for array in arrays}) != 1:
                raise TimitidError(
                    "Each utterance must be a matrix with a row for each vector, all of one width."
                )
            utterances = cls.join(arrays)
            if not -LARGEST < utterances.vectors.min() <= utterances.vectors.max() < LARGEST:
                raise TimitidError(f"Vectors must hold finite numbers, under {LARGEST:g} in size.")
        if dimension not in (None, found := utterances.vectors.shape[1]):
            raise TimitidError(f"The model takes vectors of {dimension} numbers, not {found}.")
        return utterances

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.vectors[begin:end] for begin, end in pairwise(self.offsets))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def blocks(self, vectors: int) -> list[Speech]:
        """Runs of whole utterances, of about so many vectors each."""
        return [Speech(self.vectors[r[0] : r[-1]], r - r[0]) for r in runs(self.offsets, vectors)]

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        return moments(self.vectors)

    def stage[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, once for all models of this speech. Each is charged its CPU time."""
        if key in self._stages:
            charge(self._stages[key][1])
        else:
            self._stages[key] = timed(compute)
        return self._stages[key][0]


def runs(offsets: np.ndarray, vectors: int) -> list[np.ndarray]:
    firsts = np.flatnonzero(np.diff(offsets[:-1] // vectors, prepend=-1))
    return [offsets[first : last + 1] for first, last in pairwise([*firsts, len(offsets) - 1])]


type Utterances = Speech | np.ndarray | Sequence[np.ndarray]
