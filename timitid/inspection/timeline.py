"""A recording's events and segments, placed in its own time whatever frames were dropped."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio
from timitid.features import postprocessing
from timitid.features.base import FrameFeatures, Shared
from timitid.features.events import Decomposition, EventTargets
from timitid.models.seg import Segments
from timitid.paths import read_text

type Phone = tuple[float, float, str]  # start, end, label


class Events(NamedTuple):
    """The temporal decomposition of the frames that are not digital silence."""

    features: EventTargets
    positions: np.ndarray  # (frames,) each one's place among all the recording's frames
    energies: np.ndarray  # (frames,)
    lsfs: np.ndarray  # (frames, order)
    decomposition: Decomposition

    @property
    def frame_times(self) -> np.ndarray:
        return self.features.seconds(self.positions)

    @property
    def times(self) -> np.ndarray:
        return self.features.seconds(self.positions[self.decomposition.events])

    def loudest(self, seconds: float, start: float, end: float) -> float:
        """Where the loudest stretch of so many seconds begins, between `start` and `end`."""
        times = self.frame_times
        begins = np.clip(times, start, max(end - seconds, start))
        total = np.r_[0, np.cumsum(self.energies**0.25, dtype=float)]  # so that no click decides
        within = total[times.searchsorted(begins + seconds)] - total[times.searchsorted(begins)]
        return float(begins[within.argmax()])


class Intervals(NamedTuple):
    """Segments in seconds. One that reaches across dropped frames has an interval on each side."""

    start: np.ndarray
    end: np.ndarray
    segment: np.ndarray  # its number, from 0
    region: np.ndarray | None


def place(
    segments: Segments,
    positions: np.ndarray,
    features: FrameFeatures,
    samples: np.ndarray,
    shared: Shared,
) -> Intervals:
    """Give each frame that was kept to the segment of its nearest vector, at `positions`."""
    _, energies, frames = features.audible_frames(samples, shared)
    if features.drop_silence:
        loud = postprocessing.loud(energies, features.drop_silence)
        frames = np.union1d(frames[loud], positions)
    nearest = np.searchsorted((positions[:-1] + positions[1:]) / 2, frames)
    segment = np.searchsorted(segments.ends, nearest)
    lasts = np.flatnonzero((np.diff(segment) > 0) | (np.diff(frames) > 1))
    firsts, lasts = np.r_[0, lasts + 1], np.r_[lasts, len(frames) - 1]
    return Intervals(
        features.seconds(frames[firsts] - 0.5),
        features.seconds(frames[lasts] + 0.5),
        segment[firsts],
        segments.regions[segment[firsts]] if len(segments.regions) else None,
    )


def phones_of(path: Path, audio: Audio) -> list[Phone]:
    """From a file of TIMIT's beside the recording, if there is one. It counts samples at 16 kHz."""
    stem, phones, reached = path.name.partition(".")[0], list[Phone](), 0.0
    file = next(filter(Path.is_file, (path.with_name(stem + e) for e in (".phn", ".PHN"))), None)
    for *times, label in re.findall(r"(\d+)\s+(\d+)\s+(\S+)", read_text(file)) if file else ():
        start, end = (
            np.clip(int(n) / 16000, reached, len(audio.samples) / audio.rate) for n in times
        )
        if start < end:
            phones.append((float(start), reached := float(end), label))
    return phones
