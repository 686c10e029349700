"""Any model as a scikit-learn classifier. scikit-learn is imported only when it calls."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from timitid.audio.recordings import audio_of, clips_of
from timitid.errors import TimitidError
from timitid.features.stored import Stored
from timitid.models.speech import Speech
from timitid.parallel import spread, threads
from timitid.pipeline.enrolment import Enrolment, read_chunks
from timitid.pipeline.fitting import fit_enrolment, fit_vectors
from timitid.pipeline.recipe import Recipe, configured
from timitid.sequences import grouped
from timitid.text import itemised, some


class Classifier:
    """A model for `Pipeline`, `cross_val_score` and `GridSearchCV`.

    Each sample of `X` is one utterance: a vector, a matrix of frames, a path, or (samples, rate).

    Parameters
    ----------
    model : str
        A name in `MODELS`, whose `settings` may follow.
    features : str, default the model's own
        With its `settings`, the front end for samples that are recordings.

    Attributes
    ----------
    classes_ : ndarray
    trained_ : Trained

    Examples
    --------
    >>> paths = ["voices/voice0001/01.wav", "voices/voice0002/01.wav"]
    >>> fitted = timitid.Classifier("vq", size=8).fit(paths, ["ann", "bob"])
    """

    def __init__(
        self,
        model: str = "cosine",
        *,
        features: str | None = None,
        jobs: int | None = None,
        **settings: Any,
    ) -> None:
        self._params: dict[str, Any] = {"model": model, "features": features, "jobs": jobs}
        self._params |= settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._params)

    def set_params(self, **params: Any) -> Self:
        self._params |= params
        return self

    def fit(self, X: Any, y: Any) -> Self:
        settings, (samples, heard) = self.get_params(), _samples(X)
        model, features, jobs = map(settings.pop, ("model", "features", "jobs"))
        classes, numbers = np.unique(y, return_inverse=True)
        if numbers.shape != (len(samples),):
            raise TimitidError(f"y needs one label for each of the {len(samples)} samples.")
        recipe = Recipe(*configured(model, features, settings, {}, resolve=heard))
        order = np.argsort(numbers, kind="stable")
        labelled = [(str(classes[numbers[index]]), samples[index]) for index in order]
        with threads(jobs):
            if heard:
                clips = [(label, *clips_of(own)) for label, own in labelled]
                chunks, problems = read_chunks(clips, recipe.chunking)  # type: ignore[arg-type]
                if problems:
                    raise TimitidError(f"These cannot be used: {itemised(problems)}.")
                trained = fit_enrolment(
                    recipe, Enrolment(recipe.enrolled(chunks), recipe.features.rate)
                )
            else:
                vectors = list(Speech.of([own for _, own in labelled]))
                recipe = replace(recipe, features=Stored(frames=max(map(len, vectors)) > 1))
                rows = grouped(range(len(vectors)), lambda row: labelled[row][0])
                by_label = {label: [vectors[row] for row in own] for label, own in rows.items()}
                trained = fit_vectors([recipe], by_label)[0][0]
        if lost := {str(each) for each in classes} - {*trained.labels}:
            raise TimitidError(f"Too little speech to give a vector: {some(sorted(lost))}.")
        self.classes_, self.trained_ = classes, trained
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores (samples, classes) or, of two classes, the second's less the first's."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any) -> float:
        """The accuracy."""
        return float(np.mean(self.predict(X) == np.asarray(y)))

    def _scores(self, X: Any) -> np.ndarray:
        if not hasattr(self, "trained_"):
            raise TimitidError("This Classifier has not been fitted.")
        (samples, heard), trained = _samples(X), self.trained_
        with threads(self._params["jobs"]):
            vectors = spread(partial(_extracted, trained.features), samples) if heard else samples
            column = {label: index for index, label in enumerate(trained.labels)}
            return trained.score(vectors)[:, [column[str(each)] for each in self.classes_]]

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, three_d_array=True, string=True)
        return Tags(
            "classifier", TargetTags(True), classifier_tags=ClassifierTags(), input_tags=inputs
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self._params.items() if value is not None)
        return f"Classifier({', '.join(given)})"


def _samples(X: Any) -> tuple[Sequence[Any], bool]:
    """The utterances, and whether they are recordings."""
    samples = list(X.to_numpy() if hasattr(X, "to_numpy") else X)
    if not samples:
        raise TimitidError("X has no samples.")
    first = samples[0]
    if isinstance(first, str | os.PathLike) or (isinstance(first, tuple) and np.ndim(first[0])):
        return samples, True
    return [np.atleast_2d(each) for each in samples], False


def _extracted(features: Any, recording: Any) -> np.ndarray:
    if not len(vectors := features.extract(features.samples(audio_of(recording))).vectors):
        raise TimitidError("A recording has too little speech to give a vector.")
    return vectors
