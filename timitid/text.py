"""Counts, lists and users' own text in messages."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from numbers import Integral

from timitid.errors import TimitidError

log = logging.getLogger("timitid")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = [f"and {len(listed) - most:,} more"] if len(listed) > most else []
    return printable(separator.join(listed[:most] + more))


def itemised(phrases: Iterable[str]) -> str:
    """The same for what a user must go through, such as recordings with their faults."""
    return some(phrases, 20, "; ")


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey, and undecodable bytes."""
    if text.isprintable():
        return text
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def with_bytes(text: str) -> str:
    """Undo `printable` for the bytes of a file's name that are not UTF-8."""
    return re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda match: chr(int(match[1], 16)), text)


def tidy(label: object) -> str:
    name = unicodedata.normalize("NFC", str(label)).strip()
    if not (name and isinstance(label, str | Integral)):
        raise TimitidError("A label must be a name that is not blank.")
    return name
