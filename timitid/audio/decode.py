"""Files and arrays as mono samples. soundfile decodes what it reads rightly, PyAV the rest."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from timitid.audio.limits import BLOCK, Block, check_rate, check_size, span_frames
from timitid.errors import AudioError
from timitid.paths import AnyPath, expanded

SHORTEST = 0.03  # seconds: one analysis frame
UNKNOWN_LENGTH = 2**62  # libsndfile gives about the largest int64 when a header has no length


class Audio(NamedTuple):
    samples: np.ndarray  # (n,) float32, full scale 1
    rate: int


def read_audio(
    path: AnyPath,
    start: float = math.nan,
    end: float = math.nan,
    channel: int = 0,
    *,
    most: float = math.inf,
) -> Audio:
    """Decode a file to mono float32 samples, shape (count,), and their rate.

    Parameters
    ----------
    start, end : float
        Seconds. NaN is the file's own.
    channel : int
        From 1. 0 takes them all.
    most : float
        Beyond so many seconds, over all channels, only stretches from all over it are kept.

    Examples
    --------
    >>> samples, rate = timitid.read_audio("voices/voice0001/01.wav")
    """
    audio = _mono(lambda: _thinned(file_blocks(path, start, end), most), channel)
    if start > 0 and not len(audio.samples):
        raise AudioError(f"the span starts at {start:g} s, after the recording ends")
    return _checked(audio)


def as_audio(samples: np.ndarray, rate: float, *, most: float = math.inf) -> Audio:
    """Take an array of any numeric type. Of two axes, the shorter holds the channels."""
    return mixed(lambda: _thinned(array_blocks(samples, rate), most))


def mixed(blocks: Callable[[], Iterable[Block]], channel: int = 0) -> Audio:
    return _checked(_mono(blocks, channel))


def array_blocks(
    samples: np.ndarray, rate: float, start: float = math.nan, end: float = math.nan
) -> Iterator[Block]:
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or array.dtype.kind not in "iuf":
        raise AudioError("the samples are not an array of real numbers with one or two axes")
    array = array.T if 0 < len(array := np.atleast_2d(array)) < array.shape[1] else array
    check_rate(rate)
    first, count = span_frames(start, end, round(rate), array.size and len(array))
    check_size(count, array.shape[1], rate)
    for at in range(first, first + count, BLOCK):
        frames = array[at : min(at + BLOCK, first + count)].astype(np.float32)
        if array.dtype.kind == "u":
            frames -= 2.0 ** (8 * array.itemsize - 1)
        # Wider integers often hold 16-bit values, so their peak decides, as it does for floats.
        if array.dtype.kind != "f" and array.itemsize <= 2:
            frames /= 2 ** (8 * array.itemsize - 1)
        yield frames, round(rate)


def resample(audio: Audio, rate: int) -> np.ndarray:
    return audio.samples if audio.rate == rate else soxr.resample(audio.samples, audio.rate, rate)


def without_offset(audio: Audio, *, in_place: bool = False) -> Audio:
    """Less its mean. Digital silence, which must stay so, does not count and becomes 0."""
    samples, step = audio.samples, audio.rate // 200
    out = samples if in_place else None
    if (same := samples[step::step] == samples[:-step:step]).any():
        blocks = samples[: len(same) * step].reshape(-1, step)
        if (flat := np.flatnonzero(same)[np.ptp(blocks[same], axis=1) == 0]).size:
            equal = samples == blocks[flat[0], 0]
            live = np.roll(equal, 1)
            live |= np.roll(equal, -1)
            np.logical_not(np.logical_and(live, equal, out=live), out=live)
            out = np.subtract(samples, samples.sum(where=live) / max(int(live.sum()), 1), out=out)
            return Audio(np.multiply(out, live, out=out), audio.rate)
    return Audio(np.subtract(samples, samples.mean(), out=out), audio.rate)


def file_blocks(path: AnyPath, start: float = math.nan, end: float = math.nan) -> Iterator[Block]:
    if not os.path.isfile(path := expanded(path)):  # noqa: PTH113 - unlike Path's, these never raise
        raise AudioError("not a file" if os.path.lexists(path) else "no such file")
    if (file := _open_with_soundfile(path)) is not None:
        with file:
            yield from _soundfile_blocks(file, start, end)
    else:
        from timitid.audio.ffmpeg import ffmpeg_blocks

        yield from ffmpeg_blocks(path, start, end)


def _thinned(blocks: Iterable[Block], seconds: float) -> Iterator[Block]:
    """Whenever all channels exceed `seconds`, only the louder of each two neighbours stays."""
    if seconds == math.inf:
        yield from blocks
        return
    kept, stride = list[tuple[float, Block]](), 1
    for number, (frames, rate) in enumerate(blocks):
        new = float(frames[::16].var()) if len(frames) else 0, (frames, rate)
        if number % stride:
            kept[-1] = max(kept[-1], new, key=itemgetter(0))
        elif len(kept) * BLOCK * frames.shape[1] > seconds * rate and len(kept) % 2 == 0:
            kept = [max(pair, key=itemgetter(0)) for pair in batched(kept, 2, strict=True)] + [new]
            stride *= 2
        else:
            kept.append(new)
    while kept:
        yield kept.pop(0)[1]


class _Stream(soundfile.SoundFile):
    """After each read soundfile seeks, if it may, and that makes FLAC decode its frames again."""

    def seekable(self) -> bool:
        return False


def _open_with_soundfile(path: str | Path) -> soundfile.SoundFile | None:
    """Return None where libsndfile cannot be trusted: it cuts some MP3s short, for instance."""
    if os.fspath(path)[-4:].lower() in (".mp3", ".raw"):
        return None
    try:
        file = _Stream(os.fspath(path) if os.name == "nt" else os.fsencode(path))
    except soundfile.SoundFileError:
        return None
    doubtful = file.subtype.startswith("MPEG") or (file.subtype == "OPUS" and _mistimed(path))
    if not doubtful and soundfile.SoundFile.seekable(file) and 0 < file.frames < UNKNOWN_LENGTH:
        return file
    file.close()
    return None


def _mistimed(path: str | Path) -> bool:
    """Whether an Opus file's first page ends between packets. libsndfile would skip too little."""
    with Path(path).open("rb") as file:
        pages = re.finditer(rb"OggS\0[\0\1](.{8})", file.read(1 << 17), re.DOTALL)
        times = (int.from_bytes(page[1], "little", signed=True) for page in pages)
        return next((time % 120 > 0 for time in times if time > 0), False)


