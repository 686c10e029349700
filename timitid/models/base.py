"""What every model is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from timitid.features.base import Features
from timitid.models.speech import Speech
from timitid.parallel import spread
from timitid.settings import Settings, setting

# Arrays with a row for each label, but for those whose names begin with "shared/".
Parameters = dict[str, np.ndarray]
# (utterances, labels): higher for a better match, and comparable between short and long.
Scorer = Callable[[Speech], np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Model(Settings, ABC):
    sizes: ClassVar[tuple[int, ...]]  # what a sweep tries unless it is told
    needs: ClassVar[str] = ""  # the only feature set that it takes, if there is one

    size: int = setting(32, 1, 4096)

    @abstractmethod
    def fit(self, speeches: Sequence[Speech], features: Features) -> Parameters:
        """Fit all labels, each from its speech."""

    @abstractmethod
    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        """Prepare for scoring. The result is called from several threads."""

    def count_parameters(self, parameters: Parameters) -> int:
        """The numbers in one label's model."""
        own = (name for name in parameters if not name.startswith(("shared/", "training/")))
        return sum(parameters[name][0].size for name in own)

    def vectors_needed(self) -> int:
        """With fewer for a label, some components would have nothing to stand for."""
        return self.size


@dataclass(frozen=True, kw_only=True)
class LabelModel(Model):
    """A model that fits each label alone, so that labels can be spread over threads or machines."""

    @abstractmethod
    def fit_label(self, speech: Speech) -> Parameters:
        """One label's arrays. Those named "training/..." are records, not parameters."""

    @property
    def family(self) -> Hashable:
        """Models of one family share stages, so a sweep fits them together."""
        return self.name

    def fit(self, speeches: Sequence[Speech], features: Features) -> Parameters:
        return stack(spread(self.fit_label, speeches))


def stack(labels: Sequence[Parameters]) -> Parameters:
    return {name: np.array([label[name] for label in labels]) for name in labels[0]}


def padded_history(objectives: np.ndarray, length: int) -> np.ndarray:
    """A training curve, followed by NaN so that every label's has the same length."""
    history = np.full(length, np.nan)
    history[: len(objectives)] = objectives
    return history
