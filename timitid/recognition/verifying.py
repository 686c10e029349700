"""`verify` and `compare`: is this that person, and are these one person?"""

import math
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from timitid.audio.decode import Audio
from timitid.audio.recordings import Clip, Recording, clips_of, each_clip
from timitid.errors import AudioError, TimitidError
from timitid.parallel import spread, threads
from timitid.paths import AnyPath
from timitid.pipeline.calibration import FALSE_ACCEPTS, allowed
from timitid.pipeline.enrolment import Enrolment, read_chunks
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.recognition.judging import MOST_SECONDS, Evidence, Judge, judge_of
from timitid.recognition.listing import labelled_clips
from timitid.recognition.recogniser import recogniser
from timitid.text import tidy

if TYPE_CHECKING:
    import pandas as pd

_COMPARED_SECONDS = 30  # of each recording, that stand as its enrolment


class Answer(NamedTuple):
    path: str
    status: str  # same, different or unusable
    score: float = math.nan
    llr: float = math.nan
    seconds: float = math.nan
    reason: str = ""  # why it is not the same


def verify(
    model: AnyPath | Trained,
    label: str,
    *recordings: Any,
    false_accepts: float = FALSE_ACCEPTS,
    jobs: int | None = None,
) -> "pd.DataFrame":  # noqa: UP037 - `inspect.signature` would evaluate it
    """Say of each recording whether it is the voice of `label`.

    Parameters
    ----------
    *recordings, false_accepts
        As for `identify`.

    Returns
    -------
    DataFrame
        For each: path, status (same, different or unusable), score, llr, seconds and reason.

    Examples
    --------
    >>> found = timitid.verify("team.h5", "ann", "voices/voice0001/12.wav")
    """
    import pandas as pd

    return pd.DataFrame(answers(model, label, recordings, false_accepts, jobs))


def answers(
    model: AnyPath | Trained,
    label: str,
    recordings: Sequence[Any],
    false_accepts: float,
    jobs: int | None,
) -> list[Answer]:
    false_accepts, judge = allowed(false_accepts), judge_of(model)
    judge.trained.row(label := tidy(label))  # which names a label that is not there
    if not judge.trained.calibration:
        raise TimitidError("This model only chooses among its labels: `train` one on people.")
    clips = [clip for clip, _ in labelled_clips(recordings, judge.trained)]

    def answer(clip: Clip) -> Answer:
        found = judge.weigh(clip.read(most=MOST_SECONDS))
        return _answer(clip.name, found, found.trained.labels.index(label), false_accepts)

    with threads(jobs):
        found = zip(clips, each_clip(answer, clips, "Verifying"), strict=True)
    return [Answer(c.name, "unusable", reason=a) if isinstance(a, str) else a for c, a in found]


def compare(
    one: Recording, other: Recording, *, false_accepts: float = FALSE_ACCEPTS, **settings: Any
) -> "pd.DataFrame":  # noqa: UP037
    """Say whether two recordings are of one person, with no model file.

    Each is enrolled and the other verified against it, so their order does not matter.

    Parameters
    ----------
    one, other : path or (samples, rate)
    **settings
        As for `train`, such as `network`.

    Returns
    -------
    DataFrame
        One row, as from `verify`. `seconds` is that of the shorter.

    Examples
    --------
    >>> found = timitid.compare("voices/voice0001/01.wav", "voices/voice0001/02.wav")
    """
    import pandas as pd

    from timitid.recognition.choosing import recipe_for
    from timitid.recognition.voices import Roster

    false_accepts, clips = allowed(false_accepts), clips_of([one, other])
    if len(clips) != 2:
        raise TimitidError(f"compare takes two recordings, not {len(clips)}.")
    recipe = recipe_for(Roster(), None, None, {"max_speech": _COMPARED_SECONDS, **settings})
    name = " + ".join(clip.name for clip in clips)
    try:
        with threads():
            (one_audio, one_judge), (audio, judge) = spread(lambda c: _enrolled(c, recipe), clips)
            both = sorted([judge.weigh(one_audio), one_judge.weigh(audio)], key=_weakness)
    except AudioError as error:
        return pd.DataFrame([Answer(name, "unusable", reason=str(error))])
    mean = both[0]._replace(
        scores=(both[0].scores + both[1].scores) / 2,
        llrs=(both[0].llrs + both[1].llrs) / 2,
        narrow=both[0].narrow or both[1].narrow,
    )
    return pd.DataFrame([_answer(name, mean, 0, false_accepts)])


def _weakness(found: Evidence) -> tuple[float, float]:
    return found.seconds, found.llrs[0]


def _enrolled(clip: Clip, recipe: Recipe) -> tuple[Audio, Judge]:
    chunks, problems = read_chunks(
        [("", clip._replace(read=partial(clip.read, most=MOST_SECONDS)))], recipe.chunking
    )
    if not (chunks := recipe.enrolled(chunks)):
        raise AudioError(problems[0] if problems else f"{clip.name} (too short)")
    enrolment = Enrolment(chunks, recipe.features.rate)
    return clip.read(most=MOST_SECONDS), Judge(recogniser(recipe, enrolment, calls=False)[0])


def _answer(name: str, found: Evidence, label: int, false_accepts: float) -> Answer:
    # In a group, the impostors' level is judged from few labels, which costs about one more claim.
    reason = found.objection(label, false_accepts, min(len(found.scores), 2))
    figures = round(float(found.scores[label]), 3), round(float(found.llrs[label]), 2)
    reason = reason.replace("nobody near", "another voice")
    return Answer(
        name, "different" if reason else "same", *figures, round(found.seconds, 2), reason
    )
