"""The pipeline one step at a time, on arrays, for notebooks and for teaching."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from timitid.audio.recordings import Recording, audio_of
from timitid.errors import TimitidError
from timitid.features import FEATURES
from timitid.models.speech import Speech, Utterances
from timitid.parallel import spread, threads
from timitid.pipeline.fitting import fit_vectors
from timitid.pipeline.recipe import Recipe, configured
from timitid.pipeline.trained import Trained
from timitid.settings import look_up


def extract(recording: Recording, features: str = "mfcc", **settings: Any) -> np.ndarray:
    """Turn a recording into vectors.

    Parameters
    ----------
    recording : path or (samples, rate)
        It is resampled to the setting `rate`.
    features : str
        A name in `FEATURES`, whose `settings` may follow.

    Returns
    -------
    ndarray, shape (count, dimension)

    Examples
    --------
    >>> targets = timitid.extract("voices/voice0001/01.wav", "event-targets", rate=8000)
    """
    chosen = look_up(FEATURES, features, "feature set").of(settings)
    if chosen.learns:
        raise TimitidError(f"{features} is fitted to a group: use a model's `features.extract`.")
    return chosen.extract(chosen.samples(audio_of(recording))).vectors


def fit(
    vectors: Mapping[str, Utterances],
    model: str,
    *,
    features: str | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Trained:
    """Fit a model to vectors.

    Parameters
    ----------
    vectors : dict
        Each label's utterances, as matrices of shape (count, dimension).
    model : str
        A name in `MODELS`, whose `settings` may follow.
    features : str, default "mfcc", or the model's usual network
        With its `settings`, how the vectors were extracted: needed only to score audio later.

    Examples
    --------
    >>> model = timitid.fit({"ann": timitid.extract("voices/voice0001/01.wav")}, "vq", size=8)
    """
    recipe = Recipe(*configured(model, features, settings, {}, resolve=False))
    if not isinstance(vectors, Mapping) or not vectors:
        raise TimitidError("Give a dictionary from each label to its utterances.")
    if recipe.model.max_speech:
        raise TimitidError("max_speech caps audio, so it is a setting of train and sweep.")
    with threads(jobs):
        speeches = spread(lambda own: list(Speech.of(own)), vectors.values())
        if len({speech[0].shape[1] for speech in speeches}) > 1:
            raise TimitidError("Every label's vectors must have the same width.")
        return fit_vectors([recipe], dict(zip(map(str, vectors), speeches, strict=True)))[0][0]
