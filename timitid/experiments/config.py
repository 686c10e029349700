"""An experiment as users state it: in a TOML file, with options on top."""

import os
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import tomli_w

from timitid.errors import TimitidError, trying
from timitid.paths import AnyPath, expanded
from timitid.settings import checked, spelt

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
class Verification:
    """What a run on a list of trials is given. Files have absolute paths."""

    trials: str
    dev_trials: str = ""
    enrolments: str = ""
    scores: Sequence[str] = ()
    fuse: bool = False
    by: Sequence[str] = ()
    priors: Sequence[float] = (0.01, 0.05)
    background: int = -1  # the most utterances of other speakers; -1 is the default

    @classmethod
    def taken(cls, common: Table) -> Verification | None:
        """Take its settings out of these."""
        given = {f.name: common.pop(f.name) for f in fields(cls) if f.name in common}
        if given and "trials" not in given:
            raise TimitidError(f"{next(iter(given))} is for verification: give --trials too.")
        for name, value in given.items():
            values = [value] if isinstance(value, os.PathLike) else value
            if name in ("trials", "dev_trials", "enrolments"):
                given[name] = str(expanded(value).absolute())
            elif name == "scores":
                given[name] = [str(expanded(each).absolute()) for each in listed(name, values)]
            elif name == "by":
                given[name] = [str(each).lower() for each in listed(name, values)]
            elif name == "priors":
                given[name] = [checked(name, p, float, (1e-6, 0.999)) for p in listed(name, values)]
            else:
                given[name] = checked(name, value, type(getattr(cls, name)), (-1, 10**9))
        return cls(**given) if given else None


@dataclass(frozen=True)
class Config:
    label: str  # "" takes the corpus's own
    task: str  # "" is resolved with the corpus
    seed: int
    folds: int
    resplit: bool
    grids: list[Table]  # settings, each with one value or several
    verification: Verification | None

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
        verification = Verification.taken(common)
        if verification and (run_wide["folds"] > 1 or run_wide["resplit"]):
            raise TimitidError(
                "A list of trials is its own split, so it takes no folds or resplit."
            )
        overrides = {name: value for name, value in options.items() if name in common}
        grids = [common | _tidy(grid) | overrides for grid in grids]
        return cls(grids=grids, verification=verification, **run_wide)

    @property
    def heard(self) -> bool:
        """Whether any grid needs audio."""
        if self.verification and self.verification.scores and not any(self.grids):
            return False
        sets = (g.get("features", "stored" if "vectors" in g else "mfcc") for g in self.grids)
        return {str(name).lower() for own in sets for name in listed("features", own)} != {"stored"}

    def text(self) -> str:
        run_wide = {name: getattr(self, name) for name in _RUN_WIDE}
        if own := self.verification:
            run_wide |= {n: value for n, value in asdict(own).items() if value or n == "background"}
        tables = (tomli_w.dumps({"grid": [grid]}) for grid in self.grids)
        return "\n".join([tomli_w.dumps(run_wide), *tables])


def read_toml(path: AnyPath) -> Table:
    try:
        with trying(f"read {path}"):
            return tomllib.loads(expanded(path).read_text("utf-8-sig"))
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
    return {spelt(name): value for name, value in table.items()}
