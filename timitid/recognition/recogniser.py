"""What `train` adds to a fit: one band for everybody, a fit for calls, and a calibration."""

from copy import replace

import numpy as np

from timitid.audio.degrade import TELEPHONE_RATE
from timitid.audio.examine import Finding
from timitid.corpora.band import shared_rate
from timitid.errors import TimitidError
from timitid.features.networks.embedding import Embedding
from timitid.features.postprocessing import unit
from timitid.features.supervector import Supervectors
from timitid.models.cosine import Cosine
from timitid.models.voiceprint import Voiceprint
from timitid.pipeline.calibration import COSINE, TNORM, Calibration
from timitid.pipeline.enrolment import Chunk, Enrolment
from timitid.pipeline.fitting import fit_enrolment
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.task import Task
from timitid.text import some

_SHARED = "rate", "remove_offset", "vad"  # by a model and its verifier


def recogniser(
    recipe: Recipe, enrolment: Enrolment, *, calls: bool = True
) -> tuple[Trained, list[str]]:
    """The model, at no higher a rate than the recipe's, and notes."""
    rate, chunks, notes = in_shared_band(enrolment.chunks, recipe)
    if rate < enrolment.rate and recipe.pooled:
        raise TimitidError(f"The new speech is too narrow: train again, with --set rate={rate}.")
    recipe, used = recipe.at(rate), replace(enrolment, chunks=chunks)
    trained = fit_enrolment(recipe, used)
    vectors = zip(trained.labels, trained.parameters.training["vectors"], strict=True)
    if short := [label for label, count in vectors if count < recipe.model.vectors_needed()]:
        raise TimitidError(
            f"Too little speech for size {recipe.model.size}: {some(short)}. Give more, or choose "
            "a smaller --size."
        )
    if recipe.task is Task.PEOPLE:
        trained = _calibrated(trained, used)
    if calls and recipe.features.learns and rate > TELEPHONE_RATE:
        narrow = recogniser(recipe.at(TELEPHONE_RATE), enrolment)[0]
        trained = replace(trained, telephone=replace(narrow, enrolment=None))
    return replace(trained, enrolment=enrolment), notes


def _calibrated(trained: Trained, enrolment: Enrolment) -> Trained:
    """A prior is known for two kinds of score. Any other model gets one of them as its verifier."""
    recipe, model, features = trained.recipe, trained.model, trained.features
    own = enrolment.by_label().values()
    seconds = np.array([sum(chunk.length for chunk in each) for each in own]) / enrolment.rate
    if isinstance(features, Embedding):
        plain = isinstance(model, Cosine) and not model.asnorm
        judge = recipe if plain else replace(recipe, model=Cosine(max_speech=model.max_speech))
        agreement = np.array([_agreement(each, enrolment.rate) for each in own])
        calibration = Calibration.of(COSINE, seconds, agreement)
    elif recipe.pooled:
        return trained
    else:
        front_end = Supervectors.picking({n: getattr(features, n) for n in _SHARED})
        voiceprint = replace(
            recipe, model=Voiceprint(max_speech=model.max_speech), features=front_end
        )
        judge = recipe if features.learns else voiceprint
        calibration = Calibration.of(TNORM, seconds)
    verifier = None if judge is recipe else fit_enrolment(judge, enrolment)
    return replace(trained, calibration=calibration, verifier=verifier)


def _agreement(chunks: list[Chunk], rate: int) -> float:
    """Each chunk's cosine to the mean of the others, as a share of what the prior expects."""
    if len(chunks) < 2:
        return 1
    vectors = unit(np.array([chunk.vectors[0] for chunk in chunks]))
    cosine = np.einsum("nd,nd", vectors, unit(vectors.sum(axis=0) - vectors)) / len(chunks)
    each = sum(chunk.length for chunk in chunks) / rate / len(chunks)
    return cosine / COSINE.expected(each * (len(chunks) - 1), each)


def in_shared_band(chunks: list[Chunk], recipe: Recipe) -> tuple[int, list[Chunk], list[str]]:
    """The rate that the labels share, the chunks that are used at it, and notes."""
    if recipe.model.copies:
        return recipe.features.rate, chunks, []
    found = {
        (c.label, c.recording): Finding(0.0, c.source_rate, c.band, c.recording, "")
        for c in chunks
        if not c.background
    }
    labels = [label for label, _ in found]
    rate, problems, notes, *_ = shared_rate(
        list(found.values()), recipe.features.rate, labels, labels.__getitem__
    )
    fine = {key for key, problem in zip(found, problems, strict=True) if not problem}
    own = [c for c in chunks if not c.background and (c.label, c.recording) in fine]
    # Somebody who is enrolled must not also stand for everybody else.
    enrolled, cohort = {name for key in found for name in key}, [c for c in chunks if c.background]
    if known := {c.label for c in cohort if c.label in enrolled or c.recording in enrolled}:
        notes.append(f"Left out of the background, since they are enrolled: {some(sorted(known))}.")
    if narrow := {c.label for c in cohort if 2 * c.band < rate}:
        notes.append(f"Left out of the background for a narrower band: {some(sorted(narrow))}.")
    return rate, own + [c for c in cohort if c.label not in known | narrow], notes
