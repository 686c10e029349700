"""What several commands share: arguments, options, and printing."""

import csv
import json
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from timitid.errors import TimitidError
from timitid.settings import spelt
from timitid.spreadsheet import protect

CorpusPath = Annotated[Path, Argument(metavar="CORPUS", help="A folder or a manifest.")]
Label = Annotated[str | None, Option(help="What to identify: speaker, language, sex...")]
Task = Annotated[
    str | None,
    Option(
        metavar="people|groups|speech", help="What the labels are.", show_default="by the corpus"
    ),
]
Jobs = Annotated[int | None, Option(help="Threads to use.", show_default="all cores")]
Seed = Annotated[
    int | None, Option(help="The seed of a new split, and of noise.", show_default="0")
]
Folds = Annotated[int | None, Option(help="Cross-validate in this many folds.")]
Resplit = Annotated[bool, Option("--resplit", help="Set the corpus's own split aside.")]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUES", help="Any setting, such as points=3,5. Repeatable."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any setting, such as rate=8000. Repeatable."),
]
ModelFile = Annotated[Path, Argument(metavar="FILE.h5", help="A model file.")]
AudioPaths = Annotated[list[Path], Argument(metavar="AUDIO...", help="Files or folders.")]
Name = Annotated[str, Argument(metavar="LABEL", help="A person's name, or another label.")]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Form = Annotated[Format, Option("--format", help="How to print the results.")]
Share = Annotated[
    float, Option(metavar="SHARE", help="Of strangers' recordings that may pass: 0.005 to 0.1.")
]


def keywords(assignments: list[str] | None = None, **options: Any) -> dict[str, Any]:
    """The options that were given, and the settings of `--set`. Repeated ones are joined."""
    settings: dict[str, list[str]] = {}
    for text in assignments or []:
        name, equals, values = text.partition("=")
        if not equals:
            raise TimitidError(f"--set takes KEY=VALUES, such as points=3,5, not '{text}'.")
        settings.setdefault(spelt(name), []).append(values)
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    if twice := settings.keys() & given.keys():
        raise TimitidError(f"Give {min(twice)} by its own option alone, not with --set.")
    return {n: ",".join(v) if isinstance(v, list) else v for n, v in (given | settings).items()}


def show(result: object, **options: Any) -> None:
    from rich.console import Console

    Console(**options).print(result)


def print_rows(
    found: Sequence[dict[Any, Any]],
    form: Format,
    names: Sequence[str] = (),
    title: str = "",
    stderr: bool = False,
) -> None:
    """`names` heads a CSV file that may have no rows."""
    rows = [{name: None if value != value else value for name, value in r.items()} for r in found]
    if form is Format.JSON:
        print(json.dumps(rows, indent=2))
    elif form is Format.CSV:
        cells = ([protect(v) if isinstance(v, str) else v for v in row.values()] for row in rows)
        csv.writer(sys.stdout, lineterminator="\n").writerows([names or rows[0], *cells])
    elif rows:
        from timitid.reporting.blocks import Table
        from timitid.reporting.formats.terminal import Blocks

        texts = [list(map(_text, row.values())) for row in rows]
        table = Table(title, list(rows[0]), texts, 1 if title else len(rows[0]))
        show(Blocks([table]), width=10_000, stderr=stderr)  # so wide that no path is folded


def _text(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{label} {score:.2f}" for label, score in value.items())
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
