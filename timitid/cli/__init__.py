"""The `timitid` command. Each command parses, calls the library and prints.

`timitid` imports each function when it is first used, so that `--help` answers at once.
"""

import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from timitid import __version__
from timitid.cli import corpora, diarization, enrolment, experiments, inspection, verdicts
from timitid.errors import TimitidError

_INTERRUPTED = 130  # Typer's status for Ctrl-C

COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Compare methods": (
        experiments.demo,
        experiments.reproduce,
        experiments.sweep,
        experiments.report,
        experiments.extract,
    ),
    "Enrol voices": (enrolment.train, enrolment.enroll, enrolment.remove, enrolment.rename),
    "Judge recordings": (verdicts.identify, verdicts.verify, verdicts.compare),
    "Find voices": (diarization.diarize, diarization.cluster),
    "Look inside": (corpora.corpus, corpora.fetch, inspection.inspect, inspection.analyze),
}

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for job, commands in COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=job)(command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"timitid {__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Tell who is speaking from untranscribed audio, and compare the ways of doing so."""


def main() -> None:
    # Imports make objects that all stay. Searching them for garbage, meanwhile and on exit, would
    # take a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())  # it would see leaks
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be in any script
        sys.stdout.reconfigure(errors="backslashreplace")
    logger = logging.getLogger("timitid")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    try:
        app()
    except TimitidError as error:
        print(f"Error: {error}", file=sys.stderr)
        _leave(1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _leave(_INTERRUPTED)
        raise


def _leave(status: int) -> None:
    """Exit without waiting for the threads. Nothing is lost, since files are written atomically."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
