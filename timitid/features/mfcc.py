"""Mel-frequency cepstra, without c0."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import FrameFeatures, Shared
from timitid.features.filterbank import Filterbank, dct, mel_edges
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Mfcc(FrameFeatures):
    name = "mfcc"

    cepstra: int = setting(12, 1, 127)
    bands: int = setting(0, 0, 128)  # 0 follows the rate: 20 at 8 kHz, 24 at 16 kHz

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.bands <= self.cepstra:
            raise TimitidError(f"{self.cepstra} cepstra need more than {self.bands} bands.")

    def analyse(self, samples: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray]:
        return self.filterbank(samples)

    @cached_property
    def edges(self) -> np.ndarray:
        """The corners of the triangular filters, in hertz."""
        usual = round(20 + 4 * math.log2(self.rate / 8000))
        return mel_edges(0, self.rate / 2, self.bands or max(usual, self.cepstra + 1))

    @cached_property
    def filterbank(self) -> Filterbank:
        bands = len(self.edges) - 2
        orthonormal = dct(range(1, self.cepstra + 1), bands) * math.sqrt(2 / bands)
        return Filterbank.of(self.framing, self.rate, self.edges, orthonormal)
