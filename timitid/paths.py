"""Paths as users give them."""

import json
import os
from pathlib import Path

from timitid.errors import TimitidError, trying

type AnyPath = str | os.PathLike[str]


def expanded(path: AnyPath) -> Path:
    """With `~` as the home folder. Every public function takes its paths through this."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path's raises on a name such as "~$a"


def read_text(path: Path) -> str:
    try:
        with trying(f"read {path}"):
            content = path.read_bytes()
        return content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise TimitidError(
            f"{path} is not UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'."
        ) from error


def stamp(path: AnyPath) -> tuple[int, int, int]:
    """The size, and the times of the last write and change: the first of those can be put back."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each row costs more than the call
    except OSError, ValueError:
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def tails(paths: list[Path]) -> list[str]:
    """The shortest ends that tell these paths apart: a report may be published."""
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(set(paths)):
        depth += 1
    return ["/".join(path.parts[-depth:]) for path in paths]
