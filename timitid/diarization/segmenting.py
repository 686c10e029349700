"""A recording as short segments of speech with their embeddings. It is never held whole."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio, mixed, resample
from timitid.audio.degrade import TELEPHONE_RATE
from timitid.audio.examine import measure_band
from timitid.audio.limits import Block
from timitid.audio.vad import FRAME_RATE, moving_mean
from timitid.errors import AudioError
from timitid.features.base import Features
from timitid.features.mfcc import Mfcc
from timitid.features.postprocessing import unit
from timitid.features.screening import voicing
from timitid.models.seg import Seg
from timitid.models.speech import Speech
from timitid.parallel import spread

MFCC = Mfcc(cepstra=20, bands=32)
_STRETCH = 90  # seconds that are analysed at once
_DEPTH, _APART = 35, 15  # dB: of speech below the loud frames, and between two channels
# In frames: the reach of a vowel, a pause within a segment, the shortest one, and its margin.
_REACH, _PAUSE, _SHORTEST, _MARGIN = 30, 30, 20, 10
_STEP = 5  # frames that are averaged before SEG cuts them, into 0.5 to 2 s
_SEG = Seg(min_duration=10, max_duration=40, segment_penalty=5)


class Segments(NamedTuple):
    """One channel's. Only frames of speech are listed."""

    frames: np.ndarray  # (frames,) their numbers in the recording
    cepstra: np.ndarray  # (frames, 20)
    sizes: np.ndarray  # (segments,) how many of them each has
    vectors: np.ndarray  # (segments, width)
    narrow: np.ndarray  # (segments,) whether it has a telephone's band


def segments_of(blocks: Iterable[Block], network: Features) -> tuple[dict[int, Segments], float]:
    """By channel, which is 0 unless people have one each; and the recording's seconds."""
    found, seconds, apart = dict[int, list[Segments]](), 0.0, None
    for frames, rate in _stretches(blocks):
        first, seconds = round(seconds * FRAME_RATE), seconds + len(frames) / rate
        if not np.isfinite(frames.sum()):
            raise AudioError("some samples are NaN or infinite")
        if len(frames) < rate * _SHORTEST / FRAME_RATE or not np.ptp(frames, axis=0).any():
            continue
        levels = np.array([_levels(Audio(each, rate)) for each in frames.T])
        if apart is None:
            second, loudest = np.sort(levels, axis=0)[[-min(len(levels), 2), -1]]
            apart = (
                np.median((loudest - second)[loudest > np.percentile(loudest, 90) - 10]) > _APART
            )
        for channel in range(1, len(levels) + 1) if apart else [0]:
            try:
                audio = mixed(lambda: [(frames, rate)], channel)  # noqa: B023
            except AudioError:  # this channel is silent here
                continue
            own = levels[channel - 1] > levels.max(axis=0) - _APART if apart else None
            if part := _segments(audio, own, network):
                found.setdefault(channel, []).append(part._replace(frames=part.frames + first))
    if not seconds:
        raise AudioError("it holds no samples")
    joined = {n: Segments(*map(np.concatenate, zip(*own, strict=True))) for n, own in found.items()}
    return joined, seconds


def _stretches(blocks: Iterable[Block]) -> Iterator[Block]:
    held: list[np.ndarray] = []
    for frames, rate in blocks:
        if sum(map(len, held)) > _STRETCH * rate:
            yield np.concatenate(held), rate
            held = []
        held.append(frames)
    if held:
        yield np.concatenate(held), rate


def _levels(audio: Audio) -> np.ndarray:
    """In dB, for each frame."""
    starts = np.arange(0, len(audio.samples) - 1, audio.rate / FRAME_RATE).astype(int)
    centred = audio.samples - audio.samples.mean()
    return 10 * np.log10(moving_mean(np.add.reduceat(centred * centred, starts), 3) + 1e-10)


def _segments(audio: Audio, own: np.ndarray | None, network: Features) -> Segments | None:
    """Speech is loud, and near a vowel. `own` marks the frames that are no other channel's echo."""
    samples, hop = MFCC.samples(audio), MFCC.hop_length
    padded = np.pad(samples, (hop, 4 * hop))  # so that frame t is centred on the tth hop
    levels = _levels(Audio(samples, MFCC.rate))[: len(samples) // hop]
    quiet, loud = np.percentile(levels, [5, 95])
    heard = levels > max(loud - _DEPTH, quiet + (loud - quiet) / 3)
    heard &= (True if own is None else own[: len(heard)]) & (loud > quiet + 3)
    vowels = moving_mean(heard & voicing(Audio(padded, MFCC.rate))[: len(heard)], 2) > 0.7
    speech = np.flatnonzero(heard & (moving_mean(vowels, _REACH) > 0))
    runs = np.split(speech, np.flatnonzero(np.diff(speech) > _PAUSE + 1) + 1)
    if not (runs := [run for run in runs if len(run) and run[-1] - run[0] >= _SHORTEST]):
        return None
    cepstra = MFCC.analyse(padded, {})[0]
    scaled = cepstra / (cepstra[speech].std(axis=0) + 1e-3)
    parts = list(chain(*(_cut(run, scaled) for run in runs)))

    def embed(part: np.ndarray) -> np.ndarray:
        span = samples[max(part[0] - _MARGIN, 0) * hop : (part[-1] + 1 + _MARGIN) * hop]
        return network.of_samples(resample(Audio(span, MFCC.rate), network.rate), {}).vectors[0]

    frames, vectors = np.concatenate(parts), unit(np.array(spread(embed, parts)))
    narrow = np.full(len(parts), 2 * measure_band(audio) <= TELEPHONE_RATE)
    return Segments(frames, cepstra[frames], np.array(list(map(len, parts))), vectors, narrow)


def _cut(run: np.ndarray, cepstra: np.ndarray) -> list[np.ndarray]:
    """By the first paper's eq. 3, which cuts where the spectrum's mean changes."""
    if (steps := (run[-1] - run[0]) // _STEP) <= _SEG.max_duration:
        return [run]
    means = cepstra[run[0] :][: steps * _STEP].reshape(steps, _STEP, -1).mean(axis=1)
    ends = run[0] + _STEP * (_SEG.segment(Speech.join([means])).ends[:-1] + 1)
    return [run[a:b] for a, b in pairwise([0, *run.searchsorted(ends), len(run)])]
