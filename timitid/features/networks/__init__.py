"""Pretrained networks as front ends: embedders that are not fitted."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from timitid.audio.decode import Audio, resample
from timitid.audio.vad import cut
from timitid.errors import NetworkError
from timitid.features.base import NOTHING, Extracted, Features, Shared
from timitid.settings import setting
from timitid.store.container import Header, Tree

RATE = 16_000  # of every network. A lower `rate` only narrows the band
LEAST_SECONDS = 0.125  # less leaves nothing after a network's strides


class Opened(Protocol):
    name: str  # by which it is found again from any folder
    digest: str


@dataclass(frozen=True, kw_only=True)
class Pretrained[Network: Opened](Features):
    pretrained = True

    network: str = setting("")
    chunk: float = setting(20.0, 1.0, 20.0)  # seconds that the network hears at once
    vad_margin: float = setting(0.8, 0.0, 5.0)  # networks do worse on closely trimmed words
    digest: str = field(default="", compare=False)  # of the only network that it may run

    @abstractmethod
    def open(self) -> Network: ...

    @abstractmethod
    def rows(self, network: Network, samples: np.ndarray, shared: Shared) -> np.ndarray:
        """The vectors of one chunk, evenly spread over it."""

    def opened(self) -> Network:
        network = self.open()
        if self.digest not in ("", network.digest):
            raise NetworkError(
                f"The model was made with another network than {network.name} is here (SHA-256 "
                f"{self.digest[:12]}..., not {network.digest[:12]}...)."
            )
        return network

    def resolved(self) -> Self:
        network = self.opened()
        return replace(self, network=network.name, digest=network.digest)

    def of_samples(self, samples: np.ndarray, shared: Shared) -> Extracted:
        if len(samples) < LEAST_SECONDS * self.rate or not samples.any():
            return NOTHING
        network, chunks = self.opened(), cut(samples, self.rate, self.chunk)
        parts, positions, start = [], [], 0
        for number, chunk in enumerate(chunks if chunks[1:] else [samples]):
            own = shared.setdefault((network.digest, self.chunk, number), {})
            parts.append(self.rows(network, resample(Audio(chunk, self.rate), RATE), own))
            end = start + len(chunk) // self.hop_length
            positions.append(np.linspace(start, end, len(parts[-1]), endpoint=False, dtype=int))
            start = end
        return Extracted(np.concatenate(parts), np.concatenate(positions), start)

    def state(self) -> tuple[Header, Tree]:
        return {"digest": self.digest}, {}

    def restored(self, header: Header, arrays: Tree) -> Self:
        return replace(self, digest=header["digest"])
