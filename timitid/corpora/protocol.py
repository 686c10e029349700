"""An experiment's protocol: what is trained on, what is tested, at what rate, with no leak."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from timitid.audio.examine import Finding
from timitid.corpora.band import shared_rate
from timitid.corpora.cells import csv_text
from timitid.corpora.copies import Pair, find_copies
from timitid.corpora.layouts.manifest import LABEL_COLUMN
from timitid.corpora.reading import Corpus
from timitid.corpora.splitting import TRAIN_ONLY, make_split
from timitid.corpora.text import counted, some
from timitid.errors import TimitidError

__all__ = ["Protocol", "make_protocol", "shared_rate"]

RESPLIT = "Use --resplit for a split without leaks."


@dataclass(frozen=True)
class Protocol:
    """`table` is the corpus's, with `problem` complete and three more columns:

    duration: seconds. fold: where the row is tested, or -1 if it is only trained on.
    overlap: whether a tested row is "within" a training session or "cross"; "" if unknown.

    Fold f trains on the rows of other folds that have no problem. A tested row with a problem
    counts as an error.
    """

    label: str
    rate: int
    description: str
    notes: list[str]
    folds: int
    table: pd.DataFrame

    def manifest(self, folder: Path) -> str:
        """The text of a manifest that repeats this split when it is saved in `folder`."""
        derived = {"label", "duration", "problem", "overlap", "split", "fold"} - {self.label}
        table = self.table.drop(columns=list(derived))
        blank = table.isna().all() | table.eq("").all()
        blank["channel"] = not table["channel"].any()
        table = table.loc[:, ~blank]
        table["path"] = _relative(table["path"].tolist(), folder.resolve())
        fold = self.table["fold"].to_numpy()
        if self.folds == 1:
            sides = np.where(fold == TRAIN_ONLY, "train", "test")
            table["split"] = np.where(self.table["problem"] == NO_SIDE, "", sides)
        else:
            table["fold"] = np.where(fold == TRAIN_ONLY, "", (fold + 1).astype(str))
        if self.label != "speaker":
            table[LABEL_COLUMN] = self.label
        return csv_text(table)


NO_SIDE = "the given split puts it in neither train nor test"


def make_protocol(
    corpus: Corpus,
    findings: Sequence[Finding],
    *,
    rate: int,
    seed: int = 0,
    folds: int = 1,
    resplit: bool = False,
) -> Protocol:
    """Check the corpus's own split, or make one. `rate` is the highest that is wanted."""
    if folds < 1:
        raise TimitidError(f"The number of folds must be at least 1, not {folds}.")
    table = corpus.table.copy()
    given = None if resplit else _given_split(table, folds)
    known = table["problem"].to_numpy(object)
    if given is not None and given.max() == 0 and "split" in table and table["split"].ne("").any():
        known = np.where(table["split"] == "", NO_SIDE, known)
    findings = [
        finding._replace(problem=problem) if problem else finding
        for finding, problem in zip(findings, known, strict=True)
    ]
    rate, problems, notes = shared_rate(findings, rate, table["label"].tolist())
    table["duration"], table["problem"] = [finding.duration for finding in findings], problems
    if all(problems):
        causes = (f"{name_row(corpus, row)} ({cause})" for row, cause in enumerate(problems[:5]))
        raise TimitidError(f"No recording of {corpus.name} is usable: {some(causes)}.")
    copies = find_copies(table, ["" if p else f.fingerprint for f, p in zip(findings, problems)])

    if given is None:
        of_speakers = corpus.label == "speaker"
        table["fold"] = make_split(table, copies, of_speakers=of_speakers, folds=folds, seed=seed)
        _check_size(corpus, table, folds)
    else:
        table["fold"], folds = given, int(given.max()) + 1
        _refuse_leaks(corpus, table, copies)
    table["overlap"] = _overlap(table)
    description = _describe(corpus, table, folds, seed if given is None else None)
    notes = corpus.notes + notes + _cautions(corpus, table, copies)
    return Protocol(corpus.label, rate, description, notes, folds, table)


def name_row(corpus: Corpus, row: int) -> str:
    """An utterance as a user would look it up."""
    path, start, end = (corpus.table[column].iloc[row] for column in ("path", "start", "end"))
    name = path.removeprefix(f"{corpus.root}{os.sep}")
    if math.isnan(start) and math.isnan(end):
        return name
    return (
        f"{name} [{np.nan_to_num(start):g} s to {'the end' if math.isnan(end) else f'{end:g} s'}]"
    )


def _given_split(table: pd.DataFrame, folds: int) -> np.ndarray | None:
    """The corpus's own folds, if it has a split of the kind that is asked for."""
    if folds == 1 and {"train", "test"} <= set(table["split"].unique()):
        return np.where(table["split"] == "test", 0, TRAIN_ONLY)
    cells = table["fold"].tolist() if "fold" in table else []
    names = sorted(set(cells) - {""}, key=lambda name: (len(name), name))
    if len(names) > 1 and folds in (1, len(names)):
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers.get(cell, TRAIN_ONLY) for cell in cells])
    return None


