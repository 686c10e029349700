"""SEG: a mixture of stochastic trajectories for each label (Afify, Gong and Haton, §3 and 4)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import Features
from timitid.kernels import segmentation
from timitid.kernels.clustering import BY_DENSITY, BY_POSTERIOR, assign, refine
from timitid.kernels.gaussians import density_terms, identity_terms, variance_floor
from timitid.kernels.segmentation import Search, score_segments
from timitid.kernels.tiles import by_vector
from timitid.kernels.trajectories import resample
from timitid.models.base import Parameters, Scorer
from timitid.models.gmm import Gaussians
from timitid.models.mixtures import Clusters, as_mixtures, centre_of, lbg, named
from timitid.models.speech import Speech, runs
from timitid.parallel import spread
from timitid.settings import setting

BLOCK_FRAMES = 2**14  # the unit of work in training


class Segments(NamedTuple):
    ends: np.ndarray  # each one's last vector
    durations: np.ndarray
    regions: np.ndarray  # each one's trajectory; empty where there is no model


class Trajectories(NamedTuple):
    mixture: np.ndarray
    centre: np.ndarray
    history: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Seg(Gaussians):
    name = "seg"
    sizes = (4, 8)

    size: int = setting(8, 1, 1024)
    points: int = setting(5, 1, 32)  # Q
    min_duration: int = setting(2, 1, 10)
    max_duration: int = setting(20, 1, 200)
    segment_penalty: float = setting(1.0, 0.0, 1000.0)  # eq. 3's, in total variances
    rounds: int = setting(5, 1, 1000)
    weight_by_duration: bool = setting(False)
    beam: float = setting(0.0, 0.0, 1e9)  # nats behind the best label; 0 drops none

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_duration < (least := 2 * self.min_duration - 1):
            raise TimitidError(
                f"With min_duration {self.min_duration}, max_duration must be at least {least}, "
                "or some utterances could not be cut into segments."
            )

    @cached_property
    def family(self) -> Seg:
        return Seg.picking(self.values() | {"size": 1, "beam": 0})

    def vectors_needed(self) -> int:
        return self.size * self.min_duration

    def fit_label(self, speech: Speech) -> Parameters:
        mixture, centre, history = self.trajectories(speech)
        return Parameters(named(mixture, centre, self.points), training={"rounds": history})

    def scorer(self, parameters: Parameters, features: Features) -> Scorer:
        centre, search = centre_of(parameters["means"]), self._search(segmentation.BY_MIXTURE)
        mixtures = as_mixtures(parameters, centre)
        terms = np.array([density_terms(mixture, self.points, True) for mixture in mixtures])
        beam = self.beam * self.points  # eq. 12 counts Q Gaussians for every frame
        return lambda speech: score_segments(
            speech.vectors, speech.offsets, centre, terms, search, beam, speech.offsets[:0]
        )

    def trajectories(self, speech: Speech) -> Trajectories:
        """§4.3, as a stage that SHMM1 and SHMM2 share."""
        return speech.stage((self.family, self.size), lambda: self._train(speech))

    def segment(self, speech: Speech) -> Segments:
        """Eq. 3: segments of little distortion, with no model."""
        durations = self._first_durations(speech)
        ends = np.flatnonzero(durations)
        return Segments(ends, durations[ends], ends[:0])

    def regions(self, speech: Speech, own: Parameters) -> Segments:
        """Eq. 14, by the parameters of one label."""
        centre = centre_of(own["means"])
        return self._label(speech, as_mixtures(own, centre), centre)

    def _label(self, speech: Speech, mixture: np.ndarray, centre: np.ndarray) -> Segments:
        """Eq. 14: segments, each with the trajectory that fits it best."""
        terms = density_terms(mixture, self.points, False)
        search = self._search(segmentation.BY_BEST_COMPONENT)
        durations, _ = _segmented(speech, centre, terms, search)
        ends = np.flatnonzero(durations)
        tiles = resample(speech.vectors, durations, self._lags, centre, False)
        regions = assign(tiles, density_terms(mixture, 1, False)).ravel()[: len(ends)]
        return Segments(ends, durations[ends], regions.astype(np.int64))

    def _train(self, speech: Speech) -> Trajectories:
        def resampled(durations: np.ndarray, centre: np.ndarray) -> np.ndarray:
            return resample(speech.vectors, durations, self._lags, centre, self.weight_by_duration)

        def start() -> Clusters:
            centre, variance = speech.moments
            tiles = resampled(self._first_durations(speech), centre)
            floor = variance_floor(centre, variance, self.variance_floor)
            return Clusters.start(tiles, centre, np.tile(floor, self.points))

        first = lbg(speech, self.family, start, self.size, BY_DENSITY, self.lbg_tolerance)
        mixture, history = first.mixture.copy(), np.full(self.rounds, np.nan)
        search, stopping = self._search(segmentation.BY_MIXTURE), (self.tolerance, self.iterations)
        before = np.empty(0)
        for index in range(self.rounds):  # steps 3 to 5
            terms = density_terms(mixture, self.points, True)
            durations, history[index] = _segmented(speech, first.centre, terms, search)
            if np.array_equal(durations, before):
                break
            tiles, before = resampled(durations, first.centre), durations
            refine(tiles, by_vector(tiles), mixture, first.floor, BY_POSTERIOR, *stopping)
        return Trajectories(mixture, first.centre, history)

    def _first_durations(self, speech: Speech) -> np.ndarray:
        centre, variance = speech.moments
        penalty = self.segment_penalty * float(variance.sum())
        search = self._search(segmentation.BY_CENTROID)
        search = search._replace(components=len(centre), penalty=penalty)
        return _segmented(speech, centre, identity_terms(len(centre)), search)[0]

    def _search(self, rule: int) -> Search:
        return Search(rule, self._lags, (0,) * self.points, self.min_duration, self.size, 0.0)

    @cached_property
    def _lags(self) -> np.ndarray:
        """Point i of d frames is the nearest to i(d − 1)/(Q − 1); a single point, the middle."""
        last, steps = np.maximum(np.arange(self.max_duration + 1) - 1, 0)[:, None], self.points - 1
        if not steps:
            return last // 2
        return last - (2 * np.arange(self.points) * last + steps) // (2 * steps)


def _segmented(
    speech: Speech, centre: np.ndarray, terms: np.ndarray, search: Search
) -> tuple[np.ndarray, float]:
    """The best segmentation, and its score for a vector."""
    frames, durations = speech.vectors, np.zeros(len(speech.vectors), np.int64)

    def total(offsets: np.ndarray) -> float:
        scores = score_segments(frames, offsets, centre, terms[None], search, 0.0, durations)
        return float((offsets[1:] - offsets[:-1]) @ scores[:, 0])

    blocks = [speech.offsets] if len(frames) <= BLOCK_FRAMES else _blocks(speech)
    return durations, sum(spread(total, blocks)) / len(frames)


def _blocks(speech: Speech) -> list[np.ndarray]:
    """The offsets of each block. Long recordings are parted, so that one can use every core."""
    long = np.flatnonzero(speech.lengths >= 2 * BLOCK_FRAMES)
    spans = zip(speech.offsets[long], speech.offsets[long + 1] - BLOCK_FRAMES + 1, strict=True)
    offsets = np.unique(np.hstack([speech.offsets, *(np.arange(*s, BLOCK_FRAMES) for s in spans)]))
    return runs(offsets, BLOCK_FRAMES)
