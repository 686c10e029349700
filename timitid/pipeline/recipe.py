"""All that a fit depends on, beside the speech."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from timitid.errors import TimitidError
from timitid.features import FEATURES
from timitid.features.base import Features
from timitid.models import MODELS
from timitid.models.base import Model
from timitid.models.pooled import PooledModel
from timitid.pipeline.enrolment import Chunk, Chunking, embedded
from timitid.settings import check_known, look_up
from timitid.task import Task


@dataclass(frozen=True)
class Recipe:
    model: Model
    features: Features
    label: str = "speaker"  # what the user calls the labels
    task: Task = Task.PEOPLE
    synthetic: bool = False

    @property
    def chunking(self) -> Chunking:
        return Chunking(self.features, self.model.max_speech, self.model.copies, self.features.vad)

    @property
    def pooled(self) -> bool:
        """Whether its enrolment is vectors, and not audio."""
        return isinstance(self.model, PooledModel)

    @property
    def chunked(self) -> bool:
        """Whether a sweep fits it to chunks of audio, and not to whole utterances' vectors."""
        features = self.features
        return features.heard and bool(self.model.max_speech or self.pooled or features.learns)

    def enrolled(self, chunks: list[Chunk]) -> list[Chunk]:
        """The chunks as its enrolment holds them."""
        return embedded(chunks, self.chunking) if self.pooled else chunks

    def at(self, rate: int) -> Recipe:
        return replace(self, features=replace(self.features, rate=rate))


def configured(
    model: str,
    features: str | None,
    settings: Mapping[str, Any],
    defaults: Mapping[str, Any],
    resolve: bool = True,
) -> tuple[Model, Features]:
    """A model and its front end by name. Each of `settings` must belong to one of them."""
    model_kind = look_up(MODELS, model, "model")
    features_kind = front_end_of(model_kind, features or model_kind.usual_features)
    if features and features.strip().lower() != features_kind.name:
        raise TimitidError(f"{model} has its own front ends: --features needs another --model.")
    for name in settings:
        check_known(name, model_kind.names() + features_kind.names(), f"setting of {model}")
    values = {**defaults, **settings}
    chosen, front_end = model_kind.picking(values), features_kind.picking(values)
    return chosen, front_end.resolved() if resolve else front_end


def front_end_of(model: type[Model], features: str) -> type[Features]:
    """The feature set of this name, unless the model has its own."""
    kind = look_up(FEATURES, model.needs or features, "feature set")
    if kind.learns and not model.needs:
        raise TimitidError(f"{kind.name} is fitted by its own model, and {model.name} is not that.")
    return kind
