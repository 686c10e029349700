"""Enrolment speech: chunks of each recording, capped for each label, and kept for a later fit.

Under a cap, what is kept and its order depend only on which recordings were given: never on when.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched, chain, groupby, pairwise
from typing import NamedTuple

import numpy as np

from timitid.audio import vad
from timitid.audio.decode import Audio
from timitid.audio.degrade import TELEPHONE
from timitid.audio.examine import measure_band
from timitid.audio.recordings import Clip
from timitid.errors import AudioError
from timitid.features.base import Features, Shared
from timitid.features.screening import is_speech
from timitid.parallel import spread
from timitid.progress import track
from timitid.sequences import grouped
from timitid.store.container import Arrays

_CHUNK_SECONDS, _COHORT_SECONDS = 3, 24
_TOTAL, _LEAST = 6 * 3600, 30  # seconds: many labels share the total, down to the least
_FULL_SCALE = 32767
_BATCH = 64  # recordings read between cappings
_COPIES = 8  # the chunks of a label that get a telephone copy
_NONE = np.empty(0, np.int16)


class Chunking(NamedTuple):
    """What a recipe's chunks depend on."""

    features: Features
    max_speech: float
    copies: bool
    screened: bool  # whether music and other sounds are left out


class Chunk(NamedTuple):
    """Sorting by the first four fields takes a chunk of each of a label's recordings in turn."""

    background: bool  # of the cohort, which is never named
    label: str
    turn: int
    recording: str  # a digest of its samples
    band: float
    source_rate: int
    length: int  # in samples
    samples: np.ndarray = _NONE  # int16 under a cap, else float32; none once it is embedded
    vectors: np.ndarray = _NONE  # rows: its embedding, and perhaps that of its telephone copy
    clip: Clip | None = None  # where it has just come from: never stored

    @property
    def key(self) -> str:
        return f"{self.recording}-{self.turn}"

    @property
    def signal(self) -> np.ndarray:
        whole = self.samples.dtype.kind == "f"
        return self.samples if whole else self.samples / np.float32(_FULL_SCALE)


@dataclass(frozen=True)
class Enrolment:
    chunks: list[Chunk]
    rate: int

    @property
    def is_audio(self) -> bool:
        return any(len(chunk.samples) for chunk in self.chunks)

    def by_label(self) -> dict[str, list[Chunk]]:
        """Without the background."""
        return grouped((c for c in self.chunks if not c.background), lambda chunk: chunk.label)

    def arrays(self) -> Arrays:
        """All but the audio."""
        columns = zip(Chunk._fields[:7], zip(*self.chunks, strict=True), strict=False)
        arrays = {
            n: np.array(own, object if isinstance(own[0], str) else None) for n, own in columns
        }
        vectors = [chunk.vectors for chunk in self.chunks]
        return arrays | {
            "vectors": np.concatenate(vectors),
            "rows": np.array(list(map(len, vectors))),
        }

    def samples(self) -> Arrays:
        return {chunk.key: chunk.samples for chunk in self.chunks if len(chunk.samples)}

    @classmethod
    def of(cls, arrays: Arrays, rate: int, samples: Arrays | None = None) -> Enrolment:
        def parts(name: str, sizes: str) -> Iterable[np.ndarray]:
            if name not in arrays:
                return [_NONE] * len(arrays["label"])
            return (arrays[name][a:b] for a, b in pairwise([0, *arrays[sizes].cumsum().tolist()]))

        facts = [arrays[name].tolist() for name in Chunk._fields[:7]]
        # Format 1 has the samples among the arrays.
        chunks = list(
            map(Chunk, *facts, parts("samples", "length"), parts("vectors", "rows"), strict=True)
        )
        if samples and all(chunk.key in samples for chunk in chunks):
            chunks = [chunk._replace(samples=samples[chunk.key]) for chunk in chunks]
        return cls(chunks, rate)


