"""From a grid of settings to its cells."""

import hashlib
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from timitid.audio.degrade import Condition, parse_condition
from timitid.errors import TimitidError
from timitid.experiments.config import Table, listed
from timitid.features import FEATURES, front_end_for
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model
from timitid.settings import Settings, check_known, checked, look_up

MOST_CELLS = 2000
CLEAN = Condition("clean")
_AXES = ("title", "model", "features", "condition", "labels", "paper")


@dataclass(frozen=True)
class Cell:
    """One combination of settings."""

    name: str  # it has every setting that is not a default, so it is the same in any grid
    model_name: str  # the same without the condition, which does not touch training
    title: str
    model: Model
    features: Features
    condition: Condition
    labels: frozenset[str]  # the only ones that take part; empty for all
    paper: float | None

    def settings(self) -> dict[str, Any]:
        axes = {"model": self.model.name, "features": self.features.name}
        files = self.condition.files
        condition = str(self.condition).replace(str(files[0]), files[0].name) if files else None
        axes["condition"] = condition or str(self.condition)
        return axes | self.model.values() | self.features.values()


@dataclass
class Plan:
    cells: dict[str, Cell] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # name -> why it cannot be trained
    grids: list[Table] = field(default_factory=list)  # the same grids, with no setting left out


def expand(grids: Sequence[Table], label: str) -> Plan:
    """Every cell of the grids. `label` says what is identified, which picks the front end."""
    plan, usual = Plan(), front_end_for(label)
    pairs = [(grid, *pair) for grid in grids for pair in _pairs(grid)]
    _check_names(grids, [kind for _, *kinds in pairs for kind in kinds])
    full = [_completed(grid, model, features, usual) for grid, model, features in pairs]
    count = sum(math.prod(map(len, axes.values())) for axes in full)
    if count > MOST_CELLS:
        raise TimitidError(f"The sweep has {count:,} cells, and the limit is {MOST_CELLS:,}.")
    for (grid, model, features), axes in zip(pairs, full, strict=True):
        for values in product(*axes.values()):
            _add(plan, grid, model, features, dict(zip(axes, values, strict=True)), usual)
        axes["condition"] = list(map(str, axes["condition"]))
        stated: Table = {"title": _title(grid), "model": model.name, "features": features.name}
        stated |= {name: values if values[1:] else values[0] for name, values in axes.items()}
        stated |= {"labels": sorted(_labels(grid))} if _labels(grid) else {}
        _merge(plan.grids, stated)
    return plan


def _pairs(grid: Table) -> Iterator[tuple[type[Model], type[Features]]]:
    free = [name for name, model in MODELS.items() if not model.needs]
    names = listed("features", grid.get("features", "mfcc"))
    sets = dict.fromkeys(look_up(FEATURES, name, "feature set") for name in names)
    for name in listed("model", grid.get("model", free)):
        model = look_up(MODELS, name, "model")
        yield from ((model, each) for each in ([FEATURES[model.needs]] if model.needs else sets))


def _check_names(grids: Sequence[Table], used: Sequence[type[Settings]]) -> None:
    kinds: list[type[Settings]] = [*MODELS.values(), *FEATURES.values()]
    for name in dict.fromkeys(name for grid in grids for name in grid if name not in _AXES):
        check_known(name, [*_AXES, *(each for kind in kinds for each in kind.names())], "setting")
        if not any(name in kind.names() for kind in used):
            owners = ", ".join(kind.name for kind in kinds if name in kind.names())
            raise TimitidError(f"{name} would change nothing here: it is a setting of {owners}.")


def _completed(
    grid: Table, model: type[Model], features: type[Features], usual: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """Every setting that this pair has, with its distinct values."""
    given, axes = {"size": model.sizes, **usual, **grid}, {}
    for kind in (model, features):
        for name in kind.names():
            values = listed(name, given.get(name, getattr(kind, name)))
            axes[name] = list(dict.fromkeys(kind.check(name, value) for value in values))
    conditions = listed("condition", grid.get("condition", "clean"))
    return axes | {"condition": list(dict.fromkeys(parse_condition(str(c)) for c in conditions))}


def _add(
    plan: Plan,
    grid: Table,
    model: type[Model],
    features: type[Features],
    values: Table,
    usual: Mapping[str, Any],
) -> None:
    condition, labels = values.pop("condition"), _labels(grid)
    parts = [model.name, features.name, str(values["size"])]
    for kind in (model, features):
        changed = (n for n in kind.names() if values[n] != usual.get(n, getattr(kind, n)))
        parts += [f"{n}={str(values[n]).removesuffix('.0')}" for n in changed if n != "size"]
    if labels:
        parts.append(f"labels={len(labels)}.{_digest(sorted(labels))}")
    name = model_name = _file_name(parts)
    if condition != CLEAN:
        words = [condition.kind, *([] if condition.amount is None else [f"{condition.amount:g}"])]
        name = _file_name([*parts, "=".join(words), *map(_digest, condition.files)])
    try:
        pair = model.picking(values), features.picking(values)
    except TimitidError as error:
        plan.skipped[name] = str(error).removesuffix(".")
        return
    paper = _published(grid, [model.name, features.name, str(values["size"])])
    cell = Cell(name, model_name, _title(grid), *pair, condition, labels, paper)
    plan.cells.setdefault(name, cell)


def _merge(grids: list[Table], grid: Table) -> None:
    """Add `grid`, or widen the last one if they differ only in the model or the features."""
    for axis in ("model", "features") if grids else ():
        if grids[-1] | {axis: None} == grid | {axis: None}:
            grids[-1][axis] = [*listed(axis, grids[-1][axis]), grid[axis]]
            return
    grids.append(grid)


def _title(grid: Table) -> str:
    return str(grid.get("title", "Results"))


def _labels(grid: Table) -> frozenset[str]:
    return frozenset(map(str, listed("labels", grid["labels"])) if "labels" in grid else ())


def _published(grid: Table, path: list[str]) -> float | None:
    found = grid.get("paper")
    for step in path:
        found = found.get(step) if isinstance(found, Mapping) else None
    return None if found is None else checked("paper", found, float, (0, 100))


def _file_name(parts: list[str]) -> str:
    name = re.sub(r"[^a-z0-9_.=+-]", "_", "-".join(parts).lower())
    return name if len(name) <= 100 else f"{name[:90]}-{_digest(name)}"


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
