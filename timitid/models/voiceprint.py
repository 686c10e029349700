"""The voiceprint: supervectors fitted to the group, a ridge back end, and T-norm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from timitid.features.base import Features
from timitid.features.supervector import Supervectors
from timitid.features.supervector.cepstra import Signal
from timitid.models.base import Model, Parameters, Scorer, Voices, amounts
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
        signals = [
            [signal for samples in own for signal in embedder.chunks(samples)[0]]
            for own in (*voices.values(), *cohort.values())
        ]
        labels, real = len(voices), len(signals)
        if self.trait == "voice":
            signals += _perturbed(signals[:labels])
        parameters, fitted = Parameters(), {}
        for name, subsystem in embedder.subsystems.items():
            fitted[name], sums, sample, owners = subsystem.fit(signals, self.size)
            if self.trait == "voice":
                # Or the ridge would turn down the very voices that it has heard most of.
                most = _RIDGE_CHUNKS * (1 + len(subsystem.noises))
                sample *= np.sqrt(np.minimum(most / np.bincount(owners)[owners, None], 1))
            directions = _directions(sums, sample)
            parameters[name], parameters.shared[name] = directions[:labels], directions[labels:real]
            del sample
        width = sum(subsystem.width for subsystem in fitted.values())
        parameters.training = amounts(voices.values(), map(len, signals[:labels]), width)
        return replace(embedder, subsystems=fitted), parameters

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
