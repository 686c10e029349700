"""What several commands share: arguments, options, and printing."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from timitid.errors import TimitidError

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


def keywords(assignments: list[str] | None = None, **options: Any) -> dict[str, Any]:
    """The options that were given, and the settings of `--set`. Repeated ones are joined."""
    settings: dict[str, list[str]] = {}
    for text in assignments or []:
        name, equals, values = text.partition("=")
        if not equals:
            raise TimitidError(f"--set takes KEY=VALUES, such as points=3,5, not '{text}'.")
        settings.setdefault(name.strip().lower().replace("-", "_"), []).append(values)
    given = {
        name: value for name, value in options.items() if value is not None and value is not False
    }
    if twice := settings.keys() & given.keys():
        raise TimitidError(f"Give {min(twice)} by its own option alone, not with --set.")
    return {n: ",".join(v) if isinstance(v, list) else v for n, v in (given | settings).items()}


def show(result: object, **options: Any) -> None:
    from rich.console import Console

    Console(**options).print(result)
