"""Segmental HMMs: an ergodic model of left-to-right region HMMs (Afify, Gong and Haton, §5)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from timitid.features.base import Features
from timitid.kernels.baum_welch import fit_regions
from timitid.kernels.elementary import IMPOSSIBLE
from timitid.kernels.ergodic import align
from timitid.kernels.gaussians import density_terms, variance_floor
from timitid.kernels.viterbi import score_paths
from timitid.models.base import Parameters, Scorer
from timitid.models.mixtures import as_mixtures, centre_of, named
from timitid.models.seg import BLOCK_FRAMES, Seg, Segments, Trajectories
from timitid.models.speech import Speech
from timitid.parallel import spread
from timitid.settings import setting


class Regions(NamedTuple):
    trajectories: Trajectories
    segments: Segments
    mixtures: np.ndarray  # (regions, states, Gaussians, ·)
    transitions: np.ndarray  # (regions, states, states + 1): the last column leaves the region
    history: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Shmm1(Seg):
    name = "shmm1"
    gaussians: ClassVar[int] = 1

    states: int = setting(3, 2, 8)
    prior_frames: float = setting(4.0, 0.01, 1000.0)  # of the label, in every state
    bigram_prior: float = setting(0.5, 0.001, 1000.0)  # added to every pair's count
    refinements: int = setting(0, 0, 100)  # by the ergodic model's own segmentation

    def fit_label(self, speech: Speech) -> Parameters:
        trajectories, segments, mixtures, transitions, history = self._regions(speech)
        source = named(trajectories.mixture, trajectories.centre, self.points)
        arrays = named(mixtures, trajectories.centre) | {
            "transitions": transitions.astype(np.float32),
            "bigram": self._bigram(speech, segments).astype(np.float32),
        }
        training = {f"seg_{name}": array for name, array in source.items()} | {
            "rounds": trajectories.history,
            "likelihood": history,
            "segments": np.bincount(segments.regions, minlength=self.size),
        }
        return Parameters(arrays, training)

    def regions(self, speech: Speech, own: Parameters) -> Segments:
        seg = {name: own.training[f"seg_{name}"] for name in ("weights", "means", "variances")}
        return super().regions(speech, Parameters(seg))

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        centre, shape = centre_of(parameters["means"]), (0,) * self.states
        mixtures = as_mixtures(parameters, centre)
        by_gaussian = np.moveaxis(mixtures, 3, 1)
        by_gaussian = by_gaussian.reshape(-1, self.size * self.states, mixtures.shape[-1])
        terms = np.array([density_terms(rows, 1, True) for rows in by_gaussian.copy()])
        terms = terms.reshape(len(mixtures), self.gaussians, *terms.shape[1:])

        transitions = parameters["transitions"]
        entries = (parameters["bigram"] * transitions[:, :, -1, -1:]).swapaxes(1, 2)
        within = transitions[..., :-1].reshape(len(mixtures), self.size, -1)
        with np.errstate(divide="ignore"):
            moves = np.maximum(np.log(np.concatenate([entries, within], axis=2)), IMPOSSIBLE)
        moves = np.ascontiguousarray(moves, np.float32)
        return lambda speech: score_paths(
            shape, speech.vectors, speech.offsets, centre, terms, moves, self.beam
        )

    @cached_property
    def _key(self) -> Shmm1:
        return replace(self, beam=0.0)

    def _regions(self, speech: Speech) -> Regions:
        def train() -> Regions:
            found = self._fit(speech, self._start(speech))
            for _ in range(self.refinements):
                found = self._fit(speech, found._replace(segments=self._aligned(speech, found)))
            return found

        return speech.stage(self._key, train)

    def _aligned(self, speech: Speech, model: Regions) -> Segments:
        """The end of §5: the segments of the ergodic model's best path."""
        rows, moves = model.mixtures.reshape(-1, model.mixtures.shape[-1]), model.transitions
        terms = density_terms(rows, 1, True)[: len(rows)]
        entries = self._bigram(speech, model.segments)
        with np.errstate(divide="ignore"):
            logs = np.log(moves[..., :-1]), np.log(entries * moves[:, -1, -1:])

        def path(frames: np.ndarray) -> np.ndarray:
            x = frames - model.trajectories.centre
            scores = (np.c_[x, x * x] @ terms[:, :-1].T + terms[:, -1]).reshape(
                len(x), -1, self.gaussians
            )
            return align(np.logaddexp.reduce(scores, axis=2), *logs)

        regions, states = np.divmod(np.concatenate(list(map(path, speech))), self.states)
        ends = np.union1d(np.flatnonzero(np.diff(states) < 0), speech.offsets[1:] - 1)
        return Segments(ends, np.diff(ends, prepend=-1), regions[ends])

    def _start(self, speech: Speech) -> Regions:
        """A flat start: the first pass shares each segment among the states by position alone."""
        trajectories = self.trajectories(speech)
        segments = self._label(speech, trajectories.mixture, trajectories.centre)
        variance = variance_floor(*speech.moments, 1.0)
        mixtures = np.tile(np.r_[0 * variance, variance, 1], (self.size, self.states, 1, 1))
        allowed = np.triu(np.ones((self.states, self.states + 1)))
        allowed[:-1, -1] = 0
        transitions = np.tile(allowed / allowed.sum(axis=1, keepdims=True), (self.size, 1, 1))
        return Regions(trajectories, segments, mixtures, transitions, np.empty(0))

    def _fit(self, speech: Speech, start: Regions) -> Regions:
        """Baum-Welch, for each region on its own segments."""
        ends, durations, regions = start.segments
        order = np.argsort(regions, kind="stable")
        order = order[durations[order] > 1]  # one frame cannot both enter and leave
        offsets = np.searchsorted(regions[order], np.arange(self.size + 1))
        ends, durations, (centre, variance) = ends[order], durations[order], speech.moments
        pseudo = np.r_[0 * variance, variance, 1] * self.prior_frames / self.gaussians
        prior = pseudo, variance_floor(centre, variance, self.variance_floor)
        mixtures, transitions = start.mixtures.copy(), start.transitions.copy()
        history = np.full((self.size, self.iterations), np.nan)

        def fit(first: int, last: int) -> None:
            own = mixtures[first:last].reshape(last - first, -1, len(pseudo))
            fit_regions(
                (0,) * self.states,
                speech.vectors,
                centre,
                (ends, durations, offsets[first : last + 1]),
                prior,
                (own, transitions[first:last]),
                self.tolerance,
                history[first:last],
            )

        if len(speech.vectors) <= BLOCK_FRAMES:
            fit(0, self.size)
        else:
            spread(lambda region: fit(region, region + 1), np.argsort(np.diff(offsets)))
        # A region that has converged keeps its last likelihood while the others go on.
        total = np.fmax.accumulate(history, axis=1).sum(axis=0) / len(speech.vectors)
        total[np.isnan(history).all(axis=0)] = np.nan
        return start._replace(mixtures=mixtures, transitions=transitions, history=total)

    def _bigram(self, speech: Speech, segments: Segments) -> np.ndarray:
        """[i, j] = P(region j follows | region i ends), from pairs within an utterance."""
        utterances = np.searchsorted(speech.offsets, segments.ends, side="right")
        pairs = (segments.regions[:-1] * self.size + segments.regions[1:])[np.diff(utterances) == 0]
        counts = np.bincount(pairs, minlength=self.size**2).reshape(self.size, -1)
        smoothed = counts + self.bigram_prior
        return smoothed / smoothed.sum(axis=1, keepdims=True)


@dataclass(frozen=True, kw_only=True)
class Shmm2(Shmm1):
    name = "shmm2"
    gaussians = 2

    @cached_property
    def _single(self) -> Shmm1:
        return Shmm1.picking(self.values())

    def _start(self, speech: Speech) -> Regions:
        """SHMM1, with an empty Gaussian beside each, which Baum-Welch first splits it into."""
        single = self._single._regions(speech)
        return single._replace(mixtures=np.concatenate([single.mixtures, 0 * single.mixtures], 2))
