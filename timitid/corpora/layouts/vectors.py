"""A file of vectors as a corpus without audio. Kaldi's files beside it give its columns."""

import os

import pandas as pd

from timitid.corpora.layouts import Listing, Place, folders, kaldi
from timitid.store import vectors


def read(source: Place) -> Listing | None:
    if not vectors.is_file(source.path):
        return None
    names, folder = list(vectors.read(source.path)), source.path.parent
    paths = [f"{folder}{os.sep}{name}" for name in names]
    table = kaldi.with_columns(pd.DataFrame({"utterance": names, "path": paths}), folder)
    if "speaker" in table or not all("/" in name for name in names):
        return Listing(table)
    above = folders.below_wrappers({name: name.split("/")[:-1] for name in names}).values()
    table["speaker"], table["session"] = (["".join(f[n : n + 1]) for f in above] for n in (0, 1))
    return Listing(table, notes=["The first folder in each name is taken as its speaker."])
