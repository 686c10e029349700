"""Enrolment speech: chunks of each recording, capped for each label, and kept for a later fit.

Under a cap, what is kept and its order depend only on which recordings were given: never on when.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched, chain, groupby
from typing import NamedTuple

import numpy as np

from timitid.audio import vad
from timitid.audio.decode import Audio, resample
from timitid.audio.examine import measure_band
from timitid.audio.recordings import Clip
from timitid.errors import AudioError
from timitid.parallel import spread
from timitid.pipeline.recipe import Recipe
from timitid.store.container import Arrays

_CHUNK_SECONDS, _COHORT_SECONDS = 3, 24
_TOTAL, _LEAST = 6 * 3600, 30  # seconds: many labels share the total, down to the least
_FULL_SCALE = 32767
_BATCH = 64  # recordings read between cappings


class Chunk(NamedTuple):
    """Sorting by the first four fields takes a chunk of each of a label's recordings in turn."""

    background: bool  # of the cohort, which is never named
    label: str
    turn: int
    recording: str  # a digest of its samples
    band: float
    source_rate: int
    samples: np.ndarray  # int16 under a cap, else float32

    @property
    def signal(self) -> np.ndarray:
        whole = self.samples.dtype.kind == "f"
        return self.samples if whole else self.samples / np.float32(_FULL_SCALE)


@dataclass(frozen=True)
class Enrolment:
    chunks: list[Chunk]
    rate: int

    def arrays(self) -> Arrays:
        *facts, samples = zip(*self.chunks, strict=True)
        if len({each.dtype for each in samples}) > 1:
            samples = tuple(chunk.signal for chunk in self.chunks)
        arrays = {
            name: np.array(column, object if isinstance(column[0], str) else None)
            for name, column in zip(Chunk._fields, facts, strict=False)
        }
        lengths = np.array(list(map(len, samples)))
        return arrays | {"length": lengths, "samples": np.concatenate(samples)}

    @classmethod
    def of(cls, arrays: Arrays, rate: int) -> Enrolment:
        facts = (arrays[name].tolist() for name in Chunk._fields[:-1])
        samples = np.split(arrays["samples"], np.cumsum(arrays["length"])[:-1])
        return cls(list(map(Chunk, *facts, samples, strict=True)), rate)


def read_chunks(
    clips: Iterable[tuple[str, Clip]], recipe: Recipe, *, background: bool = False
) -> tuple[list[Chunk], list[str]]:
    """The chunks to keep of these labelled clips, and each unusable one with its cause."""
    chunks, problems = list[Chunk](), []

    def read(item: tuple[str, Clip]) -> list[Chunk]:
        label, clip = item
        try:
            return capped(_chunks_of(clip.read(), label, recipe, background), recipe)
        except AudioError as error:
            problems.append(f"{clip.name} ({error})")
            return []

    for batch in batched(clips, _BATCH, strict=False):
        chunks = capped(chain(chunks, *spread(read, batch)), recipe)
    return chunks, sorted(problems)


def _chunks_of(audio: Audio, label: str, recipe: Recipe, background: bool) -> list[Chunk]:
    """A recording at the recipe's rate, or `AudioError`. With no cap it is one chunk, as it is."""
    rate = recipe.features.rate
    parts = [samples := resample(audio, rate)]
    speech = vad.speech_in(samples, rate)[0] if recipe.features.vad else samples
    if recipe.model.max_speech or background:
        if not speech.any():
            raise AudioError("digital silence")
        gain, parts = _FULL_SCALE / np.abs(speech).max(), vad.cut(speech, rate, _CHUNK_SECONDS)
        parts = [np.rint(part * gain).astype(np.int16) for part in parts]
    digest = hashlib.sha256(b"".join(part[:256].tobytes() for part in parts) + parts[-1].tobytes())
    facts = digest.hexdigest()[:16], measure_band(audio), audio.rate
    turns = np.random.default_rng(0).permutation(len(parts)).tolist()
    return [Chunk(background, label, t, *facts, p) for t, p in zip(turns, parts, strict=True)]


def capped(chunks: Iterable[Chunk], recipe: Recipe) -> list[Chunk]:
    """By label, and with no more of each than fills `max_speech`.

    A label's share never rises with their number, so capping early loses nothing that is missed.
    """
    chunks, most = list(chunks), recipe.model.max_speech
    labels = len({chunk.label for chunk in chunks if not chunk.background})
    share, kept = min(most, max(_TOTAL / max(labels, 1), _LEAST)), list[Chunk]()
    for (background, _), own in groupby(sorted(chunks, key=lambda c: c[:2]), lambda c: c[:2]):
        if not (room := recipe.features.rate * (_COHORT_SECONDS if background else share)):
            kept += own
            continue
        for _, chunk in sorted({chunk[:4]: chunk for chunk in own}.items()):
            if room > 0:
                kept.append(chunk)
                room -= len(chunk.samples)
    return kept
