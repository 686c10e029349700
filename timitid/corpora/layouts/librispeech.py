"""LibriSpeech, from any folder above its speakers, with their sex from SPEAKERS.TXT."""

import os
import re
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import Listing, Place
from timitid.paths import read_text

UTTERANCE = re.compile(r"/(\d+)/(\d+)/\1-\2-\d+\.\w+$")
SPEAKER_LINE = re.compile(r"^(\d+) *\| *([FM]) *\|", re.MULTILINE)


def read(source: Place) -> Listing | None:
    rows = []
    for path in source.recordings:
        if not (match := UTTERANCE.search(path.replace(os.sep, "/"))):
            return None
        rows.append((path, *match.groups()))
    if not rows:
        return None
    table = pd.DataFrame(rows, columns=["path", "speaker", "session"])
    speakers = Path(rows[0][0]).parent / "../../../SPEAKERS.TXT"
    if speakers.is_file():
        sexes = dict(SPEAKER_LINE.findall(read_text(speakers)))
        table["sex"] = table["speaker"].map(sexes).fillna("")
    # Any other label can only be the names of folders into which the speakers were sorted.
    return Listing(table) if (source.label or "speaker") in table else None
