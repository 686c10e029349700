"""Decoding with PyAV: phone memos, browser recordings, MP3, and files with no stated length."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path

import av

from timitid.audio.limits import BLOCK, MOST_HOURS, Block, check_size, span_frames
from timitid.errors import AudioError

# No playlists and no network: a file must not be able to make FFmpeg open anything else.
LOCAL_ONLY = {
    "protocol_whitelist": "file",
    "format_whitelist": "aac,ac3,aiff,amr,ape,asf,au,avi,caf,flac,flv,gsm,matroska,mov,mp3,mpeg,"
    "mpegts,mxf,nistsphere,ogg,shn,w64,wav,wv",
}
RUN_UP = 0.5  # seconds decoded before a span, since a lossy frame depends on those before it
_HEAD = 4096  # packets that are held while they are counted. More are read twice
ENDLESS = 2**53


def ffmpeg_blocks(path: str | Path, start: float, end: float) -> Iterator[Block]:
    try:
        container = av.open(f"file:{path}", container_options=LOCAL_ONLY)
    except (av.FFmpegError, UnicodeError) as error:
        raise AudioError(_why_unreadable(Path(path))) from error
    with container:
        if container.format.name == "nistsphere" and _is_shortened_mu_law(Path(path)):
            raise AudioError(
                "SPHERE with mu-law and shorten, which FFmpeg cannot decode: convert it with "
                "`sph2pipe -p -f wav IN.sph OUT.wav`"
            )
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise AudioError("it has no audio track that can be decoded")
        try:
            yield from _decode(container, start, end)
        except (av.FFmpegError, ValueError) as error:
            raise AudioError("damaged or cut short") from error


def _decode(container: av.container.InputContainer, start: float, end: float) -> Iterator[Block]:
    stream = container.streams.audio[0]
    codec, tick = stream.codec_context, float(stream.time_base or 0)
    rate, channels = codec.rate, codec.channels
    first, count = span_frames(start, end, rate, ENDLESS)
    if container.format.name.startswith(("matroska", "mov")):  # others' lengths can be guesses
        length = (container.duration or 0) / av.time_base * rate
        check_size(min(length - first, count), channels, rate)
    origin = stream.start_time or 0
    # Shorten's packets have no times and cannot be entered midway.
    seeking = start > RUN_UP and codec.name != "shorten"
    if seeking:
        # The stated start can be off by the codec's delay, so time counts from the first frame.
        origin = next((frame.pts or 0 for frame in container.decode(stream)), 0)
        container.seek(origin + int((first / rate - RUN_UP) / tick), stream=stream)

    # Packets are cheap to count, so an over-long recording is refused before any is decoded.
    packets: Iterable[av.Packet] = container.demux(stream)
    head: list[av.Packet] = []
    if count > MOST_HOURS * 3600 * rate:
        head += islice(packets, _HEAD)
        with (
            av.open(container.name, container_options=LOCAL_ONLY)
            if head[_HEAD - 1 :]
            else nullcontext() as again
        ):
            ticks = sum(
                packet.duration or 0 for packet in (again.demux(audio=0) if again else head)
            )
        check_size(min(ticks * tick * rate - first * bool(again), count), channels, rate)

    converter = av.AudioResampler("flt", rate=rate, frame_size=BLOCK)
    frames_in = (frame for packet in chain(head, packets) for frame in packet.decode())
    skip = decoded = 0
    for number, frame in enumerate(chain(frames_in, [None])):  # None flushes the converter
        if number == 0 and frame is not None:
            reached = round(((frame.pts or 0) - origin) * tick * rate) if seeking else 0
            skip = max(first - reached, 0)
        for block in converter.resample(frame):
            frames = block.to_ndarray().reshape(block.samples, -1)
            yield frames[max(skip - decoded, 0) : skip + count - decoded], rate
            decoded += len(frames)
            if decoded >= skip + count:
                return
            check_size(decoded, frames.shape[1], rate)  # packets can understate their length


def _is_shortened_mu_law(path: Path) -> bool:
    with path.open("rb") as file:
        return b"law,embedded-shorten" in file.read(1024)


def _why_unreadable(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        return f"cannot be opened: {error.strerror}"
    if not head:
        return "an empty file (0 bytes)"
    if head.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the audio: run `git lfs pull`"
    if path.suffix.lower() in (".raw", ".pcm"):
        return "headerless samples, whose rate and encoding are unknown"
    return "not in a known audio format"