def _check_size(corpus: Corpus, table: pd.DataFrame, folds: int) -> None:
    filled = int(table["fold"].max()) + 1
    parts = "distinct recordings" if corpus.label == "speaker" else "speakers"
    if not filled:
        raise TimitidError(f"Nothing can be tested: no {corpus.label} has two {parts} to part.")
    if filled < folds:
        raise TimitidError(
            f"{corpus.name} can be parted into {filled} folds at most, not {folds}: sessions, "
            "copies and, for other labels than the speaker, speakers must stay whole."
        )


def _refuse_leaks(corpus: Corpus, table: pd.DataFrame, copies: list[Pair]) -> None:
    fold = table["fold"].to_numpy()
    if leaks := [pair for pair in copies if fold[pair[0]] != fold[pair[1]]]:
        pairs = (f"{name_row(corpus, one)} = {name_row(corpus, other)}" for one, other in leaks)
        raise TimitidError(
            f"The given split has the same audio in training and test: {some(pairs, 20, '; ')}. "
            + RESPLIT
        )
    if corpus.label == "speaker":
        if not (_spread(table, table["label"].tolist())):
            raise TimitidError(
                "No speaker of the given split is in both training and test, so none could be "
                "identified. Name another column with --label, or use --resplit."
            )
    elif both := sorted(_spread(table, table["speaker"].tolist()) - {""}):
        raise TimitidError(
            f"The given split has {counted(len(both), 'speaker')} in both training and test "
            f"({some(both)}), so a model could know the voice and not the {corpus.label}. {RESPLIT}"
        )


def _spread(table: pd.DataFrame, keys: list[str]) -> set[str]:
    """The keys that are in more than one fold."""
    folds = defaultdict(set)
    for key, fold, problem in zip(keys, table["fold"].tolist(), table["problem"].tolist()):
        if problem != NO_SIDE:
            folds[key].add(fold)
    return {key for key, found in folds.items() if len(found) > 1}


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


def _describe(corpus: Corpus, table: pd.DataFrame, folds: int, seed: int | None) -> str:
    tested = int((table["fold"] != TRAIN_ONLY).sum())
    trained = int(((table["fold"] == TRAIN_ONLY) & (table["problem"] != NO_SIDE)).sum())
    kind = "split" if folds == 1 else f"{folds}-fold cross-validation"
    origin = f"The corpus's own {kind}" if seed is None else f"A seeded {kind} (seed {seed})"
    if corpus.label != "speaker" and table["speaker"].ne("").all():
        origin += ", with each speaker on one side"
    elif seed is not None and corpus.label == "speaker":
        origin += " within each speaker, by session where there are several"
    elif seed is not None:
        origin += ", by session or sub-folder where there are several"
    if folds > 1:
        return f"{origin}: {counted(tested, 'utterance')}, each tested once."
    return f"{origin}: {counted(trained, 'utterance')} for training and {tested:,} for testing."


def _cautions(corpus: Corpus, table: pd.DataFrame, copies: list[Pair]) -> list[str]:
    notes = []
    labels, tested = table["label"], table["fold"] != TRAIN_ONLY
    if corpus.label != "speaker" and (unknown := int(table["speaker"].eq("").sum())):
        notes.append(
            f"The speaker is not known for {counted(unknown, 'utterance')}, so timitid could not "
            "check that no speaker is on both sides. If one is, the accuracy is too high."
        )
    if copies:
        one, other = (name_row(corpus, row) for row in copies[0])
        notes.append(
            f"The same audio is in {counted(len(copies), 'pair')} of utterances, such as {one} "
            f"and {other}. Each pair is on one side."
        )
    everyone = set(labels.unique())
    if untested := sorted(everyone - set(labels[tested].unique())):
        notes.append(f"Never tested: {counted(len(untested), 'label')} ({some(untested)}).")
    trainable = table["problem"].eq("") & (~tested | (table["fold"].max() > 0))
    if untrained := sorted(everyone - set(labels[trainable].unique())):
        notes.append(
            f"With nothing usable to train on, so that any trials count as errors: "
            f"{counted(len(untrained), 'label')} ({some(untrained)})."
        )
    return notes


def _relative(paths: list[str], folder: Path) -> list[str]:
    """Relative paths let a run's folder move together with its corpus."""
    parents = {}
    for parent in set(map(os.path.dirname, paths)):
        try:
            parents[parent] = Path(os.path.relpath(parent, folder)).as_posix()
        except ValueError:  # another drive, or no path at all
            parents[parent] = parent
    return [
        f"{parents[parent]}/{name}" if parent else name
        for parent, name in map(os.path.split, paths)
    ]
