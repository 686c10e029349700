"""The speech that a user enrols: a corpus or a dictionary, by label."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from timitid.audio.decode import Audio, read_audio
from timitid.audio.recordings import Clip, Recordings, clips_of
from timitid.corpora.reading import CorpusSource, read_corpus
from timitid.errors import AudioError, TimitidError
from timitid.settings import check_known
from timitid.task import Task
from timitid.text import log, tidy

type Group = CorpusSource | Mapping[str, Recordings]

_EDGE, _MOST_TURNS = 0.15, 100  # seconds of a turn that may be its neighbour's


class Roster(NamedTuple):
    clips: Sequence[tuple[str, Clip]] = ()  # each with its label
    label: str = "speaker"
    task: Task = Task.PEOPLE
    synthetic: bool = False


def roster(
    group: Group, label: str | None = None, task: str | None = None, side: str = "train"
) -> Roster:
    """Of a corpus with a split, only the rows of this side."""
    clips: list[tuple[str, Clip]] = []
    if isinstance(group, Mapping):
        for name, own in group.items():
            named = (each._replace(name=f"{name}: {each.name}") for each in clips_of(own))
            clips += ((tidy(name), clip) for clip in named)
        label = (label or "speaker").strip().lower()
        return Roster(clips, label, Task.of(label, task), False)
    table = (corpus := read_corpus(group, label, task, labelled=side == "train")).table
    for note in corpus.notes:
        log.info("%s", note)
    if {"train", "test"} <= set(table["split"]):
        table = table[table["split"] == side]
    for row, name, speaker, problem in table[["label", "speaker", "problem"]].itertuples():
        read = partial(_refuse, problem) if problem else partial(read_audio, *corpus.spans[row])
        clips.append((name, Clip(corpus.name_row(row), read, speaker)))
    return Roster(clips, corpus.label, corpus.task, corpus.synthetic)


def turns_of(tables: Sequence[Any], speaker: str) -> list[Clip]:
    """A clip for each recording, of the speaker's longest turns without their edges."""

    def joined(path: str, turns: pd.DataFrame, **_: float) -> Audio:
        spans = turns[["start", "end", "channel"]].itertuples(index=False)
        parts = [read_audio(path, start + _EDGE, end - _EDGE, side) for start, end, side in spans]
        return Audio(np.concatenate([part.samples for part in parts]), parts[0].rate)

    if not tables:
        raise TimitidError("No recordings were given.")
    table = pd.concat([read_corpus(each).table for each in tables], ignore_index=True)
    check_known(speaker, table["label"], "speaker of these turns")
    table = table.assign(length=table["end"] - table["start"]).sort_values(
        "length", ascending=False
    )
    if (own := table[(table["label"] == speaker) & (table["length"] >= 1)]).empty:
        raise TimitidError(f"{speaker} has no turn of a second or more.")
    recordings = own.head(_MOST_TURNS).sort_index().groupby("path")
    return [Clip(str(path), partial(joined, str(path), turns)) for path, turns in recordings]


def _refuse(problem: str, **_: float) -> Audio:
    raise AudioError(problem)
