"""The task graph: fit blocks of labels, assemble, score blocks of utterances, assemble."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from timitid.experiments import tasks
from timitid.experiments.jobs import Fold, Job, Planner, Training
from timitid.experiments.keys import key
from timitid.experiments.workers import Workers
from timitid.models.base import LabelModel
from timitid.progress import bar
from timitid.store import work
from timitid.store.run import model_file, scores_file

Stage = list[Callable[[], None]]  # tasks that may run at once

_BLOCKS_A_TASK = 4
_MODELS_A_FAMILY = 8  # they share stages; more would only delay the first finished cell
_MOST_FAMILIES = 32  # at once


def run_jobs(
    jobs: Sequence[Job], stored: Collection[str], planner: Planner, folder: Path, workers: Workers
) -> None:
    """Finish `jobs`, using the files that are `stored` whole. Parts of an earlier try count too."""
    graph = _Graph(planner, folder, stored)
    families = [list(graph.stages(family)) for family in _families(jobs)]
    # Each thread here only waits. A few families at once keep the workers busy between stages.
    drivers = ThreadPoolExecutor(min(workers.width + 1, _MOST_FAMILIES))
    total = sum(len(stage) for stages in families for stage in stages)
    with bar("Training and scoring", total) as step:

        def run_stages(stages: list[Stage]) -> None:
            for stage in stages:
                workers.run(stage, step)

        try:
            for future in as_completed([drivers.submit(run_stages, each) for each in families]):
                future.result()
        finally:
            drivers.shutdown(wait=False, cancel_futures=True)


def _families(jobs: Sequence[Job]) -> Iterator[list[Job]]:
    def family(job: Job) -> Hashable:
        model = job.cell.model
        return model.family if isinstance(model, LabelModel) else model, job.trainings[0].fold

    for members in _grouped(jobs, family):
        by_model = _grouped(members, lambda job: job.cell.model_name)
        for first in range(0, len(by_model), _MODELS_A_FAMILY):
            yield [job for same in by_model[first : first + _MODELS_A_FAMILY] for job in same]


class _Graph:
    def __init__(self, planner: Planner, folder: Path, stored: Collection[str]) -> None:
        self.planner, self.dataset = planner, planner.dataset
        self.folder, self.stored = folder, stored

    def stages(self, family: list[Job]) -> Iterator[Stage]:
        trainings = dict.fromkeys(training for job in family for training in job.trainings)
        untrained = [each for each in trainings if model_file(each.name) not in self.stored]
        by_fold = _grouped(untrained, lambda training: training.fold)
        yield [task for same in by_fold for task in self._fitting(same)]
        yield [self._model_assembly(training) for training in untrained]

        unscored = [job for job in family if scores_file(job.cell.name) not in self.stored]
        pairs = [pair for job in unscored for pair in zip(job.trainings, job.tests, strict=True)]
        by_test = _grouped(pairs, lambda pair: pair[1])
        yield [task for same in by_test for task in self._scoring(same)]
        yield [self._scores_assembly(job) for job in unscored]

    def _fitting(self, trainings: list[Training]) -> Iterator[Callable[[], None]]:
        fold = trainings[0].fold
        offsets = np.r_[0, np.cumsum(fold.counts)]
        for first, last in self._label_spans(trainings[0]):
            parts = {self._part(each.key, first, last): each.model for each in trainings}
            pieces = self.dataset.pieces(fold.stream, fold.rows[offsets[first] : offsets[last]])
            counts = fold.counts[first:last].tolist()
            yield partial(tasks.fit_labels, parts, fold.stream.features, pieces, counts)

    def _model_assembly(self, training: Training) -> Callable[[], None]:
        parts = [self._part(training.key, *span) for span in self._label_spans(training)]
        blank = self.planner.blank_model(training)
        return partial(tasks.assemble_model, self._model(training), blank, parts)

    def _scoring(self, pairs: list[tuple[Training, Fold]]) -> Iterator[Callable[[], None]]:
        test = pairs[0][1]
        for first, last in self._spans(test.rows):
            parts = {self._part(t.key, test.key, first, last): self._model(t) for t, _ in pairs}
            pieces = self.dataset.pieces(test.stream, test.rows[first:last])
            yield partial(tasks.score_utterances, parts, pieces)

    def _scores_assembly(self, job: Job) -> Callable[[], None]:
        blank = self.planner.blank_scores(job)
        folds = [
            tasks.FoldScores(
                self._model(training),
                [self._part(training.key, test.key, *span) for span in self._spans(test.rows)],
                np.searchsorted(job.trials, test.rows),
                np.searchsorted(blank.labels, np.array(training.fold.labels, object)),
            )
            for training, test in zip(job.trainings, job.tests, strict=True)
        ]
        return partial(
            tasks.assemble_scores, self.folder / scores_file(job.cell.name), blank, folds
        )

    def _label_spans(self, training: Training) -> list[tuple[int, int]]:
        fold = training.fold
        if not isinstance(training.model, LabelModel):
            return [(0, len(fold.labels))]
        return self._spans(fold.rows[np.cumsum(fold.counts) - fold.counts])

    def _spans(self, rows: np.ndarray) -> list[tuple[int, int]]:
        """Runs of `rows` that lie in one task's blocks."""
        owners = self.dataset.blocks[rows] // _BLOCKS_A_TASK
        return list(pairwise([*np.flatnonzero(np.diff(owners, prepend=-1)).tolist(), len(rows)]))

    def _part(self, *content: object) -> Path:
        return self.folder / work.PARTS / f"{key(content)}.h5"

    def _model(self, training: Training) -> Path:
        return self.folder / model_file(training.name)


def _grouped[Item](items: Iterable[Item], by: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[by(item)].append(item)
    return list(groups.values())
