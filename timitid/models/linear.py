"""A linear classifier: linear discriminant analysis (LDA) with a shrunken covariance."""

from dataclasses import dataclass

import numpy as np

from timitid.models.base import Parameters
from timitid.models.pooled import Comparer, Labelled, PooledModel
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Linear(PooledModel):
    name = "linear"
    usual_features = "hidden-states"

    shrinkage: float = setting(0.5, 0.001, 1.0)  # of the covariance, towards its diagonal

    def fit_scaled(self, clean: Labelled, calls: Labelled | None) -> Parameters:
        within, centre = clean.scatter / len(clean.vectors), clean.means.mean(axis=0)
        diagonal = within.diagonal() + 1e-3 * clean.vectors.var(axis=0).mean() + 1e-12
        within = (1 - self.shrinkage) * within + self.shrinkage * np.diag(diagonal)
        weights = np.linalg.solve(within, (clean.means - centre).T).T
        bias = -np.einsum("ld,ld->l", weights, clean.means + centre) / 2
        return Parameters({"weights": weights, "bias": bias})

    def comparer(self, parameters: Parameters) -> Comparer:
        return lambda vectors: vectors @ parameters["weights"].T + parameters["bias"]
