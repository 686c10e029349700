"""TIMIT: the LDC's tree in either letter case and at any depth, Kaggle's copy, NLTK's sample."""

import os
import re
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import Listing, Place
from timitid.text import counted

UTTERANCE = re.compile(
    r"(?:/(?P<subset>train|test))?/(?P<dialect>dr[1-8])[/-](?P<speaker>[fm][a-z]{3}\d)"
    r"/(?P<sentence>s[aix]\d+)(?:\.\w+)+$"
)


def read(source: Place) -> Listing | None:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    strangers = 0
    # Of an utterance's files (SA1.WAV, SA1.WAV.wav, sa1.sph) the first that has content is taken.
    for path in source.recordings:
        if match := UTTERANCE.search(path.replace(os.sep, "/").lower()):
            key = match["speaker"], match["sentence"]
            if key not in rows or _is_empty(Path(rows[key]["path"])):
                rows[key] = {"path": path} | match.groupdict("")
        else:
            strangers += 1
    if len(rows) <= strangers:
        return None
    table = pd.DataFrame(list(rows.values()))
    table["sex"] = table["speaker"].str[0].str.upper()
    table["session"] = table["speaker"]  # each speaker read all ten sentences at one sitting
    if source.label in (None, "speaker"):
        # TRAIN and TEST hold different people, so speakers are tested on the SA sentences.
        table["split"] = table["sentence"].str.startswith("sa").map({True: "test", False: "train"})
    else:
        table["split"] = table["subset"]
    notes = [f"Left out as not TIMIT's: {counted(strangers, 'recording')}."] if strangers else []
    return Listing(table, notes=notes)


def _is_empty(path: Path) -> bool:
    return not (path.is_file() and path.stat().st_size)
