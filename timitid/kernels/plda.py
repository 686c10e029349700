"""EM for two-covariance PLDA: x = y + e, with y ~ N(0, between) and e ~ N(0, within)."""

import numpy as np

from timitid.kernels.jit import kernel


def diagonalise(between: np.ndarray, within: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The basis in which `within` is the identity and `between` diagonal, and that diagonal."""
    whitening = np.linalg.inv(np.linalg.cholesky(within)).T
    ratios, rotation = np.linalg.eigh(whitening.T @ between @ whitening)
    return whitening @ rotation, np.maximum(ratios, 0)


@kernel
def expectations(
    means: np.ndarray, counts: np.ndarray, ratios: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The E-step, in that basis: the posterior mean and variances of each label's y."""
    voices, variances = np.empty_like(means), np.empty_like(means)
    for label in range(len(means)):
        for j in range(len(ratios)):
            variances[label, j] = ratios[j] / (1 + counts[label] * ratios[j])
            voices[label, j] = counts[label] * variances[label, j] * means[label, j]
    return voices, variances


def fit_covariances(
    means: np.ndarray, counts: np.ndarray, scatter: np.ndarray, prior: float, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """`between` and `within`, from each label's mean and count and the scatter about those means.

    Each also sees `prior` isotropic pseudo-observations, since labels are fewer than dimensions.
    """
    labels, total, identity = len(means), counts.sum(), np.eye(len(scatter)) / len(scatter)
    power = np.mean(np.square(means).sum(axis=1)) + 1e-6
    noise = (np.trace(scatter) + power) / (total - labels + 1)
    between, within = power * identity, noise * identity
    for _ in range(iterations):
        basis, ratios = diagonalise(between, within)
        voices, variances = expectations(projected := means @ basis, counts, ratios)
        back, errors = np.linalg.inv(basis), projected - voices
        of_voices = voices.T @ voices + np.diag(variances.sum(axis=0))
        of_errors = (errors.T * counts) @ errors + np.diag(counts @ variances)
        between = (back.T @ of_voices @ back + prior * power * identity) / (labels + prior)
        within = (back.T @ of_errors @ back + scatter + prior * noise * identity) / (total + prior)
    return between, within
