"""Group embeddings by voice: agglomerative clustering, then an ergodic HMM, as in VBx.

A unit embedding is taken as its voice's direction, times a reliability that grows with its seconds,
plus noise. The likeness of two groups estimates the cosine between their directions.
"""

import itertools
from typing import NamedTuple

import numpy as np

from timitid.kernels.ergodic import occupancies
from timitid.models.pairing import blockwise
from timitid.pipeline.calibration import reliability
from timitid.sequences import evenly

# Likenesses from which two groups are one voice. A telephone makes all voices more alike.
_SURELY, _ONE_SITTING, ANY_SITTING, BY_TELEPHONE = 0.8, 0.75, 0.6, 0.05
_PRIOR_PAIRS = 4  # of the usual agreement, in that of each group
_SHARPNESS = 20  # nats for a cosine of 1
_BRIEF, _LEAST = 1.5, 2.5  # seconds of a group at the start, and of a speaker
_ROUNDS = 3
_MANNER, _SMALL = 0.45, 0.25  # a likeness, and a share of the larger group
_USUAL = 0.85  # the agreement of one voice's recordings


class Embeddings(NamedTuple):
    vectors: np.ndarray  # of length 1
    seconds: np.ndarray

    def sums(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Of each group: its weighted vectors and weights, and its pairs' cosines and weights."""
        weights = reliability(self.seconds) ** 2
        order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
        weighted = self.vectors[order] * np.sqrt(weights[order, None], dtype=np.float32)
        sums = np.add.reduceat(weighted, counts.cumsum() - counts)
        totals = np.bincount(groups, weights)
        pairs = totals**2 - np.bincount(groups, weights**2)
        return sums, totals, np.einsum("kd,kd->k", sums, sums) - totals, pairs

    def voices(self, groups: np.ndarray, usual: float | None = None) -> np.ndarray:
        """Each group's direction, scaled so that noise does not lower its likeness to another."""
        sums, totals, cosines, pairs = self.sums(groups)
        usual = usual or (cosines.sum() + 1) / (pairs.sum() + 1)
        agreement = np.maximum((cosines + _PRIOR_PAIRS * usual) / (pairs + _PRIOR_PAIRS), 0.1)
        return sums / (totals * np.sqrt(agreement))[:, None].astype(np.float32)


def merged(
    found: Embeddings, groups: np.ndarray, least: float, fewest: int = 1, usual: float | None = None
) -> np.ndarray:
    """Join groups that are each other's nearest and `least` alike, down to the `fewest`."""
    while (count := groups.max() + 1) > fewest:
        voices = found.voices(groups, usual)

        def nearest(rows: np.ndarray, voices: np.ndarray = voices) -> np.ndarray:
            likeness = voices[rows] @ voices.T
            likeness[np.arange(len(rows)), rows] = -np.inf
            return np.column_stack([likeness.max(axis=1), likeness.argmax(axis=1)])

        likeness, others = blockwise(nearest, count, own := np.arange(count)).T
        others = others.astype(int)
        # The best go first, since a join may give another group a nearer neighbour.
        bar = max(least, likeness.max() - 0.05)
        joined = np.flatnonzero((others[others] == own) & (others < own) & (likeness >= bar))
        if not len(joined := joined[np.argsort(-likeness[joined])][: count - fewest]):
            break
        own[joined] = others[joined]
        groups = renumbered(own[groups])
    return groups


def voices_of(found: Embeddings, count: int | None = None) -> np.ndarray:
    """The voice of each whole recording."""
    groups = merged(found, np.arange(len(found.seconds)), _ONE_SITTING, count or 1, _USUAL)
    # Where many voices are all alike, as children's are, two must be more so to be one.
    voices = np.array(evenly(list(found.voices(groups, _USUAL)), 500))
    alike = np.median(voices @ voices.T) * max(len(voices) - 4, 0) / (len(voices) + 1)
    least = -np.inf if count else ANY_SITTING + (1 - ANY_SITTING) * alike
    return merged(found, groups, least, count or 1, _USUAL)


def speakers_of(
    found: Embeddings, stays: np.ndarray, count: int | None = None, narrow: bool = False
) -> np.ndarray:
    """The speaker of each segment of a recording. `stays` is the HMM's loop into each."""
    (vectors, seconds), fewest, groups = found, count or 1, np.arange(len(found.seconds))
    if len(groups) > 1:  # neighbours are mostly one voice, so they show what noise there is
        weights = reliability(seconds)
        likeness = np.einsum("nd,nd->n", vectors[1:], vectors[:-1]) / weights[1:] / weights[:-1]
        usual = float(np.clip(np.percentile(likeness, 70), 0.6, 1.5))
        groups = merged(found, groups, _SURELY + narrow * BY_TELEPHONE, fewest, usual)
    for rounds in itertools.count():
        amounts, late = np.bincount(groups, seconds), rounds >= _ROUNDS
        ranks = np.argsort(np.argsort(-amounts, kind="stable"))
        # Small groups go, at last a few at a time, since one speaker's may yet join.
        kept = amounts >= (_LEAST if late else _BRIEF)
        kept |= ranks < max(fewest, late * 0.9 * (len(ranks) - 1))
        if late:  # a small group that is much like a large one is only its other manner
            likeness = (voices := found.voices(groups)) @ voices.T - narrow * 2 * BY_TELEPHONE
            within = (likeness > _MANNER) & (amounts[:, None] < _SMALL * amounts)
            kept &= ~within.any(axis=1) | (ranks < fewest)
        likelihoods = np.exp(evidence(cosines(found, groups).compress(kept, axis=1), found))
        priors = (amounts[kept] + 1) / (amounts[kept] + 1).sum()
        after = renumbered(occupancies(likelihoods, priors, stays).argmax(axis=1))
        least = -np.inf if count and late and kept.all() else _ONE_SITTING + narrow * BY_TELEPHONE
        groups = merged(found, after if after.max() + 1 >= fewest else groups, least, fewest)
        if late and groups.max() + 1 == len(amounts):
            break
    return merged(found, groups, -np.inf, count) if count else groups


def cosines(found: Embeddings, groups: np.ndarray) -> np.ndarray:
    """(segments, groups): to each group's direction, as it would be without that segment."""
    sums, totals, *_ = found.sums(groups)
    weights, own = reliability(found.seconds), (np.arange(len(groups)), groups)

    def cosine(products: np.ndarray, squares: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return products / np.sqrt((np.abs(squares) + 0.05) * (totals + 0.01) / (totals + 0.15))

    products, squares = found.vectors @ sums.T, np.einsum("kd,kd->k", sums, sums)
    without = squares[groups] - 2 * weights * products[own] + weights**2
    result = cosine(products, squares, totals.astype(np.float32))
    result[own] = cosine(products[own] - weights, without, totals[groups] - weights**2)
    return result


def evidence(cosines: np.ndarray, found: Embeddings) -> np.ndarray:
    """Log likelihoods, less each segment's best."""
    behind = cosines - cosines.max(axis=1, keepdims=True)
    return _SHARPNESS * behind * reliability(found.seconds)[:, None]


def renumbered(groups: np.ndarray) -> np.ndarray:
    """From 0, in the order in which they first come."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]
