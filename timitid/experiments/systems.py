"""What scores a list of trials: a cell of the grid, another system's file, or their fusion."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from timitid.audio.degrade import CLEAN
from timitid.corpora.roles import Roles
from timitid.corpora.trials import Lists
from timitid.errors import TimitidError
from timitid.experiments.gathering import Gathering
from timitid.experiments.grid import Cell, file_name
from timitid.experiments.keys import key
from timitid.models.pairing import Pairing
from timitid.parallel import timed
from timitid.pipeline.calibration import logistic
from timitid.sequences import grouped
from timitid.store.run import scores_file
from timitid.store.scores import TrialScores
from timitid.text import counted, some

NO_BACKGROUND = "it must be trained on speakers who are in no trial, and there are none"

type Found = tuple[np.ndarray, np.ndarray]  # (trials, systems) of the list, and of development


class System(NamedTuple):
    name: str
    settings: dict[str, Any]
    key: str
    scores: Callable[[], Found]


def of_cells(found: Gathering, roles: Roles, skipped: dict[str, str]) -> Iterator[System]:
    """Those that cannot be run are added to `skipped`."""
    for cell in found.cells:
        background, model = roles.background, cell.recipe.model
        if model.needs_background and not background and roles.development:
            rows = roles.development.used.tolist()  # half train it, and the others calibrate it
            background = list(grouped(rows, roles.speakers.item).values())[::2]
        hearings = [(cell.recipe.features, each) for each in dict.fromkeys((CLEAN, cell.condition))]
        if model.needs_background and len(background) < 2:
            skipped[cell.name] = NO_BACKGROUND
        elif (needed := model.vectors_needed()) > 1 and (
            usual := _usual(cell, found, roles)
        ) < needed:
            skipped[cell.name] = f"it needs {needed:,} vectors, and most enrolments have {usual:,}"
        else:
            scores = partial(_paired, cell, found, roles, background)
            yield System(
                cell.name, cell.settings(), key(cell.recipe, *map(found.key, hearings)), scores
            )


def of_file(lists: Lists, roles: Roles, path: Path, name: str) -> System:
    scores, *development = lists.scores(path, roles.lists)
    assert scores is not None
    unscored = np.full(sum(len(each.pairs) for each in roles.lists[1:]), np.nan)
    found = scores, unscored if not development or development[0] is None else development[0]
    settings = {"model": name, "condition": "clean"}
    found = tuple(np.where(np.isfinite(each), each, np.nan)[:, None] for each in found)  # type: ignore[assignment]
    own = file_name(["scores", name])
    return System(own, settings, key(*(each.tobytes() for each in found)), lambda: found)


def fusions(systems: Sequence[System], roles: Roles, folder: Path) -> Iterator[System]:
    """One of all the systems under each condition."""

    def scores(members: list[System]) -> Found:
        parts = [TrialScores.load(folder / scores_file(each.name)) for each in members]
        if lacking := [each.name for each in parts if not len(each.llr)]:
            raise TimitidError(f"A fusion needs the development trials' scores of {some(lacking)}.")
        return np.transpose([p.score for p in parts]), np.transpose([p.development for p in parts])

    if not roles.development:
        raise TimitidError("A fusion's weights are learned on other speakers: give --dev-trials.")
    if len(systems) < 2:
        raise TimitidError("A fusion needs two or more systems.")
    for condition, members in grouped(systems, lambda each: each.settings["condition"]).items():
        name = file_name(["fusion", *([] if condition == "clean" else [condition])])
        own = key([(each.settings, each.key) for each in members])
        yield System(
            name, {"model": "fusion", "condition": condition}, own, partial(scores, members)
        )


def scored(system: System, blank: TrialScores, roles: Roles) -> TrialScores:
    """With the system's scores, and their LLRs if the development trials allow."""
    (scores, development), seconds = timed(system.scores)
    target = roles.development.target if roles.development else np.empty(0, bool)
    known, llr, notes = np.isfinite(development).all(axis=1), np.empty(0), []
    if len(np.unique(target[known])) == 2:
        llr = logistic(development[known], target[known])(scores)
    elif scores.shape[1] > 1:
        raise TimitidError("Too few development trials have scores to learn a fusion from.")
    score = scores[:, 0] if scores.shape[1] == 1 else llr
    if np.isnan(score).all():
        raise TimitidError(
            f"No trial can be scored by {system.name}: no pair has two usable sides."
        )
    if unscored := int(np.isnan(score).sum()):
        notes.append(f"{counted(unscored, 'trial')} could not be scored, and count as rejected.")
    own = development[:, 0].astype(float)
    return replace(
        blank, seconds=seconds, notes=notes, score=score.astype(float), llr=llr, development=own
    )


def _usual(cell: Cell, found: Gathering, roles: Roles) -> int:
    counts = {row: len(own) for row, own in found.vectors((cell.recipe.features, CLEAN))}
    return int(np.median([sum(counts.get(r, 0) for r in own) for own in roles.trials.enrolments]))


def _paired(cell: Cell, found: Gathering, roles: Roles, background: list[list[int]]) -> Found:
    """Both lists at once, without the utterances that gave no vectors."""
    features, utterances, places = cell.recipe.features, list[np.ndarray](), []
    for condition in dict.fromkeys((CLEAN, cell.condition)):
        places.append(np.full(len(roles.speakers), -1))
        for row, own in found.vectors((features, condition)):
            places[-1][row] = len(utterances)
            pools = cell.recipe.pooled and (features.framed or len(own) > 1)
            utterances.append(features.pooled(own)[None] if pools else own)
    clean, lists = places[0].tolist(), roles.lists

    def usable(groups: Sequence[list[int]]) -> list[list[int]]:
        return [[clean[row] for row in own if clean[row] >= 0] for own in groups]

    enrolments = usable(list(chain(*(each.enrolments for each in lists))))
    claims = [t.pairs[:, 0] + n * len(lists[0].enrolments) for n, t in enumerate(lists)]
    rows, filled = np.vstack([t.rows for t in lists]), np.array(list(map(bool, enrolments)))
    pairs = np.column_stack([np.concatenate(claims), places[-1][rows[:, 1]]])
    taught = np.isin(roles.speakers, roles.speakers[[own[0] for own in background]])
    kept = filled[pairs[:, 0]] & (pairs[:, 1] >= 0) & ~taught[rows].any(axis=1)
    pairs[:, 0] = (filled.cumsum() - 1)[pairs[:, 0]]
    others = [own for own in usable(background) if own]
    if cell.recipe.model.needs_background and len(others) < 2:
        raise TimitidError(f"{cell.name} cannot be run: the background has no usable speech.")
    scores = np.full((len(pairs), 1), np.nan)
    if kept.any():
        given = Pairing(
            utterances, others * (len(others) > 1), list(filter(None, enrolments)), pairs[kept]
        )
        scores[kept, 0] = cell.recipe.model.paired(features, given)
    scores[~np.isfinite(scores)] = np.nan
    return scores[: len(lists[0].pairs)], scores[len(lists[0].pairs) :]
