"""Arrange cells: which share a table, which are compared, and which settings tell them apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np

from timitid.evaluation import uncertainty
from timitid.reporting.results import Result
from timitid.sequences import grouped

# In the order of the papers' columns.
NAMES = {
    "seg": "SEG",
    "shmm2": "SHMM2",
    "shmm1": "SHMM1",
    "vq": "VQ",
    "gmm": "GMM",
    "voiceprint": "Voiceprint",
    "cosine": "Cosine",
    "plda": "PLDA",
    "linear": "Linear",
    "mfcc": "MFCC",
    "event-targets": "Event targets",
    "event-lsf": "Event LSFs",
    "lsf": "LSF",
    "supervector": "Supervectors",
    "embedding": "Embeddings",
    "hidden-states": "Hidden states",
    "stored": "Stored",
    "fusion": "Fusion",
}


@dataclass(frozen=True)
class Comparison:
    """Cells of one grid that were tested on the same trials under the same condition."""

    name: str  # what sets it apart from the grid's other comparisons, if any
    cells: list[Result]
    best: Result


@dataclass(frozen=True)
class Grid:
    title: str
    cells: list[Result]
    axes: list[str]  # the settings that tell its cells apart
    apart: list[str]  # those that tell its comparisons apart
    comparisons: list[Comparison]


def arrange(cells: Sequence[Result]) -> list[Grid]:
    """Gather the cells of grids with one title, across runs, and test each against its best."""
    members: dict[str, list[Result]] = {}
    for cell in cells:
        titles = [title for title, names in cell.run.grids.items() if cell.name in names]
        for index, title in enumerate(titles or ["Accuracy"]):
            # Its standing differs from grid to grid. results.csv has that in the first.
            own = replace(cell, figures=cell.figures.copy()) if index else cell
            members.setdefault(title, []).append(own)
    return [_grid(title, own) for title, own in members.items()]


def _grid(title: str, cells: list[Result]) -> Grid:
    alike = grouped(cells, lambda cell: (cell.trial_set, cell.settings["condition"])).values()
    rivals = [sorted(members, key=_paper_order) for members in alike]
    same_trials = len({cell.trial_set for cell in cells}) == 1
    apart = varying(cells, ["condition"] if same_trials else ["run", "condition"])
    return Grid(
        title,
        [cell for members in rivals for cell in members],
        axes(cells, [*apart, "features", "model", "size"], ["rate", *setting_names(cells)]),
        apart,
        [Comparison(describe(members[0], apart), members, _compare(members)) for members in rivals],
    )


def _paper_order(cell: Result) -> list[int]:
    return [[*NAMES, name].index(name) for name in map(cell.settings.get, ("features", "model"))]


def _compare(cells: list[Result]) -> Result:
    """Add each cell's standing to its figures, and return the best: the smallest, of equals."""
    best = max(cells, key=lambda cell: (cell.merit, -cell.figures.get("parameters", 0)))
    others = [cell for cell in cells if cell is not best]
    if not others:
        best.figures.update(standing="alone", behind=np.nan, p=np.nan, p_holm=np.nan)
        return best
    p_values = np.array(list(map(best.p_value, others)))
    # The best is picked after the fact, so any pair of cells might have been the one tested.
    corrected = uncertainty.holm(p_values, comb(len(cells), 2))
    for cell, p, p_holm in zip([best, *others], [1, *p_values], [1, *corrected], strict=True):
        behind = best.merit - cell.merit
        standing = "best" if not behind else "worse" if p_holm <= uncertainty.ALPHA else "close"
        cell.figures.update(standing=standing, behind=behind, p=float(p), p_holm=float(p_holm))
    return best


def group_by(cells: Iterable[Result], names: Sequence[str]) -> dict[tuple[str, ...], list[Result]]:
    """Group cells by these settings' values, as text."""
    return grouped(cells, lambda cell: tuple(shown(cell, name) for name in names))


def setting_names(cells: Iterable[Result]) -> list[str]:
    return list(dict.fromkeys(name for cell in cells for name in cell.settings))


def varying(cells: Sequence[Result], names: Iterable[str]) -> list[str]:
    """Those settings that take several values among the cells that have them."""
    return [name for name in names if len({shown(cell, name) for cell in cells} - {""}) > 1]


def axes(cells: Sequence[Result], always: Sequence[str], candidates: Sequence[str]) -> list[str]:
    """The settings of `always` that vary, then each candidate that tells more cells apart.

    This leaves out settings that only follow others, as the number of bands follows the rate.
    """
    found = varying(cells, always)
    for name in varying(cells, sorted(candidates, key="run".__eq__)):
        if len(group_by(cells, [*found, name])) > len(group_by(cells, found)):
            found.append(name)
    return found


def shown(cell: Result, name: str) -> str:
    """A setting's value as tables give it; empty if the cell has no such setting."""
    value: Any = cell.settings.get(name, "")
    if name in ("model", "features"):
        return NAMES.get(value, value)
    return str(value).lower().removesuffix(".0") if isinstance(value, bool | float) else str(value)


def describe(cell: Result, names: Iterable[str]) -> str:
    """Such as "VQ, MFCC, size 16"."""
    bare = ("run", "condition", "model", "features")
    values = ((name.replace("_", " "), shown(cell, name)) for name in names)
    return ", ".join(text if name in bare else f"{name} {text}" for name, text in values if text)


def heading(setting: str) -> str:
    return setting.replace("_", " ").capitalize()
