"""Utterances as one matrix and offsets."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from timitid.parallel import charge, cpu_seconds

Result = TypeVar("Result")


class Speech:
    """Utterance i is `vectors[offsets[i] : offsets[i + 1]]`. None is empty."""

    def __init__(self, vectors: np.ndarray, offsets: np.ndarray) -> None:
        self.vectors, self.offsets = vectors, offsets
        self._stages: dict[Hashable, tuple[Any, float]] = {}

    @classmethod
    def join(cls, utterances: Sequence[np.ndarray]) -> "Speech":
        offsets = np.cumsum([0, *map(len, utterances)], dtype=np.int64)
        return cls(np.concatenate(utterances, dtype=np.float32), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.vectors[begin:end] for begin, end in pairwise(self.offsets))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def blocks(self, vectors: int) -> list["Speech"]:
        """Runs of whole utterances, of about so many vectors each."""
        firsts = np.flatnonzero(np.diff(self.offsets[:-1] // vectors, prepend=-1))
        runs = (self.offsets[first : last + 1] for first, last in pairwise([*firsts, len(self)]))
        return [Speech(self.vectors[run[0] : run[-1]], run - run[0]) for run in runs]

    def stage(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """`compute()`, once for all models of this speech. Each is charged its CPU time."""
        if key in self._stages:
            result, seconds = self._stages[key]
            charge(seconds)
            return result
        began = cpu_seconds()
        result = compute()
        self._stages[key] = result, cpu_seconds() - began
        return result
