"""From a grid of settings to its cells."""

import hashlib
import math
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from timitid.audio.degrade import CLEAN, INTACT, Condition, parse_condition
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.experiments.blocks import Extraction
from timitid.experiments.config import Table, listed
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model
from timitid.paths import tails
from timitid.pipeline.recipe import Recipe, front_end_of
from timitid.settings import Settings, check_known, checked, look_up

MOST_CELLS = 2000
_AXES = ("title", "model", "features", "condition", "labels", "paper")

type Kinds = tuple[type[Model], type[Features]]


@dataclass(frozen=True)
class Cell:
    """One combination of settings."""

    name: str  # it has every setting that is not a default, so it is the same in any grid
    model_name: str  # the same without the condition, which does not touch training
    recipe: Recipe
    condition: Condition
    shown: str  # the condition as reports give it
    labels: frozenset[str]  # the only ones that take part; empty for all
    titles: set[str]  # of the grids that have it
    paper: float | None
    files: Table  # likewise, the settings that name a file

    def settings(self) -> dict[str, Any]:
        model, features = self.recipe.model, self.recipe.features
        axes = {"model": model.name, "features": features.name, "condition": self.shown}
        return axes | model.values() | features.values() | self.files

    def at_most(self, rate: int) -> Cell:
        features = self.recipe.features
        if self.recipe.model.copies or not features.heard:
            return self
        return replace(self, recipe=self.recipe.at(min(features.rate, rate)))

    @property
    def extractions(self) -> tuple[Extraction, Extraction]:
        """What it trains on, and what it is tested on."""
        recipe, features = self.recipe, self.recipe.features
        if recipe.pooled and features.heard:
            return recipe.chunking, (
                features,
                INTACT if self.condition == CLEAN else self.condition,
            )
        return (features, CLEAN), (features, self.condition)


def expand(
    grids: Sequence[Table], corpus: Corpus
) -> tuple[list[Cell], dict[str, str], list[Table]]:
    """The cells, why others cannot be trained, and the same grids with no setting left out."""
    pairs = [(grid, kinds) for grid in grids for kinds in _pairs(grid)]
    _check_names(grids, [kind for _, kinds in pairs for kind in kinds])
    usuals = [_defaults(kinds, corpus) for _, kinds in pairs]
    full = [_completed(*pair, usual) for pair, usual in zip(pairs, usuals, strict=True)]
    if (count := sum(math.prod(map(len, axes.values())) for axes in full)) > MOST_CELLS:
        raise TimitidError(f"The sweep has {count:,} cells, and the limit is {MOST_CELLS:,}.")
    paths = [file for axes in full for each in axes["condition"] for file in each.files]
    paths += [Path(file) for axes in full for file in axes.get("vectors", [])]
    file_names = dict(zip(paths, tails(paths), strict=True))
    cells: dict[str, Cell] = {}
    skipped, complete = {}, list[Table]()
    for (grid, (model, features)), usual, axes in zip(pairs, usuals, full, strict=True):
        title = str(grid.get("title", "Results"))
        labels = frozenset(map(str, listed("labels", grid["labels"])) if "labels" in grid else ())
        for combination in product(*axes.values()):
            values = dict(zip(axes, combination, strict=True))
            head, condition = [model.name, features.name, str(values["size"])], values["condition"]
            name, model_name = _names(head, values, usual, labels)
            try:
                pair = model.picking(values), features.picking(values)
                if (condition != CLEAN or values["max_speech"]) and not features.heard:
                    raise TimitidError("a condition or max_speech needs audio, not stored vectors")
            except TimitidError as error:
                skipped[name] = str(error).removesuffix(".")
                continue
            recipe = Recipe(
                pair[0], pair[1].resolved(), corpus.label, corpus.task, corpus.synthetic
            )
            shown = str(replace(condition, files=[file_names[file] for file in condition.files]))
            files = {"vectors": file_names[Path(values["vectors"])]} if "vectors" in values else {}
            cell = cells.get(name) or Cell(
                name, model_name, recipe, condition, shown, labels, set(), None, files
            )
            paper = _published(grid, head) or cell.paper
            cells[name] = replace(cell, titles=cell.titles | {title}, paper=paper)
        axes["condition"] = list(map(str, axes["condition"]))
        stated: Table = {"title": title, "model": model.name, "features": features.name}
        # In a list, text is not split at its commas.
        stated |= {n: own if own[1:] or "," in str(own[0]) else own[0] for n, own in axes.items()}
        _merge(complete, stated | ({"labels": sorted(labels)} if labels else {}))
    return list(cells.values()), skipped, complete


