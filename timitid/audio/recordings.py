"""The recordings that a user gives: files, folders, and samples with their rate."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from timitid.audio.decode import Audio, array_blocks, as_audio, file_blocks, read_audio
from timitid.audio.files import find_audio
from timitid.audio.limits import Block
from timitid.errors import AudioError, TimitidError
from timitid.parallel import spread
from timitid.paths import AnyPath, expanded
from timitid.progress import bar
from timitid.text import itemised, log

type Recording = AnyPath | tuple[np.ndarray, float]  # a file, or samples with their rate
type Recordings = Recording | Iterable[Recordings]


class Clip(NamedTuple):
    """A recording that is not yet decoded."""

    name: str
    read: Callable[..., Audio]  # which takes `most`, as `read_audio` does
    speaker: str = ""
    blocks: Callable[..., Iterator[Block]] = lambda *_: iter(())  # all channels, from and to a time


def audio_of(recording: Recording) -> Audio:
    """Its samples, or an error that names it."""
    if isinstance(recording, np.ndarray):
        raise TimitidError("Samples need their rate: give the pair (samples, rate).")
    try:
        return as_audio(*recording) if isinstance(recording, tuple) else read_audio(recording)
    except AudioError as error:
        name = "The recording" if isinstance(recording, tuple) else recording
        raise AudioError(f"{name} cannot be used: {error}.") from error


def clips_of(recordings: Recordings) -> list[Clip]:
    """Arrays are named by their place among the arrays, from 0."""
    if not (found := list(_clips(recordings, count()))):
        raise TimitidError("No recordings were given.")
    return found


def each_clip[Result](
    function: Callable[[Clip], Result], clips: Sequence[Clip], doing: str
) -> list[Result | str]:
    """Each clip's result or, where it cannot be used, the cause. They are spread over threads."""

    def attempt(clip: Clip) -> Result | str:
        try:
            return function(clip)
        except AudioError as error:
            return str(error)
        finally:
            step()

    with bar(doing, len(clips)) as step:
        return spread(attempt, clips)


def usable[Result](
    function: Callable[[Clip], Result], clips: Sequence[Clip], doing: str
) -> dict[int, Result]:
    """The results by their places. Other clips are named, in an error if they are all."""
    found = dict(enumerate(each_clip(function, clips, doing)))
    problems = sorted(
        f"{clips[n].name} ({own})" for n, own in found.items() if isinstance(own, str)
    )
    if len(problems) == len(clips):
        raise TimitidError(f"No recording can be used: {itemised(problems)}.")
    if problems:
        log.warning("Left out as unusable: %s.", itemised(problems))
    return {place: own for place, own in found.items() if not isinstance(own, str)}


def _clips(given: Any, numbers: Iterator[int]) -> Iterator[Clip]:
    samples = isinstance(given, np.ndarray) and given.dtype.kind not in "OU"
    if isinstance(given, str | os.PathLike):
        if not (paths := find_audio([expanded(given)])):
            raise TimitidError(f"{given} holds no recordings.")
        yield from (
            Clip(str(path), partial(read_audio, path), "", partial(file_blocks, path))
            for path in paths
        )
    elif isinstance(given, tuple | list) and len(given) == 2 and isinstance(given[1], Real):
        read, blocks = (partial(f, given[0], float(given[1])) for f in (as_audio, array_blocks))
        yield Clip(f"array {next(numbers)}", read, "", blocks)  # type: ignore[arg-type]
    elif isinstance(given, Iterable) and not samples:
        for each in given:
            yield from _clips(each, numbers)
    else:
        raise TimitidError("A recording is a file, a folder, or the pair (samples, rate).")
