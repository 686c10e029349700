"""The recordings that a user gives: files, folders, and samples with their rate."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from timitid.audio.decode import Audio, as_audio, find_audio, read_audio, resample
from timitid.direct import Recording
from timitid.errors import AudioError, TimitidError
from timitid.features.waveform import ROWS_A_SECOND, as_rows
from timitid.models.voiceprint.pieces import without_pauses

LEAST_SECONDS = 0.2

Recordings = Recording | Iterable["Recordings"]


class Source(NamedTuple):
    name: str
    read: Callable[[], Audio]


def sources(recordings: Recordings) -> list[Source]:
    """Nothing is decoded yet. Arrays are named by their place among the arrays, from 0."""
    found = list(_sources(recordings, count()))
    if not found:
        raise TimitidError("No recordings were given.")
    return found


def speech_in(audio: Audio, rate: int) -> np.ndarray:
    """The waveform's rows without the long pauses, or `AudioError`."""
    if (seconds := len(audio.samples) / audio.rate) < LEAST_SECONDS:
        raise AudioError(f"too short: {seconds:.2f} s, and a voice needs {LEAST_SECONDS} s")
    rows = without_pauses(as_rows(resample(audio, rate), rate))
    if len(rows) < LEAST_SECONDS * ROWS_A_SECOND / 2 or not rows.any():
        raise AudioError("no speech: only a steady sound")
    return rows


def _sources(given: Any, numbers: Iterator[int]) -> Iterator[Source]:
    if isinstance(given, str | os.PathLike):
        if not (paths := find_audio([Path(given)])):
            raise TimitidError(f"{given} holds no recordings.")
        yield from (Source(str(path), partial(read_audio, path)) for path in paths)
    elif isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real):
        yield Source(f"array {next(numbers)}", partial(as_audio, given[0], float(given[1])))
    elif isinstance(given, Iterable) and not _is_samples(given):
        for each in given:
            yield from _sources(each, numbers)
    else:
        raise TimitidError("A recording is a file, a folder, or the pair (samples, rate).")


def _is_samples(given: Any) -> bool:
    return isinstance(given, np.ndarray) and given.dtype.kind not in "OU"
