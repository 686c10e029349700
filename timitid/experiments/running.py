"""One experiment, from a corpus and a config to a finished folder and its report."""

import logging
import platform
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numpy as np

from timitid.corpora.reading import Corpus
from timitid.corpora.text import counted, printable, some
from timitid.errors import TimitidError
from timitid.experiments import folder as run_folder
from timitid.experiments.blocks import plan_blocks
from timitid.experiments.config import Config
from timitid.experiments.dataset import prepare
from timitid.experiments.extraction import Stream
from timitid.experiments.graph import run_jobs
from timitid.experiments.grid import Cell, Plan, expand
from timitid.experiments.jobs import Job, Planner
from timitid.experiments.keys import code_version
from timitid.experiments.tasks import stored_key
from timitid.experiments.workers import Workers, connect
from timitid.features import front_end_for
from timitid.models.trained import Trained
from timitid.reporting.report import Report
from timitid.store.ownership import write_own
from timitid.store.run import Run, model_file, scores_file
from timitid.store.scores import Scores

_log = logging.getLogger("timitid")


def run_experiment(
    corpus: Corpus, config: Config, folder: Path, jobs: int | None, scheduler: Any
) -> Report:
    plan = expand(config.grids, corpus.label)
    config = replace(config, label=corpus.label, grids=plan.grids)
    cells = list(plan.cells.values())
    _check_some_left(cells, plan)
    # Code from outside the package may have changed unseen, so a run with any reuses nothing.
    modules = {type(each).__module__ for cell in cells for each in (cell.model, cell.features)}
    salt = "" if all(name.startswith("timitid.") for name in modules) else uuid.uuid4().hex
    blocks = plan_blocks(corpus.table, folder, salt)
    samples = [path for block in (blocks[0], blocks[-1]) for path in block.present[:1]]

    with run_folder.claim(folder) as mark, connect(jobs, scheduler, [mark, *samples]) as workers:
        streams = (Stream(cell.features, cell.condition) for cell in cells)
        dataset = prepare(corpus, blocks, streams, config, workers)
        planner = Planner(corpus, dataset, salt)
        todo = list(_trainable(planner, plan))
        run = _index(folder, planner, config, plan, todo)
        for line in _warnings(run):
            _log.warning("%s", line)
        _check_some_left(todo, plan)

        stored = _stored(todo, folder, workers)
        run_folder.make_room(run, stored)
        run.save()
        recipe = dataset.protocol.manifest(folder), run.config
        encoded = (text.encode(errors="surrogateescape") for text in recipe)
        write_own(folder, dict(zip(run_folder.RECIPE, encoded, strict=True)))
        if kept := sum(scores_file(name) in stored for name in run.cells):
            _log.info("Stored already: %d of %s.", kept, counted(len(todo), "cell"))
        run_jobs(todo, stored, planner, folder, workers)
        report = Report([run])
        write_own(folder, report.files())
        run_folder.tidy(folder, {block.key for block in blocks})
    return report


def _trainable(planner: Planner, plan: Plan) -> Iterator[Job]:
    """The jobs, at the protocol's rate. The cells that have none are added to `plan.skipped`."""
    seen = set()
    for cell in plan.cells.values():
        features = Stream(cell.features).at_most(planner.dataset.protocol.rate).features
        job = planner.job(replace(cell, features=features))
        folds, needed = [each.fold for each in job.trainings], cell.model.vectors_needed()
        if job.key in seen:
            plan.skipped[cell.name] = "at the rate that the audio allows, it repeats another cell"
        elif min(len(fold.labels) for fold in folds) < 2:
            plan.skipped[cell.name] = "fewer than two labels have vectors to train on"
        elif not len(job.trials):
            plan.skipped[cell.name] = "none of its labels is tested"
        elif (usual := min(int(np.median(fold.vectors)) for fold in folds)) < needed:
            plan.skipped[cell.name] = (
                f"size {cell.model.size} needs {needed:,} vectors for a label, and the median "
                f"label has {usual:,}"
            )
        else:
            seen.add(job.key)
            yield job


def _check_some_left(left: Sequence[Cell | Job], plan: Plan) -> None:
    if not left:
        name, cause = next(iter(plan.skipped.items()))
        raise TimitidError(f"No cell can be trained ({name}: {cause}).")


def _index(folder: Path, planner: Planner, config: Config, plan: Plan, todo: list[Job]) -> Run:
    corpus, protocol = planner.corpus, planner.dataset.protocol
    grids, starved = defaultdict(list), set()
    for job in todo:
        grids[job.cell.title].append(job.cell.name)
        for fold in (training.fold for training in job.trainings):
            few = np.flatnonzero(fold.vectors < job.cell.model.vectors_needed())
            starved |= {fold.labels[index] for index in few}
    notes = list(protocol.notes)
    used = {name for job in todo for name in job.cell.settings()}
    if usual := {n: value for n, value in front_end_for(corpus.label).items() if n in used}:
        chosen = ", ".join(f"{name}={str(value).lower()}" for name, value in usual.items())
        notes.append(f"For {corpus.label}, the front end defaults to {chosen}.")
    if starved:
        notes.append(
            f"Too little training audio to fill the largest models: {some(sorted(starved))}."
        )
    unusable = np.flatnonzero(protocol.unusable).tolist()
    return Run(
        folder=folder,
        corpus=corpus.name,
        label=corpus.label,
        synthetic=corpus.synthetic,
        split=protocol.description,
        notes=notes,
        problems=[(corpus.name_row(row), planner.problems[row]) for row in unusable],
        config=config.text(),
        versions={
            "timitid": code_version(),
            "Python": platform.python_version(),
            "NumPy": np.__version__,
            "Numba": numba.__version__,
        },
        cells={job.cell.name: job.key for job in todo},
        models={job.cell.name: [each.name for each in job.trainings] for job in todo},
        skipped=plan.skipped,
        grids=dict(grids),
        paper={job.cell.name: job.cell.paper for job in todo if job.cell.paper is not None},
    )


def _warnings(run: Run) -> Iterator[str]:
    """What a user should hear before the long work starts."""
    yield from (f"Unusable: {printable(name)}: {cause}." for name, cause in run.problems)
    yield from (f"Skipping {name}: {cause}." for name, cause in run.skipped.items())


def _stored(todo: Sequence[Job], folder: Path, workers: Workers) -> set[str]:
    """The files of models and scores that are there, whole and current."""
    wanted: dict[str, tuple[Any, str]] = {}
    for job in todo:
        wanted |= {model_file(each.name): (Trained, each.key) for each in job.trainings}
        wanted[scores_file(job.cell.name)] = Scores, job.key
    present = [name for name in wanted if (folder / name).exists()]
    keys = workers.run(partial(stored_key, folder / name, wanted[name][0]) for name in present)
    return {name for name, found in zip(present, keys, strict=True) if found == wanted[name][1]}
