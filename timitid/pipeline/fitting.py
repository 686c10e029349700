"""Every model is fitted here: from audio, or from vectors that were extracted before."""

from collections.abc import Mapping, Sequence
from copy import replace

import numpy as np

from timitid.audio.decode import Audio, resample
from timitid.models.base import LabelModel, Parameters, Voices, amounts, with_amounts
from timitid.models.pooled import Labelled, PooledModel
from timitid.models.speech import Speech
from timitid.parallel import spread, timed
from timitid.pipeline.enrolment import Chunk, Enrolment
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.sequences import grouped


def fit_vectors(
    recipes: Sequence[Recipe], vectors: Mapping[str, list[np.ndarray]]
) -> list[tuple[Trained, float]]:
    """Each recipe's model, and its CPU time. Those of one family share stages of training."""
    models = [recipe.model for recipe in recipes if isinstance(recipe.model, LabelModel)]
    labels = list(vectors.values())

    def fit_label(own: list[np.ndarray]) -> list[tuple[dict[str, np.ndarray], float]]:
        speech = Speech.join(own)  # made here, so that its stages go when the label is done
        return [timed(model.fit_label, speech) for model in models]

    if len(models) == len(recipes):
        fitted = [
            (Parameters.joined([own for own, _ in each], np.array), sum(s for _, s in each))
            for each in zip(*spread(fit_label, labels), strict=True)
        ]
    else:
        speeches = list(map(Speech.join, labels))
        fitted = [timed(recipe.model.fit, speeches, recipe.features) for recipe in recipes]
    return [
        (Trained(recipe, list(vectors), with_amounts(parameters, labels)), seconds)
        for recipe, (parameters, seconds) in zip(recipes, fitted, strict=True)
    ]


def fit_enrolment(recipe: Recipe, enrolment: Enrolment) -> Trained:
    """The model of chunks that `capped` has chosen and, for a pooled model, `embedded`."""
    features = recipe.features
    if isinstance(model := recipe.model, PooledModel):
        own = enrolment.by_label()
        clean = Labelled.of([[chunk.vectors[0] for chunk in each] for each in own.values()])
        calls = [[copy for c in each for copy in c.vectors[1:]] for each in own.values()]
        parameters = model.fit_pooled(clean, Labelled.of(calls) if all(calls) else None, features)
        width = clean.vectors.shape[1] // (1 + features.framed)
        parameters.training = amounts(own.values(), clean.counts, width)
        return Trained(recipe, list(own), parameters)

    def samples(own: list[Chunk]) -> list[np.ndarray]:
        return [resample(Audio(chunk.signal, enrolment.rate), features.rate) for chunk in own]

    def voices(background: bool) -> Voices:
        chunks = (chunk for chunk in enrolment.chunks if chunk.background == background)
        by_label = grouped(chunks, lambda chunk: chunk.label)
        return dict(zip(by_label, spread(samples, by_label.values()), strict=True))

    # Under a cap, VAD came before chunking.
    remaining = replace(features, vad=features.vad and not recipe.model.max_speech)
    fitted, parameters = recipe.model.enrol(remaining, labels := voices(False), voices(True))
    return Trained(
        replace(recipe, features=replace(fitted, vad=features.vad)), list(labels), parameters
    )
