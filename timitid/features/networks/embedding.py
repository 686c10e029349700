"""Speaker embeddings from an ONNX network."""

import os
from dataclasses import dataclass

import numpy as np

from timitid.features.base import Shared
from timitid.features.networks import Pretrained, hub, onnx
from timitid.paths import expanded
from timitid.settings import setting

DEFAULT, VARIABLE = "campplus", "TIMITID_NETWORK"

_LEAST_PEAK = 0.2  # Kaldi's filterbank has a fixed floor, under which quieter speech would sink


@dataclass(frozen=True, kw_only=True)
class Embedding(Pretrained[onnx.Network]):
    """One vector for each chunk."""

    name = "embedding"
    usual_model = "cosine"

    network: str = setting(DEFAULT)
    exact: bool = setting(False)  # float32 in ONNX Runtime, and not 16 bits in our kernels

    def open(self) -> onnx.Network:
        name, local = self.network, os.environ.get(VARIABLE)
        if hub.is_named(name):
            path = expanded(local) if local and name == DEFAULT else hub.fetch(name)
        else:
            name = str(path := expanded(name).absolute())
            if local and self.digest and not path.exists():  # a model file from another machine
                path = expanded(local)
        return onnx.opened(path, name, self.exact)

    def rows(self, network: onnx.Network, samples: np.ndarray, shared: Shared) -> np.ndarray:
        gain = max(_LEAST_PEAK / (np.abs(samples).max() + 1e-12), np.float32(1))
        return network.embed(network.filterbank(samples * gain)[0])[None]
