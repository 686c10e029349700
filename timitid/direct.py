"""Features and models one step at a time, on arrays, for notebooks and for teaching."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from timitid.audio.decode import Audio, as_audio, read_audio, resample
from timitid.errors import AudioError, TimitidError
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model
from timitid.models.speech import Speech, Utterances
from timitid.models.trained import Trained
from timitid.parallel import spread, threads
from timitid.settings import check_known, look_up

Recording = str | Path | tuple[np.ndarray, float]  # a file, or samples with their rate


def extract(recording: Recording, features: str = "mfcc", **settings: Any) -> np.ndarray:
    """A recording's vectors (count, dimension). It is resampled to the setting `rate`."""
    chosen = look_up(FEATURES, features, "feature set").of(settings)
    return chosen.extract(resample(audio_of(recording), chosen.rate)).vectors


def audio_of(recording: Recording) -> Audio:
    """Its samples, or an error that names it."""
    if isinstance(recording, np.ndarray):
        raise TimitidError("Samples need their rate: give the pair (samples, rate).")
    try:
        return as_audio(*recording) if isinstance(recording, tuple) else read_audio(recording)
    except AudioError as error:
        name = "The recording" if isinstance(recording, tuple) else recording
        raise AudioError(f"{name} cannot be used: {error}.") from error


def fit(
    vectors: Mapping[str, Utterances],
    model: str,
    *,
    features: str = "mfcc",
    jobs: int | None = None,
    **settings: Any,
) -> Trained:
    """Fit a model to each label's utterances, which are matrices of vectors.

    `features`, and its settings among `settings`, say how the vectors were extracted. They matter
    only if the model is later given audio.
    """
    chosen = configured(model, features, settings, {})
    if not isinstance(vectors, Mapping) or not vectors:
        raise TimitidError("Give a dictionary from each label to its utterances.")
    with threads(jobs):
        speeches = dict(zip(map(str, vectors), spread(Speech.of, vectors.values()), strict=True))
        if len({speech.vectors.shape[1] for speech in speeches.values()}) > 1:
            raise TimitidError("Every label's vectors must have the same width.")
        return Trained.fit(*chosen, speeches)


def configured(
    model: str, features: str, settings: Mapping[str, Any], defaults: Mapping[str, Any]
) -> tuple[Model, Features]:
    """A model and its feature set by name. Each of `settings` must belong to one of them."""
    model_kind = look_up(MODELS, model, "model")
    features_kind = look_up(FEATURES, model_kind.needs or features, "feature set")
    for name in settings:
        check_known(name, model_kind.names() + features_kind.names(), f"setting of {model}")
    values = {**defaults, **settings}
    return model_kind.picking(values), features_kind.picking(values)
