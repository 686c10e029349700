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
from timitid.models.seg import Seg, Segments
from timitid.models.speech import Speech, Utterances
from timitid.parallel import spread
from timitid.settings import check_known, look_up
from timitid.store import container

_LEAST_BLOCK, _MOST_BLOCKS = 4096, 64  # vectors that a thread scores at once, and such blocks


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
    ) -> Trained:
        each = list(speeches.values())
        parameters = model.fit(each, features) | amounts(each)
        return cls(model, features, list(speeches), parameters, **facts)

    @property
    def dimension(self) -> int:
        return int(self.parameters["training/dimension"][0])

    def score(self, utterances: Utterances) -> np.ndarray:
        """(utterances, labels): higher for a better match."""
        speech = Speech.of(utterances, self.dimension)
        blocks = speech.blocks(max(_LEAST_BLOCK, len(speech.vectors) // _MOST_BLOCKS))
        return np.concatenate(spread(self._scorer, blocks), dtype=np.float32)

    def segment(self, vectors: np.ndarray, label: str) -> Segments:
        """An utterance's segments, each with its region in this label's model (eq. 14)."""
        if not isinstance(self.model, Seg):
            raise TimitidError(f"A {self.model.name} model has no segments: seg and the SHMMs do.")
        return self.model.regions(Speech.of(vectors, self.dimension), self.of_label(label))

    def of_label(self, label: str) -> Parameters:
        """This label's own arrays."""
        check_known(label, self.labels, "label of this model")
        row, own = self.labels.index(label), (n for n in self.parameters if "shared/" not in n)
        return {name: self.parameters[name][row] for name in own}

    def save(self, path: str | Path, attached: Parameters | None = None) -> None:
        """Write the model file. `load` passes over the `attached` arrays."""
        header = {
            "model": {"name": self.model.name, **self.model.values()},
            "features": {"name": self.features.name, **self.features.values()},
            "label": self.label,
            "synthetic": self.synthetic,
            "about": self.about,
        }
        arrays = {"labels": np.array(self.labels, object), **self.parameters}
        arrays |= {f"{container.ATTACHED}/{name}": a for name, a in (attached or {}).items()}
        container.write(Path(path), "model", header, arrays)

    @classmethod
    def load(cls, path: str | Path) -> Trained:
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


def amounts(labels: Sequence[Speech | Sequence[np.ndarray]]) -> Parameters:
    """The record of how much each label was trained on."""
    return {
        "training/utterances": np.array([len(own) for own in labels]),
        "training/vectors": np.array([sum(map(len, own)) for own in labels]),
        "training/dimension": np.array([next(iter(own)).shape[1] for own in labels]),
    }
