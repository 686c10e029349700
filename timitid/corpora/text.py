"""The text files that describe a corpus, and the counts and lists in messages about it."""

import json
from collections.abc import Iterable
from pathlib import Path

from timitid.errors import TimitidError


def read_text(path: Path) -> str:
    try:
        content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise TimitidError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise TimitidError(
            f"{path} is not UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'."
        ) from error


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many more there are."""
    listed = list(names)
    more = [f"and {len(listed) - most:,} more"] if len(listed) > most else []
    return separator.join(listed[:most] + more)
