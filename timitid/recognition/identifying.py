"""`identify`: name each recording, or say that it is a stranger's, or why it cannot be judged."""

import logging
import math
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from timitid.audio.decode import resample
from timitid.audio.degrade import TELEPHONE_RATE
from timitid.audio.examine import measure_band
from timitid.audio.recordings import Clip
from timitid.errors import AudioError
from timitid.parallel import spread, threads
from timitid.paths import AnyPath, expanded, stamp
from timitid.pipeline.trained import Trained
from timitid.progress import bar
from timitid.recognition.listing import labelled_clips
from timitid.recognition.recogniser import recogniser

if TYPE_CHECKING:
    import pandas as pd

_log = logging.getLogger("timitid")

_MATCHES = 3
_MOST_SECONDS = 300  # judged of one recording


class Verdict(NamedTuple):
    path: str
    status: str  # named, unknown or unusable
    label: str  # the nearest if it is named, else ""
    nearest: str
    score: float
    matches: dict[str, float]  # the best few, best first
    problem: str


def identify(
    model: AnyPath | Trained,
    *recordings: Any,
    closed_set: bool = False,
    jobs: int | None = None,
) -> "pd.DataFrame":  # noqa: UP037 - `inspect.signature` would evaluate it
    """Name the speaker of each recording.

    Parameters
    ----------
    *recordings : paths of files or folders, or (samples, rate), or whatever `train` takes
        Of a corpus with a split, the test rows. Where labels are known, the count right is logged.
    closed_set : bool
        Always name the nearest label.

    Returns
    -------
    DataFrame
        A row for each recording: path, status, label, nearest, score, matches and problem.

    Examples
    --------
    >>> found = timitid.identify("team.h5", "voices/voice0001/12.wav")
    """
    import pandas as pd

    return pd.DataFrame(verdicts(model, recordings, closed_set=closed_set, jobs=jobs))


def verdicts(
    model: AnyPath | Trained, recordings: Sequence[Any], *, closed_set: bool, jobs: int | None
) -> list[Verdict]:
    source = model if isinstance(model, Trained) else expanded(model).absolute()
    judge = _judge(source, isinstance(source, Path) and stamp(source))
    judge.trained.features.resolved()  # so that a missing network is named before any work
    clips = labelled_clips(recordings, judge.trained)
    if not (closed_set or judge.trained.calibration):
        _log.warning(
            "This model has no threshold: it only chooses among its %d labels, so it names "
            "strangers too.",
            len(judge.trained.labels),
        )

    def verdict(clip: Clip) -> Verdict:
        try:
            return judge.verdict(clip, closed_set=closed_set)
        except AudioError as error:
            return Verdict(clip.name, "unusable", "", "", math.nan, {}, str(error))
        finally:
            step()

    with threads(jobs), bar("Identifying", len(clips)) as step:
        found = spread(verdict, [clip for clip, _ in clips])
    if known := [(each, truth) for each, (_, truth) in zip(found, clips, strict=True) if truth]:
        enrolled = set(judge.trained.labels)
        right = sum(v.label == t or (v.status == "unknown" and t not in enrolled) for v, t in known)
        nearest = sum(each.nearest == truth for each, truth in known)
        _log.warning(
            "Right: %d of %d. The nearest label is right in %d.", right, len(known), nearest
        )
    return found


class _Judge:
    def __init__(self, source: Path | Trained) -> None:
        self._source, self._lock = source, threading.Lock()
        self.trained = self._open(enrolment=False)
        self._telephone: Trained | None = None

    def verdict(self, clip: Clip, *, closed_set: bool) -> Verdict:
        audio = clip.read(most=_MOST_SECONDS)
        trained = self._for_band(measure_band(audio))
        scores = _scores(trained, samples := resample(audio, trained.features.rate))
        best = [i for i in np.argsort(-scores, kind="stable")[:_MATCHES] if scores[i] > -np.inf]
        matches = {trained.labels[index]: round(float(scores[index]), 3) for index in best}
        nearest, named = trained.labels[best[0]], True
        if (calibration := trained.calibration) and not closed_set:
            tnormed = _scores(calibration.verifier, samples) if calibration.verifier else scores
            named = tnormed[best[0]] >= calibration.threshold
        status, label = ("named", nearest) if named else ("unknown", "")
        return Verdict(clip.name, status, label, nearest, matches[nearest], matches, "")

    def _open(self, *, enrolment: bool) -> Trained:
        given = self._source
        return given if isinstance(given, Trained) else Trained.load(given, enrolment=enrolment)

    def _for_band(self, band: float) -> Trained:
        trained = self.trained
        if 2 * band >= trained.features.rate or trained.features.pretrained or trained.model.copies:
            return trained
        if trained.features.learns and not trained.provenance and 2 * band >= TELEPHONE_RATE:
            with self._lock:
                if not self._telephone and (kept := self._open(enrolment=True).enrolment):
                    _log.warning(
                        "Narrow recordings are judged on the telephone band, to which the model "
                        "is now fitted. To save that time, train one with --set rate=%d.",
                        TELEPHONE_RATE,
                    )
                    self._telephone = recogniser(trained.recipe, kept, TELEPHONE_RATE)[0]
            if self._telephone:
                return self._telephone
        raise AudioError(
            f"it holds nothing above {band:g} Hz, and the model hears up to "
            f"{trained.features.rate / 2:g} Hz: train one with --set rate={2 * band:.0f}"
        )


def _scores(trained: Trained, samples: np.ndarray) -> np.ndarray:
    features = trained.features
    if not (len(vectors := features.extract(samples).vectors) and features.vad):
        features.speech(samples)  # which says why, if there is none
    if not len(vectors):
        raise AudioError("too short for this model's features")
    return trained.score(vectors)[0]


@lru_cache(maxsize=2)
def _judge(source: Path | Trained, _stamp: object) -> _Judge:
    """A script that asks clip after clip reads the file once, and again when it has changed."""
    return _Judge(source)
