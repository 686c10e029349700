"""The results of one or more runs: as pandas tables, on the terminal, and as files."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from timitid.errors import TimitidError
from timitid.parallel import threads
from timitid.paths import AnyPath, expanded, tails
from timitid.reporting import contents, grids
from timitid.reporting.blocks import Block
from timitid.reporting.formats import markdown, page
from timitid.reporting.results import Result, summarise
from timitid.reporting.view import View
from timitid.spreadsheet import csv_text
from timitid.store.ownership import write_own
from timitid.store.run import Run

if TYPE_CHECKING:
    import pandas as pd

LEADING = ["model", "features", "size"]


class Report(View):
    """Prints as the papers' tables, and shows as the whole report in a notebook."""

    FIGURES: Sequence[str] = "correct", "trials", "accuracy", "train_vectors", "test_vectors"

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = dict(zip(tails([run.folder.resolve() for run in runs]), runs, strict=True))
        named = ((run, name if len(runs) > 1 else "") for name, run in self.runs.items())
        self._cells: Sequence[Result] = [cell for each in named for cell in self._results(*each)]
        if not self._cells:
            raise TimitidError("There is nothing to report: no cell has scores yet.")
        self._grids = grids.arrange(self._cells)
        self.title = contents.title(self.runs)
        self._keys = ["run", "cell"] if len(self.runs) > 1 else ["cell"]

    def _results(self, run: Run, name: str) -> Iterable[Result]:
        return (summarise(scores, run, name) for scores in run.scores())

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each cell, as in results.csv."""
        import pandas as pd

        varying = grids.varying(self._cells, grids.setting_names(self._cells))
        settings = list(dict.fromkeys([*LEADING, "condition", "rate", *varying]))
        table = pd.DataFrame([_row(cell, settings) | cell.figures for cell in self._cells])
        first = [*LEADING, *self.FIGURES, *(["paper"] if "paper" in table else [])]
        return table[[*first, *(column for column in table if column not in first)]]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each cell and test utterance, as in trials.csv."""
        import pandas as pd

        cells = self._cells
        keys = pd.DataFrame([_row(cell, LEADING + self._keys[:-1]) for cell in cells])
        if contents.warning(self.runs):
            keys["synthetic"] = [cell.run.synthetic for cell in cells]
        keys = keys.loc[keys.index.repeat([cell["trials"] for cell in cells])]
        columns = {
            name: np.concatenate([cell.trials[name] for cell in cells]) for name in cells[0].trials
        }
        return keys.reset_index(drop=True).assign(**columns).astype({"rank": "Int64"})

    @cached_property
    def labels(self) -> pd.DataFrame:
        """A row for each cell and true label, with its counts and accuracy."""
        keys = [key for key in [*self._keys, "synthetic", "truth"] if key in self.trials]
        table = self.trials.groupby(keys, sort=False)["correct"].agg(correct="sum", trials="size")
        return table.assign(accuracy=100 * table["correct"] / table["trials"]).reset_index()

    def files(self) -> dict[str, bytes]:
        """The files that a run's folder holds for people."""
        document = self._document()
        texts = self._tables() | {
            "report.md": markdown.render(self.title, document),
            "report.html": page.render(self.title, document),
        }
        return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}

    def export(self, folder: AnyPath) -> None:
        """Write `files()`, labels.csv, each table as LaTeX, and each figure as PDF and SVG."""
        from timitid.reporting.exports import exports  # matplotlib is slow to import

        files = self.files() | self._more_files()
        runs = " ".join(f"{run.corpus} {name}" for name, run in self.runs.items())
        files |= exports(self.title, self._document(), contents.warning(self.runs), runs)
        write_own(expanded(folder), files)

    def _tables(self) -> dict[str, str]:
        return {"results.csv": csv_text(self.results), "trials.csv": csv_text(self.trials)}

    def _more_files(self) -> dict[str, bytes]:
        return {"labels.csv": csv_text(self.labels).encode(errors="backslashreplace")}

    def _summary(self) -> list[Block]:
        return contents.summary(self.runs, self._grids)

    def _document(self) -> list[Block]:
        return contents.document(self.runs, self._grids)


def report(*folders: AnyPath, out: AnyPath | None = None) -> Report:
    """Report again on the runs in these folders, from their stored scores alone.

    Parameters
    ----------
    out : path
        A folder for the pages, LaTeX tables and figures.
    """
    distinct = {expanded(folder).resolve(): expanded(folder) for folder in folders}
    runs, kind = [Run.load(folder).finished() for folder in distinct.values()], Report
    if len({tuple(run.priors) for run in runs}) > 1:
        raise TimitidError(
            "Runs on lists of trials can stand only beside others at the same priors."
        )
    if runs and runs[0].priors:
        from timitid.reporting.verification import VerificationReport as kind
    with threads():
        result = kind(runs)
    if out is not None:
        result.export(out)
    return result


def _row(cell: Result, settings: Sequence[str]) -> dict[str, object]:
    return {name: cell.settings.get(name) for name in settings} | {"cell": cell.name}
