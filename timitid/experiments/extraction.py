"""The tasks that turn a block's audio into stored features. Each recording is decoded once."""

import hashlib
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio, resample
from timitid.audio.degrade import Condition
from timitid.audio.examine import Finding, examine
from timitid.errors import TimitidError
from timitid.experiments.blocks import Block, file_stamp
from timitid.experiments.grid import CLEAN
from timitid.features.base import Extracted, Features, Shared
from timitid.models.speech import Speech
from timitid.store import work

_NOTHING = Extracted(np.empty((0, 0), np.float32), np.empty(0, np.int64), 0)
_UNREAD = None, Finding(0.0, 0, 0.0, "", "")


class Stream(NamedTuple):
    """What is extracted from each utterance."""

    features: Features
    condition: Condition = CLEAN

    def at_most(self, rate: int) -> Stream:
        return self._replace(features=replace(self.features, rate=min(self.features.rate, rate)))


class Stored(NamedTuple):
    """One stream of one block."""

    path: Path
    # A row for each utterance: its vectors, its frames, and a digest of the vectors. Models are
    # keyed by the digests, so they outlive a corpus that is only moved or copied.
    counts: np.ndarray


def examine_block(
    block: Block, streams: Sequence[Stream], remote: bool
) -> tuple[list[Finding], dict[Stream, Stored]]:
    """What the protocol must know of each utterance, and features while the audio is at hand.

    The rate that the corpus shares is not known yet. The first recording's is nearly always it.
    """
    if stored := work.find(block.file("findings")):
        return [Finding(*row) for row in stored[0]["findings"]], {}
    findings: list[Finding] = []
    extracted: dict[Stream, list[Extracted]] = {}
    for audio, finding in _decoded(block, range(len(block.rows)), remote):
        if audio and not extracted:
            rate = round(2 * finding.band)
            extracted = {stream.at_most(rate): [_NOTHING] * len(findings) for stream in streams}
        _append(extracted, audio, finding)
        findings.append(finding)
    written = {stream: _write(block.file(stream), each) for stream, each in extracted.items()}
    work.save(block.file("findings"), {"findings": findings}, {})
    return findings, written


def extract_block(
    block: Block, streams: Sequence[Stream], tested: Sequence[int], seed: int, remote: bool
) -> dict[Stream, Stored]:
    """These streams, from the store where it has them. Only the `tested` places are degraded."""

    def file(stream: Stream) -> Path:
        noises = [file_stamp(path) for path in stream.condition.files]
        return block.file(stream, *(() if stream.condition == CLEAN else (tested, seed, noises)))

    found = {s: Stored(file(s), f[1]["counts"]) for s in streams if (f := work.find(file(s)))}
    missing: dict[Stream, list[Extracted]] = {s: [] for s in streams if s not in found}
    clean = {stream: each for stream, each in missing.items() if stream.condition == CLEAN}
    degraded = {stream: each for stream, each in missing.items() if stream not in clean}
    places = range(len(block.rows)) if clean else tested if degraded else ()
    for place, (audio, finding) in enumerate(_decoded(block, places, remote)):
        _append(clean, audio, finding)
        _append(degraded, audio if place in tested else None, finding, seed)
    return found | {stream: _write(file(stream), each) for stream, each in missing.items()}


def load(path: Path, places: Sequence[int]) -> list[np.ndarray]:
    """The vectors of the utterances at these places in a stored block."""
    _, arrays = work.load(path)
    utterances = list(Speech(arrays["vectors"], np.r_[0, np.cumsum(arrays["counts"][:, 0])]))
    return [utterances[place].copy() for place in places]  # a view would hold on to the block


def _decoded(
    block: Block, places: Container[int], remote: bool
) -> Iterator[tuple[Audio | None, Finding]]:
    # Otherwise they would pass for unusable recordings.
    if remote and (unseen := [path for path in block.present if not Path(path).exists()]):
        raise TimitidError(f"A worker cannot see {unseen[0]}.")
    for place, utterance in enumerate(block.utterances):
        yield examine(*utterance) if place in places else _UNREAD


def _append(
    streams: Mapping[Stream, list[Extracted]], audio: Audio | None, finding: Finding, seed: int = 0
) -> None:
    """Add one utterance to each stream. Resampling and the features' stages are shared."""
    if audio is None:
        for each in streams.values():
            each.append(_NOTHING)
        return
    at_rate = cache(partial(resample, audio))
    signals: dict[tuple[int, Condition], tuple[np.ndarray, Shared]] = {}
    for (features, condition), each in streams.items():
        if (features.rate, condition) not in signals:
            samples = at_rate(features.rate)
            if condition != CLEAN:  # seeded by the audio, so that no other utterance matters
                noise = zlib.crc32(finding.fingerprint.encode(), seed)
                samples = np.ascontiguousarray(condition.apply(samples, features.rate, noise), "f4")
            signals[features.rate, condition] = samples, {}
        each.append(features.extract(*signals[features.rate, condition]))


def _write(path: Path, utterances: Sequence[Extracted]) -> Stored:
    counts = [
        (len(vectors), frames, int.from_bytes(hashlib.sha256(vectors.tobytes()).digest()[:7]))
        for vectors, _, frames in utterances
    ]
    present = [each.vectors for each in utterances if len(each.vectors)] or [_NOTHING.vectors]
    arrays = {"vectors": np.concatenate(present), "counts": np.array(counts, np.int64)}
    work.save(path, {}, arrays)
    return Stored(path, arrays["counts"])
