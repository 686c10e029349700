"""FLEURS: a folder for each language, with train.tsv, dev.tsv, test.tsv and their audio."""

import os
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import Listing, Place
from timitid.paths import read_text

_PARTS = "train", "dev", "test"


def read(source: Place) -> Listing | None:
    """Its lists have no header and no quoting. It names no speakers, but keeps the test's apart."""
    folders = {Path(parent) for parent in set(map(os.path.dirname, source.recordings))}
    rows = []
    for folder in sorted(each for each in folders if each.name in _PARTS):
        language = folder.parents[folder.parent.name == "audio"]
        if (listed := language / f"{folder.name}.tsv").is_file():
            lines = (line.strip().split("\t") for line in read_text(listed).split("\n"))
            rows += [
                (f"{folder}{os.sep}{cells[1]}", language.name, cells[-1].lower(), folder.name)
                for cells in lines
                if cells[5:] and cells[0].isdecimal() and cells[1].endswith(".wav")
            ]
    table = pd.DataFrame(rows, columns=["path", "language", "sex", "split"])
    return Listing(table, "language") if rows else None
