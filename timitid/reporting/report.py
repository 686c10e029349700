"""The results of one or more runs: as pandas tables, on the terminal, and as files."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from timitid.errors import TimitidError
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
COUNTS = ["correct", "trials", "accuracy", "train_vectors", "test_vectors"]


class Report(View):
    """Prints as the papers' tables, and shows as the whole report in a notebook."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = dict(zip(tails([run.folder.resolve() for run in runs]), runs, strict=True))
        self._cells = [
            summarise(scores, run, name if len(runs) > 1 else "")
            for name, run in self.runs.items()
            for scores in run.scores()
        ]
        if not self._cells:
            raise TimitidError("There is nothing to report: no cell has scores yet.")
        self._grids = grids.arrange(self._cells)
        self.title = contents.title(self.runs)
        self._keys = ["run", "cell"] if len(self.runs) > 1 else ["cell"]

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each cell, as in results.csv."""
        import pandas as pd

        varying = grids.varying(self._cells, grids.setting_names(self._cells))
        settings = list(dict.fromkeys([*LEADING, "condition", "rate", *varying]))
        table = pd.DataFrame([_row(cell, settings) | cell.figures for cell in self._cells])
        first = [*LEADING, *COUNTS, *(["paper"] if "paper" in table else [])]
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
        texts = {
            "results.csv": csv_text(self.results),
            "trials.csv": csv_text(self.trials),
            "report.md": markdown.render(self.title, document),
            "report.html": page.render(self.title, document),
        }
        return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}

    def export(self, folder: AnyPath) -> None:
        """Write `files()`, labels.csv, each table as LaTeX, and each figure as PDF and SVG."""
        from timitid.reporting.exports import exports  # matplotlib is slow to import

        files = self.files()
        files["labels.csv"] = csv_text(self.labels).encode(errors="backslashreplace")
        files |= exports(self.title, self._document(), contents.warning(self.runs))
        write_own(expanded(folder), files)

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
    result = Report([Run.load(folder).finished() for folder in distinct.values()])
    if out is not None:
        result.export(out)
    return result


def _row(cell: Result, settings: Sequence[str]) -> dict[str, object]:
    return {name: cell.settings.get(name) for name in settings} | {"cell": cell.name}
