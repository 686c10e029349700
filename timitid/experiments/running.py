"""One experiment, from a corpus and a config to a finished folder and its report."""

from collections.abc import Sequence, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from timitid.corpora.protocol import make_protocol
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.experiments import folder as run_folder
from timitid.experiments.config import Config
from timitid.experiments.feature_store import FeatureStore
from timitid.experiments.folds import Experiment
from timitid.experiments.grid import Cell, expand, salt_of, whole_utterances
from timitid.experiments.index import index, trainable
from timitid.experiments.schedule import finish
from timitid.experiments.stored import is_heard, stored_vectors, unheard
from timitid.experiments.tasks import stored_key
from timitid.experiments.workers import Workers, connect
from timitid.pipeline.trained import Trained
from timitid.reporting.report import Report
from timitid.store import work
from timitid.store.ownership import write_own
from timitid.store.run import Run, model_file, scores_file
from timitid.store.scores import Scores
from timitid.text import log, printable


def run_experiment(
    corpus: Corpus, config: Config, folder: Path, jobs: int | None, scheduler: Any
) -> Report:
    cells, skipped, grids = expand(config.grids, corpus)
    config = replace(config, label=corpus.label, task=str(corpus.task), grids=grids)
    check_some_left(cells, skipped)
    given = stored_vectors(front_ends := [cell.recipe.features for cell in cells], corpus)
    store = FeatureStore(corpus, folder / work.FEATURES, config.seed, salt_of(cells))

    with (
        run_folder.claim(folder) as mark,
        connect(jobs, scheduler, [mark, *store.samples]) as workers,
    ):
        for features, vectors in given.items():
            store.put(features, vectors)
        if is_heard(front_ends, corpus):
            store.examine(whole_utterances(cells), workers)
        else:
            corpus, store.findings = unheard(corpus, given[front_ends[0]])
        rate = max(cell.recipe.features.rate for cell in cells)
        split: dict[str, Any] = {"seed": config.seed, "folds": config.folds}
        split["among"] = all(c.labels for c in cells) and set().union(*(c.labels for c in cells))
        protocol = make_protocol(corpus, store.findings, rate=rate, resplit=config.resplit, **split)
        cells = [cell.at_most(protocol.rate) for cell in cells]
        forms = [*cells, *(cell.at_most(protocol.narrow_rate or rate) for cell in cells)]
        wanted = list(dict.fromkeys(each for cell in forms for each in cell.extractions))
        tested = protocol.table["fold"].to_numpy() >= 0
        store.extract(wanted, tested, ~tested | (protocol.folds > 1), workers)
        experiment = Experiment(corpus, protocol, store)

        cells = list(trainable(cells, skipped, experiment))
        run = index(folder, config, experiment, cells, skipped)
        announce(run)

        stored = _stored(run, cells, experiment, workers)
        run_folder.begin(run, stored, {"split.csv": protocol.manifest(folder)})
        finish(cells, stored, experiment, folder, workers)
        report = Report([run])
        write_own(folder, report.files())
        run_folder.tidy(folder, {block.key for block in store.blocks})
    return report


def announce(run: Run) -> None:
    for name, cause in run.problems:
        log.warning("Unusable: %s: %s.", printable(name), cause)
    for name, cause in run.skipped.items():
        log.warning("Skipping %s: %s.", name, cause)
    check_some_left(run.cells, run.skipped)


def check_some_left(cells: Sized, skipped: dict[str, str]) -> None:
    if not cells:
        name, cause = next(iter(skipped.items()))
        raise TimitidError(f"No cell can be trained ({name}: {cause}).")


def _stored(run: Run, cells: Sequence[Cell], within: Experiment, workers: Workers) -> set[str]:
    """The files of models and scores that are there, whole and current."""
    wanted: dict[str, tuple[Any, str]] = {scores_file(n): (Scores, k) for n, k in run.cells.items()}
    wanted |= {model_file(f.name): (Trained, f.key) for cell in cells for f in within.folds(cell)}
    present = [name for name in wanted if (run.folder / name).exists()]
    keys = workers.run(partial(stored_key, run.folder / name, wanted[name][0]) for name in present)
    return {name for name, found in zip(present, keys, strict=True) if found == wanted[name][1]}
