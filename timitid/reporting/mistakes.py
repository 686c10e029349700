"""Where a cell went wrong: by label, by pair of labels, and by file."""

from collections import Counter
from math import isnan

import numpy as np

from timitid.reporting.blocks import Block, Confusions, Table
from timitid.reporting.results import Result
from timitid.sequences import grouped

LEGIBLE_LABELS = 25
MOST_CONFUSIONS = 40
FILES_FOR_A_CONFUSION = 4
NO_CHOICE = "(not scored)"


def mistakes(cell: Result) -> list[Block]:
    truth, chosen, correct = (cell.trials[key] for key in ("truth", "chosen", "correct"))
    if correct.all():
        return ["Every trial was right."]
    pairs = list(zip(truth, np.where(chosen == "", NO_CHOICE, chosen), strict=True))
    return [
        *_matrix(Counter(pairs)),
        _commonest(cell, pairs),
        _labels(Counter(truth), Counter(truth[~correct])),
    ]


def _matrix(pairs: Counter[tuple[str, str]]) -> list[Confusions]:
    truths = sorted({truth for truth, _ in pairs})
    choices = truths + sorted({choice for _, choice in pairs}.difference(truths))
    if len(choices) > LEGIBLE_LABELS:
        return []
    counts = np.array([[pairs[truth, choice] for choice in choices] for truth in truths])
    note = "Trials, by true label (down) and chosen label (across)."
    return [Confusions("Confusion matrix", truths, choices, counts, note)]


def _commonest(cell: Result, pairs: list[tuple[str, str]]) -> Table:
    missed = grouped(np.flatnonzero(~cell.trials["correct"]).tolist(), pairs.__getitem__)
    rows = []
    for pair in sorted(missed, key=lambda pair: -len(missed[pair]))[:MOST_CONFUSIONS]:
        first, *others = (_recording(cell, trial) for trial in missed[pair][:FILES_FOR_A_CONFUSION])
        rows += [[*pair, first, f"{len(missed[pair]):,}"], *(["", "", path, ""] for path in others)]
    errors = cell["trials"] - cell["correct"]
    note = f"{len(rows):,} of {errors:,} missed recordings. trials.csv has every cell's trials."
    return Table("Commonest confusions", ["True", "Chosen", "Recordings", "Times"], rows, 3, note)


def _recording(cell: Result, trial: int) -> str:
    path, start, end = (cell.trials[key][trial] for key in ("path", "start", "end"))
    if isnan(start) and isnan(end):
        return path
    return f"{path} ({np.nan_to_num(start):.2f} s to {'the end' if isnan(end) else f'{end:.2f} s'})"


def _labels(tried: Counter[str], wrong: Counter[str]) -> Table:
    listed = tried if len(tried) <= LEGIBLE_LABELS else wrong
    worst = sorted(listed, key=lambda label: -wrong[label] / tried[label])[:LEGIBLE_LABELS]
    rows = [
        [label, f"{right:,} / {tried[label]:,}", f"{100 * right / tried[label]:.1f}"]
        for label, right in ((label, tried[label] - wrong[label]) for label in worst)
    ]
    note = f"The worst first. {len(tried) - len(wrong):,} of {len(tried):,} labels had no error."
    return Table("Accuracy by label", ["Label", "Right", "Accuracy (%)"], rows, note=note)
