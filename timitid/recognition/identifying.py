"""`identify`: name each recording, or say that it is a stranger's, or why it cannot be judged."""

import logging
import math
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from timitid.audio.decode import Audio, resample
from timitid.audio.degrade import TELEPHONE_RATE
from timitid.audio.examine import measure_band
from timitid.errors import AudioError
from timitid.models.trained import Trained
from timitid.models.voiceprint import Voiceprint
from timitid.parallel import spread, threads
from timitid.progress import bar
from timitid.recognition.enrolment import read_pieces
from timitid.recognition.fitting import Recipe, verifier_of
from timitid.recognition.sources import Recordings, Source, sources, speech_in

if TYPE_CHECKING:
    import pandas as pd

_logger = logging.getLogger("timitid")

_MATCHES = 3


class Verdict(NamedTuple):
    path: str
    status: str  # named, unknown or unusable
    label: str  # the nearest if it is named, else ""
    nearest: str
    score: float
    matches: dict[str, float]  # the best few, best first
    problem: str


def identify(
    model: str | Path | Trained,
    *recordings: Recordings,
    closed_set: bool = False,
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each recording: path, status, label, nearest, score, matches and problem.

    A recording is a file, a folder of them, or the pair (samples, rate). With `closed_set`, the
    nearest label is always named.
    """
    import pandas as pd

    return pd.DataFrame(verdicts(model, recordings, closed_set=closed_set, jobs=jobs))


def verdicts(
    model: str | Path | Trained, recordings: Recordings, *, closed_set: bool, jobs: int | None
) -> list[Verdict]:
    judge = _Judge(model) if isinstance(model, Trained) else _judge_of(Path(model))
    listed = sources(recordings)
    if not closed_set and "threshold" not in judge.trained.about:
        _logger.warning(
            "This model has no threshold: it only chooses among its %d labels, so it names "
            "strangers too.",
            len(judge.trained.labels),
        )

    def verdict(source: Source) -> Verdict:
        try:
            return judge.verdict(source, closed_set=closed_set)
        except AudioError as error:
            return Verdict(source.name, "unusable", "", "", math.nan, {}, str(error))
        finally:
            step()

    with threads(jobs), bar("Identifying", len(listed)) as step:
        return spread(verdict, listed)


class _Judge:
    def __init__(self, trained: Trained, path: Path | None = None) -> None:
        self.trained, self._verifier, self._path = trained, verifier_of(trained), path
        self._narrow: _Judge | None = None
        self._lock = threading.Lock()

    def verdict(self, source: Source, *, closed_set: bool) -> Verdict:
        audio = source.read()
        judge = self._for_band(measure_band(audio))
        labels, scores, passed = judge.trained.labels, *judge._scores(audio)
        best = np.argsort(-scores, kind="stable")[:_MATCHES]
        matches = {labels[index]: round(float(scores[index]), 3) for index in best}
        nearest, named = labels[best[0]], closed_set or passed[best[0]]
        status, label = ("named", nearest) if named else ("unknown", "")
        return Verdict(source.name, status, label, nearest, matches[nearest], matches, "")

    def _scores(self, audio: Audio) -> tuple[np.ndarray, np.ndarray]:
        """Each label's score, and whether the voice is near enough to be named as it."""
        trained, rate = self.trained, self.trained.features.rate
        rows = speech_in(audio, rate)
        # A sweep trains on whole recordings, and `train` on their speech.
        samples = rows.ravel() if "kept_rate" in trained.about else resample(audio, rate)
        if not len(vectors := trained.features.extract(samples).vectors):
            raise AudioError("too short for this model's features")
        scores = trained.score(vectors)[0]
        likeness = self._verifier.score(rows)[0] if self._verifier else scores
        return scores, likeness >= trained.about.get("threshold", -math.inf)

    def _for_band(self, band: float) -> _Judge:
        trained = self.trained
        if 2 * band >= trained.features.rate:
            return self
        refittable = isinstance(trained.model, Voiceprint) and "kept_rate" in trained.about
        if not (refittable and self._path and 2 * band >= TELEPHONE_RATE):
            raise AudioError(
                f"it holds nothing above {band:g} Hz, and the model hears up to "
                f"{trained.features.rate / 2:g} Hz: train one with --set rate={2 * band:.0f}"
            )
        with self._lock:
            if self._narrow is None:
                _logger.warning(
                    "Narrow recordings are judged on the telephone band, to which the model is "
                    "now fitted. To save that time, train one with --set rate=%d.",
                    TELEPHONE_RATE,
                )
                pieces = read_pieces(self._path)
                self._narrow = _Judge(Recipe.of(trained).fit(pieces, TELEPHONE_RATE)[0])
            return self._narrow


def _judge_of(path: Path) -> _Judge:
    """A script that asks clip after clip reads the file once, and again when it has changed."""
    try:
        status = path.stat()
    except OSError:
        return _Judge(Trained.load(path))  # which says what is wrong
    return _loaded(path.absolute(), status.st_ino, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=2)
def _loaded(path: Path, *_stamp: int) -> _Judge:
    return _Judge(Trained.load(path), path)
