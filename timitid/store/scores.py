"""A cell's scores: all that its metrics and reports are computed from."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from timitid.store import container


@dataclass(frozen=True, kw_only=True)
class Record:
    kind: ClassVar[str]

    name: str  # the stem of the cell's files, such as "vq-mfcc-16"
    key: str  # changes with the audio, the split, the settings and the code
    settings: dict[str, Any]  # model, features, size, condition, rate, and all others in force

    def save(self, path: Path) -> None:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        header = {name: value for name, value in values.items() if name not in arrays}
        container.write(path, self.kind, header, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        header, arrays = container.read(path, cls.kind)
        return cls(**{**header, **arrays})


@dataclass(frozen=True, kw_only=True)
class Scores(Record):
    """Every trial against every label. A trial is one test utterance."""

    kind = "scores"

    dimension: int = 0
    parameters: int = 0  # numbers in one label's model
    train_vectors: int  # the four counts are summed over folds
    train_frames: int  # before events were picked or silence dropped
    test_vectors: int
    test_frames: int
    train_seconds: float = 0  # CPU time, including stages that are shared with other cells
    score_seconds: float = 0

    labels: np.ndarray  # (labels,) str
    # (trials, labels) float32: the mean score of a vector, higher for a better match. A trial that
    # could not be scored is a row of NaN. A label that the beam dropped, or that had no training
    # data in the trial's fold, is -inf.
    matrix: np.ndarray
    truth: np.ndarray  # (trials,) str: need not be among `labels`
    path: np.ndarray  # (trials,) str
    audio: np.ndarray  # (trials,) str: a digest of the samples, which pairs the trials of two runs
    start: np.ndarray  # (trials,) seconds; NaN for the whole file
    end: np.ndarray
    speaker: np.ndarray  # (trials,) str; "" where unknown
    session: np.ndarray  # (trials,) "within" or "cross" the training sessions; "" where unknown
    problem: np.ndarray  # (trials,) str: why the trial could not be scored, or ""


@dataclass(frozen=True, kw_only=True)
class TrialScores(Record):
    """A list's trials. Each asks whether a test utterance is of an enrolment's speaker."""

    kind = "trial-scores"

    seconds: float  # CPU time, of training and scoring
    notes: list[str]  # what a reader of this cell's figures must know
    by: dict[str, list[str]]  # each column that results are broken down by, and its groups

    enrolments: np.ndarray  # str: the distinct names of each side, as the list spells them
    tests: np.ndarray
    pairs: np.ndarray  # (trials, 2): places in those
    target: np.ndarray  # (trials,) bool
    speakers: np.ndarray  # (trials, 2): a number for the speaker of each side
    groups: np.ndarray  # (columns, trials): places in `by`
    score: np.ndarray  # (trials,): NaN if it could not be scored
    llr: np.ndarray  # likewise, or empty if there is no calibration
    development: np.ndarray  # the scores of the development trials, for a fusion
