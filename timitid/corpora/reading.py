"""Any corpus as one table of utterances. Nothing is decoded here."""

import math
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timitid.audio.files import AUDIO_NAME, passed_over
from timitid.corpora.layouts import (
    SIDES,
    SPARE,
    UNREADABLE,
    Listing,
    Place,
    celebrities,
    common_voice,
    fleurs,
    folders,
    kaldi,
    librispeech,
    manifest,
    patterns,
    timit,
    vectors,
)
from timitid.errors import TimitidError
from timitid.paths import AnyPath, expanded
from timitid.task import Task
from timitid.text import counted, some

type CorpusSource = AnyPath | pd.DataFrame

# The first layout that recognises a source reads it.
LAYOUTS: dict[str, Callable[[Place], Listing | None]] = {
    "pattern": patterns.read,
    "kaldi": kaldi.read,
    "vectors": vectors.read,
    "common-voice": common_voice.read,
    "manifest": manifest.read,
    "timit": timit.read,
    "librispeech": librispeech.read,
    "celebrities": celebrities.read,
    "fleurs": fleurs.read,
    "folders": folders.read,
}
SYNONYMS = {
    "speaker": ("speaker_id", "speaker id", "speakerid", "spk", "spk_id", "client_id"),
    "sex": ("gender",),
    "utterance": manifest.IDS[1:],
}
CHANNEL = re.compile(r"[ABab]?|\d{1,4}(\.0)?")


@dataclass(frozen=True)
class Corpus:
    """`table` has a row for each utterance, and these columns beside the user's own:

    path: absolute. start, end: seconds, NaN for the file's own. channel: from 1, 0 for all.
    label, speaker, session: text, "" where unknown. split: "train", "test" or "".
    problem: why the row is unusable, where that is known without decoding it, or "".
    """

    name: str
    root: Path
    label: str  # the name of the column that `table["label"]` repeats
    task: Task
    layout: str
    synthetic: bool
    notes: list[str]
    table: pd.DataFrame

    @cached_property
    def of_speakers(self) -> bool:
        """Whether the labels are known to be the speakers, who then belong on both sides."""
        return self.task is Task.PEOPLE and bool(self.table["speaker"].ne("").any())

    def name_row(self, row: int) -> str:
        """An utterance as a user would look it up."""
        path, start, end, _ = self.spans[row]
        name = path.removeprefix(f"{self.root}{os.sep}")
        if math.isnan(end):
            return f"{name} [from {start:g} s]" if start > 0 else name
        return f"{name} [{start if start > 0 else 0:g} to {end:g} s]"

    @cached_property
    def short_paths(self) -> list[str]:
        """From the corpus's folder, or else the recordings' own: a report may be published."""
        shared = os.path.commonprefix(paths := self.table["path"].tolist())
        above = root if shared.startswith(root := f"{self.root}{os.sep}") else shared
        return [path[above.rfind(os.sep) + 1 :].replace(os.sep, "/") for path in paths]

    @cached_property
    def names(self) -> list[str]:
        """Each utterance's id, or else its path with any span and channel."""
        table = self.table
        ids = table["utterance"].tolist() if "utterance" in table else [""] * len(table)
        if all(ids):
            return ids
        spans = (table[column].fillna(0).tolist() for column in ("start", "end", "channel"))
        return [
            given or path + f"-{start:.3f}-{end:.3f}" * bool(start or end) + f"-{side}" * bool(side)
            for given, path, start, end, side in zip(ids, self.short_paths, *spans, strict=True)
        ]

    @cached_property
    def spans(self) -> list[tuple[str, float, float, int]]:
        """Each row's arguments of `read_audio`."""
        columns = (self.table[name].tolist() for name in ("path", "start", "end", "channel"))
        return list(zip(*columns, strict=True))

    def only(self, rows: Sequence[int] | np.ndarray) -> Corpus:
        """These rows, under the names that they have here."""
        table = self.table.assign(utterance=self.names).iloc[list(rows)].reset_index(drop=True)
        return replace(self, table=table)


