"""`identify`: name each recording, or say that it is a stranger's, or why it cannot be judged."""

from collections.abc import Sequence
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from timitid.audio.recordings import Clip, each_clip
from timitid.parallel import threads
from timitid.paths import AnyPath
from timitid.pipeline.calibration import FALSE_ACCEPTS, allowed
from timitid.pipeline.trained import Trained
from timitid.recognition.judging import CROWDED, MOST_SECONDS, judge_of
from timitid.recognition.listing import labelled_clips
from timitid.text import log

if TYPE_CHECKING:
    import pandas as pd


_MATCHES = 3


class Verdict(NamedTuple):
    path: str
    status: str  # named, unknown or unusable
    label: str  # the nearest if it is named, else ""
    nearest: str
    score: float
    matches: dict[str, float]  # the best few, best first
    problem: str  # why it is unusable
    llr: float
    seconds: float
    reason: str  # why it is not named


def identify(
    model: AnyPath | Trained,
    *recordings: Any,
    false_accepts: float = FALSE_ACCEPTS,
    closed_set: bool = False,
    jobs: int | None = None,
) -> "pd.DataFrame":  # noqa: UP037 - `inspect.signature` would evaluate it
    """Name the speaker of each recording.

    Parameters
    ----------
    *recordings : paths of files or folders, or (samples, rate), or whatever `train` takes
        Of a corpus with a split, the test rows. Where labels are known, the count right is logged.
    false_accepts : float, from 0.005 to 0.1
        The share of strangers' recordings that may be named.
    closed_set : bool
        Always name the nearest label.

    Returns
    -------
    DataFrame
        For each: path, status, label, nearest, score, matches, problem, llr, seconds and reason.

    Examples
    --------
    >>> found = timitid.identify("team.h5", "voices/voice0001/12.wav")
    """
    import pandas as pd

    return pd.DataFrame(verdicts(model, recordings, false_accepts, closed_set, jobs))


def verdicts(
    model: AnyPath | Trained,
    recordings: Sequence[Any],
    false_accepts: float,
    closed_set: bool,
    jobs: int | None,
) -> list[Verdict]:
    false_accepts, judge = allowed(false_accepts), judge_of(model)
    clips, labels = labelled_clips(recordings, judge.trained), judge.trained.labels
    if not (closed_set or judge.trained.calibration):
        log.warning(
            "This model has no threshold: it only chooses among its %d labels, so it names "
            "strangers too.",
            len(labels),
        )

    def verdict(clip: Clip) -> Verdict:
        found = judge.weigh(clip.read(most=MOST_SECONDS))
        scores, names = found.scores, found.trained.labels
        best = [i for i in np.argsort(-scores, kind="stable")[:_MATCHES] if scores[i] > -np.inf]
        matches = {names[index]: round(float(scores[index]), 3) for index in best}
        nearest = names[best[0]]
        reason = "" if closed_set else found.objection(best[0], false_accepts)
        reason = CROWDED if reason != "no speech" and found.crowded(best[0]) else reason
        status, label = ("unknown", "") if reason and not closed_set else ("named", nearest)
        llr, seconds = round(float(found.llrs[best[0]]), 2), round(found.seconds, 2)
        score = matches[nearest]
        return Verdict(clip.name, status, label, nearest, score, matches, "", llr, seconds, reason)

    with threads(jobs):
        judged = each_clip(verdict, [clip for clip, _ in clips], "Identifying")
    found = [
        Verdict(clip.name, "unusable", "", "", nan, {}, own, nan, nan, own)
        if isinstance(own, str)
        else own
        for (clip, _), own in zip(clips, judged, strict=True)
    ]
    if known := [(each, truth) for each, (_, truth) in zip(found, clips, strict=True) if truth]:
        right = sum(v.label == t or (v.status == "unknown" and t not in labels) for v, t in known)
        nearest = sum(each.nearest == truth for each, truth in known)
        log.warning(
            "Right: %d of %d. The nearest label is right in %d.", right, len(known), nearest
        )
    return found
