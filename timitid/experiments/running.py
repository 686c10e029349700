"""One experiment, from a corpus and a config to a finished folder and its report."""

import logging
import platform
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from timitid.audio.degrade import CLEAN
from timitid.corpora.protocol import make_protocol
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.experiments import folder as run_folder
from timitid.experiments.config import Config
from timitid.experiments.feature_store import FeatureStore
from timitid.experiments.folds import Experiment
from timitid.experiments.grid import Cell, expand
from timitid.experiments.keys import code_version
from timitid.experiments.schedule import finish
from timitid.experiments.tasks import stored_key
from timitid.experiments.workers import Workers, connect
from timitid.pipeline.trained import Trained
from timitid.reporting.report import Report
from timitid.store import work
from timitid.store.ownership import write_own
from timitid.store.run import Run, model_file, scores_file
from timitid.store.scores import Scores
from timitid.text import counted, printable, some

_log = logging.getLogger("timitid")


def run_experiment(
    corpus: Corpus, config: Config, folder: Path, jobs: int | None, scheduler: Any
) -> Report:
    cells, skipped, grids = expand(config.grids, corpus)
    config = replace(config, label=corpus.label, task=str(corpus.task), grids=grids)
    _check_some_left(cells, skipped)
    # Code from outside the package may have changed unseen, so a run with any reuses nothing.
    modules = {type(x).__module__ for c in cells for x in (c.recipe.model, c.recipe.features)}
    salt = "" if all(name.startswith("timitid.") for name in modules) else uuid.uuid4().hex
    store = FeatureStore(corpus.table, folder / work.FEATURES, config.seed, salt)
    samples = [path for block in (store.blocks[0], store.blocks[-1]) for path in block.present[:1]]

    with run_folder.claim(folder) as mark, connect(jobs, scheduler, [mark, *samples]) as workers:
        front_ends = list(dict.fromkeys(cell.recipe.features for cell in cells))
        findings, rate = store.examine(front_ends, workers), max(f.rate for f in front_ends)
        protocol = make_protocol(
            corpus,
            findings,
            rate=rate,
            seed=config.seed,
            folds=config.folds,
            resplit=config.resplit,
        )
        cells = [cell.at_most(protocol.rate) for cell in cells]
        wanted = dict.fromkeys((c.recipe.features, x) for c in cells for x in (CLEAN, c.condition))
        store.extract(list(wanted), protocol.table["fold"].to_numpy() >= 0, workers)
        experiment = Experiment(protocol, findings, store, corpus.root, salt)

        cells = list(_trainable(cells, skipped, experiment))
        unusable = protocol.table["problem"][protocol.unusable]
        titles = dict.fromkeys(str(grid["title"]) for grid in grids)
        by_title = {t: [cell.name for cell in cells if t in cell.titles] for t in titles}
        run = Run(
            folder=folder,
            corpus=corpus.name,
            label=corpus.label,
            synthetic=corpus.synthetic,
            split=protocol.description,
            notes=[*protocol.notes, *_notes(cells, corpus, experiment)],
            problems=list(zip(map(corpus.name_row, unusable.index), unusable, strict=True)),
            config=config.text(),
            versions={
                "timitid": code_version(),
                "Python": platform.python_version(),
                "NumPy": np.__version__,
                "Numba": numba.__version__,
            },
            cells={cell.name: experiment.key(cell) for cell in cells},
            models={cell.name: [fold.name for fold in experiment.folds(cell)] for cell in cells},
            skipped=skipped,
            grids={title: names for title, names in by_title.items() if names},
            paper={cell.name: cell.paper for cell in cells if cell.paper is not None},
        )
        for name, cause in run.problems:
            _log.warning("Unusable: %s: %s.", printable(name), cause)
        for name, cause in skipped.items():
            _log.warning("Skipping %s: %s.", name, cause)
        _check_some_left(cells, skipped)

        stored = _stored(run, cells, experiment, workers)
        run_folder.make_room(run, stored)
        run.save()
        texts = (
            text.encode(errors="surrogateescape")
            for text in (protocol.manifest(folder), run.config)
        )
        write_own(folder, dict(zip(run_folder.INPUTS, texts, strict=True)))
        if kept := sum(scores_file(name) in stored for name in run.cells):
            _log.info("Stored already: %d of %s.", kept, counted(len(cells), "cell"))
        finish(cells, stored, experiment, folder, workers)
        report = Report([run])
        write_own(folder, report.files())
        run_folder.tidy(folder, {block.key for block in store.blocks})
    return report


def _trainable(cells: list[Cell], skipped: dict[str, str], within: Experiment) -> Iterator[Cell]:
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


def _check_some_left(cells: Sequence[Cell], skipped: dict[str, str]) -> None:
    if not cells:
        name, cause = next(iter(skipped.items()))
        raise TimitidError(f"No cell can be trained ({name}: {cause}).")


def _notes(cells: Sequence[Cell], corpus: Corpus, within: Experiment) -> Iterator[str]:
    used = {name for cell in cells for name in cell.settings()}
    if usual := [f"{n}={str(v).lower()}" for n, v in corpus.task.defaults.items() if n in used]:
        yield f"For {corpus.label}, the front end defaults to {', '.join(usual)}."
    if starved := {
        fold.train.labels[index]
        for cell in cells
        for fold in within.folds(cell)
        for index in np.flatnonzero(fold.train.vectors < cell.recipe.model.vectors_needed())
    }:
        yield f"Too little training audio to fill the largest models: {some(sorted(starved))}."


def _stored(run: Run, cells: Sequence[Cell], within: Experiment, workers: Workers) -> set[str]:
    """The files of models and scores that are there, whole and current."""
    wanted: dict[str, tuple[Any, str]] = {scores_file(n): (Scores, k) for n, k in run.cells.items()}
    wanted |= {model_file(f.name): (Trained, f.key) for cell in cells for f in within.folds(cell)}
    present = [name for name in wanted if (run.folder / name).exists()]
    keys = workers.run(partial(stored_key, run.folder / name, wanted[name][0]) for name in present)
    return {name for name, found in zip(present, keys, strict=True) if found == wanted[name][1]}
