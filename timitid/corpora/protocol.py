"""An experiment's protocol: what is trained on, what is tested, at what rate, with no leak."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from timitid.audio.examine import Finding, with_problems
from timitid.corpora.band import shared_rate
from timitid.corpora.copies import find_copies
from timitid.corpora.describing import cautions, describe
from timitid.corpora.layouts.manifest import LABEL_COLUMN
from timitid.corpora.layouts.patterns import ADVICE
from timitid.corpora.leaks import refuse_leaks
from timitid.corpora.reading import Corpus
from timitid.corpora.splitting import TRAIN_ONLY, make_split
from timitid.errors import TimitidError
from timitid.spreadsheet import csv_text
from timitid.text import itemised

NO_SIDE = "the given split puts it in neither train nor test"


@dataclass(frozen=True)
class Protocol:
    """`table` is the corpus's, with `problem` complete and four more columns:

    duration: seconds. fold: where the row is tested, or -1 if it is only trained on.
    overlap: whether a tested row is "within" a training session or "cross"; "" if unknown.
    narrow: whether it is tested at `narrow_rate`, by models of that rate.

    Fold f trains on the rows of other folds that have no problem. A tested row with a problem
    counts as an error.
    """

    label: str
    rate: int
    description: str
    notes: list[str]
    folds: int
    table: pd.DataFrame
    narrow_rate: int = 0

    @property
    def unusable(self) -> pd.Series[bool]:
        """The rows with a fault, as against those that the split merely leaves out."""
        return ~self.table["problem"].isin(["", NO_SIDE])

    def manifest(self, folder: Path) -> str:
        """The text of a manifest that repeats this split when it is saved in `folder`."""
        table = self.table.drop(
            columns=["label", "duration", "problem", "overlap", "narrow", "split", "fold"]
        )
        table = table.loc[:, (table.notna() & table.ne("") & table.ne(0)).any()].copy()
        table["path"] = _relative(table["path"].tolist(), folder.resolve())
        table[self.label], fold = self.table["label"], self.table["fold"].to_numpy()
        if self.folds == 1:
            sides = np.where(fold == TRAIN_ONLY, "train", "test")
            table["split"] = np.where(self.table["problem"] == NO_SIDE, "", sides)
        else:
            table["fold"] = np.where(fold == TRAIN_ONLY, "", (fold + 1).astype(str))
        if self.label != "speaker":
            table[LABEL_COLUMN] = self.label
        return csv_text(table)


def make_protocol(
    corpus: Corpus,
    findings: Sequence[Finding],
    *,
    rate: int,
    seed: int = 0,
    folds: int = 1,
    resplit: bool = False,
    among: Collection[str] = (),
) -> Protocol:
    """Check the corpus's own split, or make one. `rate` is the highest that is wanted.

    With `among`, only those labels take part, and so only they are described.
    """
    if folds < 1:
        raise TimitidError(f"The number of folds must be at least 1, not {folds}.")
    table = corpus.table.reset_index(drop=True)
    given = None if resplit else _given_folds(table, folds)
    if given is not None and given.max() == 0:
        table.loc[table["split"] == "", "problem"] = NO_SIDE
    findings = with_problems(findings, table["problem"].tolist())
    band = shared_rate(findings, rate, table["label"].tolist(), corpus.name_row)
    problems, table["narrow"] = band.problems, np.isin(table.index, band.apart)
    table["duration"], table["problem"] = [finding.duration for finding in findings], problems
    _check_corpus(corpus, problems)
    prints = ["" if bad else f.fingerprint for f, bad in zip(findings, problems, strict=True)]
    copies = find_copies(table, prints)

    if given is None:
        table["fold"] = make_split(table, copies, corpus.of_speakers, folds=folds, seed=seed)
        _check_folds(corpus, int(table["fold"].max()) + 1, folds)
    else:
        table["fold"], folds = given, int(given.max()) + 1
    used = table[table["problem"] != NO_SIDE]
    if given is not None:
        refuse_leaks(corpus, used, copies)
    table["overlap"] = _overlap(table)
    chosen = table["label"].isin(among or table["label"]).to_numpy()
    used, copies = used[chosen[used.index]], [pair for pair in copies if chosen[pair[1]]]
    description = describe(corpus, used, folds, seed if given is None else None)
    unused = int(chosen.sum()) - len(used)
    notes = [*corpus.notes, *band.notes, *cautions(corpus, used, folds, copies, unused)]
    table = table.set_axis(corpus.table.index)
    return Protocol(corpus.label, band.rate, description, notes, folds, table, band.narrow_rate)


def _given_folds(table: pd.DataFrame, folds: int) -> np.ndarray | None:
    """The corpus's own folds, if it has a split of the kind that is asked for."""
    if folds == 1 and {"train", "test"} <= set(table["split"].unique()):
        return np.where(table["split"] == "test", 0, TRAIN_ONLY)
    cells = table["fold"].tolist() if "fold" in table else []
    names = sorted(set(cells) - {""}, key=lambda name: (len(name), name))
    if len(names) > 1 and folds in (1, len(names)):
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers.get(cell, TRAIN_ONLY) for cell in cells])
    return None


def _check_corpus(corpus: Corpus, problems: list[str]) -> None:
    if all(problems):
        causes = (f"{corpus.name_row(row)} ({cause})" for row, cause in enumerate(problems))
        raise TimitidError(f"No recording of {corpus.name} is usable: {itemised(causes)}.")
    if len(labels := corpus.table["label"].unique()) < 2:
        raise TimitidError(
            f"{corpus.name} has only one {corpus.label} ({labels[0]}), and identification needs "
            f"two or more. Give a folder with a sub-folder for each {corpus.label}, or a manifest."
            + "".join(f" {note}" for note in corpus.notes if note.startswith(ADVICE))
        )


def _check_folds(corpus: Corpus, filled: int, wanted: int) -> None:
    if not filled:
        parts = "recordings that are not copies" if corpus.of_speakers else "speakers"
        raise TimitidError(f"Nothing can be tested: no {corpus.label} has two usable {parts}.")
    if filled < wanted:
        raise TimitidError(
            f"{corpus.name} can be parted into {filled} folds at most, not {wanted}, since its "
            f"{'sessions' if corpus.of_speakers else 'speakers'} and copies must stay whole."
        )


def _overlap(table: pd.DataFrame) -> list[str]:
    columns = (table[name].tolist() for name in ("speaker", "label", "session", "fold", "problem"))
    rows = [(speaker or label, *rest) for speaker, label, *rest in zip(*columns, strict=True)]
    folds = defaultdict(set)
    for owner, session, fold, problem in rows:
        if not problem:
            folds[owner, session].add(fold)
    return [
        ("within" if folds[owner, session] - {fold} else "cross") if session and fold >= 0 else ""
        for owner, session, fold, _ in rows
    ]


def _relative(paths: list[str], folder: Path) -> list[str]:
    """Relative paths let a run's folder move together with its corpus."""

    @cache
    def route(parent: str) -> str:
        try:
            return os.path.relpath(parent, folder).replace(os.sep, "/") + "/"
        except ValueError:  # another drive, or no path at all
            return parent and parent + os.sep

    return [route(parent) + name for parent, name in map(os.path.split, paths)]
