"""A linear classifier: linear discriminant analysis (LDA) with a shrunken covariance."""

from dataclasses import dataclass

import numpy as np

from timitid.models.base import Parameters
from timitid.models.pooled import Comparer, Factors, Labelled, PooledModel
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Linear(PooledModel):
    name = "linear"
    usual_features = "hidden-states"

    shrinkage: float = setting(0.5, 0.001, 1.0)  # of the covariance, towards its diagonal

    def fit_scaled(self, clean: Labelled, calls: Labelled | None) -> Parameters:
        rows = self.factors(clean)[0](clean.means, clean.counts)
        return Parameters({"weights": rows[:, :-1].copy(), "bias": rows[:, -1].copy()})

    def factors(self, background: Labelled | None) -> Factors:
        assert background
        within, centre = background.scatter / len(background.vectors), background.means.mean(axis=0)
        diagonal = within.diagonal() + 1e-3 * background.vectors.var(axis=0).mean() + 1e-12
        within = (1 - self.shrinkage) * within + self.shrinkage * np.diag(diagonal)

        def enrol(means: np.ndarray, _: np.ndarray) -> np.ndarray:
            weights = np.linalg.solve(within, (means - centre).T).T
            return np.column_stack([weights, -np.einsum("ld,ld->l", weights, means + centre) / 2])

        return enrol, lambda vectors: np.column_stack([vectors, np.ones(len(vectors))])

    def comparer(self, parameters: Parameters) -> Comparer:
        return lambda vectors: vectors @ parameters["weights"].T + parameters["bias"]
