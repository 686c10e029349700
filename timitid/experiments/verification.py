"""A sweep on a list of trials, from the corpus and the lists to a finished folder."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np

from timitid.corpora.copies import find_copies
from timitid.corpora.layouts.kaldi import pairs
from timitid.corpora.reading import Corpus, usual_name
from timitid.corpora.roles import Roles, assign, without_copies
from timitid.corpora.trials import Lists
from timitid.errors import TimitidError
from timitid.experiments import folder as run_folder
from timitid.experiments import systems
from timitid.experiments.config import Config, Verification
from timitid.experiments.gathering import Gathering
from timitid.experiments.grid import expand
from timitid.experiments.index import versions
from timitid.experiments.keys import key
from timitid.experiments.running import announce, check_some_left
from timitid.experiments.stored import stored_vectors
from timitid.experiments.tasks import stored_key
from timitid.experiments.workers import connect
from timitid.parallel import threads
from timitid.paths import tails
from timitid.progress import track
from timitid.reporting.verification import VerificationReport
from timitid.settings import check_known
from timitid.store import vectors, work
from timitid.store.ownership import write_own
from timitid.store.run import Run, kaldi_file, scores_file
from timitid.store.scores import TrialScores

BACKGROUND = 5000  # utterances, by default, where each must first be extracted from audio
_MOST_GROUPS = 40  # of one column


def run_verification(
    corpus: Corpus, config: Config, folder: Path, jobs: int | None, scheduler: Any
) -> VerificationReport:
    asked = cast(Verification, config.verification)
    alone = bool(asked.scores) and not any(config.grids)  # only other systems' scores
    cells, skipped, grids = ([], {}, []) if alone else expand(config.grids, corpus)
    check_some_left([*cells, *asked.scores], skipped)
    config = replace(config, grids=grids)
    roles, lists = _roles(corpus, asked, 0 if alone else BACKGROUND if config.heard else 10**9)
    given = stored_vectors([cell.recipe.features for cell in cells], roles.corpus)
    vectors.forget()
    paths = list(map(Path, dict.fromkeys(asked.scores)))
    for path in paths if cells else ():  # so that a fault in them is named before any work
        lists.scores(path, [roles.trials])

    with run_folder.claim(folder) as mark, connect(jobs, scheduler, [mark]) as workers:
        found = Gathering(roles.corpus, cells, given, folder / work.FEATURES, config.seed, workers)
        roles = without_copies(roles, find_copies(roles.corpus.table, found.fingerprints))
        tested = np.concatenate([each.tests for each in roles.lists])
        found.extract(np.isin(np.arange(len(roles.speakers)), tested))
        planned = [
            *systems.of_cells(found, roles, skipped),
            *map(partial(systems.of_file, lists, roles), paths, tails(paths), strict=True),
        ]
        blank = _blank(roles, asked)
        listed = key(*(each.tobytes() for each in (blank.pairs, blank.target, blank.groups)))
        shape = [(t.enrolment_names, t.test_names, t.enrolments) for t in roles.lists]
        shared = key(listed, blank.by, shape, roles.speakers.tobytes(), roles.background)
        shared = key(shared, *(t.pairs.tobytes() + t.target.tobytes() for t in roles.lists))
        if asked.fuse:
            planned += systems.fusions(planned, roles, folder)
        run = Run(
            folder=folder,
            corpus=corpus.name,
            label="speaker",
            synthetic=corpus.synthetic,
            split=f"{Path(asked.trials).name}: {roles.describe()}",
            notes=[*roles.corpus.notes, *found.notes],
            problems=[(roles.corpus.names[n], why) for n, why in enumerate(found.problems) if why],
            config=config.text(),
            versions=versions(),
            cells={each.name: key(each.settings, each.key, shared) for each in planned},
            models={},
            skipped=skipped,
            grids={"Results": [each.name for each in planned]},
            paper={},
            priors=asked.priors,
        )
        announce(run)
        done = [
            n for n, k in run.cells.items() if stored_key(folder / scores_file(n), TrialScores) == k
        ]
        run_folder.begin(run, [file(n) for n in done for file in (scores_file, kaldi_file)], {})
        with threads(jobs):
            todo = [each for each in planned if each.name not in done]
            for each in track(todo, "Scoring", len(todo)):
                own = replace(
                    blank, name=each.name, key=run.cells[each.name], settings=each.settings
                )
                systems.scored(each, own, roles).save(folder / scores_file(each.name))
            blocks = {block.key for block in found.store.blocks} if found.store else set()
            del found, given, planned, todo, lists
            write_own(folder, (report := VerificationReport([run])).files())
        run_folder.tidy(folder, blocks)
    return report


def _roles(corpus: Corpus, asked: Verification, usual: int) -> tuple[Roles, Lists]:
    for column in asked.by:
        check_known(_column(corpus, column), map(str, corpus.table), "column of the corpus")
    if asked.enrolments and not Path(asked.enrolments).is_file():
        raise TimitidError(f"{asked.enrolments} does not exist.")
    lists = Lists(corpus, pairs(Path(asked.enrolments)))
    trials = lists.trials(Path(asked.trials))
    development = lists.trials(Path(asked.dev_trials)) if asked.dev_trials else None
    most = usual if asked.background < 0 else asked.background
    return assign(corpus, trials, development, most), lists


def _column(corpus: Corpus, name: str) -> str:
    return name if name in corpus.table else usual_name(name)


def _blank(roles: Roles, asked: Verification) -> TrialScores:
    """All but what a system finds. A trial's group is the value of both its sides, or the two."""
    trials, by, groups, nothing = roles.trials, {}, [], np.empty(0)
    for column in dict.fromkeys(asked.by):
        cells = roles.corpus.table[_column(roles.corpus, column)].astype(str).replace("", "unknown")
        codes, values = cells.factorize(sort=True)
        kinds, group = np.unique(codes[trials.rows] @ [len(values), 1], return_inverse=True)
        able = (np.bincount(group, trials.target) > 0) & (np.bincount(group, ~trials.target) > 0)
        kept = np.sort(np.argsort(-np.bincount(group) * able)[: min(able.sum(), _MOST_GROUPS)])
        sides = (dict.fromkeys(divmod(kind, len(values))) for kind in kinds[kept])
        by[column] = [" / ".join(values[side] for side in own) for own in sides]
        groups.append(np.where(np.isin(group, kept), kept.searchsorted(group), -1))
    return TrialScores(
        name="",
        key="",
        settings={},
        seconds=0,
        notes=[],
        by=by,
        enrolments=np.array(trials.enrolment_names, object),
        tests=np.array(trials.test_names, object),
        pairs=trials.pairs,
        target=trials.target,
        speakers=roles.speakers[trials.rows].astype(np.int32),
        groups=np.array(groups, np.int8).reshape(len(by), len(trials.pairs)),
        score=nothing,
        llr=nothing,
        development=nothing,
    )
