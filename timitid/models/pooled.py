"""What the back ends for embeddings share: one vector for an utterance, and AS-norm."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from timitid.features.base import Features
from timitid.features.postprocessing import unit
from timitid.models.base import Model, Parameters, Scorer
from timitid.models.pairing import Pairing, blockwise, cohort_moments, dots
from timitid.models.speech import Speech
from timitid.settings import setting

type Comparer = Callable[[np.ndarray], np.ndarray]  # vectors (n, width) to scores (n, labels)
# A score as an inner product: of a row from a label's mean and count, and one from a test vector.
type Factors = tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], Comparer]


class Labelled(NamedTuple):
    """Vectors, each with the number of its label. They are sorted by that, and none is missing."""

    vectors: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, by_label: Sequence[Sequence[np.ndarray]]) -> Labelled:
        labels = np.repeat(np.arange(len(by_label)), list(map(len, by_label)))
        return cls(np.array([vector for own in by_label for vector in own], np.float32), labels)

    @classmethod
    def at(cls, vectors: np.ndarray, by_label: Sequence[Sequence[int]]) -> Labelled:
        labels = np.repeat(np.arange(len(by_label)), list(map(len, by_label)))
        return cls(vectors[list(chain(*by_label))], labels)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels)

    @property
    def means(self) -> np.ndarray:
        counts = self.counts
        return np.add.reduceat(self.vectors, counts.cumsum() - counts) / counts[:, None].astype(
            "f4"
        )

    @property
    def scatter(self) -> np.ndarray:
        """Within the labels."""
        residuals = self.vectors - self.means[self.labels]
        return (residuals.T @ residuals).astype(float)


@dataclass(frozen=True, kw_only=True)
class PooledModel(Model):
    """A back end on one vector for each utterance. An enrolment keeps those, and no audio."""

    sizes = (1,)
    enrols = True
    ample = 60
    usual_features = "embedding"

    size: int = setting(1, 1, 1)

    @abstractmethod
    def fit_scaled(self, clean: Labelled, calls: Labelled | None) -> Parameters:
        """`calls` are telephone copies of some of the same speech."""

    @abstractmethod
    def comparer(self, parameters: Parameters) -> Comparer: ...

    @abstractmethod
    def factors(self, background: Labelled | None) -> Factors:
        """The same score for new labels, with all else fitted to the background."""

    def fit(self, speeches: Sequence[Speech], features: Features) -> Parameters:
        return self.fit_pooled(
            Labelled.of([list(map(features.pooled, s)) for s in speeches]), None, features
        )

    def fit_pooled(self, clean: Labelled, calls: Labelled | None, features: Features) -> Parameters:
        shared = _scaling(clean.vectors, features)
        parameters = self.fit_scaled(
            Labelled(_scaled(clean.vectors, shared), clean.labels),
            calls and Labelled(_scaled(calls.vectors, shared), calls.labels),
        )
        parameters.shared |= shared
        return parameters

    def paired(self, features: Features, given: Pairing) -> np.ndarray:
        vectors = np.concatenate(given.utterances)  # which are pooled already
        others = list(chain(*given.background))
        shared = _scaling(vectors[others], features) if others else {}
        vectors = blockwise(partial(_scaled, shared=shared), width := vectors.shape[1], vectors)
        background = Labelled.at(vectors, given.background) if others else None
        # An enrolment of one utterance is that row, so AS-norm takes its moments only once.
        several, more = [own for own in given.enrolments if own[1:]], count(len(vectors))
        places = np.array([next(more) if own[1:] else own[0] for own in given.enrolments])
        counts = np.array([1.0] * len(vectors) + list(map(len, several)))
        if several:
            vectors = np.vstack([vectors, Labelled.at(vectors, several).means])
        sides = np.column_stack([places[given.pairs[:, 0]], given.pairs[:, 1]])
        rows, pairs = np.unique(sides, return_inverse=True)
        enrol, test = self.factors(background)
        tested = blockwise(lambda some: test(vectors[some]), width, rows)
        enrolled = blockwise(lambda some: enrol(vectors[some], counts[some]), width, rows)
        scores = dots(enrolled, tested, pairs)
        if background is None or (nearest := getattr(self, "asnorm", 0)) < 2:
            return scores
        cohort = enrol(background.means, background.counts.astype(float)).astype(np.float32)
        mean, deviation = cohort_moments(tested, cohort, nearest)
        return ((scores[:, None] - mean[pairs]) / deviation[pairs]).mean(axis=1)

    @property
    def needs_background(self) -> bool:
        return True

    def compare(self, parameters: Parameters) -> Comparer:
        """For vectors that are pooled already."""
        compare = self.comparer(parameters)
        return lambda vectors: compare(_scaled(vectors, parameters.shared))

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        compare = self.compare(parameters)
        # One at a time, since BLAS rounds a row differently beside others.
        return lambda speech: np.vstack([compare(features.pooled(each)[None]) for each in speech])


@dataclass(frozen=True, kw_only=True)
class Verifier(PooledModel):
    """A back end that compares a vector with each label's mean."""

    asnorm: int = setting(0, 0, 10_000)  # the nearest voices that are each cohort; 0 is no AS-norm

    def normalised(self, compare: Comparer, means: np.ndarray) -> Comparer:
        """Adaptive symmetric normalisation (AS-norm), with the other labels as the cohort."""
        if (size := min(self.asnorm, len(means) - 1)) < 2:
            return compare

        def moments(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nearest = np.sort(scores, axis=1)[:, -size - 1 : -1]  # the best is the voice itself
            return nearest.mean(axis=1), nearest.std(axis=1) + 1e-6

        mean, deviation = moments(compare(means).T)

        def scores(vectors: np.ndarray) -> np.ndarray:
            own_mean, own_deviation = moments(raw := compare(vectors))
            return ((raw - mean) / deviation + ((raw.T - own_mean) / own_deviation).T) / 2

        return scores


def _scaling(vectors: np.ndarray, features: Features) -> dict[str, np.ndarray]:
    """An embedding's axes are a network's own. Those of frames' statistics have any scale."""
    if not features.framed:
        return {}
    return {"centre": vectors.mean(axis=0), "scale": 1 / (vectors.std(axis=0) + 1e-6)}


def _scaled(vectors: np.ndarray, shared: dict[str, np.ndarray]) -> np.ndarray:
    return unit((vectors - shared.get("centre", 0)) * shared.get("scale", 1))
