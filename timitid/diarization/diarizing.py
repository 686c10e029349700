"""`diarize`: each recording's turns, with names for those who are enrolled."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from timitid.audio.decode import Audio, mixed
from timitid.audio.recordings import Clip, Recordings, clips_of, usable
from timitid.diarization.segmenting import segments_of
from timitid.diarization.turns import Turn, turns_of
from timitid.errors import AudioError, TimitidError
from timitid.features.base import Features
from timitid.features.networks.embedding import Embedding
from timitid.features.screening import is_speech
from timitid.parallel import spread, threads
from timitid.paths import AnyPath
from timitid.pipeline.calibration import FALSE_ACCEPTS, allowed
from timitid.pipeline.grouping import ANY_SITTING, BY_TELEPHONE
from timitid.pipeline.trained import Trained
from timitid.recognition.judging import Judge, judge_of
from timitid.sequences import grouped
from timitid.settings import checked
from timitid.text import log, printable

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE, _OF_A_TURN, _AROUND = 15, 5, 3  # seconds of a speaker that are judged
_ACROSS = ANY_SITTING + 0.1  # the likeness at which a voice is known again in another recording


class Row(NamedTuple):
    path: str
    start: float
    end: float
    speaker: str
    named: bool
    channel: int


class Speaker(NamedTuple):
    turns: list[Turn]
    voice: np.ndarray
    label: str = ""
    llr: float = 0
    narrow: bool = False


class Diarized(NamedTuple):
    rows: list[Row]
    seconds: dict[str, float]  # of each recording that could be read


def diarize(
    *recordings: Recordings,
    model: AnyPath | Trained | None = None,
    speakers: int | None = None,
    false_accepts: float = FALSE_ACCEPTS,
    picture: AnyPath | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> "pd.DataFrame":  # noqa: UP037 - `inspect.signature` would evaluate it
    """Find who speaks when.

    Parameters
    ----------
    *recordings : paths of files or folders, or (samples, rate)
    model : path or Trained
        Its people get their names, at `false_accepts`. Others are speaker-1, speaker-2 and so on.
    speakers : int
        How many there are in each recording, if that is known.
    picture : path
        A .png, .pdf or .svg file for a timeline.
    **settings
        Of the features `embedding`, such as `network`.

    Returns
    -------
    DataFrame
        For each turn: path, start, end, speaker, named and, where people have one each, channel.

    Examples
    --------
    >>> turns = timitid.diarize("voices/voice0001/01.wav")
    """
    import pandas as pd

    found = diarized(recordings, model, speakers, false_accepts, picture, jobs, **settings)
    table = pd.DataFrame(found.rows, columns=Row._fields)
    table.attrs["paths"] = list(found.seconds)  # with those that have no turns
    return table if table["channel"].any() else table.drop(columns="channel")


def diarized(
    recordings: Recordings,
    model: AnyPath | Trained | None = None,
    speakers: int | None = None,
    false_accepts: float = FALSE_ACCEPTS,
    picture: AnyPath | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Diarized:
    false_accepts, judge = allowed(false_accepts), None if model is None else judge_of(model)
    count = None if speakers is None else checked("speakers", speakers, int, (1, 1000))
    if judge and not judge.trained.calibration:
        raise TimitidError("This model cannot tell a stranger: `train` one on people.")
    if picture is not None:
        from timitid.diarization import timeline  # matplotlib is slow to import

        timeline.check(picture)
    clips = list({clip.name: clip for clip in clips_of(recordings)}.values())
    own = judge and not settings and judge.trained.features
    network = own if isinstance(own, Embedding) else Embedding.of(settings).resolved()
    with threads(jobs):
        speakers_in = partial(_speakers, network, count, judge, false_accepts)
        heard = {clips[n].name: own for n, own in usable(speakers_in, clips, "Diarizing").items()}
    everybody = {name: own for name, (own, _) in heard.items()}
    for name, its in everybody.items():
        if len(its) < (count or 1):
            amount = f"Too little speech for {count} speakers" if its else "No speech"
            log.warning("%s in %s.", amount, printable(name))
    rows = list(_rows(everybody, judge.trained.labels if judge else []))
    found = Diarized(rows, {name: seconds for name, (_, seconds) in heard.items()})
    if picture is not None:
        timeline.save(found, picture)
    return found


def _speakers(
    network: Features, count: int | None, judge: Judge | None, false_accepts: float, clip: Clip
) -> tuple[list[Speaker], float]:
    channels, seconds = segments_of(clip.blocks(), network)
    if not channels:
        return [], seconds
    turns, embeddings, groups = turns_of(channels, seconds, count)
    voices, narrow = embeddings.voices(groups), any(own.narrow.any() for own in channels.values())

    def judged(own: list[Turn]) -> Speaker | None:
        speaker = Speaker(own, voices[own[0].speaker], narrow=narrow)
        with suppress(AudioError):  # too little to judge
            heard = audio = _sample(clip, own)
            if len(audio.samples) < _OF_A_TURN * audio.rate:  # a word, or a bark: see its setting
                start, end, _, channel = max(own, key=lambda turn: turn.end - turn.start)
                heard = mixed(partial(clip.blocks, start - _AROUND, end + _AROUND), channel)
            if not is_speech(heard):
                return None
            if judge:
                best = int((found := judge.weigh(audio)).scores.argmax())
                if not found.objection(best, false_accepts):
                    return speaker._replace(label=found.trained.labels[best], llr=found.llrs[best])
        return speaker

    speakers = list(filter(None, spread(judged, grouped(turns, lambda t: t.speaker).values())))
    # A name is one person. Two voices that both pass for them are joined only if they are alike.
    for one, other in itertools.permutations(range(len(speakers)), 2):
        a, b = speakers[one], speakers[other]
        if a.label == b.label and a.llr < b.llr and (count or a.voice @ b.voice < ANY_SITTING):
            speakers[one] = a._replace(label="")
    return speakers, seconds


def _sample(clip: Clip, turns: Sequence[Turn]) -> Audio:
    """The middles of the longest turns."""
    parts, left = list[Audio](), float(_SAMPLE)
    for start, end, _, channel in sorted(turns, key=lambda turn: turn.start - turn.end):
        length = min(end - start, max(_OF_A_TURN, _SAMPLE / len(turns)))
        span = (start + end - length) / 2, (start + end + length) / 2
        parts.append(mixed(partial(clip.blocks, *span), channel))
        if (left := left - length) < 1:
            break
    return Audio(np.concatenate([part.samples for part in parts]), parts[0].rate)


def _rows(everybody: dict[str, list[Speaker]], labels: Sequence[str]) -> Iterator[Row]:
    """Somebody who has no name keeps their number from one recording to the next."""
    numbers = (name for n in itertools.count(1) if (name := f"speaker-{n}") not in labels)
    known: dict[str, np.ndarray] = {}
    for path, speakers in everybody.items():
        names = [speaker.label for speaker in speakers]
        pairs = [
            (own.voice @ voice - own.narrow * BY_TELEPHONE, n, name)
            for n, own in enumerate(speakers)
            for name, voice in known.items()
        ]
        for likeness, n, name in sorted(pairs, reverse=True):
            if likeness > _ACROSS and not names[n] and name not in names:
                names[n] = name
        rows = []
        for name, speaker in zip(names, speakers, strict=True):
            if not name:
                known[name := next(numbers)] = speaker.voice
            named = bool(speaker.label)
            rows += [Row(path, a, b, name, named, side) for a, b, _, side in speaker.turns]
        yield from sorted(rows)
