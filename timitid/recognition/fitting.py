"""From kept speech to a model, and what `train` adds to a model so that it knows a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from timitid.audio.decode import resample
from timitid.corpora.band import shared_rate
from timitid.corpora.text import some
from timitid.errors import TimitidError
from timitid.features.base import Features
from timitid.features.waveform import Waveform
from timitid.models.base import Model
from timitid.models.speech import Speech
from timitid.models.trained import Trained, amounts
from timitid.models.voiceprint import APARTNESS, Voiceprint, threshold
from timitid.parallel import spread
from timitid.recognition.enrolment import Piece

_VERIFIER = "shared/verifier/"


@dataclass(frozen=True)
class Recipe:
    """All that a fit depends on, beside the speech."""

    model: Model
    features: Features  # at the rate of the kept speech
    label: str
    people: bool  # if so, there is such a thing as a stranger
    synthetic: bool

    @classmethod
    def of(cls, trained: Trained) -> Recipe:
        features = replace(trained.features, rate=trained.about["kept_rate"])
        people = "threshold" in trained.about
        return cls(trained.model, features, trained.label, people, trained.synthetic)

    def fit(self, pieces: Sequence[Piece], highest: int | None = None) -> tuple[Trained, list[str]]:
        """The model, at no higher a rate than `highest`, and notes."""
        rate, own, others, notes = _in_shared_band(pieces, highest or self.features.rate)
        features, waveform = replace(self.features, rate=rate), Waveform(rate=rate)
        labels = list(dict.fromkeys(piece.label for piece in own))
        speeches = self._speeches(own, features)
        if isinstance(self.model, Voiceprint):
            parameters = self.model.fit(speeches, features, self._speeches(others, features))
        else:
            needed = self.model.vectors_needed()
            if short := [
                n for n, s in zip(labels, speeches, strict=True) if len(s.vectors) < needed
            ]:
                raise TimitidError(
                    f"Too little speech for size {self.model.size}: {some(short)}. Give more, or "
                    "choose a smaller --size."
                )
            parameters = self.model.fit(speeches, features)
            if self.people:
                voices, background = (self._speeches(each, waveform) for each in (own, others))
                fitted = Voiceprint().fit(voices, waveform, background) | amounts(voices)
                parameters |= {_VERIFIER + name: array for name, array in fitted.items()}
        about: dict[str, float] = {"kept_rate": self.features.rate}
        if self.people:
            about["background_voices"] = voices_borrowed = len({piece.label for piece in others})
            apartness = parameters.get(APARTNESS, parameters.get(_VERIFIER + APARTNESS, [0.0]))[0]
            about["threshold"] = threshold(len(labels), voices_borrowed, apartness)
        parameters |= amounts(speeches)
        facts = self.label, self.synthetic, about
        return Trained(self.model, features, labels, parameters, *facts), notes

    def _speeches(self, pieces: Sequence[Piece], features: Features) -> list[Speech]:
        def speech(own: list[Piece]) -> Speech:
            samples = (resample(piece.audio(self.features.rate), features.rate) for piece in own)
            vectors = [features.extract(each).vectors for each in samples]
            return Speech.join([each for each in vectors if len(each)] or vectors)

        return spread(speech, [list(own) for _, own in groupby(pieces, lambda p: p.label)])


def verifier_of(trained: Trained) -> Trained | None:
    """The voiceprint that goes with one of the papers' models, whose scores know no stranger."""
    own = {n.removeprefix(_VERIFIER): a for n, a in trained.parameters.items() if _VERIFIER in n}
    features = Waveform(rate=trained.features.rate)
    return Trained(Voiceprint(), features, trained.labels, own) if own else None


def _in_shared_band(
    pieces: Sequence[Piece], wanted: int
) -> tuple[int, list[Piece], list[Piece], list[str]]:
    """The rate that the labels share, their pieces, the background's, and notes."""
    found = {
        (piece.label, piece.recording): piece.finding for piece in pieces if not piece.background
    }
    labels = [label for label, _ in found]
    rate, problems, notes = shared_rate(list(found.values()), wanted, labels, labels.__getitem__)
    fine = {key for key, problem in zip(found, problems, strict=True) if not problem}
    own = [p for p in pieces if not p.background and (p.label, p.recording) in fine]
    # Somebody who is enrolled must not also stand for everybody else.
    enrolled = {name for key in found for name in key}
    borrowed = [p for p in pieces if p.background]
    known = {p.label for p in borrowed if p.label in enrolled or p.recording in enrolled}
    if known:
        notes.append(f"Left out of the background, since they are enrolled: {some(sorted(known))}.")
    if narrow := {p.label for p in borrowed if 2 * p.band < rate}:
        notes.append(f"Left out of the background for a narrower band: {some(sorted(narrow))}.")
    return rate, own, [p for p in borrowed if p.label not in known and p.label not in narrow], notes
