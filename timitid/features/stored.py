"""The user's own vectors, from a file: an embedding or a matrix of frames for each utterance."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import Extracted, Features, Shared
from timitid.paths import expanded
from timitid.settings import setting
from timitid.store import vectors as vector_files
from timitid.store.container import Header, Tree


@dataclass(frozen=True, kw_only=True)
class Stored(Features):
    name = "stored"
    usual_model = "cosine"
    heard = False

    vectors: str = setting("")
    frames: bool = field(default=False, compare=False)  # as against embeddings

    @classmethod
    def names(cls) -> list[str]:
        return ["vectors"]

    @property
    def framed(self) -> bool:
        return self.frames

    def resolved(self) -> Self:
        if not self.vectors:
            raise TimitidError("The features `stored` need their file: --set vectors=FILE.")
        arrays = vector_files.read(path := expanded(self.vectors).absolute()).values()
        frames = any(array.ndim == 2 and len(array) > 1 for array in arrays)
        return replace(self, vectors=str(path), frames=frames)

    def of_samples(self, samples: np.ndarray, shared: Shared) -> Extracted:
        raise TimitidError("Stored vectors have no front end, so their model cannot take audio.")

    def state(self) -> tuple[Header, Tree]:
        return {"frames": self.frames}, {}

    def restored(self, header: Header, arrays: Tree) -> Self:
        return replace(self, frames=header["frames"])
