"""A CSV or TSV file with a row for each utterance, as people and spreadsheets save it."""

# A Path for every row would take longer than all the rest.
# ruff: noqa: PTH110, PTH111, PTH118
import csv
import io
import os
import re
from itertools import islice
from pathlib import Path, PureWindowsPath

import pandas as pd

from timitid.corpora.layouts import Listing, Place
from timitid.errors import TimitidError
from timitid.paths import read_text
from timitid.spreadsheet import unprotect
from timitid.text import with_bytes

DEFAULT_NAME = "manifest.csv"  # a folder that holds one is read through it
LABEL_COLUMN = "label_column"  # where a run's split.csv names what was identified
IDS = "utterance", "utterance_id", "utterance id", "utt", "utt_id"
DRIVE = re.compile(r"[A-Za-z]:/|//")


def read(source: Place) -> Listing | None:
    path = source.path / DEFAULT_NAME if source.path.is_dir() else source.path
    if not path.is_file():
        return None
    return from_table(parse(read_text(path), path), path.parent.resolve())


def from_table(table: pd.DataFrame, folder: Path) -> Listing:
    """Take a table of text whose paths are relative to `folder`."""
    names = [str(name).strip().lower() for name in table.columns]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise TimitidError(f"The manifest has two columns named '{repeated[0]}'.")
    if "path" not in names and (key := next((n for n in names if n in IDS), None)):
        ids = table.iloc[:, names.index(key)]  # of stored vectors, which need no audio
        table = table.set_axis(["utterance" if n == key else n for n in names], axis="columns")
        return from_table(table.assign(path=ids), folder)
    if "path" not in names:
        raise TimitidError(f"The table has no 'path' column, only: {', '.join(names)}.")
    table = table.set_axis(names, axis="columns").drop(columns="", errors="ignore")
    base = str(folder)
    table["path"] = [path and _locate(path, base) for path in table["path"].tolist()]
    if LABEL_COLUMN in table and len(table):
        return Listing(table, table.pop(LABEL_COLUMN).iloc[0])
    return Listing(table)


def parse(text: str, path: Path) -> pd.DataFrame:
    """The rows below the header, indexed by their line numbers."""
    text = with_bytes(text.replace("\0", ""))
    above, separator = _find_header(text, path)
    lines = islice(io.StringIO(text, newline=None), above, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    header = [unprotect(name) for name in next(reader)]
    rows, line = {}, above + 2
    try:
        for row in reader:
            cells = [unprotect(cell.strip()) for cell in row]
            if any(cells[len(header) :]):
                raise csv.Error(f"it has {len(cells)} cells, but the header has {len(header)}")
            if above + reader.line_num > line and any(separator in c and "\n" in c for c in cells):
                raise csv.Error("a quotation mark is not closed")
            if any(cells):
                rows[line] = cells[: len(header)] + [""] * (len(header) - len(cells))
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise TimitidError(f"Cannot read line {line} of {path}: {error}.") from error
    return pd.DataFrame(list(rows.values()), index=pd.Index(rows, name="line"), columns=header)


def _find_header(text: str, path: Path) -> tuple[int, str]:
    """How many lines stand above the one that names `path`, and that line's separator."""
    for above, line in enumerate(islice(io.StringIO(text[:100_000], newline=None), 50)):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            cells = {cell.strip().strip('"').strip().lower() for cell in line.split(separator)}
            if "path" in cells or (len(cells - {""}) > 1 and cells.intersection(IDS)):
                return above, separator
    raise TimitidError(
        f"{path} is {'not a manifest' if text.strip() else 'empty'}: a manifest is a CSV or TSV "
        "file whose header names a 'path' column."
    )


def _locate(written: str, folder: str) -> str:
    """The absolute path, also where the manifest was written on Windows and moved."""
    if "\\" in written and not os.path.exists(os.path.join(folder, written)):
        written = written.replace("\\", "/")
    if DRIVE.match(written) and not os.path.exists(written):
        parts = PureWindowsPath(written).parts
        tails = (os.path.join(folder, *parts[cut:]) for cut in range(1, len(parts)))
        return next(filter(os.path.isfile, tails), written)
    return os.path.normpath(os.path.join(folder, os.path.expanduser(written)))
