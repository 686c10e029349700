"""What `train` adds to a fit: one band for everybody, a cohort of others, and a calibration."""

from copy import replace

from timitid.audio.examine import Finding
from timitid.corpora.band import shared_rate
from timitid.errors import TimitidError
from timitid.features.supervector import Supervectors
from timitid.models.voiceprint import Voiceprint
from timitid.pipeline.calibration import Calibration, threshold
from timitid.pipeline.enrolment import Chunk, Enrolment
from timitid.pipeline.fitting import fit_enrolment
from timitid.pipeline.recipe import Recipe
from timitid.pipeline.trained import Trained
from timitid.task import Task
from timitid.text import some


def recogniser(recipe: Recipe, enrolment: Enrolment, highest: int) -> tuple[Trained, list[str]]:
    """The model, at no higher a rate than `highest`, and notes."""
    rate, chunks, notes = in_shared_band(enrolment.chunks, highest, recipe)
    if rate < enrolment.rate and not enrolment.is_audio:
        raise TimitidError(f"The new speech is too narrow: train again, with --set rate={rate}.")
    recipe, used = recipe.at(rate), replace(enrolment, chunks=chunks)
    trained = replace(fit_enrolment(recipe, used), enrolment=enrolment)
    vectors = zip(trained.labels, trained.parameters.training["vectors"], strict=True)
    if short := [label for label, count in vectors if count < recipe.model.vectors_needed()]:
        raise TimitidError(
            f"Too little speech for size {recipe.model.size}: {some(short)}. Give more, or choose "
            "a smaller --size."
        )
    if recipe.task is not Task.PEOPLE:
        return trained, notes
    verifier = None
    if recipe.pooled:
        return replace(trained, calibration=Calibration(0.5, 0, None)), notes
    if not recipe.model.enrols:
        model = Voiceprint(max_speech=recipe.model.max_speech)
        features = Supervectors(rate=rate, vad=recipe.features.vad)
        verifier = fit_enrolment(replace(recipe, model=model, features=features), used)
    cohort = len({chunk.label for chunk in chunks if chunk.background})
    (mismatch,) = (verifier or trained).parameters.shared.get("mismatch", [0.0])
    calibration = Calibration(threshold(len(trained.labels), cohort, mismatch), cohort, verifier)
    return replace(trained, calibration=calibration), notes


def in_shared_band(
    chunks: list[Chunk], wanted: int, recipe: Recipe
) -> tuple[int, list[Chunk], list[str]]:
    """The rate that the labels share, the chunks that are used at it, and notes."""
    found = {
        (c.label, c.recording): Finding(0.0, c.source_rate, c.band, c.recording, "")
        for c in chunks
        if not c.background
    }
    if recipe.model.copies:
        found = {key: each._replace(band=wanted / 2, rate=wanted) for key, each in found.items()}
    labels = [label for label, _ in found]
    rate, problems, notes = shared_rate(list(found.values()), wanted, labels, labels.__getitem__)
    fine = {key for key, problem in zip(found, problems, strict=True) if not problem}
    own = [c for c in chunks if not c.background and (c.label, c.recording) in fine]
    # Somebody who is enrolled must not also stand for everybody else.
    enrolled, cohort = {name for key in found for name in key}, [c for c in chunks if c.background]
    if known := {c.label for c in cohort if c.label in enrolled or c.recording in enrolled}:
        notes.append(f"Left out of the background, since they are enrolled: {some(sorted(known))}.")
    if narrow := {c.label for c in cohort if 2 * c.band < rate}:
        notes.append(f"Left out of the background for a narrower band: {some(sorted(narrow))}.")
    return rate, own + [c for c in cohort if c.label not in known | narrow], notes
