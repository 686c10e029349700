"""Stored vectors for the rows of a corpus, and what can be known of those rows without audio."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from timitid.audio.examine import Finding
from timitid.audio.limits import HIGHEST_RATE
from timitid.corpora.names import Names
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.features.base import Features
from timitid.features.stored import Stored
from timitid.models.speech import LARGEST
from timitid.store import vectors as vector_files
from timitid.text import counted, some

type StoredVectors = dict[Features, list[np.ndarray]]  # a matrix for each row

NO_AUDIO = (
    "The audio is not at hand, so two leak checks could not run: for copies of a recording "
    "(equal vectors and overlapping spans are still found), and for a bandwidth that gives a label "
    "away."
)


def stored_vectors(
    wanted: Sequence[Features], corpus: Corpus, rows: Sequence[int] | None = None
) -> StoredVectors:
    """Those of the feature sets that are stored, for these rows or for all."""
    files = dict.fromkeys(each for each in wanted if isinstance(each, Stored))
    rows = range(len(corpus.table)) if rows is None else rows
    return {each: _of_rows(Path(each.vectors), corpus, rows) for each in files}


def _of_rows(path: Path, corpus: Corpus, rows: Sequence[int]) -> list[np.ndarray]:
    named, names, index = vector_files.read(path), corpus.names, None
    found = {row: named[names[row]] for row in rows if names[row] in named}
    if len(found) < len(rows):
        index = Names(corpus)
        for name, array in named.items():
            if len(own := index.rows(name)) == 1:
                found.setdefault(own[0], array)
    matrices = {row: np.atleast_2d(found[row]) for row in rows if row in found}
    shapes = Counter(matrix.shape[1:] for matrix in matrices.values())
    usual = max(shapes, key=lambda shape: (len(shape) == 1, shapes[shape]), default=(0,))[:1]
    faults = {
        "No vectors": [row for row in rows if row not in found],
        f"Not vectors of width {usual[0]}, as most are": [
            row for row, own in matrices.items() if own.size and own.shape[1:] != usual
        ],
        "NaN, infinite or huge values": [
            row for row, own in matrices.items() if not np.vdot(own, own) < LARGEST**2
        ],
    }
    if said := [
        f"{fault}: {counted(len(own), 'utterance')} ({some((names[row] for row in own), 10)})."
        for fault, own in faults.items()
        if own
    ]:
        example = f" Its names are such as {some(named, 1)}." if index and not matrices else ""
        raise TimitidError(f"{path} cannot be used. {' '.join(said)}{example}")
    return [np.asarray(own if own.size else own[:0], np.float32) for own in matrices.values()]


def is_heard(wanted: Sequence[Features], corpus: Corpus) -> bool:
    """Whether to decode the audio: for its features, or for the leak checks if it is all there."""
    return any(each.heard for each in wanted) or not corpus.table["problem"].any()


def unheard(corpus: Corpus, vectors: Sequence[np.ndarray]) -> tuple[Corpus, list[Finding]]:
    """The corpus with its lack of audio excused, and each row's vectors as its fingerprint."""
    digests = (hashlib.sha256(matrix.tobytes()).hexdigest() for matrix in vectors)
    findings = [Finding(0.0, HIGHEST_RATE, HIGHEST_RATE / 2, each[:32], "") for each in digests]
    table, notes = corpus.table.assign(problem=""), [*corpus.notes, NO_AUDIO]
    return replace(corpus, table=table, notes=notes), findings
