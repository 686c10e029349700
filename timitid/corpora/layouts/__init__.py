"""The ways in which corpora lie on disk: a module for each, listed in `reading.LAYOUTS`.

A module's `read(source)` returns a `Listing`, or None if the source is not of its kind.
"""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from timitid.audio.files import recordings_below

# The words for the parts of a split, and the side that each is on.
SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation", "development"), "dev"
)
SPARE = "Spare"  # true of a row that only a list of trials may name
UNREADABLE = "Unreadable"  # a layout's column of causes; in capitals, as no manifest's column is


@dataclass
class Place:
    """The file or folder that a user named, and the label that they asked for."""

    path: Path
    label: str | None
    pattern: str = ""  # of the names below the folder
    others: list[str] = field(default_factory=list)  # the files there that are not recordings

    @cached_property
    def recordings(self) -> list[str]:
        """Every recording below the folder, searched for once."""
        return list(recordings_below(self.path, self.others))


@dataclass
class Listing:
    """A table with an absolute `path`, and any other columns of a manifest."""

    table: pd.DataFrame
    label: str = "speaker"  # the column to identify unless the user names another
    notes: list[str] = field(default_factory=list)
