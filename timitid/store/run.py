"""A run's index: which cells it has, and what a report says besides their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from timitid.errors import StoreError
from timitid.store import container
from timitid.store.scores import Scores, TrialScores

INDEX = "run.h5"


def scores_file(cell: str) -> str:
    return f"scores/{cell}.h5"


def kaldi_file(cell: str) -> str:
    return f"scores/{cell}.txt"


def model_file(name: str) -> str:
    return f"models/{name}.h5"


@dataclass(frozen=True)
class Run:
    """One `sweep`, `reproduce` or `demo`."""

    folder: Path
    corpus: str  # the corpus's name, without the folders above it
    label: str  # what is identified, such as "speaker"
    synthetic: bool
    split: str  # a sentence on how training and test were told apart
    notes: list[str]  # sentences that a reader of the figures must know
    problems: list[tuple[str, str]]  # each unusable recording's path and cause
    config: str  # the text of config.toml
    versions: dict[str, str]
    cells: dict[str, str]  # name -> key, in the order of the grid
    models: dict[str, list[str]]  # name -> the names of its model files, one for each fold
    skipped: dict[str, str]  # name -> why that cell could not be trained
    grids: dict[str, list[str]]  # title -> the names of the cells that are compared in one table
    paper: dict[str, float]  # name -> the published accuracy in percent, in `reproduce`
    priors: Sequence[float] = ()  # of a target. Only a run on a list of trials has any

    def scores(self) -> Iterator[Any]:
        """Each cell's scores, one at a time, since a large run's do not fit in memory together."""
        for name, key in self.cells.items():
            path = self.folder / scores_file(name)
            scores = (TrialScores if self.priors else Scores).load(path)
            if scores.key != key:
                raise StoreError(f"{path} belongs to another experiment: run the sweep again.")
            yield scores

    def finished(self) -> Run:
        """Without the cells that an interrupted run did not reach."""
        cells = {n: key for n, key in self.cells.items() if (self.folder / scores_file(n)).exists()}
        cause = "it has no scores yet: run the same command again"
        skipped = self.skipped | {name: cause for name in self.cells if name not in cells}
        grids = {title: [n for n in names if n in cells] for title, names in self.grids.items()}
        return replace(self, cells=cells, skipped=skipped, grids=grids)

    def save(self) -> None:
        header = asdict(self)
        del header["folder"]
        container.write(self.folder / INDEX, "run", header, {})

    @classmethod
    def load(cls, folder: Path) -> Run:
        if not (folder / INDEX).exists():
            raise StoreError(f"{folder} is not a run's folder: it has no {INDEX}.")
        header, _ = container.read(folder / INDEX, "run")
        header["problems"] = [tuple(pair) for pair in header["problems"]]
        return cls(folder=folder, **header)
