"""The corpus in blocks of utterances: the unit in which audio is read and features are stored."""

import math
import os
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from timitid.experiments.keys import key
from timitid.store import work

_SECONDS = 256  # of audio in a block, on average
_BYTES_A_SECOND = 20_000  # enough of a guess to size a block before anything is decoded


class Utterance(NamedTuple):
    path: str
    start: float
    end: float
    channel: int


@dataclass(frozen=True)
class Block:
    folder: Path  # the run's
    key: str  # changes when any of its recordings does
    rows: list[int]  # of the corpus's table
    utterances: list[Utterance]
    present: list[str]  # the files that existed when the block was planned

    def file(self, *content: object) -> Path:
        return self.folder / work.FEATURES / f"{self.key}-{key(content)}.h5"


def plan_blocks(table: pd.DataFrame, folder: Path, salt: str) -> list[Block]:
    """Sorted by label. Names decide where blocks end, so a new recording changes few of them."""
    columns = (table[name].tolist() for name in Utterance._fields)
    utterances, labels = list(map(Utterance, *columns, strict=True)), table["label"].tolist()
    stamp, blocks, rows, total = cache(file_stamp), [], [], 0.0
    order = sorted(range(len(table)), key=labels.__getitem__)
    for row in order:
        path, start, end, _ = utterances[row]
        guess = stamp(path)[0] / _BYTES_A_SECOND if math.isnan(end) else end - max(0, start)
        seconds = max(guess, 1)
        rows.append(row)
        total += seconds
        chance = zlib.crc32(ascii((path[-40:], start)).encode()) / 2**32
        may_end = total > 0.75 * _SECONDS and chance < 4 * seconds / _SECONDS
        if may_end or total > 2 * _SECONDS or row == order[-1]:
            own = [utterances[index] for index in rows]
            stamps = [(*each, *stamp(each.path)) for each in own]
            present = [each.path for each in own if stamp(each.path)[1]]
            blocks.append(Block(folder, key(stamps, salt), rows, own, present))
            rows, total = [], 0.0
    return blocks


def file_stamp(path: str | Path) -> tuple[int, int, int]:
    """The size, and the times of the last write and change: the first of those can be put back."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each row costs more than the call
    except OSError, ValueError:
        return 0, 0, 0
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
