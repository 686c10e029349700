"""The order of tasks: fit blocks of labels, join them, score blocks of utterances, join those."""

from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import batched, chain, pairwise
from pathlib import Path
from typing import cast

import numpy as np

from timitid.experiments import tasks
from timitid.experiments.blocks import Hearing
from timitid.experiments.folds import Experiment, Fold
from timitid.experiments.grid import Cell
from timitid.experiments.keys import key
from timitid.experiments.workers import Workers
from timitid.models.base import LabelModel
from timitid.progress import bar
from timitid.sequences import grouped
from timitid.store import work
from timitid.store.run import model_file, scores_file

type Stage = list[Callable[[], None]]  # tasks that may run at once

_BLOCKS_A_TASK, _FEW_BLOCKS = 4, 24
_MODELS_A_FAMILY = 8  # they share stages; more would only delay the first finished cell
_MOST_FAMILIES = 32  # at once


def finish(
    cells: Sequence[Cell], stored: Collection[str], within: Experiment, folder: Path, on: Workers
) -> None:
    """Finish `cells`, using the files that are `stored` whole. Earlier parts count too."""
    # Each task reads its models again, so a small corpus gets no more tasks than there are workers.
    count = len(within.store.blocks)
    blocks = max(_BLOCKS_A_TASK, -(-count // on.width) if count <= _FEW_BLOCKS else 0)
    families = [_stages(family, stored, within, folder, blocks) for family in _families(cells)]
    # Each thread here only waits. A few families at once keep the workers busy between stages.
    drivers = ThreadPoolExecutor(min(on.width + 1, _MOST_FAMILIES))
    with bar("Training and scoring", sum(map(len, chain(*families)))) as step:

        def run_stages(stages: list[Stage]) -> None:
            for stage in stages:
                on.run(stage, step)

        try:
            for future in as_completed([drivers.submit(run_stages, each) for each in families]):
                future.result()
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)


def _families(cells: Sequence[Cell]) -> Iterator[list[Cell]]:
    def family(cell: Cell) -> Hashable:
        model, features = cell.recipe.model, cell.recipe.features
        shares = isinstance(model, LabelModel) and not model.max_speech and (model.family,)
        return shares or model, features, cell.labels

    for members in grouped(cells, family).values():
        by_model = grouped(members, lambda cell: cell.model_name).values()
        for batch in batched(by_model, _MODELS_A_FAMILY, strict=False):
            yield list(chain(*batch))


def _stages(
    family: list[Cell], stored: Collection[str], experiment: Experiment, folder: Path, blocks: int
) -> list[Stage]:
    store, folds = experiment.store, {cell.name: experiment.folds(cell) for cell in family}
    stages = fitting, joining, scoring, finishing = list[Stage]([[], [], [], []])

    def spans(rows: np.ndarray) -> list[tuple[int, int]]:
        """Runs of `rows` that lie in one task's blocks."""
        owners = store.block[rows] // blocks
        return list(pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)).tolist(), len(rows)]))

    def part(*content: object) -> Path:
        return folder / work.PARTS / f"{key(content)}.h5"

    def model(fold: Fold) -> Path:
        return folder / model_file(fold.name)

    untrained = {f.name: f for f in chain(*folds.values()) if model_file(f.name) not in stored}
    for same in grouped(untrained.values(), lambda fold: fold.train.key).values():
        train, recipe = same[0].train, same[0].recipe
        if recipe.chunked:
            located = store.locate(train.rows)
            fitting += [partial(tasks.fit_to_chunks, model(f), f, located) for f in same]
            continue
        apart, ends = isinstance(recipe.model, LabelModel), [*train.firsts, len(train.rows)]
        runs = spans(train.rows[train.firsts]) if apart else [(0, len(train.labels))]
        for first, last in runs:
            recipes = {part(fold.key, first, last): fold.recipe for fold in same}
            sizes = dict(
                zip(train.labels[first:last], np.diff(ends[first : last + 1]), strict=True)
            )
            located = store.locate(train.rows[ends[first] : ends[last]])
            fitting.append(partial(tasks.fit_to_vectors, recipes, sizes, located))
        for fold in same:
            parts = [part(fold.key, *run) for run in runs]
            joining.append(partial(tasks.join_model, model(fold), fold, parts))

    unscored = [cell for cell in family if scores_file(cell.name) not in stored]
    tests = chain(*(folds[cell.name] for cell in unscored))
    for same in grouped(tests, lambda fold: (fold.test.extraction, fold.test.key)).values():
        test = same[0].test
        for run in spans(test.rows):
            models = {part(fold.key, test.key, *run): model(fold) for fold in same}
            located = store.locate(test.rows[slice(*run)])
            scoring.append(partial(tasks.score, models, cast(Hearing, test.extraction), located))
    for cell in unscored:
        trials, _ = experiment.trials(cell.labels)
        results = [
            (
                model(fold),
                [part(fold.key, fold.test.key, *run) for run in spans(fold.test.rows)],
                np.searchsorted(trials, fold.test.rows),
                fold.narrow,
            )
            for fold in folds[cell.name]
        ]
        path, blank = folder / scores_file(cell.name), experiment.blank_scores(cell)
        finishing.append(partial(tasks.join_scores, path, blank, results))
    return stages
