"""NIST's RTTM files, and the error rate against them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from timitid.errors import TimitidError
from timitid.evaluation.diarization import COLLAR, Errors, Turn, errors
from timitid.paths import AnyPath, expanded, read_text, tails
from timitid.sequences import grouped
from timitid.settings import checked
from timitid.text import printable, some

if TYPE_CHECKING:
    import pandas as pd


def lines(rows: Iterable[Any], paths: Iterable[str]) -> Iterator[str]:
    names = _names(paths)
    for row in rows:
        span = f"{row.channel or 1} {row.start:.3f} {row.end - row.start:.3f}"
        yield f"SPEAKER {names[row.path]} {span} <NA> <NA> {_word(row.speaker)} <NA> <NA>"


def read(source: AnyPath) -> dict[str, list[Turn]]:
    """Each recording's turns, from a file or from a folder of them."""
    path, found = expanded(source), dict[str, list[Turn]]()
    for file in sorted(path.rglob("*.rttm", case_sensitive=False)) if path.is_dir() else [path]:
        for number, line in enumerate(read_text(file).splitlines(), 1):
            if (words := line.split()) and words[0].upper() == "SPEAKER":
                try:
                    start, length = (
                        checked("", w.replace(",", "."), float, (0, 1e9)) for w in words[3:5]
                    )
                    found.setdefault(words[1], []).append((start, start + length, words[7]))
                except (TimitidError, ValueError, IndexError) as error:
                    raise TimitidError(f"Line {number} of {file} is not a turn in RTTM.") from error
    if not found:
        raise TimitidError(f"{source} has no SPEAKER lines of RTTM.")
    return found


def diarization_errors(
    turns: "pd.DataFrame",  # noqa: UP037 - `inspect.signature` would evaluate it
    reference: AnyPath,
    *,
    collar: float = COLLAR,
) -> "pd.DataFrame":  # noqa: UP037
    """Score the turns from `diarize` against an RTTM file, or a folder of them.

    `collar` seconds on each side of a true boundary are left out, and overlap is scored.

    Returns
    -------
    DataFrame
        For each path, and then "all": seconds of `speech`, and in percent of that `der`, which is
        the sum of `missed`, `false_alarm` and `confusion`.
    """
    import pandas as pd

    paths = turns.attrs.get("paths") or turns["path"].unique()
    return pd.DataFrame(scored(list(turns.itertuples()), paths, read(reference), collar))


def scored(
    rows: Iterable[Any], paths: Iterable[str], truths: dict[str, list[Turn]], collar: float = COLLAR
) -> list[dict[str, Any]]:
    names, own, found = _names(paths), grouped(rows, lambda row: row.path), {}
    for path, name in names.items():
        only = next(iter(truths.values())) if len(names) == len(truths) == 1 else None
        if not (truth := truths.get(name) or truths.get(_word(Path(path).name)) or only):
            raise TimitidError(f"The reference has no turns of {name}, only of {some(truths)}.")
        found[path] = errors(
            truth, [(t.start, t.end, t.speaker) for t in own.get(path, [])], collar
        )
    total = Errors(*map(sum, zip(*found.values(), strict=True))) if found else Errors(0, 0, 0, 0)
    return [
        {"path": path, "speech": each.speech, "der": sum(shares)}
        | dict(zip(Errors._fields, shares, strict=False))
        for path, each in [*found.items(), ("all", total)]
        for shares in [[100 * part / (each.speech or float("nan")) for part in each[:3]]]
    ]


def _names(paths: Iterable[str]) -> dict[str, str]:
    """A recording's id is its file's stem, with as much more as tells it from the others."""
    files = {path: Path(path) for path in paths}
    stems = [file.with_suffix("") for file in files.values()]
    own = stems if len(set(stems)) == len(stems) else list(files.values())
    return dict(zip(files, map(_word, tails(own)), strict=True))


def _word(text: str) -> str:
    return re.sub(r"\s", "_", printable(text))