def _soundfile_blocks(file: soundfile.SoundFile, start: float, end: float) -> Iterator[Block]:
    first, count = span_frames(start, end, file.samplerate, file.frames)
    check_size(count, file.channels, file.samplerate)
    try:
        if first and count:
            file.seek(first)
        for done in range(0, count, BLOCK):
            frames = file.read(wanted := min(BLOCK, count - done), "float32", always_2d=True)
            if len(frames) < wanted:
                raise AudioError("damaged or cut short")
            yield frames, file.samplerate
    except soundfile.SoundFileError as error:
        raise AudioError("damaged or cut short") from error


def _mono(blocks: Callable[[], Iterable[Block]], channel: int = 0) -> Audio:
    """The channels' mean, or the loudest one where the others cancel it or never sound."""
    samples, rate, powers = bytearray(), 0, []
    for block in blocks():
        frames, rate = block
        if channel > (channels := frames.shape[1]):
            raise AudioError(f"it has no channel {channel}")
        if channel or channels == 1:
            mono = np.ascontiguousarray(frames[:, max(channel - 1, 0)])
        else:
            with np.errstate(all="ignore"):  # NaN and infinity pass through, to be named later
                mono = frames @ np.full(channels, 1 / channels, np.float32)
                powers += [[each[::3].var() for each in (mono, *frames.T)]] if len(mono) else []
        samples += mono.data
    if powers and np.isfinite(powers).all():
        (mean, *each), peaks = np.sum(powers, axis=0), np.max(powers, axis=0)[1:]
        if mean * len(each) ** 2 < 0.6 * sum(each) or np.sum(peaks > 1e-3 * peaks.max()) == 1:
            samples.clear()
            return _mono(blocks, int(np.argmax(each)) + 1)
    return Audio(np.frombuffer(samples, np.float32), rate)


def _checked(audio: Audio) -> Audio:
    samples, rate = audio
    if not len(samples):
        raise AudioError("it holds no samples")
    if len(samples) < round(SHORTEST * rate):
        raise AudioError(f"too short: {1000 * len(samples) / rate:.0f} ms, under one 30 ms frame")
    low, high = float(samples.min()), float(samples.max())
    if not math.isfinite(high - low):
        raise AudioError("some samples are NaN or infinite")
    if low == high:
        raise AudioError("digital silence")
    if (peak := max(high, -low)) > 8:  # on the scale of 16-, 24- or 32-bit integers
        samples /= next((2.0**bits for bits in (15, 23, 31) if peak <= 2**bits), peak)
    return audio
