"""Settings: the fields of a frozen dataclass, checked when it is made, from values or from text."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from timitid.errors import TimitidError

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def setting[Value](default: Value, *allowed: Value) -> Value:
    """A field. `allowed` is a number's least and most, or a word's choices: else any text."""
    return field(default=default, metadata={"allowed": allowed})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every model and feature set. All settings share one flat set of names."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for name in self.names():
            object.__setattr__(self, name, self.check(name, getattr(self, name)))

    @classmethod
    def check(cls, name: str, value: Any) -> Any:
        """`value` in the type of this setting, if the setting allows it."""
        about = cls.__dataclass_fields__[name]
        return checked(name, value, type(about.default), about.metadata.get("allowed", ()))

    @classmethod
    def names(cls) -> list[str]:
        """A field with `compare=False` is fitted state, and no setting."""
        return [each.name for each in fields(cls) if each.compare]

    @classmethod
    def picking(cls, values: Mapping[str, Any]) -> Self:
        """Take those of `values` that are this class's settings."""
        return cls(**{name: values[name] for name in cls.names() if name in values})

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Take all of `values`, or say which is not a setting."""
        for name in values:
            check_known(name, cls.names(), f"setting of {cls.name}")
        return cls(**values)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.names()}


def checked(name: str, value: Any, kind: type, allowed: tuple[Any, ...] = ()) -> Any:
    """`value` as a `kind`, if it is allowed."""
    word = str(value).strip().lower()
    if kind is bool:
        if word in _TRUTHS:
            return _TRUTHS[word]
        wanted = "true or false"
    elif kind is str:
        if word in allowed or not allowed:
            return word if allowed else str(value)
        wanted = " or ".join(allowed)
    else:
        least, most = allowed or (-1e300, 1e300)
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if least <= number <= most and kind(number) == number:
            return kind(number)
        wanted = "a whole number" if kind is int else "a number"
        wanted += f" from {least:g} to {most:g}" if allowed else ""
    raise TimitidError(f"{name} must be {wanted}, not '{value}'.")


def spelt(name: str) -> str:
    """A setting's name, from the way that a user typed it."""
    return name.strip().lower().replace("-", "_")


def check_known(name: str, known: Iterable[str], what: str) -> None:
    choices = sorted(set(known))
    if name not in choices:
        close = get_close_matches(name, choices, 1)
        some = ", ".join(choices[:50]) + ("..." if choices[50:] else ".")
        advice = f"did you mean {close[0]}?" if close else f"choose from {some}"
        raise TimitidError(f"'{name}' is not a {what}: {advice}")


def look_up[Value](table: Mapping[str, Value], name: str, what: str) -> Value:
    name = str(name).strip().lower()
    check_known(name, table, what)
    return table[name]
