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
from contextlib import suppress
from typing import Annotated

import typer

from timitid import __version__
from timitid.cli import corpora, diarization, enrolment, experiments, inspection, verdicts
from timitid.errors import TimitidError
from timitid.text import log, printable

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
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed: a result that is written to it must fail
            flags = os.O_RDONLY if name == "stdout" else os.O_WRONLY
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), "w"))
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):  # labels are in any script
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    for name in ("distributed.client", "distributed.core", "tornado.application"):
        logging.getLogger(name).disabled = True  # a lost scheduler gets our one sentence instead
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        try:
            app()
        finally:
            sys.stdout.flush()
    except TimitidError as error:
        _leave(1, str(error))
    except MemoryError:
        _leave(1, "Out of memory. What was finished is kept: try fewer --jobs, or a smaller size.")
    except OSError as error:
        what = f"use {printable(str(error.filename))}" if error.filename else "write the output"
        _leave(1, f"Cannot {what}: {error.strerror or error}.")
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _leave(_INTERRUPTED)
        raise


def _leave(status: int, cause: str = "") -> None:
    """Exit without waiting for the threads. Nothing is lost, since files are written atomically."""
    with suppress(OSError):
        print(cause and f"Error: {cause}\n", end="", file=sys.stderr, flush=True)
    os._exit(status)
