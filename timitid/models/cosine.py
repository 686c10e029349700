"""The cosine to each label's mean embedding, after a light whitening that suits the group."""

from dataclasses import dataclass

import numpy as np

from timitid.features.postprocessing import unit
from timitid.models.base import Parameters
from timitid.models.pooled import Comparer, Factors, Labelled, Verifier
from timitid.settings import setting

# The vectors, and the labels, at which each covariance counts half as much as it can.
_WITHIN_PRIOR, _BETWEEN_PRIOR = 400, 100
_CALLS = 0.85  # in a narrow band every voice is nearer, so its cosines count less


@dataclass(frozen=True, kw_only=True)
class Cosine(Verifier):
    name = "cosine"

    whiten: float = setting(0.4, 0.0, 0.95)  # 0 is the plain cosine
    telephone: bool = setting(True)  # enrol telephone copies too

    @property
    def copies(self) -> bool:
        return self.telephone

    def fit_scaled(self, clean: Labelled, calls: Labelled | None) -> Parameters:
        parameters = Parameters({"mean": clean.means}, shared={"whitening": self._whitening(clean)})
        if calls:
            parameters["call_mean"] = calls.means
            parameters.shared["call_whitening"] = self._whitening(calls)
        return parameters

    def comparer(self, parameters: Parameters) -> Comparer:
        means, shared = parameters["mean"], parameters.shared
        wide = self.normalised(_cosines(means, shared["whitening"]), means)
        if (calls := parameters.get("call_mean")) is None:
            return wide
        # A telephone moves every voice one way. That direction tells a call, and is projected out.
        usual, heard = unit(np.array([means.mean(axis=0), calls.mean(axis=0)]))
        (line,) = unit((heard - (heard @ usual) * usual)[None])
        whitening = shared["call_whitening"] - np.outer(line, line @ shared["call_whitening"])
        narrow = self.normalised(_cosines(calls, whitening), calls)
        halfway = calls.mean(0) @ line / 2

        def scores(vectors: np.ndarray) -> np.ndarray:
            found = wide(vectors)
            if (called := vectors @ line > halfway).any():
                found[called] = _CALLS * narrow(vectors[called])
            return found

        return scores

    def factors(self, background: Labelled | None) -> Factors:
        if background is None or not self.whiten:
            return lambda means, _: unit(means), unit
        voices, whitening = background.means, self._whitening(background)
        origin = voices.sum(axis=0) / (len(voices) + _BETWEEN_PRIOR)

        def whitened(vectors: np.ndarray, _: object = None) -> np.ndarray:
            return unit((vectors - origin) @ whitening)

        return whitened, whitened

    @property
    def needs_background(self) -> bool:
        return self.asnorm > 1

    def _whitening(self, enrolled: Labelled) -> np.ndarray:
        """Within-class covariance normalisation (WCCN), and the same for what voices share."""
        count, width = enrolled.vectors.shape
        voices = enrolled.means - enrolled.means.mean(axis=0)
        within = self.whiten * count / (count + _WITHIN_PRIOR)
        between = self.whiten * len(voices) / (len(voices) + _BETWEEN_PRIOR)
        covariance = (1 - within) * np.eye(width)
        for share, scatter in (within, enrolled.scatter), (between, voices.T @ voices):
            covariance += share * width * scatter / (np.trace(scatter) + 1e-6)
        return np.linalg.inv(np.linalg.cholesky(covariance)).T.astype(np.float32)


def _cosines(means: np.ndarray, whitening: np.ndarray) -> Comparer:
    voices = unit(means @ whitening)
    return lambda vectors: unit(vectors @ whitening) @ voices.T
