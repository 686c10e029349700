"""What every model is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import batched
from typing import Any, ClassVar

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import Features
from timitid.models.pairing import Pairing
from timitid.models.speech import Speech
from timitid.parallel import spread
from timitid.sequences import evenly, grouped
from timitid.settings import Settings, setting
from timitid.store.container import Arrays
from timitid.task import Task
from timitid.text import some

_COHORT, _LABELS, _TESTS = 100, 32, 32  # speakers for T-norm; and what is scored at once

type Voices = Mapping[str, Sequence[np.ndarray]]  # each label's samples, at the front end's rate
# (utterances, labels): higher for a better match, and comparable between short and long.
type Scorer = Callable[[Speech], np.ndarray]


class Parameters(dict[str, np.ndarray]):
    """A model's arrays by name, each with a row for every label."""

    def __init__(
        self,
        arrays: Arrays | None = None,
        training: Arrays | None = None,
        shared: Arrays | None = None,
    ) -> None:
        super().__init__(arrays or {})
        self.training = training or {}  # likewise, but records that scoring does not use
        self.shared = shared or {}  # those that belong to no one label

    @classmethod
    def joined(cls, parts: Sequence[Arrays], join: Callable[..., np.ndarray]) -> Parameters:
        """One from many, by `np.array` if each is one label's, else by `np.concatenate`."""
        records = [getattr(part, "training", {}) for part in parts]
        return cls(*({n: join([one[n] for one in of]) for n in of[0]} for of in (parts, records)))

    def row(self, index: int) -> Parameters:
        """One label's."""
        return Parameters(*({n: a[index] for n, a in of.items()} for of in (self, self.training)))


@dataclass(frozen=True, kw_only=True)
class Model(Settings, ABC):
    sizes: ClassVar[tuple[int, ...]]  # what a sweep tries unless it is told
    needs: ClassVar[str] = ""  # the only feature set that it takes, if there is one
    usual_features: ClassVar[str] = "mfcc"  # where the user names none
    enrols: ClassVar[bool] = False  # whether a sweep has `train`'s defaults, and not the papers'
    ample: ClassVar[int] = 180  # seconds of a person, beyond which it gains little

    size: int = setting(32, 1, 4096)
    max_speech: float = setting(0.0, 0.0, 86400.0)  # seconds of a label; 0 takes everything

    def fit(self, speeches: Sequence[Speech], features: Features) -> Parameters:
        """Fit all labels, each from its vectors."""
        raise TimitidError(f"{self.name} is fitted to audio, not to vectors: use train or sweep.")

    def enrol(
        self, features: Features, voices: Voices, cohort: Voices
    ) -> tuple[Features, Parameters]:
        """Fit all labels from audio. A model whose front end learns fits that too."""

        def speech(own: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [v for samples in own if len(v := features.extract(samples).vectors)]

        found = dict(zip(voices, spread(speech, voices.values()), strict=True))
        if empty := [label for label, own in found.items() if not own]:
            raise TimitidError(f"Too little speech to give a vector: {some(empty)}.")
        speeches = list(map(Speech.join, found.values()))
        return features, with_amounts(self.fit(speeches, features), speeches)

    @abstractmethod
    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        """Prepare for scoring. The result is called from several threads."""

    def paired(self, features: Features, given: Pairing) -> np.ndarray:
        """Each trial's score. Here every enrolment is a label, and the background is T-norm's."""

        def scores(voices: Sequence[list[int]], tests: Sequence[int]) -> np.ndarray:
            parameters = self.fit([Speech.join(given.of(own)) for own in voices], features)
            scorer = self.scorer(parameters, features)
            blocks = (Speech.join(given.of(list(b))) for b in batched(tests, _TESTS, strict=False))
            return np.concatenate(spread(scorer, blocks))

        def fill(alike: Sequence[list[int]]) -> None:
            voices = [given.enrolments[claims[own[0]]] for own in alike]
            found[np.array(alike)] = scores(voices, [tests[trial] for trial in alike[0]]).T

        (claims, tests), found = given.pairs.T.tolist(), np.empty(len(given.pairs))
        trials = grouped(np.argsort(tests, kind="stable").tolist(), claims.__getitem__).values()
        same = grouped(trials, lambda own: tuple(tests[trial] for trial in own)).values()
        spread(fill, [batch for own in same for batch in batched(own, _LABELS, strict=False)])
        if not given.background:
            return found
        distinct, places = np.unique(tests, return_inverse=True)
        # A cohort that had more speech than the enrolments would have finer models.
        size = int(np.median(list(map(len, given.enrolments))))
        voices = [evenly(own, size) for own in evenly(given.background, _COHORT)]
        cohort = np.ma.masked_invalid(scores(voices, distinct.tolist()))
        return np.asarray((found - cohort.mean(1)[places]) / (cohort.std(1)[places] + 1e-9))

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        """The settings for recordings as people bring them, which are long and have pauses."""
        return task.defaults | {
            "vad": True,
            "max_speech": cls.ample if task is Task.PEOPLE else 1800,
        }

    @property
    def needs_background(self) -> bool:
        """Whether it can score a list of trials only after it has heard other speakers."""
        return False

    @property
    def copies(self) -> bool:
        """Whether it enrols telephone copies, and so takes any band without being narrowed."""
        return False

    def vectors_needed(self) -> int:
        """With fewer for a label, some components would have nothing to stand for."""
        return self.size


@dataclass(frozen=True, kw_only=True)
class LabelModel(Model):
    """A model that fits each label alone, so that labels can be spread over threads or machines."""

    @abstractmethod
    def fit_label(self, speech: Speech) -> Arrays:
        """One label's arrays: a dictionary, or `Parameters` to add records of the training."""

    @property
    def family(self) -> Hashable:
        """Models of one family share stages, so a sweep fits them together."""
        return self.name

    def fit(self, speeches: Sequence[Speech], features: Features) -> Parameters:
        return Parameters.joined(spread(self.fit_label, speeches), np.array)


def amounts(utterances: Iterable[Sized], vectors: Iterable[int], dimension: int) -> Arrays:
    """The record of how much each label was trained on."""
    counts = np.array(list(map(len, utterances)))
    widths = np.full(len(counts), dimension)
    return {"utterances": counts, "vectors": np.array(list(vectors)), "dimension": widths}


def with_amounts(parameters: Parameters, labels: Sequence[Speech | list[np.ndarray]]) -> Parameters:
    vectors = (sum(map(len, own)) for own in labels)
    parameters.training |= amounts(labels, vectors, next(iter(labels[0])).shape[1])
    return parameters


def padded_history(objectives: np.ndarray, length: int) -> np.ndarray:
    """A training curve, followed by NaN so that every label's has the same length."""
    return np.r_[objectives, np.full(length - len(objectives), np.nan)]