def read_corpus(
    source: CorpusSource,
    label: str | None = None,
    task: str | None = None,
    *,
    labelled: bool = True,
    heard: bool = True,
) -> Corpus:
    """Read a manifest, a folder in any known layout, or a table with a manifest's columns.

    Unless it must be `labelled`, rows without a label are kept. Unless it must be `heard`, its
    audio need not exist.
    """
    corpus = _read(source, label, task, labelled)
    if heard and not any(map(os.path.exists, paths := corpus.table["path"])):
        raise TimitidError(
            f"None of the recordings that {corpus.name} lists can be found. The first is "
            f"'{paths[0]}': {corpus.table['problem'][0]}."
        )
    return corpus


def _read(source: CorpusSource, label: str | None, task: str | None, labelled: bool) -> Corpus:
    label = label.strip().lower() if label else None
    if isinstance(source, pd.DataFrame):
        text = source.astype(object).where(source.notna(), "").map(str).reset_index(drop=True)
        listing = manifest.from_table(text, Path.cwd())
        return _corpus("table", Path.cwd(), "manifest", listing, label, task, labelled)
    path, pattern = patterns.parted(Path(os.path.abspath(expanded(source))))  # noqa: PTH100
    if not os.path.exists(path):  # noqa: PTH110 - these two never raise
        raise TimitidError(f"{source} does not exist.")
    if path.is_file() and AUDIO_NAME.search(path.name):
        raise TimitidError(f"{source} is one recording, but a corpus is a folder or a manifest.")
    name, root = (path.name, path) if path.is_dir() else (path.stem, path.parent)
    root = root.resolve()
    place = Place(root if path.is_dir() else root / path.name, label and usual_name(label), pattern)
    for layout, read in LAYOUTS.items():
        if (found := read(place)) is not None:
            return _corpus(name, root, layout, found, label, task, labelled)
    others = f" {passed_over(place.others)}" if place.others else ""
    raise TimitidError(f"{source} holds no recordings.{others}")


def usual_name(column: str) -> str:
    return next((ours for ours, theirs in SYNONYMS.items() if column in theirs), column)


def _corpus(
    name: str,
    root: Path,
    layout: str,
    listing: Listing,
    label: str | None,
    task: str | None,
    labelled: bool,
) -> Corpus:
    table, notes = listing.table, list(listing.notes)
    if SPARE in table:
        table = table[~(table.pop(SPARE) & labelled)].copy()
    if table.empty:
        raise TimitidError(f"{name} lists no recordings.")
    table, label = _choose_label(table, label or listing.label, name, label is not None, labelled)
    for column in dict.fromkeys((label, "speaker", "session")):
        table[column] = _converted(table, column, _tidy)
    table["label"] = table[label]
    if blank := labelled and int((table["label"] == "").sum()):
        if blank == len(table):
            raise TimitidError(f"The '{label}' column of {name} is blank in every row.")
        notes.append(f"Left out for a blank {label}: {counted(blank, 'row')}.")
        table = table[table["label"] != ""].copy()
    for column in dict.fromkeys((label, "speaker")):
        names = pd.Series(table[column].unique())
        if len(alike := names[names.str.casefold().duplicated(keep=False)]):
            notes.append(f"Names that differ only in letter case are kept apart: {some(alike)}.")

    for column, convert in CONVERTERS.items():
        table[column] = _converted(table, column, convert)
    notes += _settle_split(table)
    table["problem"] = _problems(table)
    synthetic = "synthetic" in table and bool((table["synthetic"] == "yes").any())
    pairs = table.loc[table["speaker"] != "", ["label", "speaker"]].drop_duplicates()
    # By the median, so that one slip in a manifest does not change the task.
    one_each = not any(pairs[side].value_counts().median() > 1 for side in pairs)
    kind = Task.of(label, task, one_each=one_each)
    return Corpus(name, root, label, kind, layout, synthetic, notes, table.reset_index(drop=True))


