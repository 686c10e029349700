"""Mozilla's Common Voice: a folder for each language, with `clips` and `validated.tsv`."""

import os
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import Listing, Source
from timitid.corpora.text import read_text

PARTS = ("train.tsv", "dev.tsv", "test.tsv")  # read where there is no validated.tsv
COLUMNS = ("client_id", "path", "gender", "age", "accent", "accents", "variant")
SEXES = {"male_masculine": "male", "female_feminine": "female", "do_not_wish_to_say": ""}


def read(source: Source) -> Listing | None:
    if source.path.is_file():
        lists = [source.path] if (source.path.parent / "clips").is_dir() else []
    else:
        clips = [
            found for above in ("", "*/", "*/*/") for found in source.path.glob(f"{above}clips")
        ]
        lists = [path for folder in sorted(clips) for path in _lists(folder.parent)]
    tables = [table for path in lists if (table := _table(path)) is not None]
    if not tables:
        return None
    table = pd.concat(tables, ignore_index=True).fillna("")
    if "gender" in table:  # releases spell these differently
        table["gender"] = table["gender"].replace(SEXES)
    notes = ["Common Voice's terms ask that nobody try to identify its speakers."]
    return Listing(table, "language", notes if source.label in ("speaker", "client_id") else [])


def _lists(folder: Path) -> list[Path]:
    names = ["validated.tsv"] if (folder / "validated.tsv").is_file() else PARTS
    return [folder / name for name in names if (folder / name).is_file()]


def _table(path: Path) -> pd.DataFrame | None:
    # Not a CSV reader's job: the sentences hold quotation marks, and nothing is quoted.
    header, *lines = read_text(path).replace("\r\n", "\n").split("\n")
    names = header.split("\t")
    if names[:2] != ["client_id", "path"]:
        return None
    rows = (dict(zip(names, line.split("\t"), strict=False)) for line in lines if "\t" in line)
    kept = [name for name in names if name in COLUMNS]
    table = pd.DataFrame([[row.get(name, "") for name in kept] for row in rows], columns=kept)
    table["path"] = f"{path.with_name('clips')}{os.sep}" + table["path"]
    return table.assign(language=path.parent.name)
