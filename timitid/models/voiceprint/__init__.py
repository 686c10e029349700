"""A model for other days and other microphones, made from the training audio alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import Features
from timitid.features.waveform import ROWS_A_SECOND
from timitid.models.base import Model, Parameters, Scorer
from timitid.models.speech import Speech
from timitid.models.voiceprint.design import VIEWS, shares
from timitid.models.voiceprint.pieces import evenly, pieces_of
from timitid.models.voiceprint.spectra import Take
from timitid.models.voiceprint.streams import unit
from timitid.settings import setting

APARTNESS = "shared/apartness"

_FEWEST_VOICES = 24  # a smaller group is filled out with warped copies of itself
_WARPS = 0.08, 0.3
_WARPED_PIECES = 8
_AMPLE_BACKGROUND = 25  # voices
_APART = 0.3, 0.8  # from where a background counts less, and where it lowers the threshold no more
_MOST_SCORED = 100  # pieces of one utterance
# How strangers' similarities usually spread, and how many voices that belief is worth.
_USUAL_SPREAD, _PRIOR_VOICES = 0.025, 16


@dataclass(frozen=True, kw_only=True)
class Voiceprint(Model):
    name = "voiceprint"
    sizes = (128,)
    needs = "waveform"

    size: int = setting(128, 1, 512)  # components of each shared mixture
    trait: str = setting("voice", "voice", "speech")  # labels differ in who speaks, or in how

    def fit(
        self, speeches: Sequence[Speech], features: Features, background: Sequence[Speech] = ()
    ) -> Parameters:
        """`background` is other people's speech, to tell the labels from."""
        if speeches[0].vectors.shape[1] != features.rate // ROWS_A_SECOND:
            raise TimitidError(f"voiceprint takes the features 'waveform' at {features.rate} Hz.")
        voices = [
            [Take(piece, features.rate) for rows in speech for piece in pieces_of(rows)]
            for speech in (*speeches, *background)
        ]
        labels, real = len(speeches), len(voices)
        if self.trait == "voice":
            voices += _warped(voices[:labels])
        parameters: Parameters = {}
        for view in VIEWS[self.trait]:
            shared, means, directions = view.fit(voices, self.size)
            parameters |= shared
            parameters[view.name] = directions[:labels]
            parameters[f"shared/{view.name}/background"] = directions[labels:real]
        if background:
            parameters[APARTNESS] = np.array([_apartness(means[:labels], means[labels:real])])
        return parameters

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        """A score is how many deviations a voice stands above the others, as a mean over pieces."""
        views = VIEWS[self.trait]
        fitted = [view.unpack(parameters) for view in views]
        labels = len(parameters[views[0].name])

        def piece_scores(take: Take) -> np.ndarray:
            total = []
            for view, own, share in zip(views, fitted, shares(self.trait, take), strict=True):
                if share:
                    vector = share * view.embed([take], own)[0]
                    names = view.name, f"shared/{view.name}/background"
                    total.append(np.concatenate([parameters[name] @ vector for name in names]))
            return _standardised(np.sum(total, axis=0))[:labels]

        def scores(rows: np.ndarray) -> np.ndarray:
            pieces = pieces_of(rows)
            takes = (Take(pieces[i], features.rate) for i in evenly(len(pieces), _MOST_SCORED))
            return np.mean(list(map(piece_scores, takes)), axis=0)

        return lambda speech: np.array(list(map(scores, speech)))


def threshold(labels: int, background: int, apartness: float = 0.0) -> float:
    """The least score of somebody enrolled. The more labels, the more chances a stranger has.

    Up to 35 labels it is measured; beyond, it grows as the best of that many normal scores does.
    Background voices make strangers' scores lower and surer, unless the group stands apart from
    them. It then shares something else, such as a microphone, which strangers may share too.
    """
    size, sizes = np.log(labels), np.log([3, 10, 35, 1e3, 1e5])
    alone = np.interp(size, sizes, [4.3, 4.3, 4.3, 5.6, 7.0])
    helped = np.interp(size, sizes, [2.7, 3.5, 4.3, 5.6, 7.0])
    trust = min(background / _AMPLE_BACKGROUND, 1) * np.interp(apartness, _APART, [1, 0])
    return round(float(alone + trust * (helped - alone)), 2)


def _apartness(group: np.ndarray, background: np.ndarray) -> float:
    """How many deviations more the group's voices resemble each other than the background's."""
    if len(group) < 2 or len(background) < 3:
        return 0.0
    group, background = unit(group.copy()), unit(background.copy())
    own, usual = ((each @ each.T)[np.triu_indices(len(each), 1)] for each in (group, background))
    return float((own.mean() - (group @ background.T).mean()) / (usual.std() + 1e-6))


def _warped(voices: Sequence[Sequence[Take]]) -> list[list[Take]]:
    """A group's own voices, as from longer and shorter throats: strangers at its microphones."""
    others = []
    for number, amount in enumerate(np.linspace(*_WARPS, max(_FEWEST_VOICES - len(voices), 0))):
        turn, index = divmod(number, len(voices))
        voice, warp = voices[index], (-1) ** (turn + index) * float(amount)
        others.append([voice[i]._replace(warp=warp) for i in evenly(len(voice), _WARPED_PIECES)])
    return others


def _standardised(similarities: np.ndarray) -> np.ndarray:
    """By the mean and spread of all but the best, and by the usual ones where those are few."""
    others = np.sort(similarities)[:-1]
    count = len(others) + _PRIOR_VOICES
    mean = others.sum() / count
    variance = (np.square(others - mean).sum() + _PRIOR_VOICES * _USUAL_SPREAD**2) / count
    return (similarities - mean) / np.sqrt(variance)
