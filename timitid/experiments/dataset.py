"""A corpus made ready for training: its protocol, and where each utterance's features are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from timitid.corpora.protocol import Protocol, make_protocol
from timitid.corpora.reading import Corpus
from timitid.experiments.blocks import Block
from timitid.experiments.config import Config
from timitid.experiments.extraction import Stored, Stream, examine_block, extract_block
from timitid.experiments.workers import Workers
from timitid.progress import bar

Pieces = list[tuple[Path, list[int]]]  # stored blocks, and the places of some utterances in each


@dataclass(frozen=True)
class Dataset:
    """The arrays have a row for each row of the protocol's table."""

    protocol: Protocol
    audio: np.ndarray  # a digest of its samples
    blocks: np.ndarray  # the block that holds it
    places: np.ndarray  # and where
    files: dict[Stream, list[Path]]  # for each block
    counts: dict[Stream, np.ndarray]  # vectors, frames, digest

    def pieces(self, stream: Stream, rows: np.ndarray) -> Pieces:
        pairs = zip(self.blocks[rows].tolist(), self.places[rows].tolist(), strict=True)
        runs = groupby(pairs, key=lambda pair: pair[0])
        return [(self.files[stream][block], [place for _, place in run]) for block, run in runs]


def prepare(
    corpus: Corpus, blocks: Sequence[Block], wanted: Iterable[Stream], config: Config, on: Workers
) -> Dataset:
    """Examine the audio, settle the protocol, and store `wanted` at the rate that it allows."""
    wanted = list(wanted)
    clean = list(dict.fromkeys(Stream(stream.features) for stream in wanted))
    with bar("Reading", len(blocks)) as step:
        examined = on.run((partial(examine_block, b, clean, on.remote) for b in blocks), step)
    order = np.argsort([row for block in blocks for row in block.rows])
    findings = [finding for found, _ in examined for finding in found]
    protocol = make_protocol(
        corpus,
        [findings[index] for index in order],
        rate=max(stream.features.rate for stream in wanted),
        seed=config.seed,
        folds=config.folds,
        resplit=config.resplit,
    )

    streams = list(dict.fromkeys(stream.at_most(protocol.rate) for stream in [*clean, *wanted]))
    tested = protocol.table["fold"].to_numpy() >= 0
    stored: list[dict[Stream, Stored]] = [written for _, written in examined]
    tasks = {
        index: partial(
            extract_block,
            block,
            missing,
            np.flatnonzero(tested[block.rows]).tolist(),
            config.seed,
            on.remote,
        )
        for index, block in enumerate(blocks)
        if (missing := [stream for stream in streams if stream not in stored[index]])
    }
    with bar("Extracting", len(tasks)) as step:
        for index, more in zip(tasks, on.run(tasks.values(), step), strict=True):
            stored[index] |= more
    sizes = [len(block.rows) for block in blocks]
    return Dataset(
        protocol,
        np.array([finding.fingerprint.partition(":")[0] for finding in findings], object)[order],
        np.repeat(np.arange(len(blocks)), sizes)[order],
        np.concatenate([np.arange(size) for size in sizes])[order],
        {stream: [each[stream].path for each in stored] for stream in streams},
        {s: np.concatenate([each[s].counts for each in stored])[order] for s in streams},
    )