def read_chunks(
    clips: Iterable[tuple[str, Clip]], how: Chunking, *, background: bool = False
) -> tuple[list[Chunk], list[str]]:
    """The chunks to keep of these labelled clips, and each unusable one with its cause."""
    chunks, problems = list[Chunk](), []

    def read(item: tuple[str, Clip]) -> list[Chunk]:
        try:
            return capped(_chunks_of(*item, how, background), how)
        except AudioError as error:
            problems.append(f"{item[1].name} ({error})")
            return []

    for batch in batched(clips, _BATCH, strict=False):
        chunks = capped(chain(chunks, *spread(read, batch)), how)
    return chunks, sorted(problems)


def _chunks_of(label: str, clip: Clip, how: Chunking, background: bool) -> list[Chunk]:
    """With no cap, a recording is one chunk, as it is."""
    audio, rate = clip.read(), how.features.rate
    parts = [samples := how.features.samples(audio)]
    speech = how.features.speech(samples)[0] if how.features.vad else samples
    if how.max_speech or background:
        if not speech.any():
            raise AudioError("digital silence")
        if how.screened and not is_speech(Audio(samples, rate)):
            raise AudioError("not speech")
        gain, parts = _FULL_SCALE / np.abs(speech).max(), vad.cut(speech, rate, _CHUNK_SECONDS)
        parts = [np.rint(part * gain).astype(np.int16) for part in parts]
    digest = hashlib.sha256(b"".join(part[:256].tobytes() for part in parts) + parts[-1].tobytes())
    facts = digest.hexdigest()[:16], measure_band(audio), audio.rate
    turns = np.random.default_rng(0).permutation(len(parts)).tolist()
    return [
        Chunk(background, label, turn, *facts, len(part), part, clip=clip)
        for turn, part in zip(turns, parts, strict=True)
    ]


def capped(chunks: Iterable[Chunk], how: Chunking) -> list[Chunk]:
    """By label, and with no more of each than fills `max_speech`.

    A label's share never rises with their number, so capping early loses nothing that is missed.
    """
    chunks = sorted(chunks, key=lambda chunk: chunk[:2])
    labels = len({chunk.label for chunk in chunks if not chunk.background})
    share, kept = min(how.max_speech, max(_TOTAL / max(labels, 1), _LEAST)), list[Chunk]()
    for (background, _), own in groupby(chunks, lambda chunk: chunk[:2]):
        if not (room := how.features.rate * (_COHORT_SECONDS if background else share)):
            kept += own
            continue
        for _, chunk in sorted({chunk[:4]: chunk for chunk in own}.items()):
            if room > 0:
                kept.append(chunk)
                room -= chunk.length
    return kept


def embedded(
    chunks: Sequence[Chunk], how: Chunking, front_ends: Sequence[Features] = ()
) -> list[Chunk]:
    """With pooled vectors in place of their samples: of several `front_ends`, side by side.

    Only a label's first chunks have a copy. A chunk that gives no vector is left out.
    """
    front_ends, seen = front_ends or [how.features], Counter[object]()

    def vector(samples: np.ndarray, chunk: Chunk) -> np.ndarray | None:
        shared: Shared = {}  # below, VAD has come before the chunking
        found = [
            f.of_samples(samples, shared) if how.max_speech else f.extract(samples, shared)
            for f in front_ends
        ]
        pooled = [
            f.pooled(x.vectors) for f, x in zip(front_ends, found, strict=True) if len(x.vectors)
        ]
        return np.concatenate(pooled) if pooled else None

    def embed(item: tuple[Chunk, int]) -> Chunk | None:
        chunk, rows = item
        if (clean := vector(chunk.signal, chunk)) is None:
            return None
        call = (
            vector(TELEPHONE.apply(chunk.signal, how.features.rate, 0), chunk) if rows > 1 else None
        )
        vectors = np.array([clean, clean if call is None else call][:rows], np.float32)
        return chunk._replace(samples=_NONE, vectors=vectors)

    wanted = []
    for chunk in chunks:
        seen[chunk[:2]] += 1
        wanted.append((chunk, 1 + (how.copies and seen[chunk[:2]] <= _COPIES)))
    new = [item for item in wanted if len(item[0].samples)]
    batches = batched(track(new, "Embedding", len(new)), _BATCH // 4, strict=False)
    done = chain.from_iterable(spread(embed, batch) for batch in batches)
    found = (next(done) if len(c.samples) else c._replace(vectors=c.vectors[:n]) for c, n in wanted)
    return [chunk for chunk in found if chunk]
