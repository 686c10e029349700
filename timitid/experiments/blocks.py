"""A block of utterances: the unit in which audio is decoded, once, and features are stored."""

import hashlib
import os
import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from timitid.audio.decode import Audio, read_audio, resample, without_offset
from timitid.audio.degrade import CLEAN, Condition
from timitid.audio.examine import Finding, examine
from timitid.audio.recordings import Clip
from timitid.errors import TimitidError
from timitid.experiments.keys import key
from timitid.features.base import NOTHING, Features, Shared
from timitid.models.speech import Speech
from timitid.paths import stamp
from timitid.pipeline.enrolment import Chunk, Chunking, Enrolment, embedded, read_chunks
from timitid.sequences import grouped
from timitid.store import work

type Hearing = tuple[Features, Condition]
type Extraction = Hearing | Chunking
# A row for each utterance: its vectors, its frames, and a digest of the vectors. Models are keyed
# by the digests, so they outlive a corpus that is only moved or copied.
type Counts = dict[Extraction, np.ndarray]
type Row = tuple[np.ndarray, int, int]  # the vectors themselves, and the other two

_NO_ROW = NOTHING.vectors, 0, 0


@dataclass(frozen=True)
class Block:
    folder: Path
    key: str  # changes when any of its recordings does
    utterances: list[tuple[str, float, float, int]]  # path, start, end, channel
    present: list[str]  # the files that existed when the block was planned
    seed: int  # of the conditions' noise
    tested: Sequence[int] = ()  # the places that conditions degrade
    trained: Sequence[int] = ()  # and those that are embedded in chunks

    def examine(self, wanted: Sequence[Features]) -> tuple[list[Finding], Counts]:
        """What the protocol must know of each utterance, and features while the audio is at hand.

        The rate that the corpus shares is not known yet. The first recording's is nearly always it.
        """
        path = self.folder / f"{self.key}-{key('findings')}.h5"
        if stored := work.find(path):
            return [Finding(*row) for row in stored[0]["findings"]], {}
        findings: list[Finding] = []
        rows: dict[Hearing, list[Row]] = {}
        for audio, finding in self.decoded(range(len(self.utterances))):
            if audio and not rows:
                rate = round(2 * finding.band)
                narrowed = (replace(each, rate=min(each.rate, rate)) for each in wanted)
                rows = {(each, CLEAN): [_NO_ROW] * len(findings) for each in narrowed}
            self._append(rows, audio, finding, tested=False)
            findings.append(finding)
        counts = self._write(rows)
        work.save(path, {"findings": findings}, {})
        return findings, counts

    def extract(self, wanted: Sequence[Extraction]) -> Counts:
        """Store those of `wanted` that are not stored yet."""
        found = {each: f[1]["counts"] for each in wanted if (f := work.find(self._file(each)))}
        missing = [each for each in wanted if each not in found]
        found |= {each: self._embed(each) for each in missing if isinstance(each, Chunking)}
        rows: dict[Hearing, list[Row]] = {e: [] for e in missing if not isinstance(e, Chunking)}
        clean = any(condition == CLEAN for _, condition in rows)
        places = range(len(self.utterances)) if clean else self.tested if rows else ()
        for place, (audio, finding) in enumerate(self.decoded(places)):
            self._append(rows, audio, finding, tested=place in self.tested)
        return found | self._write(rows)

    def put(self, features: Features, vectors: Sequence[np.ndarray]) -> Counts:
        """Store vectors that came from elsewhere."""
        return self._write(
            {(features, CLEAN): [(v, len(v), _digest(v.tobytes())) for v in vectors]}
        )

    def load(self, extraction: Hearing, places: Sequence[int]) -> list[np.ndarray]:
        """These utterances' vectors or, for a front end that has yet to learn, their samples."""
        features, condition = extraction
        if features.learns:
            rate, decoded = features.rate, self.decoded(places)
            return [
                self._degraded(features.samples(a), rate, condition, f) for a, f in decoded if a
            ]
        _, arrays = work.load(self._file(extraction))
        utterances = list(Speech(arrays["vectors"], np.r_[0, np.cumsum(arrays["counts"][:, 0])]))
        return [utterances[place].copy() for place in places]  # a view would hold on to the block

    def clip(self, place: int) -> Clip:
        return Clip(self.utterances[place][0], partial(read_audio, *self.utterances[place]))

    def chunks(self, how: Chunking) -> dict[int, list[Chunk]]:
        """The embedded chunks of each place."""
        chunks = Enrolment.of(work.load(self._file(how))[1], how.features.rate).chunks
        return grouped(chunks, lambda chunk: int(chunk.label))

    def _embed(self, how: Chunking) -> np.ndarray:
        """Each recording is capped alone, under its place as a label, so any fold can use it."""
        counts, chunks = np.zeros((len(self.utterances), 3), np.int64), []
        for place in self.trained:
            chunks += (own := embedded(read_chunks([(str(place), self.clip(place))], how)[0], how))
            frames = sum(chunk.length for chunk in own) // how.features.hop_length
            counts[place] = len(own), frames, _digest(b"".join(c.vectors.tobytes() for c in own))
        arrays = Enrolment(chunks, how.features.rate).arrays() if chunks else {}
        work.save(self._file(how), {}, arrays | {"counts": counts})
        return counts

    def decoded(self, places: Container[int]) -> Iterator[tuple[Audio | None, Finding]]:
        """Every utterance in turn, with no audio unless it is at one of these places."""
        # Otherwise they would pass for unusable recordings.
        if unseen := [path for path in self.present if not os.path.exists(path)]:  # noqa: PTH110
            raise TimitidError(f"A worker cannot see {unseen[0]}.")
        for place, utterance in enumerate(self.utterances):
            yield examine(*utterance) if place in places else (None, Finding(0.0, 0, 0.0, "", ""))

    def _append(
        self,
        rows: dict[Hearing, list[Row]],
        audio: Audio | None,
        found: Finding,
        *,
        tested: bool,
    ) -> None:
        """Add an utterance to each extraction. Resampling and the features' stages are shared."""
        signals: dict[tuple[int, bool, Condition], tuple[np.ndarray, Shared]] = {}
        clean: dict[tuple[int, bool], np.ndarray] = {}
        removals = {features.remove_offset for features, _ in rows}
        # An hour of audio is too large to copy for each rate.
        centred = audio and any(removals) and without_offset(audio, in_place=all(removals))
        for (features, condition), each in rows.items():
            if not (audio and (tested or condition == CLEAN)):
                each.append(_NO_ROW)
                continue
            if (form := (features.rate, features.remove_offset)) not in clean:
                clean[form] = resample(centred if centred and form[1] else audio, features.rate)
            if (kind := (*form, condition)) not in signals:
                signals[kind] = self._degraded(clean[form], features.rate, condition, found), {}
            vectors, _, frames = features.extract(*signals[kind])
            content = (signals[kind][0] if features.learns else vectors).tobytes()
            each.append((vectors, frames, _digest(content)))

    def _degraded(
        self, samples: np.ndarray, rate: int, condition: Condition, found: Finding
    ) -> np.ndarray:
        seed = zlib.crc32(found.fingerprint.encode(), self.seed)  # so no other utterance matters
        return np.ascontiguousarray(condition.apply(samples, rate, seed), np.float32)

    def _write(self, rows: dict[Hearing, list[Row]]) -> Counts:
        counts: Counts = {}
        for extraction, own in rows.items():
            counts[extraction] = np.array([(len(v), *rest) for v, *rest in own], np.int64)
            vectors = np.concatenate([v for v, *_ in own if len(v)] or [NOTHING.vectors])
            work.save(
                self._file(extraction), {}, {"vectors": vectors, "counts": counts[extraction]}
            )
        return counts

    def _file(self, extraction: Extraction) -> Path:
        if isinstance(extraction, Chunking):
            return self.folder / f"{self.key}-{key(extraction, self.trained)}.h5"
        condition = extraction[1]
        noise = condition != CLEAN and (self.tested, self.seed, list(map(stamp, condition.files)))
        return self.folder / f"{self.key}-{key(extraction, noise)}.h5"


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:7])
