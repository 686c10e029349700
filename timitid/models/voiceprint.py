"""The voiceprint: supervectors fitted to the group, a ridge back end, and T-norm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from timitid.features.base import Features
from timitid.features.supervector import Supervectors
from timitid.features.supervector.cepstra import Signal
from timitid.features.supervector.subsystem import Subsystem
from timitid.models.base import Model, Parameters, Scorer, Voices, amounts
from timitid.models.pairing import Pairing, cohort_moments, dots
from timitid.parallel import spread
from timitid.sequences import evenly
from timitid.settings import setting

_FEWEST_VOICES = 24  # a smaller group is filled out with VTLP copies of itself
_WARPS = 0.08, 0.3
_WARPED_CHUNKS = 8
_RIDGE, _RIDGE_CHUNKS = 2.0, 8  # λ, and the most chunks that one voice counts as against it


@dataclass(frozen=True, kw_only=True)
class Voiceprint(Model):
    name = "voiceprint"
    sizes = (128,)
    needs = "supervector"
    enrols = True

    size: int = setting(128, 1, 512)  # components of each UBM
    trait: str = setting("voice", "voice", "speech")  # labels differ in who speaks, or in how
    # T-norm's prior: how impostors' similarities usually spread, and how many voices that is worth.
    tnorm_spread: float = setting(0.025, 0.001, 1.0)
    tnorm_voices: int = setting(16, 1, 1000)

    def enrol(
        self, features: Features, voices: Voices, cohort: Voices
    ) -> tuple[Features, Parameters]:
        embedder = cast(Supervectors, features).designed(self.trait)
        signals = _signals(embedder, [*voices.values(), *cohort.values()])
        labels, parameters, fitted = len(voices), Parameters(), {}
        for name, subsystem in embedder.subsystems.items():
            fitted[name], sums, sample = self._fit(subsystem, signals, labels)
            directions = _directions(sums, sample)
            parameters[name] = directions[:labels]
            parameters.shared[name] = directions[labels : len(signals)]
            del sample
        width = sum(subsystem.width for subsystem in fitted.values())
        parameters.training = amounts(voices.values(), map(len, signals[:labels]), width)
        return replace(embedder, subsystems=fitted), parameters

    def _fit(
        self, subsystem: Subsystem, signals: list[list[Signal]], labels: int
    ) -> tuple[Subsystem, np.ndarray, np.ndarray]:
        """The subsystem fitted, each voice's sum of vectors, and the ridge's sample of them."""
        if self.trait != "voice":
            return subsystem.fit(signals, self.size)[:3]
        everybody = signals + _perturbed(signals[:labels])
        fitted, sums, sample, owners = subsystem.fit(everybody, self.size)
        # Or the ridge would turn down the very voices that it has heard most of.
        most = _RIDGE_CHUNKS * (1 + len(subsystem.noises))
        sample *= np.sqrt(np.minimum(most / np.bincount(owners)[owners, None], 1))
        return fitted, sums, sample

    def paired(self, features: Features, given: Pairing) -> np.ndarray:
        """The embedder, the ridge and T-norm's cohort are all the background's."""
        embedder = cast(Supervectors, features).designed(self.trait)
        others, voices = (
            _signals(embedder, map(given.of, side)) for side in (given.background, given.enrolments)
        )
        fitted, parts = {}, []
        for name, subsystem in embedder.subsystems.items():
            fitted[name], sums, sample = self._fit(subsystem, others, len(others))
            own = spread(lambda voice, by=fitted[name]: by.embed(voice).sum(axis=0), voices)  # type: ignore[misc]
            parts.append(_directions(np.vstack([*own, sums[: len(others)]]), sample))
        enrolled, cohort = np.split(np.hstack(parts), [len(voices)])
        embedder = replace(embedder, subsystems=fitted)
        tests, places = np.unique(given.pairs[:, 1], return_inverse=True)

        def embed(samples: np.ndarray) -> np.ndarray:
            return embedder.of_samples(samples, {}).vectors.mean(axis=0)

        tested = np.array(spread(embed, given.of(tests.tolist())))
        mean, deviation = cohort_moments(tested, cohort, len(cohort))[:, places]
        return (dots(enrolled, tested, np.c_[given.pairs[:, 0], places]) - mean) / deviation

    @property
    def needs_background(self) -> bool:
        return True

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        """A score is how many deviations a voice stands above the others, as a mean over chunks."""
        embedder = cast(Supervectors, features)
        parts = list(zip(embedder.subsystems, embedder.columns, strict=True))
        labels, cohort = (len(each[parts[0][0]]) for each in (parameters, parameters.shared))

        def scores(vectors: np.ndarray) -> np.ndarray:
            similarities = np.zeros((labels + cohort, len(vectors)), np.float32)
            for name, columns in parts:
                if (own := vectors[:, columns].T).any():
                    similarities[:labels] += parameters[name] @ own
                    similarities[labels:] += parameters.shared[name] @ own
            return self._tnorm(similarities)[:labels].mean(axis=1)

        return lambda speech: np.array(list(map(scores, speech)))

    def vectors_needed(self) -> int:
        return 1

    def _tnorm(self, similarities: np.ndarray) -> np.ndarray:
        """T-norm of (voices, chunks), with every voice but a chunk's best as its cohort."""
        others = np.sort(similarities, axis=0)[:-1]
        count = len(others) + self.tnorm_voices
        mean = others.sum(axis=0) / count
        scatter = np.square(others - mean).sum(axis=0) + self.tnorm_voices * self.tnorm_spread**2
        return (similarities - mean) / np.sqrt(scatter / count)


def _signals(embedder: Supervectors, voices: Iterable[Sequence[np.ndarray]]) -> list[list[Signal]]:
    return [[each for samples in own for each in embedder.chunks(samples)[0]] for own in voices]


def _directions(sums: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """λ(XᵀX + λI)⁻¹ sums, by Woodbury's identity: what many chunks share counts for less."""
    gram = (sample @ sample.T).astype(float) + _RIDGE * np.eye(len(sample))
    shares = np.linalg.solve(gram, sample @ sums.T).astype(np.float32)
    directions = sums - shares.T @ sample
    directions /= np.sqrt(np.abs(np.einsum("ij,ij->i", directions, sums)))[:, None] + 1e-12
    return directions


def _perturbed(voices: Sequence[Sequence[Signal]]) -> list[list[Signal]]:
    """VTLP copies of a group's own voices: impostors at its microphones."""
    others = []
    for number, amount in enumerate(np.linspace(*_WARPS, max(_FEWEST_VOICES - len(voices), 0))):
        turn, index = divmod(number, len(voices))
        warp = (-1) ** (turn + index) * float(amount)
        others.append([each._replace(warp=warp) for each in evenly(voices[index], _WARPED_CHUNKS)])
    return others
