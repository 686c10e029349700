"""A model that has been fitted, with all that is needed to use it on new audio."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from timitid.errors import StoreError, TimitidError
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model, Parameters, Scorer
from timitid.models.speech import Speech
from timitid.parallel import spread
from timitid.settings import look_up
from timitid.store import container

_SCORING_BLOCK = 4096  # vectors


@dataclass(frozen=True, repr=False, eq=False)
class Trained:
    model: Model
    features: Features
    labels: list[str]
    parameters: Parameters
    label: str = "speaker"  # what the labels are
    synthetic: bool = False
    about: dict[str, Any] = field(default_factory=dict)  # what its maker adds, as JSON

    @classmethod
    def fit(
        cls, model: Model, features: Features, speeches: Mapping[str, Speech], **facts: Any
    ) -> "Trained":
        each = list(speeches.values())
        parameters = model.fit(each, features) | amounts(each)
        return cls(model, features, list(speeches), parameters, **facts)

    @property
    def dimension(self) -> int:
        return int(self.parameters["training/dimension"][0])

    def score(self, speech: Speech) -> np.ndarray:
        """(utterances, labels): higher for a better match."""
        if speech.vectors.shape[1] != self.dimension:  # the kernels check nothing
            raise TimitidError(
                f"The model takes vectors of {self.dimension} numbers, not "
                f"{speech.vectors.shape[1]}."
            )
        return np.concatenate(spread(self._scorer, speech.blocks(_SCORING_BLOCK)), dtype=np.float32)

    def save(self, path: str | Path) -> None:
        header = {
            "model": {"name": self.model.name, **self.model.values()},
            "features": {"name": self.features.name, **self.features.values()},
            "label": self.label,
            "synthetic": self.synthetic,
            "about": self.about,
        }
        arrays = {"labels": np.array(self.labels, object), **self.parameters}
        container.write(Path(path), "model", header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> "Trained":
        header, arrays = container.read(Path(path), "model")
        model, features = header.pop("model"), header.pop("features")
        try:
            return cls(
                look_up(MODELS, model.pop("name"), "model").of(model),
                look_up(FEATURES, features.pop("name"), "feature set").of(features),
                arrays.pop("labels").tolist(),
                arrays,
                **header,
            )
        except TimitidError as error:
            raise StoreError(f"{path} needs a newer timitid, since {error}") from error

    @cached_property
    def _scorer(self) -> Scorer:
        return self.model.scorer(self.parameters, self.features)

    def __repr__(self) -> str:
        model, features = self.model, self.features
        return f"<{model.name} of size {model.size} on {features.name}: {len(self.labels)} labels>"


def amounts(speeches: Sequence[Speech]) -> Parameters:
    """The record of how much each label was trained on."""
    return {
        "training/utterances": np.array([len(speech) for speech in speeches]),
        "training/vectors": np.array([len(speech.vectors) for speech in speeches]),
        "training/dimension": np.array([speech.vectors.shape[1] for speech in speeches]),
    }
