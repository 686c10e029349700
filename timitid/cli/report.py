"""The `report` command."""

import logging
from pathlib import Path
from typing import Annotated

import typer


def report(
    folders: Annotated[list[Path], typer.Argument(help="Runs' folders.", metavar="DIR...")],
    out: Annotated[
        Path | None,
        typer.Option(help="Write the pages, LaTeX tables and figures into this folder."),
    ] = None,
) -> None:
    """Report again from stored scores, with several runs side by side."""
    from rich.console import Console

    from timitid.reporting.report import report

    Console().print(report(*folders, out=out))
    if out:
        logging.getLogger("timitid").info("Wrote %s, with tables and figures.", out / "report.html")
