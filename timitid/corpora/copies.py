"""Which rows of a corpus hold the same audio."""

import math
import os
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

type Pair = tuple[int, int]

MICROPHONE = re.compile(r"_mic[12](?=\.\w+$)")  # VCTK records each utterance twice
TOUCHING = 0.001  # seconds by which spans may overlap through rounding
MOST_DIFFERENT_BITS = 56  # of 256. Unrelated recordings differ in 128, give or take 8
MOST_NEIGHBOURS = 32  # compared in one bucket, which bounds the time on any corpus


def find_copies(table: pd.DataFrame, fingerprints: Sequence[str]) -> list[Pair]:
    """Pairs of row numbers that link all rows with the same audio. "" marks a row to pass over."""
    rows = [row for row, fingerprint in enumerate(fingerprints) if fingerprint]
    pairs = set(_overlapping(table, rows))
    firsts: dict[str, int] = {}
    for row in rows:
        if (first := firsts.setdefault(fingerprints[row], row)) != row:
            pairs.add((first, row))
    distinct = list(firsts.values())  # stored vectors have digests, and no sketches
    sketches = bytes.fromhex("".join(text.partition(":")[2] for text in firsts))
    for one, other in _alike(np.frombuffer(sketches, np.uint8).reshape(-1, 32)):
        pairs.add((distinct[one], distinct[other]))
    return sorted({(min(pair), max(pair)) for pair in pairs})


def components(count: int, links: ArrayLike) -> np.ndarray:
    """A number for each of `count` things, which is the same for those that pairs link."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and given splits need none

    ends = np.reshape(np.asarray(links, int), (-1, 2)).T
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _overlapping(table: pd.DataFrame, rows: list[int]) -> Iterator[Pair]:
    paths, channels = table["path"].tolist(), table["channel"].tolist()
    starts, ends = table["start"].fillna(0).tolist(), table["end"].fillna(math.inf).tolist()
    spans = table["start"].notna().any() or table["end"].notna().any()
    # Whole files that are links to each other have one fingerprint anyway.
    files = {
        path: MICROPHONE.sub("", os.path.realpath(path) if spans else path) for path in set(paths)
    }
    furthest: dict[str, dict[int, int]] = {}  # file -> channel -> the row that ends last so far
    for row in sorted(rows, key=starts.__getitem__):
        seen, channel = furthest.setdefault(files[paths[row]], {}), channels[row]
        for its_channel, other in seen.items():
            shared = its_channel == channel or 0 in (its_channel, channel)
            if shared and starts[row] < ends[other] - TOUCHING:
                yield other, row
        if ends[row] >= ends[seen.get(channel, row)]:
            seen[channel] = row


def _alike(sketches: np.ndarray) -> set[Pair]:
    """Near sketches, found among those that agree in some 16 bits (locality-sensitive hashing)."""
    words, pairs = sketches.view(np.uint64), set()
    for byte in range(sketches.shape[1] - 1):
        keys = sketches[:, byte].astype(np.uint16) << 8 | sketches[:, byte + 1]
        order = np.argsort(keys, kind="stable")
        keys, places = keys[order], np.arange(len(order))
        for step in range(1, MOST_NEIGHBOURS + 1):
            places = places[places + step < len(keys)]
            places = places[keys[places] == keys[places + step]]
            if not len(places):
                break
            one, other = order[places], order[places + step]
            near = np.bitwise_count(words[one] ^ words[other]).sum(axis=1) <= MOST_DIFFERENT_BITS
            pairs |= set(zip(one[near].tolist(), other[near].tolist(), strict=True))
    telling = {row for row in set().union(*pairs) if _looks_random(sketches[row])}
    return {pair for pair in pairs if telling.issuperset(pair)}


def _looks_random(sketch: np.ndarray) -> bool:
    """Tones and clicks have smooth or periodic spectra, so their sketches match by chance."""
    signs = np.unpackbits(sketch) * 2.0 - 1
    return bool(np.abs(np.fft.rfft(signs)).max() < 4 * math.sqrt(len(signs)))
