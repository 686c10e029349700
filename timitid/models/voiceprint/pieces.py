"""Recordings as pieces of about three seconds, so that scores do not depend on length."""

import numpy as np

from timitid.features.waveform import ROWS_A_SECOND

PIECE_SECONDS = 3

_SMOOTHING, _MARGIN = 10, 30  # rows: what a level is measured over, and what is kept around speech
_DEPTH = 1000  # speech is within 30 dB of the loud rows
_CONTRAST = 2  # and 3 dB above the quiet ones


def without_pauses(rows: np.ndarray) -> np.ndarray:
    """The rows of a waveform that are near speech. A steady sound, such as hiss, leaves none."""
    if len(rows) < ROWS_A_SECOND:  # a single word may have no quiet part
        return rows
    powers = np.einsum("ij,ij->i", rows, rows) - rows.sum(axis=1) ** 2 / rows.shape[1]
    levels = _moving_mean(powers, _SMOOTHING // 2)
    ranked = np.sort(levels)
    quiet, loud = ranked[len(ranked) // 10], ranked[-1 - min(len(ranked) // 20, ROWS_A_SECOND)]
    if loud <= _CONTRAST * quiet:
        return rows[:0]
    # Where there is much noise, the bar is a third of the way from its level to that of speech.
    active = levels >= max(loud / _DEPTH, np.cbrt(quiet * quiet * loud))
    kept = _moving_mean(active, _MARGIN) > 0
    return rows if kept.all() else rows[kept]


def cut(rows: np.ndarray) -> list[np.ndarray]:
    """The samples of each piece. There is at least one."""
    count = max(round(len(rows) / (PIECE_SECONDS * ROWS_A_SECOND)), 1)
    return [piece.ravel() for piece in np.array_split(rows, count)]


def pieces_of(rows: np.ndarray) -> list[np.ndarray]:
    """The pieces of the speech, or of everything where none is found."""
    speech = without_pauses(rows)
    return cut(speech if len(speech) else rows)


def evenly(count: int, most: int) -> list[int]:
    """At most `most` of the indices below `count`, spread over them all."""
    return [index * count // min(count, most) for index in range(min(count, most))]


def _moving_mean(values: np.ndarray, reach: int) -> np.ndarray:
    width = 2 * reach + 1
    return np.convolve(np.pad(values, reach, "edge"), np.full(width, 1 / width), "valid")
