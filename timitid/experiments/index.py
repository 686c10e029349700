"""A run's index: the cells that can be trained, and what its report says beside their scores."""

import platform
from collections.abc import Iterator, Sequence
from pathlib import Path

import numba
import numpy as np

from timitid.experiments.config import Config
from timitid.experiments.folds import Experiment
from timitid.experiments.grid import Cell
from timitid.experiments.keys import code_version
from timitid.store.run import Run
from timitid.text import some


def index(
    folder: Path, config: Config, experiment: Experiment, cells: list[Cell], skipped: dict[str, str]
) -> Run:
    corpus, protocol = experiment.corpus, experiment.protocol
    taking_part = np.any([experiment.among(own) for own in {c.labels for c in cells}], axis=0)
    unusable = protocol.table["problem"][protocol.unusable & taking_part]
    titles = dict.fromkeys(str(grid["title"]) for grid in config.grids)
    by_title = {t: [cell.name for cell in cells if t in cell.titles] for t in titles}
    return Run(
        folder=folder,
        corpus=corpus.name,
        label=corpus.label,
        synthetic=corpus.synthetic,
        split=protocol.description,
        notes=[*protocol.notes, *_notes(cells, experiment)],
        problems=list(zip(map(corpus.name_row, unusable.index), unusable, strict=True)),
        config=config.text(),
        versions=versions(),
        cells={cell.name: experiment.key(cell) for cell in cells},
        models={cell.name: [fold.name for fold in experiment.folds(cell)] for cell in cells},
        skipped=skipped,
        grids={title: names for title, names in by_title.items() if names},
        paper={cell.name: cell.paper for cell in cells if cell.paper is not None},
    )


def versions() -> dict[str, str]:
    libraries = {"NumPy": np.__version__, "Numba": numba.__version__}
    return {"timitid": code_version(), "Python": platform.python_version()} | libraries


def trainable(cells: list[Cell], skipped: dict[str, str], within: Experiment) -> Iterator[Cell]:
    """The others are added to `skipped`."""
    seen = set()
    for cell in cells:
        sides, model = [fold.train for fold in within.folds(cell)], cell.recipe.model
        if (key := within.key(cell)) in seen:
            skipped[cell.name] = "at the rate that the audio allows, it repeats another cell"
        elif min(len(side.labels) for side in sides) < 2:
            skipped[cell.name] = "fewer than two labels have vectors to train on"
        elif not len(within.trials(cell.labels)[0]):
            skipped[cell.name] = "none of its labels is tested"
        elif (usual := min(int(np.median(s.vectors)) for s in sides)) < model.vectors_needed():
            skipped[cell.name] = (
                f"size {model.size} needs {model.vectors_needed():,} vectors for a label, and the "
                f"median label has {usual:,}"
            )
        else:
            seen.add(key)
            yield cell


def _notes(cells: Sequence[Cell], within: Experiment) -> Iterator[str]:
    corpus, used = within.corpus, {name for cell in cells for name in cell.settings()}
    if usual := [f"{n}={str(v).lower()}" for n, v in corpus.task.defaults.items() if n in used]:
        yield f"For {corpus.label}, the front end defaults to {', '.join(usual)}."
    if starved := {
        fold.train.labels[index]
        for cell in cells
        for fold in within.folds(cell)
        for index in np.flatnonzero(fold.train.vectors < cell.recipe.model.vectors_needed())
    }:
        yield f"Too little training audio to fill the largest models: {some(sorted(starved))}."
