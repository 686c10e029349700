"""Two-covariance probabilistic linear discriminant analysis (PLDA), fitted to the group."""

from dataclasses import dataclass

import numpy as np

from timitid.kernels.plda import diagonalise, expectations, fit_covariances
from timitid.models.base import Parameters
from timitid.models.pooled import Comparer, Factors, Labelled, Verifier
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Plda(Verifier):
    name = "plda"

    iterations: int = setting(10, 1, 1000)
    prior_vectors: float = setting(2000.0, 0.1, 1e6)  # isotropic ones, in each covariance

    def fit_scaled(self, clean: Labelled, calls: Labelled | None) -> Parameters:
        means, counts = clean.means, clean.counts.astype(float)
        origin = means.sum(axis=0) / (len(means) + self.prior_vectors)
        statistics = (means - origin).astype(float), counts, clean.scatter
        basis, ratios = diagonalise(
            *fit_covariances(*statistics, self.prior_vectors, self.iterations)
        )
        shared = {"origin": origin, "basis": basis, "ratios": ratios}
        return Parameters({"mean": means, "count": counts}, shared=shared)

    def comparer(self, parameters: Parameters) -> Comparer:
        (enrol, test), means = _factors(**parameters.shared), parameters["mean"]
        labels = enrol(means, parameters["count"]).T
        return self.normalised(lambda vectors: test(vectors) @ labels, means)

    def factors(self, background: Labelled | None) -> Factors:
        assert background
        return _factors(**self.fit_scaled(background, None).shared)


def _factors(origin: np.ndarray, basis: np.ndarray, ratios: np.ndarray, **_: object) -> Factors:
    """The log likelihood ratio (LLR) of a label's voice against anybody's."""

    def enrol(means: np.ndarray, counts: np.ndarray) -> np.ndarray:
        voices, variances = expectations((means - origin) @ basis, counts, ratios)
        precisions = 1 / (1 + variances)
        squares, linear = (1 / (1 + ratios) - precisions) / 2, voices * precisions
        constant = (np.log(precisions * (1 + ratios)) - voices * linear).sum(axis=1) / 2
        return np.column_stack([squares, linear, constant])

    def test(vectors: np.ndarray) -> np.ndarray:
        projected = (vectors - origin) @ basis
        return np.column_stack([projected**2, projected, np.ones(len(vectors))])

    return enrol, test
