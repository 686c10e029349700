"""Metrics of a (trials, labels) score matrix.

`truth` holds each trial's column, or -1 where its label has no model. A score that is NaN or
-inf was never computed.
"""

from typing import NamedTuple

import numpy as np

from timitid.evaluation.detection import Tradeoff

# The spread of fewer scores is too noisy to divide by.
FEWEST_LABELS_TO_SCALE = 10


class Decisions(NamedTuple):
    chosen: np.ndarray  # the winning column, or -1 if nothing was scored
    rank: np.ndarray  # of the true label, from 1; NaN if it was not scored
    margin: np.ndarray  # the true label's score less its best rival's; NaN if either is missing


def columns(labels: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """`truth`, from the names of the labels."""
    column = {label: index for index, label in enumerate(labels)}
    return np.array([column.get(label, -1) for label in truths])


def decide(matrix: np.ndarray, truth: np.ndarray) -> Decisions:
    """Choose a label for each trial. The true label loses every tie."""
    rivals = np.where(np.isfinite(matrix), matrix, -np.inf)
    trials, known = np.arange(len(truth)), truth >= 0
    own = np.where(known, rivals[trials, truth], -np.inf)
    rivals[trials[known], truth[known]] = -np.inf
    rival = rivals.argmax(axis=1)
    best = rivals[trials, rival]
    chosen = np.where(own > best, truth, np.where(best > -np.inf, rival, -1))
    own, best = (np.where(score > -np.inf, score, np.nan) for score in (own, best))
    rank = np.where(np.isnan(own), np.nan, 1 + (rivals >= own[:, None]).sum(axis=1))
    return Decisions(chosen, rank, own - best)


def balanced_accuracy(truth: np.ndarray, correct: np.ndarray) -> float:
    """The mean of the accuracies of the labels that were tested."""
    label = columns(np.array(list(dict.fromkeys(truth)), object), truth)
    return float(np.mean(np.bincount(label, correct) / np.bincount(label)))


def standardise(matrix: np.ndarray) -> np.ndarray:
    """Put each trial's scores relative to its other labels' (T-norm)."""
    scored = np.isfinite(matrix)
    count = np.maximum(scored.sum(axis=1, dtype=np.int32), 1).astype(matrix.dtype)
    relative = np.where(scored, matrix, 0)
    relative -= (relative.sum(axis=1, dtype=float) / count).astype(matrix.dtype)[:, None]
    relative *= scored
    if matrix.shape[1] >= FEWEST_LABELS_TO_SCALE:
        spread = np.sqrt(np.einsum("tl,tl->t", relative, relative) / count)
        relative /= np.where(spread > 0, spread, 1)[:, None]
    relative[~scored] = -np.inf
    return relative


def tradeoff(matrix: np.ndarray, truth: np.ndarray) -> Tradeoff | None:
    """Take every pair of trial and label as a claim, against one threshold.

    A true claim without a score is always a miss. Returns None unless there are both true and
    false claims.
    """
    true_claims = np.flatnonzero(truth >= 0), truth[truth >= 0]
    is_false = np.isfinite(matrix)
    targets = np.where(is_false[true_claims], matrix[true_claims], -np.inf)
    is_false[true_claims] = False
    impostors = matrix[is_false]
    return Tradeoff.of(targets, impostors) if len(targets) and len(impostors) else None