def _choose_label(
    table: pd.DataFrame, label: str, name: str, asked: bool, labelled: bool
) -> tuple[pd.DataFrame, str]:
    for ours, theirs in SYNONYMS.items():
        if ours not in table:
            table = table.rename(columns={next((c for c in theirs if c in table), ours): ours})
        if label in theirs and label not in table and ours in table:
            label = ours
    if "channel" in table and (
        label == "channel" or not all(map(CHANNEL.fullmatch, table["channel"].unique()))
    ):  # it says "telephone" or "studio", not which side of a stereo file to read
        table = table.rename(columns={"channel": "channel type"})
        label = "channel type" if label == "channel" else label
    if label not in table and not asked:
        if "label" not in table and "group" in table:  # as `cluster` writes it
            table = table.rename(columns={"group": label})
        label = "label" if "label" in table else label
    choices = [
        column for column in table if column not in ("path", "utterance", UNREADABLE, *CONVERTERS)
    ]
    if labelled and label not in choices:
        advice = f"Choose one with --label: {', '.join(map(str, choices))}." if choices else ""
        raise TimitidError(f"{name} has no '{label}' column to identify. {advice}".strip())
    return table, label


def _settle_split(table: pd.DataFrame) -> list[str]:
    """Leave only "train", "test" and "" in the split, and say what that changes."""
    sides = set(table["split"].unique())
    if "dev" in sides:
        table["split"] = table["split"].replace("dev", "" if "test" in sides else "test")
    if "train" in sides and sides & {"test", "dev"}:
        return [] if "test" in sides else ["The split has no test part, so its dev part is tested."]
    return ["The corpus's own split is not used: it lacks a side."] if sides - {""} else []


def _converted(table: pd.DataFrame, column: str, convert: Callable[[str], Any]) -> Any:
    """Convert each distinct cell once. A column that is not there counts as blank."""
    if column not in table:
        return convert("")
    cells, values = table[column].tolist(), {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = convert(cell)
        except ValueError as error:
            place = f"{table.index.name or 'row'} {table.index[cells.index(cell)]}"
            raise TimitidError(f"The {column} in {place} is {cell!r}, but {error}.") from error
    return [values[cell] for cell in cells]


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\N{NO-BREAK SPACE}", " ").strip()


def _side(cell: str) -> str:
    word = cell.strip().lower()
    if word and word not in SIDES:
        raise ValueError("it must be train, test, dev or blank")
    return SIDES.get(word, "")


def _seconds(cell: str) -> float:
    try:
        seconds = float(cell.replace(",", ".") or "nan")
    except ValueError:
        seconds = math.inf
    if math.isinf(seconds) or (seconds < 0 and seconds != -1):
        raise ValueError("it must be blank or a number of seconds, such as 12.5")
    return math.nan if seconds == -1 else seconds  # Kaldi's mark for the end of the file


def _channel(cell: str) -> int:
    return int({"": "0", "a": "1", "b": "2"}.get(cell.lower(), cell.removesuffix(".0")))


CONVERTERS = {"split": _side, "start": _seconds, "end": _seconds, "channel": _channel}


def _problems(table: pd.DataFrame) -> list[str]:
    paths = table["path"].tolist()
    # One look at a folder that is missing serves all its files, as where only vectors are left.
    exists = cache(os.path.exists)
    there = {path: exists(path.rpartition(os.sep)[0] or os.sep) and exists(path) for path in paths}
    known = table.pop(UNREADABLE).tolist() if UNREADABLE in table else [""] * len(table)
    backwards = (table["end"] <= table["start"].fillna(0)).tolist()
    return [
        cause
        or ("no such file" if not there[path] else "it ends before it starts" if wrong else "")
        for cause, path, wrong in zip(known, paths, backwards, strict=True)
    ]
