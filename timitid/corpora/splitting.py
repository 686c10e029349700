"""Seeded splits. Rows are first bound into units that may not be parted, then units are dealt."""

import os
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from timitid.corpora.copies import Pair, components

HELD_OUT = 0.25
TRAIN_ONLY = -1


@dataclass(slots=True)
class Unit:
    rows: list[int] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # label -> rows
    usable: dict[str, int] = field(default_factory=dict)  # label -> rows that can be trained on

    def leaves_training(self, usable: Counter[str]) -> bool:
        return all(usable[label] > count for label, count in self.usable.items())


def make_split(
    table: pd.DataFrame, copies: list[Pair], of_speakers: bool, *, folds: int, seed: int
) -> np.ndarray:
    """The fold in which each row is tested, or `TRAIN_ONLY`."""
    labels, fine = table["label"].tolist(), (table["problem"] == "").tolist()
    units: dict[Hashable, Unit] = defaultdict(Unit)
    firsts: dict[Hashable, int] = {}
    links = [(firsts.setdefault(g, row), row) for row, g in enumerate(_groups(table, of_speakers))]
    for row, root in enumerate(components(len(table), links + copies).tolist()):
        unit, label = units[root], labels[row]
        unit.rows.append(row)
        unit.sizes[label] = unit.sizes.get(label, 0) + 1
        if fine[row]:
            unit.usable[label] = unit.usable.get(label, 0) + 1
    # Only `random()` is promised to give the same numbers in every version of Python.
    draw = random.Random(seed).random
    shuffled = sorted(units.values(), key=lambda _: draw())
    usable = Counter(label for label, ok in zip(labels, fine, strict=True) if ok)
    if folds == 1:
        dealt = _hold_out(shuffled, Counter(labels), usable)
    else:
        dealt = _deal([unit for unit in shuffled if unit.leaves_training(usable)], folds)
    fold = [TRAIN_ONLY] * len(table)
    for unit, number in dealt:
        for row in unit.rows:
            fold[row] = number
    return np.array(fold)


def _groups(table: pd.DataFrame, of_speakers: bool) -> list[Hashable]:
    """For each row, the largest thing that it belongs to and of which its label has several."""
    labels, speakers, sessions, paths = (
        table[column].tolist() for column in ("label", "speaker", "session", "path")
    )
    if of_speakers:
        groups: list[Hashable] = [None] * len(table)
        levels = [list(zip(labels, sessions, strict=True)), list(zip(labels, paths, strict=True))]
    else:
        groups = [("speaker", speaker) if speaker else None for speaker in speakers]
        levels = [sessions, list(map(os.path.dirname, paths)), paths]
    fine = (table["problem"] == "").tolist()
    for level in levels:
        found = {(label, key) for label, key, ok in zip(labels, level, fine, strict=True) if ok}
        kinds = Counter(label for label, _ in found)
        groups = [
            key if group is None and kinds[label] > 1 else group
            for group, label, key in zip(groups, labels, level, strict=True)
        ]
    return [row if group is None else group for row, group in enumerate(groups)]


def _hold_out(
    units: list[Unit], totals: Counter[str], usable: Counter[str]
) -> Iterable[tuple[Unit, int]]:
    """Take the units that bring labels nearer to a quarter, then one for each untested label."""
    tested: Counter[str] = Counter()

    def nearer(unit: Unit) -> bool:
        return (
            sum(
                size * (HELD_OUT * totals[label] - tested[label] - size / 2) / totals[label] ** 2
                for label, size in unit.sizes.items()
            )
            > 0
        )

    def first_test(unit: Unit) -> bool:
        return not all(tested[label] for label in unit.sizes)

    for wanted in (nearer, first_test):
        left = []
        for unit in units:
            if wanted(unit) and unit.leaves_training(usable):
                tested.update(unit.sizes)
                usable.subtract(unit.usable)
                yield unit, 0
            else:
                left.append(unit)
        units = sorted(left, key=lambda unit: len(unit.rows))


def _deal(units: list[Unit], folds: int) -> Iterable[tuple[Unit, int]]:
    """Largest first, each unit goes to the fold with least of its labels, then to the smallest."""
    folds = min(folds, len(units))
    held: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(folds))
    share = np.zeros(folds)  # of all rows: under 1, so it only breaks ties
    total = 1 + sum(len(unit.rows) for unit in units)
    for unit in sorted(units, key=lambda unit: -len(unit.rows)):
        number = int(sum((held[label] for label in unit.sizes), share).argmin())
        share[number] += len(unit.rows) / total
        for label, size in unit.sizes.items():
            held[label][number] += size
        yield unit, number
