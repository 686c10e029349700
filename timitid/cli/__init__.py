"""The `timitid` command. Each command parses, calls the library and prints.

Commands import the library inside their bodies, so that `--help` answers at once.
"""

import logging
import sys
from importlib import import_module

import typer

from timitid.errors import TimitidError

COMMANDS = {
    "demo": "experiments",
    "reproduce": "experiments",
    "sweep": "experiments",
    "report": "report",
    "corpus": "corpora",
    "fetch": "corpora",
    "train": "recognition",
    "enroll": "recognition",
    "identify": "recognition",
    "inspect": "inspection",
    "analyze": "inspection",
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command, module in COMMANDS.items():
    try:
        app.command(command)(getattr(import_module(f"timitid.cli.{module}"), command))
    except (ModuleNotFoundError, AttributeError):
        continue


@app.callback()
def root() -> None:
    """Tell who is speaking from untranscribed audio, and compare the ways of doing so."""


def main() -> None:
    logger = logging.getLogger("timitid")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app()
    except TimitidError as error:
        sys.exit(f"Error: {error}")
