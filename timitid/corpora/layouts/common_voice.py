"""Mozilla's Common Voice: a folder for each language, of scripted or of spontaneous speech."""

import os
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import Listing, Place, manifest
from timitid.paths import read_text

PARTS = ("train.tsv", "dev.tsv", "test.tsv")  # read where there is no validated.tsv
SPONTANEOUS = "ss-corpus-"  # and then the language
COLUMNS = ("client_id", "path", "gender", "age", "accent", "accents", "variant")
SEXES = {"male_masculine": "male", "female_feminine": "female", "do_not_wish_to_say": ""}


def read(source: Place) -> Listing | None:
    if source.path.is_file():
        beside_clips = source.path.suffix == ".tsv" and _audio(source.path).is_dir()
        lists = [source.path] if beside_clips and "client_id" in read_text(source.path) else []
    else:
        depths = ("", "*/", "*/*/")
        clips = [f for up in depths for n in ("clips", "audios") for f in source.path.glob(up + n)]
        lists = [path for folder in sorted(clips) for path in _lists(folder.parent)]
    if not lists:
        return None
    table = pd.concat(map(_table, lists), ignore_index=True).fillna("")
    if "gender" in table:  # releases spell these differently
        table["gender"] = table["gender"].replace(SEXES)
    notes = ["Common Voice's terms ask that nobody try to identify its speakers."]
    return Listing(table, "language", notes if source.label == "speaker" else [])


def _lists(folder: Path) -> list[Path]:
    names = ["validated.tsv"] if (folder / "validated.tsv").is_file() else PARTS
    found = [folder / name for name in names] + sorted(folder.glob(f"{SPONTANEOUS}*.tsv"))
    return [path for path in found if path.is_file() and _audio(path).is_dir()]


def _audio(listed: Path) -> Path:
    return listed.with_name("audios" if listed.name.startswith(SPONTANEOUS) else "clips")


def _table(path: Path) -> pd.DataFrame:
    text = read_text(path)
    header, *lines = text.replace("\r", "\n").split("\n")
    if header.startswith(("client_id\tpath\t", "client_id\taudio_id\taudio_file\t")):
        # As released: the sentences hold quotation marks, and nothing is quoted.
        names = header.lower().split("\t")
        rows = [line.split("\t") for line in lines if "\t" in line]
        # A tab or a line break in a sentence moves every cell after it.
        sure, blanks = 2 + ("audio_id" in names), [""] * len(names)
        rows = [
            row if len(row) == len(names) else (row[:sure] + blanks)[: len(names)] for row in rows
        ]
        table = pd.DataFrame(rows, columns=names, dtype=object)
    else:  # saved again by a spreadsheet
        table = manifest.parse(text.replace("audio_file", "path", 1), path).rename(
            columns=lambda name: name.strip().lower()
        )
        table = table.rename(columns={"client id": "client_id"})
    table = table.rename(columns={"audio_file": "path"})
    table = table[[name for name in COLUMNS if name in table]]
    table = table.loc[~table["path"].str.strip().str.fullmatch(r"\d*")].astype(str)  # not a clip
    language = path.stem.partition(SPONTANEOUS)[2] or path.parent.name
    return table.assign(path=f"{_audio(path)}{os.sep}" + table["path"], language=language)
