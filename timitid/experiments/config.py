"""An experiment as users state it: in a TOML file, with options on top."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import tomli_w

from timitid.errors import TimitidError
from timitid.paths import AnyPath, expanded
from timitid.settings import checked

type Table = dict[str, Any]

# What holds for a whole run, and so cannot be swept: each one's default and limits.
_RUN_WIDE: dict[str, tuple[Any, ...]] = {
    "label": ("",),
    "task": ("",),
    "seed": (0, 0, 2**32 - 1),
    "folds": (1, 1, 100),
    "resplit": (False,),
}


@dataclass(frozen=True)
class Config:
    label: str  # "" takes the corpus's own
    task: str  # "" is resolved with the corpus
    seed: int
    folds: int
    resplit: bool
    grids: list[Table]  # settings, each with one value or several

    @classmethod
    def of(cls, table: Mapping[str, Any], options: Mapping[str, Any]) -> Config:
        """Options that are not None override each `[[grid]]`, which overrides the top level."""
        options = _tidy({name: value for name, value in options.items() if value is not None})
        common = _tidy(table) | options
        grids = common.pop("grid", [{}])
        if not (grids and isinstance(grids, list) and all(isinstance(g, dict) for g in grids)):
            raise TimitidError("grid must be a list of tables, each headed [[grid]].")
        run_wide = {
            name: checked(name, common.pop(name, default), type(default), tuple(limits))
            for name, (default, *limits) in _RUN_WIDE.items()
        }
        overrides = {name: value for name, value in options.items() if name in common}
        return cls(grids=[common | _tidy(grid) | overrides for grid in grids], **run_wide)

    def text(self) -> str:
        run_wide = {name: getattr(self, name) for name in _RUN_WIDE}
        tables = (tomli_w.dumps({"grid": [grid]}) for grid in self.grids)
        return "\n".join([tomli_w.dumps(run_wide), *tables])


def read_toml(path: AnyPath) -> Table:
    try:
        return tomllib.loads(expanded(path).read_text("utf-8-sig"))
    except OSError as error:
        raise TimitidError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise TimitidError(f"{path} is not a TOML file in UTF-8: {error}.") from error


def listed(name: str, value: Any) -> list[Any]:
    """One value, several, or text such as "4,8"."""
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",") if part.strip()]
    values = list(value) if isinstance(value, Iterable) else [value]
    if not values or isinstance(value, Mapping):
        raise TimitidError(f"{name} needs a value, or a list of values.")
    return values


def _tidy(table: Mapping[str, Any]) -> Table:
    return {name.strip().lower().replace("-", "_"): value for name, value in table.items()}
