"""A model that has been fitted, with all that is needed to use it on new audio."""

from dataclasses import dataclass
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
from timitid.pipeline.calibration import Calibration
from timitid.pipeline.enrolment import Enrolment
from timitid.pipeline.recipe import Recipe
from timitid.settings import check_known, look_up
from timitid.store import container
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
    enrolment: Enrolment | None = None  # the speech to fit it again from
    provenance: Provenance | None = None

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

    def save(self, path: AnyPath) -> None:
        """Write the model file, whole or not at all."""
        container.write(expanded(path), "model", *self.contents())

    @classmethod
    def load(cls, path: AnyPath, *, enrolment: bool = True) -> Trained:
        """Read a model file. `enrolment=False` passes over its speech, to be quick."""
        contents = container.read(expanded(path), "model", attached=enrolment)
        try:
            return cls._of(*contents)
        except TimitidError as error:
            raise StoreError(f"{path} needs a newer timitid, since {error}") from error

    def contents(self) -> tuple[Header, Tree]:
        """The header and arrays of the file."""
        recipe, parameters, (design, embedder) = self.recipe, self.parameters, self.features.state()
        about: dict[str, Any] = self.provenance._asdict() if self.provenance else {}
        header = {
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
            about |= {"threshold": own.threshold, "background_voices": own.cohort}
            if own.verifier:
                header["verifier"], arrays["verifier"] = own.verifier.contents()
        return header, arrays

    @classmethod
    def _of(cls, header: Header, arrays: Tree) -> Trained:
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
        labels, training, shared = (
            arrays.pop("labels"),
            arrays.pop("training"),
            arrays.pop("shared", {}),
        )
        kept, verifier, calibration = arrays.pop(ATTACHED, None), arrays.pop("verifier", None), None
        if "threshold" in about:
            verifier = verifier and cls._of(header["verifier"], verifier)
            calibration = Calibration(about["threshold"], about["background_voices"], verifier)
        return cls(
            recipe,
            labels.tolist(),
            Parameters(arrays, training, shared),
            calibration,
            kept and Enrolment.of(kept, about["kept_rate"]),
            Provenance(**about) if "key" in about else None,
        )

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer(self.parameters, self.features)

    def __repr__(self) -> str:
        model, features = self.model, self.features
        return f"<{model.name} of size {model.size} on {features.name}: {len(self.labels)} labels>"
