"""One recording before one model: its scores and LLRs, and why they may not be enough."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio
from timitid.audio.degrade import TELEPHONE_RATE
from timitid.audio.examine import measure_band
from timitid.audio.vad import cut
from timitid.errors import AudioError
from timitid.features.networks.embedding import Embedding
from timitid.features.postprocessing import unit
from timitid.features.screening import is_speech, is_synthetic
from timitid.paths import AnyPath, expanded, stamp
from timitid.pipeline.calibration import tied
from timitid.pipeline.grouping import ANY_SITTING, Embeddings, merged
from timitid.pipeline.trained import Trained
from timitid.recognition.recogniser import recogniser
from timitid.sequences import evenly
from timitid.text import log

MOST_SECONDS = 300  # judged of one recording

_AMPLE_SECONDS = 2
_BEYOND_DOUBT = 6  # nats above the threshold, which nothing but speech reaches
_CROWD_SECONDS, _CROWD_CHUNKS = 8, 16  # the least that is searched, and the most chunks
CROWDED = "several voices: use diarize"
_NEAR = 4  # nats below it, since a near twin lowers the LLR


class Evidence(NamedTuple):
    trained: Trained  # the fit that judged it
    audio: Audio
    scores: np.ndarray  # for each label
    llrs: np.ndarray  # likewise; NaN if the model has no calibration
    seconds: float  # of speech
    narrow: bool

    def objection(self, label: int, false_accepts: float, claims: int | None = None) -> str:
        """Why the recording is not to be taken for this label's, or "" if it is."""
        if not (calibration := self.trained.calibration):
            return ""
        excess = self.llrs - calibration.threshold(false_accepts, claims)
        if excess[label] < _BEYOND_DOUBT and not is_speech(self.audio):
            return "no speech"
        if not claims and excess[label] > -_NEAR and tied(self.llrs):
            return "two people equally near"
        if excess[label] >= 0:
            return ""
        if self.seconds < _AMPLE_SECONDS:
            return "too little speech"
        return "a narrow band" if self.narrow else "nobody near"

    def crowded(self, label: int) -> bool:
        """Whether several people speak. A short recording that is beyond doubt is not searched."""
        trained, features = self.trained, self.trained.features
        if not (calibration := trained.calibration) or self.seconds < _CROWD_SECONDS:
            return False
        sure = self.llrs[label] > calibration.threshold() + _BEYOND_DOUBT
        if (sure and self.seconds < 3 * _CROWD_SECONDS) or is_synthetic(self.audio):
            return False
        speech = features.speech(features.samples(self.audio))[0]
        chunks = evenly(cut(speech, features.rate, 2 if features.pretrained else 3), _CROWD_CHUNKS)
        seconds = np.array(list(map(len, chunks))) / features.rate
        judge = trained if isinstance(features, Embedding) else trained.verifier or trained
        found = [v for chunk in chunks if len(v := judge.features.of_samples(chunk, {}).vectors)]
        if len(found) < len(chunks):
            return False
        if isinstance(features, Embedding):
            own = Embeddings(unit(np.vstack(found)), seconds)
            voices = merged(own, np.arange(len(found)), ANY_SITTING)
        else:  # it can tell only those whom it knows
            llrs = calibration.llrs(judge.score(found), seconds)
            voices = llrs.argmax(axis=1)[llrs.max(axis=1) > calibration.threshold()]
        return int(np.sum(np.bincount(voices) >= max(2, len(chunks) / 8))) > 1


class Judge:
    """It reads a file's fit for calls only when a call comes."""

    def __init__(self, source: Path | Trained) -> None:
        self._source, self._lock = source, threading.Lock()
        self.trained = self._open(whole=False)
        self._telephone = self.trained.telephone

    def weigh(self, audio: Audio) -> Evidence:
        """Raises `AudioError` if it cannot be judged."""
        trained = self._for_band(band := measure_band(audio))
        samples, rate = trained.features.samples(audio), trained.features.rate
        seconds = len(trained.features.speech(samples)[0]) / rate
        if not len(vectors := trained.features.extract(samples).vectors):
            raise AudioError("too short for this model's features")
        scores = likeness = trained.score(vectors)[0]
        if verifier := trained.verifier:
            same = verifier.features == trained.features
            likeness = verifier.score(
                vectors if same else verifier.features.extract(samples).vectors
            )[0]
        llrs = (
            trained.calibration.llrs(likeness, seconds) if trained.calibration else scores * np.nan
        )
        return Evidence(
            trained, audio, scores, llrs, seconds, 2 * band < self.trained.features.rate
        )

    def _open(self, *, whole: bool) -> Trained:
        given = self._source
        return (
            given if isinstance(given, Trained) else Trained.load(given, whole=whole, speech=False)
        )

    def _for_band(self, band: float) -> Trained:
        trained = self.trained
        if 2 * band >= trained.features.rate or trained.features.pretrained or trained.model.copies:
            return trained
        if trained.features.learns and not trained.provenance and 2 * band >= TELEPHONE_RATE:
            with self._lock:
                self._telephone = self._telephone or _fit_for_calls(self._open(whole=True))
            if self._telephone:
                return self._telephone
        raise AudioError(
            f"it holds nothing above {band:g} Hz, and the model hears up to "
            f"{trained.features.rate / 2:g} Hz: train one with --set rate={2 * band:.0f}"
        )


def _fit_for_calls(trained: Trained) -> Trained | None:
    """A file of format 1 has none, but has the speech to make it from."""
    if trained.telephone or not (trained.enrolment and trained.enrolment.is_audio):
        return trained.telephone
    log.info("Fitting the model to the telephone band.")
    return recogniser(trained.recipe.at(TELEPHONE_RATE), trained.enrolment)[0]


def judge_of(model: AnyPath | Trained) -> Judge:
    """A script that asks clip after clip reads the file once, and again when it has changed."""
    source = model if isinstance(model, Trained) else expanded(model).absolute()
    judge = _cached(source, isinstance(source, Path) and stamp(source))
    judge.trained.features.resolved()  # so that a missing network is named before any work
    return judge


@lru_cache(maxsize=2)
def _cached(source: Path | Trained, _stamp: object) -> Judge:
    return Judge(source)