def salt_of(cells: Sequence[Cell]) -> str:
    """Code from outside the package may have changed unseen, so a run with any reuses nothing."""
    modules = {type(x).__module__ for c in cells for x in (c.recipe.model, c.recipe.features)}
    return "" if all(name.startswith("timitid.") for name in modules) else uuid.uuid4().hex


def whole_utterances(cells: Sequence[Cell]) -> list[Features]:
    """The front ends that are worth running while the audio is first read."""
    recipes = (cell.recipe for cell in cells)
    return list(dict.fromkeys(r.features for r in recipes if r.features.heard and not r.pooled))


def _pairs(grid: Table) -> Iterator[Kinds]:
    usual = ["stored"] if "vectors" in grid else []
    sets = listed("features", grid["features"]) if "features" in grid else usual
    papers = [name for name, model in MODELS.items() if not model.enrols]
    if "model" not in grid and sets:
        for kind in dict.fromkeys(look_up(FEATURES, name, "feature set") for name in sets):
            yield from _pairs({"model": kind.usual_model or papers, "features": kind.name})
        return
    for name in listed("model", grid.get("model", papers)):
        model = look_up(MODELS, name, "model")
        yield from dict.fromkeys(
            (model, front_end_of(model, n)) for n in sets or [model.usual_features]
        )


def _check_names(grids: Sequence[Table], used: Sequence[type[Settings]]) -> None:
    kinds: list[type[Settings]] = [*MODELS.values(), *FEATURES.values()]
    for name in dict.fromkeys(name for grid in grids for name in grid if name not in _AXES):
        check_known(name, [*_AXES, *(each for kind in kinds for each in kind.names())], "setting")
        if not any(name in kind.names() for kind in used):
            owners = ", ".join(kind.name for kind in kinds if name in kind.names())
            raise TimitidError(f"{name} would change nothing here: it is a setting of {owners}.")


def _defaults(kinds: Kinds, corpus: Corpus) -> Table:
    usual = kinds[0].defaults(corpus.task) if kinds[0].enrols else corpus.task.defaults
    usual = usual if kinds[1].heard else {}
    return {n: usual.get(n, getattr(kind, n)) for kind in kinds for n in kind.names()}


def _completed(grid: Table, kinds: Kinds, usual: Table) -> dict[str, list[Any]]:
    """Every setting that this pair has, with its distinct values."""
    given = {n: [value] for n, value in usual.items()} | {"size": kinds[0].sizes} | grid
    axes = {
        name: list(dict.fromkeys(kind.check(name, value) for value in listed(name, given[name])))
        for kind in kinds
        for name in kind.names()
    }
    conditions = listed("condition", grid.get("condition", "clean"))
    return axes | {"condition": list(dict.fromkeys(parse_condition(str(c)) for c in conditions))}


def _names(head: list[str], values: Table, usual: Table, labels: frozenset[str]) -> tuple[str, str]:
    """A cell's name, and its model's."""
    changed = (name for name in usual if name != "size" and values[name] != usual[name])
    parts = [*head, *(f"{name}={_word(values[name])}" for name in changed)]
    parts += [f"labels={len(labels)}.{_digest(sorted(labels))}"] if labels else []
    condition = values["condition"]
    amount = "" if condition.amount is None else f"={_word(condition.amount)}"
    degraded = (
        [] if condition == CLEAN else [condition.kind + amount, *map(_digest, condition.files)]
    )
    return file_name([*parts, *degraded]), file_name(parts)


def _word(value: object) -> str:
    """Text that a file's name cannot hold as it is becomes its end and a digest."""
    if not isinstance(value, str):
        return str(value).removesuffix(".0")
    end = re.split(r"[/\\]", value)[-1][-24:]
    return value if re.fullmatch(r"[a-z0-9_.+-]*", value) else f"{end}.{_digest(value)}"


def _merge(grids: list[Table], grid: Table) -> None:
    """Add `grid`, or widen the last one if they differ only in the model or the features."""
    for axis in ("model", "features") if grids else ():
        if grids[-1] | {axis: None} == grid | {axis: None}:
            grids[-1][axis] = [*listed(axis, grids[-1][axis]), grid[axis]]
            return
    grids.append(grid)


def _published(grid: Table, path: list[str]) -> float | None:
    found = grid.get("paper")
    for step in path:
        found = found.get(step) if isinstance(found, Mapping) else None
    return None if found is None else checked("paper", found, float, (0, 100))


def file_name(parts: list[str]) -> str:
    name = re.sub(r"[^a-z0-9_.=+-]", "_", "-".join(parts).lower())
    return name if len(name) <= 100 else f"{name[:90]}-{_digest(name)}"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
