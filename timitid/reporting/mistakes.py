"""Where a cell went wrong: by label, by pair of labels, and by file."""

from collections import Counter
from math import isnan

import numpy as np

from timitid.reporting.blocks import Block, Confusions, Table
from timitid.reporting.cells import Cell

MOST_ROWS = 20
MOST_FILES = 100
NO_CHOICE = "(not scored)"


def mistakes(cell: Cell) -> list[Block]:
    trials = cell.trials
    chosen = np.where(trials["chosen"] == "", NO_CHOICE, trials["chosen"])
    pairs = list(zip(trials["truth"], chosen, strict=True))
    missed = np.flatnonzero(~trials["correct"])
    if not len(missed):
        return ["Every trial was right."]
    confused = Counter(pairs[trial] for trial in missed)
    return [
        _confusions(Counter(pairs), confused),
        _labels(Counter(trials["truth"]), Counter(trials["truth"][missed])),
        _files(cell, sorted(missed, key=lambda i: (-confused[pairs[i]], pairs[i])), pairs),
    ]


def _confusions(pairs: Counter[tuple[str, str]], confused: Counter[tuple[str, str]]) -> Confusions:
    """The whole matrix if it is legible; otherwise the corner that holds the commonest errors."""
    title, note = "Confusions", "Trials, by true label (down) and chosen label (across)."
    truths = sorted({truth for truth, _ in pairs})
    choices = truths + sorted({choice for _, choice in pairs}.difference(truths))
    if len(choices) > MOST_ROWS:
        commonest = [pair for pair, _ in confused.most_common(MOST_ROWS)]
        truths, choices = (list(dict.fromkeys(side)) for side in zip(*commonest, strict=True))
        title, note = "Commonest confusions", note.replace("Trials", "Errors")
        pairs = confused
    counts = np.array([[pairs[truth, choice] for choice in choices] for truth in truths])
    return Confusions(title, truths, choices, counts, note)


def _labels(tried: Counter[str], wrong: Counter[str]) -> Table:
    listed = tried if len(tried) <= MOST_ROWS else wrong
    worst = sorted(listed, key=lambda label: (-wrong[label] / tried[label], label))[:MOST_ROWS]
    rows = [
        [label, f"{right:,} / {tried[label]:,}", f"{100 * right / tried[label]:.1f}"]
        for label, right in ((label, tried[label] - wrong[label]) for label in worst)
    ]
    note = f"Worst first. {len(tried) - len(wrong):,} of {len(tried):,} labels had no error."
    return Table("Accuracy by label", ["Label", "Right", "Accuracy (%)"], rows, note=note)


def _files(cell: Cell, missed: list[int], pairs: list[tuple[str, str]]) -> Table:
    rows = []
    for trial in missed[:MOST_FILES]:
        path, start, end, rank = (
            cell.trials[key][trial] for key in ("path", "start", "end", "rank")
        )
        if not (isnan(start) and isnan(end)):
            until = "the end" if isnan(end) else f"{end:.2f} s"
            path += f" ({np.nan_to_num(start):.2f} s to {until})"
        rows.append([*pairs[trial], path, "" if isnan(rank) else f"{rank:.0f}"])
    note = "Commonest confusions first. trials.csv has every trial of every cell."
    if len(missed) > MOST_FILES:
        note = f"{MOST_FILES} of {len(missed):,}. {note}"
    return Table("Missed recordings", ["True", "Chosen", "Recording", "True rank"], rows, 3, note)
