"""What the benchmarks share: the speech, the timing, and the table."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import timitid
from timitid.corpora.reading import read_corpus
from timitid.models.speech import Speech

Row = Sequence[object]


@dataclass(frozen=True)
class Readers:
    """A manifest with a split, decoded."""

    manifest: Path

    @cache  # noqa: B019 - there is one, for the life of the process
    def table(self) -> pd.DataFrame:
        return read_corpus(self.manifest).table

    @cache  # noqa: B019
    def samples(self, rate: int) -> list[np.ndarray]:
        spans = self.table()[["path", "start", "end"]].itertuples(index=False)
        front_end = timitid.FEATURES["mfcc"](rate=rate)
        return [front_end.samples(timitid.read_audio(*span)) for span in spans]

    @cache  # noqa: B019
    def vectors(self, rate: int, **settings: Any) -> tuple[dict[str, list[np.ndarray]], Speech]:
        """Each label's training MFCCs, and all test MFCCs."""
        features, table = timitid.FEATURES["mfcc"](rate=rate, **settings), self.table()
        every = [features.extract(samples).vectors for samples in self.samples(rate)]
        train = table[table["split"] == "train"].groupby("label").groups
        test = table.index[table["split"] == "test"]
        return (
            {str(label): [every[row] for row in rows] for label, rows in train.items()},
            Speech.join([every[row] for row in test]),
        )


def race(*runners: Callable[[], Any], rounds: int = 3) -> tuple[list[float], list[Any]]:
    """Run them in turn, `rounds` times. Returns each one's least wall time, and its result."""
    seconds, results = [np.inf] * len(runners), [None] * len(runners)
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            began = time.perf_counter()
            results[index] = runner()
            seconds[index] = min(seconds[index], time.perf_counter() - began)
    return seconds, results


def command(*arguments: object) -> str:
    """Run Python with these arguments, and return what it prints."""
    line = [sys.executable, *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


def process(*arguments: object) -> tuple[float, float]:
    """The wall time of Python with these arguments, and its peak memory in MB. It needs Linux."""
    began = time.perf_counter()
    # A small process starts it, because a child's peak begins at its parent's size.
    watch = (
        "import os, subprocess, sys; p = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, use = os.wait4(p.pid, 0); print(use.ru_maxrss); sys.exit(status > 0)"
    )
    kilobytes = command("-c", watch, sys.executable, *arguments)
    return time.perf_counter() - began, int(kilobytes) / 1024


def main(header: Row, jobs: Sequence[Callable[[Readers], Iterable[Row]]]) -> None:
    """Print the rows of the jobs that the command line names, or of all, as Markdown."""
    parser = argparse.ArgumentParser()
    parser.add_argument("manifest", type=Path, help="the same-session readers")
    parser.add_argument("only", nargs="*", help=", ".join(job.__name__ for job in jobs))
    arguments = parser.parse_args()
    readers = Readers(arguments.manifest.resolve())
    _print(header)
    _print(["---"] * len(header))
    for job in jobs:
        if job.__name__ in arguments.only or not arguments.only:
            for row in job(readers):
                _print(row)


def _print(row: Row) -> None:
    cells = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row)
    print(f"| {' | '.join(cells)} |", flush=True)
