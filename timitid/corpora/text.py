"""The text files that describe a corpus, and the counts and lists in messages about it."""

import json
import re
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
    return printable(separator.join(listed[:most] + more))


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey, and undecodable bytes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)
