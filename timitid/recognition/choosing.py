"""What `train` chooses where the user does not: the model, and a network's layer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from timitid.errors import NetworkError
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.features.networks import embedding
from timitid.models import MODELS
from timitid.models.linear import Linear
from timitid.models.pooled import Labelled
from timitid.models.voiceprint import Voiceprint
from timitid.pipeline.enrolment import Chunk, embedded
from timitid.pipeline.recipe import Recipe, configured
from timitid.recognition.voices import Roster
from timitid.sequences import grouped
from timitid.settings import look_up
from timitid.task import Task
from timitid.text import log

# For each task, the model that made the fewest errors, and the best that needs no network.
DEFAULT_MODELS = {
    Task.PEOPLE: ("cosine", "voiceprint"),
    Task.GROUPS: ("linear", "gmm"),
    Task.SPEECH: ("linear", "voiceprint"),
}
_OF_THE_VOICEPRINT = {*Voiceprint.names(), "rate", "max_chunks"} - {"max_speech"}
_FOLDS = 5


def recipe_for(
    roster: Roster,
    model: str | None = None,
    features: str | None = None,
    settings: Mapping[str, Any] = {},
) -> Recipe:
    """The best model for the task, or the next if its network cannot be had."""

    def recipe(name: str) -> Recipe:
        usual = look_up(MODELS, name, "model").defaults(roster.task)
        chosen = configured(name, features, settings, usual)
        return Recipe(*chosen, roster.label, roster.task, roster.synthetic)

    best, offline = DEFAULT_MODELS[roster.task]
    if model or features:
        usual = model or look_up(FEATURES, str(features), "feature set").usual_model
        return recipe(usual or "voiceprint")
    if settings.keys() & _OF_THE_VOICEPRINT and "network" not in settings:
        return recipe("voiceprint")
    try:
        return recipe(best)
    except NetworkError as error:
        named = roster.task is Task.PEOPLE and os.environ.get(embedding.VARIABLE)
        if named or settings.keys() - {"max_speech", *Features.names()}:
            raise
        log.warning("%s Meanwhile the model is %s, which makes more errors.", error, offline)
        return recipe(offline)


def embedded_by_the_best(chunks: Sequence[Chunk], recipe: Recipe) -> tuple[list[Chunk], Recipe]:
    """Of the front end's candidates, take the best in cross-validation over the speakers."""
    candidates = recipe.features.candidates()
    chunks = embedded(chunks, recipe.chunking, candidates)
    if len(candidates) == 1 or not chunks:
        return chunks, recipe
    own = [chunk for chunk in chunks if not chunk.background]
    _, labels = np.unique([chunk.label for chunk in own], return_inverse=True)
    speakers = grouped(
        range(len(own)), lambda n: ((clip := own[n].clip) and clip.speaker) or own[n].recording
    )
    folds = np.zeros(len(own), int)
    for number, rows in enumerate(speakers.values()):
        folds[rows] = number % _FOLDS
    parts = np.hsplit(np.array([chunk.vectors[0] for chunk in own]), len(candidates))
    right = np.zeros(len(candidates))
    for fold in range(_FOLDS) if len(speakers) > 1 else ():
        known, numbers = np.unique(labels[folds != fold], return_inverse=True)
        for index, vectors in enumerate(parts):
            fitted = Linear().fit_pooled(
                Labelled(vectors[folds != fold], numbers), None, recipe.features
            )
            chosen = known[Linear().compare(fitted)(vectors[folds == fold]).argmax(axis=1)]
            right[index] += np.sum(chosen == labels[folds == fold])
    best = max(range(len(right)), key=lambda n: (right[n], -abs(n + 1 - len(right) * 2 / 3)))
    log.info(
        "Chose layer %d: %.0f%% right in cross-validation.", best + 1, 100 * right[best] / len(own)
    )
    chunks = [c._replace(vectors=np.hsplit(c.vectors, len(candidates))[best]) for c in chunks]
    return chunks, replace(recipe, features=candidates[best])
