"""`cluster`: group whole recordings by voice."""

from typing import Any

import numpy as np
import pandas as pd

from timitid.audio.recordings import Clip, Recordings, clips_of, usable
from timitid.audio.vad import cut
from timitid.errors import AudioError, TimitidError
from timitid.features.networks.embedding import Embedding
from timitid.features.postprocessing import unit
from timitid.features.screening import is_speech
from timitid.parallel import threads
from timitid.pipeline.grouping import Embeddings, voices_of
from timitid.recognition.judging import MOST_SECONDS
from timitid.sequences import evenly
from timitid.settings import checked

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
    network = Embedding.of(settings).resolved()

    def embedded(clip: Clip) -> tuple[np.ndarray, float]:
        speech = network.speech(network.samples(audio := clip.read(most=MOST_SECONDS)))[0]
        if not is_speech(audio):
            raise AudioError("not speech")
        speech = np.concatenate(evenly(cut(speech, network.rate, _CHUNK), _CHUNKS))
        if not len(vectors := network.of_samples(speech, {}).vectors):
            raise AudioError("too little speech")
        return network.pooled(vectors), len(speech) / network.rate

    with threads(jobs):
        found = usable(embedded, clips, "Embedding")
        vectors, seconds = map(np.array, zip(*found.values(), strict=True))
        numbers = dict(
            zip(found, voices_of(Embeddings(unit(vectors), seconds), count), strict=True)
        )
    groups = [f"speaker-{numbers[n] + 1}" if n in numbers else "" for n in range(len(clips))]
    return pd.DataFrame({"path": [clip.name for clip in clips], "group": groups})
