"""From segments to speakers' turns: group them, then place each change to a twelfth of a second."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from timitid.audio.vad import FRAME_RATE
from timitid.diarization.segmenting import MFCC, Segments
from timitid.kernels.ergodic import best_path
from timitid.models.gmm import Gmm
from timitid.models.speech import Speech
from timitid.pipeline.calibration import reliability
from timitid.pipeline.grouping import Embeddings, cosines, evidence, renumbered, speakers_of

_STAY = 0.7  # the HMM's loop between segments, which a pause halves
_NOBODY = 0.3  # a segment that is less like every speaker is some other sound
_GMM = Gmm(size=8, variance_floor=0.1, iterations=5)
# In frames: a step of the fine search, a pause there, one within a turn, and a turn's margin.
_STEP, _PAUSE, _BRIDGED, _MARGIN = 8, 10, 200, 20
# In nats: a change, and in a pause; and the most that a frame counts. Then each model's weight.
_CHANGE, _CHANGE_IN_PAUSE, _MOST, _OF_GMM, _OF_NETWORK = 3.5, 2.0, 3.0, 0.1, 0.01


class Turn(NamedTuple):
    start: float
    end: float
    speaker: int
    channel: int


def turns_of(
    channels: Mapping[int, Segments], seconds: float, count: int | None
) -> tuple[list[Turn], Embeddings, np.ndarray]:
    """The turns in order of time; and all the segments' embeddings, with their speakers."""
    sizes, vectors, narrow = map(
        np.concatenate, zip(*(c[2:] for c in channels.values()), strict=True)
    )
    found = Embeddings(vectors, sizes / FRAME_RATE + 0.05)
    sides = np.repeat(np.arange(len(channels)), [len(own.sizes) for own in channels.values()])
    paused = [
        np.diff(own.frames, prepend=-99)[own.sizes.cumsum() - own.sizes] > 30
        for own in channels.values()
    ]
    stays = _STAY / (1 + np.concatenate(paused))
    if count == len(channels):
        speakers = sides
    else:
        speakers = speakers_of(found, stays, count, narrow.mean() > 0.5)
        speakers = speakers if count else renumbered(speakers * len(channels) + sides)
    near = cosines(found, speakers)
    alone = np.bincount(speakers)[speakers] == 1
    spoken = (near.max(axis=1) > _NOBODY * reliability(found.seconds)) | alone
    turns: list[Turn] = []
    for side, (channel, own) in enumerate(channels.items()):
        rows = sides == side
        frames, who = _resegmented(
            own,
            speakers[rows],
            evidence(near, found)[rows],
            spoken[rows] | (not spoken[rows].any()),
        )
        turns += (Turn(*each, channel) for each in _joined(frames, who, seconds))
    return sorted(turns), found, speakers


def _resegmented(
    own: Segments, speakers: np.ndarray, evidence: np.ndarray, spoken: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Frames and their speakers, by the network's evidence and a small GMM of each one's MFCCs."""
    kept = np.repeat(spoken, own.sizes)
    segment, frames = np.repeat(np.arange(len(spoken)), own.sizes)[kept], own.frames[kept]
    if len(present := np.unique(speakers[spoken])) == 1:
        return frames, speakers[segment]
    cepstra, pauses = own.cepstra[kept], np.diff(frames, prepend=0) > _PAUSE
    starts = np.union1d(np.arange(0, len(frames), _STEP), np.flatnonzero(pauses))
    steps = Speech(cepstra, np.append(starts, len(frames)))
    mixtures = _GMM.fit([Speech.join([cepstra[speakers[segment] == n]]) for n in present], MFCC)
    scores = _GMM.scorer(mixtures, MFCC)(steps)
    scores = _OF_GMM * np.maximum(scores - scores.max(axis=1, keepdims=True), -_MOST)
    scores += _OF_NETWORK * evidence[:, present][segment[starts]]
    penalties = np.where(pauses[starts], _CHANGE_IN_PAUSE, _CHANGE)
    path = best_path(scores * steps.lengths[:, None], penalties)
    # The search moves changes. It must not take away all that somebody said.
    lost = ~np.isin(speakers[segment], present[path])
    return frames, np.where(lost, speakers[segment], np.repeat(present[path], steps.lengths))


def _joined(
    frames: np.ndarray, who: np.ndarray, seconds: float
) -> Iterator[tuple[float, float, int]]:
    lasts = np.flatnonzero((np.diff(who) != 0) | (np.diff(frames) > _BRIDGED))
    firsts, ends = np.r_[0, lasts + 1], frames[np.r_[lasts, -1]] + 1
    between = (frames[firsts[1:]] + ends[:-1]) // 2
    starts = np.maximum(frames[firsts] - _MARGIN, np.r_[0, between]) / FRAME_RATE
    ends = np.minimum(ends + _MARGIN, np.r_[between, int(seconds * FRAME_RATE)]) / FRAME_RATE
    return zip(starts.tolist(), ends.tolist(), who[firsts].tolist(), strict=True)
