"""Mistakes in an enrolment: somebody else's recording, two people in one, one under two names."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from timitid.audio.decode import Audio
from timitid.audio.degrade import TELEPHONE_RATE
from timitid.errors import AudioError
from timitid.features.networks.embedding import Embedding
from timitid.features.postprocessing import unit
from timitid.features.screening import is_synthetic
from timitid.models.pooled import Labelled
from timitid.pipeline.calibration import COSINE
from timitid.pipeline.enrolment import Chunk, Enrolment
from timitid.pipeline.trained import Trained
from timitid.recognition.judging import MOST_SECONDS, Judge
from timitid.sequences import evenly, grouped

# Cosines, as shares of what one voice gives for so much speech.
_ANOTHER_VOICE, _TWO_VOICES, _SAME_VOICE = 0.55, 0.62, 0.66
_MARGIN = 0.03  # by which another label must be nearer to a recording than its own is
_LEAST_SHARE = 0.15  # of a recording's chunks, for a second voice
_SURE, _UNLIKE, _JUDGED = 1.5, -2.5, 8  # for other models: nats, an LLR, and chunks


def doubts(trained: Trained, before: Trained | None) -> list[str]:
    """A sentence for each doubtful recording or label, among those that were just read."""
    enrolment = trained.enrolment
    if not (enrolment and trained.calibration):
        return []
    if isinstance(trained.features, Embedding):
        found = list(by_embeddings(enrolment))
    else:
        found = list(_by_scores(enrolment, before)) if before and before.calibration else []
    # No model tells the built-in voices apart as surely as it does people.
    return [doubt for doubt, chunk in found if not _synthetic(chunk)]


def by_embeddings(enrolment: Enrolment) -> Iterator[tuple[str, Chunk]]:
    by_label = enrolment.by_label()
    every = Labelled.of([[chunk.vectors[0] for chunk in own] for own in by_label.values()])
    vectors, names = unit(every.vectors), list(by_label)
    means, ends = unit(every.means), every.counts.cumsum()
    amounts = np.array([sum(c.length for c in own) for own in by_label.values()]) / enrolment.rate
    for index, (label, chunks) in enumerate(by_label.items()):
        if not (new := [row for row, chunk in enumerate(chunks) if chunk.clip]):
            continue
        own = vectors[ends[index] - len(chunks) : ends[index]]
        seconds = np.array([chunk.length for chunk in chunks]) / enrolment.rate
        narrow = np.array([2 * chunk.band <= TELEPHONE_RATE for chunk in chunks])
        likeness = own @ means.T / COSINE.expected(amounts, seconds[:, None])
        likeness[:, index] = -1
        nearest = (overall := likeness[new].mean(axis=0)).argmax()
        usual = (overall.sum() + 1 - overall[nearest]) / max(len(names) - 1, 1)
        if overall[nearest] > _SAME_VOICE + max(usual, 0) / 2:
            yield f"{label} sounds like {names[nearest]}", chunks[new[0]]
            continue
        for rows in grouped(new, [chunk.recording for chunk in chunks].__getitem__).values():
            chunk = chunks[rows[0]]  # a call is unlike the same voice in a wide band
            rest = np.setdiff1d(np.flatnonzero(narrow == narrow[rows[0]]), rows)
            name = chunk.clip and chunk.clip.name
            if _two_voices(own[rows], seconds[rows]):
                yield f"{name} seems to hold several voices, which `diarize` would part", chunk
            elif len(rest):
                fit = _likeness(own[rows], seconds[rows], own[rest], seconds[rest])
                if fit < max(_ANOTHER_VOICE, likeness[rows].mean(axis=0).max() - _MARGIN):
                    yield f"{name} does not sound like the rest of {label}", chunk


def _two_voices(vectors: np.ndarray, seconds: np.ndarray) -> bool:
    """Whether the chunks fall into two unlike groups, about the two that are least alike.

    On real talks this notices more of an enrolment than the clustering that `identify` uses does.
    """
    if len(vectors) < 2:
        return False
    one, other = np.unravel_index((vectors @ vectors.T).argmin(), (len(vectors),) * 2)
    side = vectors @ (vectors[one] - vectors[other]) > 0
    side = side if side.mean() <= 0.5 else ~side
    if side.mean() < _LEAST_SHARE:
        return False
    return _likeness(vectors[side], seconds[side], vectors[~side], seconds[~side]) < _TWO_VOICES


def _likeness(some: np.ndarray, seconds: np.ndarray, rest: np.ndarray, theirs: np.ndarray) -> float:
    cosines = some @ unit(rest.sum(axis=0)[None])[0]
    return float(np.mean(cosines / COSINE.expected(theirs.sum(), seconds)))


def _by_scores(enrolment: Enrolment, before: Trained) -> Iterator[tuple[str, Chunk]]:
    """Without a network, new speech can only be set against the model as it was."""
    judge, names = Judge(before), before.labels
    bar = before.calibration.threshold() + _SURE if before.calibration else 0

    def llrs(chunks: Sequence[Chunk]) -> np.ndarray:
        found = []
        for chunk in evenly(chunks, _JUDGED):
            with suppress(AudioError):
                found.append(judge.weigh(Audio(chunk.signal, enrolment.rate)).llrs)
        return np.mean(found or [np.zeros(len(names))], axis=0)

    new = (chunk for chunk in enrolment.chunks if chunk.clip and not chunk.background)
    for label, chunks in grouped(new, lambda chunk: chunk.label).items():
        if label not in names:
            if (found := llrs(chunks)).max() > bar:
                yield f"{label} sounds like {names[found.argmax()]}", chunks[0]
            continue
        for own in grouped(chunks, lambda chunk: chunk.recording).values():
            found, index, name = llrs(own), names.index(label), own[0].clip and own[0].clip.name
            if found[index] < _UNLIKE or (found.argmax() != index and found.max() > bar):
                yield f"{name} does not sound like the rest of {label}", own[0]


def _synthetic(chunk: Chunk) -> bool:
    return chunk.clip is not None and is_synthetic(chunk.clip.read(most=MOST_SECONDS))
