"""The speech that a model file keeps so that it can be fitted again.

What is kept, and its order, depend only on which recordings were given: never on when.
"""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.audio.decode import Audio
from timitid.audio.examine import Finding, measure_band
from timitid.errors import TimitidError
from timitid.models.base import Parameters
from timitid.models.voiceprint.pieces import cut
from timitid.recognition.sources import speech_in
from timitid.store import container

# The most seconds kept of a person, and of a class such as a language. Many labels share the
# total, down to the least.
_PERSON, _CLASS, _TOTAL, _LEAST = 180, 1800, 6 * 3600, 30
BACKGROUND_SECONDS = 24
_FULL_SCALE = 32767


class Piece(NamedTuple):
    """Sorting by the first four fields takes a piece of each of a label's recordings in turn."""

    background: bool
    label: str
    turn: int
    recording: str  # a digest of its samples
    band: float
    source_rate: int
    samples: np.ndarray  # int16

    @property
    def finding(self) -> Finding:
        return Finding(0.0, self.source_rate, self.band, self.recording, "")

    def audio(self, rate: int) -> Audio:
        return Audio(self.samples / np.float32(_FULL_SCALE), rate)


def allowance(labels: int, *, people: bool) -> float:
    """Seconds for each label. It never rises with their number, so nothing dropped is missed."""
    return min(_PERSON if people else _CLASS, max(_TOTAL / labels, _LEAST))


def pieces_from(audio: Audio, label: str, rate: int, *, background: bool = False) -> list[Piece]:
    rows = speech_in(audio, rate)
    gain = _FULL_SCALE / max(rows.max(), -rows.min())
    parts = [np.rint(part * gain).astype(np.int16) for part in cut(rows)]
    digest = hashlib.sha256(b"".join(part[:256].tobytes() for part in parts) + parts[-1].tobytes())
    facts = digest.hexdigest()[:16], measure_band(audio), audio.rate
    turns = np.random.default_rng(0).permutation(len(parts)).tolist()
    return [Piece(background, label, t, *facts, p) for t, p in zip(turns, parts, strict=True)]


def trimmed(pieces: Iterable[Piece], seconds: float, rate: int) -> list[Piece]:
    """In order, without repeats, and with no more of a label than it takes to fill `seconds`."""
    kept, distinct = [], {piece[:4]: piece for piece in pieces}
    for (background, _), keys in groupby(sorted(distinct), lambda key: key[:2]):
        room = rate * (BACKGROUND_SECONDS if background else seconds)
        for key in keys:
            if room > 0:
                kept.append(distinct[key])
                room -= len(kept[-1].samples)
    return kept


def packed(pieces: Sequence[Piece]) -> Parameters:
    *facts, samples = zip(*pieces, strict=True)
    arrays = {
        name: np.array(column, object if isinstance(column[0], str) else None)
        for name, column in zip(Piece._fields, facts, strict=False)
    }
    return arrays | {
        "length": np.array(list(map(len, samples))),
        "samples": np.concatenate(samples),
    }


def read_pieces(path: Path) -> list[Piece]:
    _, arrays = container.read(path, "model", attached=True)
    try:
        *facts, samples, lengths = (
            arrays[f"{container.ATTACHED}/{name}"] for name in (*Piece._fields, "length")
        )
    except KeyError as error:
        raise TimitidError(
            f"{path} keeps no speech to be fitted again from: only a file that `train` wrote does."
        ) from error
    columns = *(column.tolist() for column in facts), np.split(samples, np.cumsum(lengths)[:-1])
    return list(map(Piece._make, zip(*columns, strict=True)))
