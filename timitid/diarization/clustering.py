"""`cluster`: group whole recordings by voice."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from timitid.audio.recordings import Clip, Recordings, clips_of
from timitid.audio.vad import cut
from timitid.errors import AudioError, TimitidError
from timitid.features.networks.embedding import Embedding
from timitid.features.postprocessing import unit
from timitid.features.screening import is_speech
from timitid.parallel import spread, threads
from timitid.pipeline.grouping import Embeddings, voices_of
from timitid.progress import bar
from timitid.recognition.judging import MOST_SECONDS
from timitid.sequences import evenly
from timitid.settings import checked
from timitid.text import some

MOST_RECORDINGS = 50_000
_CHUNK, _CHUNKS = 3, 6  # seconds, and how many of those stand for a recording


def cluster(
    *recordings: Recordings, speakers: int | None = None, jobs: int | None = None, **settings: Any
) -> pd.DataFrame:
    """Group recordings by voice. Each should hold one.

    Parameters
    ----------
    *recordings, speakers, **settings
        As for `diarize`. `speakers` counts those of all the recordings.

    Returns
    -------
    DataFrame
        Each one's path and group: speaker-1, speaker-2 and so on, or "" if it cannot be used.

    Examples
    --------
    >>> groups = timitid.cluster("voices/voice0001", "voices/voice0002")
    """
    if len(clips := clips_of(recordings)) > MOST_RECORDINGS:
        raise TimitidError(f"{len(clips):,} recordings are over the limit of {MOST_RECORDINGS:,}.")
    count = None if speakers is None else checked("speakers", speakers, int, (1, len(clips)))
    network, problems = Embedding.of(settings).resolved(), []

    def embedded(clip: Clip) -> tuple[np.ndarray, float] | None:
        try:
            speech = network.speech(network.samples(audio := clip.read(most=MOST_SECONDS)))[0]
            if not is_speech(audio):
                raise AudioError("not speech")
            speech = np.concatenate(evenly(cut(speech, network.rate, _CHUNK), _CHUNKS))
            if not len(vectors := network.of_samples(speech, {}).vectors):
                raise AudioError("too little speech")
            return network.pooled(vectors), len(speech) / network.rate
        except AudioError as error:
            problems.append(f"{clip.name} ({error})")
            return None
        finally:
            step()

    with threads(jobs):
        with bar("Embedding", len(clips)) as step:
            found = spread(embedded, clips)
        if not any(found):
            raise TimitidError(f"No recording can be used: {some(sorted(problems), 20, '; ')}.")
        vectors, seconds = map(np.array, zip(*filter(None, found), strict=True))
        numbers = iter(voices_of(Embeddings(unit(vectors), seconds), count) + 1)
    if problems:
        logging.getLogger("timitid").warning("In no group: %s.", some(sorted(problems), 20, "; "))
    groups = [f"speaker-{next(numbers)}" if own else "" for own in found]
    return pd.DataFrame({"path": [clip.name for clip in clips], "group": groups})
