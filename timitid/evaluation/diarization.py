"""The diarization error rate (DER), as NIST defines it, with overlapping speech scored."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

COLLAR = 0.25  # seconds on each side of a true boundary that are not scored

type Turn = tuple[float, float, str]  # start, end, speaker


class Errors(NamedTuple):
    """Seconds, which count once for each speaker."""

    missed: float
    false_alarm: float
    confusion: float
    speech: float


def errors(truth: Sequence[Turn], found: Sequence[Turn], collar: float = COLLAR) -> Errors:
    """Speakers are paired so that they agree the longest."""
    from scipy.optimize import linear_sum_assignment

    collars = [(time - collar, time + collar, "") for turn in truth for time in turn[:2]]
    times = np.unique([time for turn in (*truth, *found, *collars) for time in turn[:2]])
    seconds = np.diff(times) * ~_speaking(collars, times).any(axis=0)
    true, ours = _speaking(truth, times), _speaking(found, times)
    together = (true * seconds) @ ours.T
    right = together[linear_sum_assignment(-together)].sum()
    due, given = true.sum(0), ours.sum(0)
    both = float(np.minimum(due, given) @ seconds)
    speech = float(due @ seconds)
    return Errors(speech - both, float(given @ seconds) - both, max(both - right, 0), speech)


def _speaking(turns: Iterable[Turn], times: np.ndarray) -> np.ndarray:
    """(speakers, intervals between the times)."""
    rows: dict[str, np.ndarray] = {}
    for start, end, speaker in turns:
        if speaker not in rows:
            rows[speaker] = np.zeros(len(times) - 1, bool)
        rows[speaker][times.searchsorted(start) : times.searchsorted(end)] = True
    return np.array(list(rows.values()), bool).reshape(len(rows), max(len(times) - 1, 0))
