"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from timitid.errors import TimitidError

CorpusPath = Annotated[Path, Argument(metavar="CORPUS", help="A folder or a manifest.")]
Label = Annotated[str | None, Option(help="What to identify: speaker, language, sex...")]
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


def combined(options: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments of a call: a command's own options, and the settings of `--set`."""
    if twice := settings.keys() & options.keys():
        raise TimitidError(f"Give {min(twice)} by its own option alone, not with --set.")
    return options | settings


def assigned(assignments: list[str] | None) -> dict[str, str]:
    """The settings of `--set`. A name that is given twice gets the values of both."""
    settings: dict[str, list[str]] = {}
    for text in assignments or []:
        name, equals, values = text.partition("=")
        if not equals:
            raise TimitidError(f"--set takes KEY=VALUES, such as points=3,5, not '{text}'.")
        settings.setdefault(name.strip().lower().replace("-", "_"), []).append(values)
    return {name: ",".join(values) for name, values in settings.items()}
