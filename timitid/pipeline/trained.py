"""A model that has been fitted, with all that is needed to use it on new audio."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from timitid.errors import StoreError, TimitidError
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model, Parameters, Scorer
from timitid.models.seg import Seg, Segments
from timitid.models.speech import Speech, Utterances
from timitid.parallel import spread
from timitid.paths import AnyPath, expanded
from timitid.pipeline.calibration import Calibration, Prior
from timitid.pipeline.enrolment import Enrolment
from timitid.pipeline.recipe import Recipe
from timitid.settings import check_known, look_up
from timitid.store import container
from timitid.store import speech as speech_file
from timitid.store.container import ATTACHED, Arrays, Header, Tree
from timitid.task import Task

_LEAST_BLOCK, _MOST_BLOCKS = 4096, 64  # vectors that a thread scores at once, and such blocks


class Provenance(NamedTuple):
    """What a sweep records of its models."""

    key: str
    train_seconds: float


@dataclass(frozen=True, repr=False, eq=False)
class Trained:
    """A fitted model. `fit` returns one, and `Trained.load` reads any model file."""

    recipe: Recipe
    labels: list[str]
    parameters: Parameters
    calibration: Calibration | None = None  # without one, it only chooses among its labels
    verifier: Trained | None = None  # gives the scores that are calibrated, if its own are not
    telephone: Trained | None = None  # the same fit on the telephone band
    enrolment: Enrolment | None = None  # what it can be fitted again from
    provenance: Provenance | None = None
    whole: bool = True  # false if part of its file was passed over

    @property
    def model(self) -> Model:
        return self.recipe.model

    @property
    def features(self) -> Features:
        return self.recipe.features

    @property
    def dimension(self) -> int:
        return int(self.parameters.training["dimension"][0])

    @property
    def parameter_count(self) -> int:
        """The numbers in one label's model."""
        return sum(array[0].size for array in self.parameters.values())

    def score(self, utterances: Utterances) -> np.ndarray:
        """Scores (utterances, labels) of one or more matrices: higher for a better match."""
        speech = Speech.of(utterances, self.dimension)
        blocks = speech.blocks(max(_LEAST_BLOCK, len(speech.vectors) // _MOST_BLOCKS))
        return np.concatenate(spread(self._scorer, blocks), dtype=np.float32)

    def segment(self, vectors: np.ndarray, label: str) -> Segments:
        """An utterance's segments, each with its region in this label's model (eq. 14)."""
        if not isinstance(self.model, Seg):
            raise TimitidError(f"A {self.model.name} model has no segments: seg and the SHMMs do.")
        return self.model.regions(Speech.of(vectors, self.dimension), self.row(label))

    def row(self, label: str) -> Parameters:
        check_known(label, self.labels, "label of this model")
        return self.parameters.row(self.labels.index(label))

    def of_label(self, label: str) -> Arrays:
        """This label's own arrays, by their names in the file."""
        own = self.row(label)
        return container.flattened({**own, "training": own.training})

    def amounts(self) -> list[tuple[str, int, float]]:
        """Each enrolled label, with its recordings and seconds of speech."""
        kept = self.enrolment or Enrolment([], 1)
        return [
            (label, len({c.recording for c in own}), sum(c.length for c in own) / kept.rate)
            for label, own in kept.by_label().items()
        ]

    def save(self, path: AnyPath) -> None:
        """Write the model file, whole or not at all. Any audio goes in a file beside it."""
        if not self.whole:
            raise TimitidError(
                "Only part of this model was loaded, so saving it would lose the rest."
            )
        path, kept = expanded(path), self.enrolment
        # A model that was read without its speech leaves that file alone.
        keeps_file = kept and not (kept.is_audio or self.recipe.pooled)
        with (
            nullcontext()
            if keeps_file
            else speech_file.replacing(path, kept.samples() if kept else {})
        ):
            container.write(path, "model", *self.contents())

    @classmethod
    def load(cls, path: AnyPath, *, whole: bool = True, speech: bool = True) -> Trained:
        """Read a model file, with the `speech` beside it. Scoring does not need it `whole`."""
        header, arrays = container.read(path := expanded(path), "model", attached=whole)
        audio = speech and len(arrays.get(ATTACHED, {}).get("vectors", [0])) == 0
        samples = speech_file.read(path) if audio else {}
        try:
            return replace(cls._of(header, arrays, samples), whole=whole)
        except TimitidError as error:
            raise StoreError(f"{path} needs a newer timitid, since {error}") from error

    def contents(self) -> tuple[Header, Tree]:
        """The header and arrays of the file."""
        recipe, parameters, (design, embedder) = self.recipe, self.parameters, self.features.state()
        about: dict[str, Any] = self.provenance._asdict() if self.provenance else {}
        header: Header = {
            "model": {"name": self.model.name, **self.model.values()},
            "features": {"name": self.features.name, **self.features.values()},
            "embedder": design,
            "label": recipe.label,
            "task": recipe.task,
            "synthetic": recipe.synthetic,
            "about": about,
        }
        arrays: Tree = {"labels": np.array(self.labels, object), **parameters, "embedder": embedder}
        arrays |= {"training": parameters.training, "shared": parameters.shared}
        if kept := self.enrolment:
            about["kept_rate"], arrays[ATTACHED] = kept.rate, kept.arrays()
        if own := self.calibration:
            header["calibration"] = own.prior._asdict()
            arrays["calibration"] = {"genuine": own.genuine}
        if self.verifier:
            header["verifier"], arrays["verifier"] = self.verifier.contents()
        if self.telephone:
            header["telephone"], arrays[ATTACHED]["telephone"] = self.telephone.contents()
        return header, arrays

    @classmethod
    def _of(cls, header: Header, arrays: Tree, samples: Arrays | None = None) -> Trained:
        model, features, about = header["model"], header["features"], header["about"]
        recipe = Recipe(
            look_up(MODELS, model.pop("name"), "model").of(model),
            look_up(FEATURES, features.pop("name"), "feature set")
            .of(features)
            .restored(header["embedder"], arrays.pop("embedder", {})),
            header["label"],
            Task(header["task"]),
            header["synthetic"],
        )
        groups = "training", "shared", "calibration", "verifier", ATTACHED
        training, shared, levels, verifier, kept = (arrays.pop(name, {}) for name in groups)
        labels, telephone = arrays.pop("labels").tolist(), kept.pop("telephone", None)
        return cls(
            recipe,
            labels,
            Parameters(arrays, training, shared),
            Calibration(Prior(**header["calibration"]), **levels) if levels else None,
            cls._of(header["verifier"], verifier) if verifier else None,
            cls._of(header["telephone"], telephone) if telephone else None,
            Enrolment.of(kept, about["kept_rate"], samples) if kept else None,
            Provenance(**about) if "key" in about else None,
        )

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer(self.parameters, self.features)

    def __getstate__(self) -> dict[str, Any]:
        """So that it can be sent to another process."""
        return {name: value for name, value in vars(self).items() if name != "_scorer"}

    def __repr__(self) -> str:
        model, features = self.model, self.features
        return f"<{model.name} of size {model.size} on {features.name}: {len(self.labels)} labels>"
