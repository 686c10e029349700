"""Mel-frequency cepstra, without c0."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import FrameFeatures, Shared
from timitid.kernels.cepstra import cepstra, plan_fft
from timitid.settings import setting

_Pair = tuple[np.ndarray, np.ndarray]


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
        return cepstra(samples, self.framing, *self._plan)

    def edges(self, bands: int) -> np.ndarray:
        """The corners of the triangular filters, in hertz: even on HTK's mel scale."""
        return 700 * np.expm1(np.linspace(0, math.log1p(self.rate / 2 / 700), bands + 2))

    @cached_property
    def filters(self) -> np.ndarray:
        """(bands, FFT bins) triangles of height 1."""
        usual = round(20 + 4 * math.log2(self.rate / 8000))
        edges = self.edges(self.bands or max(usual, self.cepstra + 1))
        fft_size = 1 << (len(self.framing[0]) - 1).bit_length()
        hertz = np.linspace(0, self.rate / 2, fft_size // 2 + 1)
        triangles = (np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(len(edges) - 2))
        return np.array(list(triangles), np.float32)

    @cached_property
    def transform(self) -> np.ndarray:
        """(cepstra, bands) rows of the orthonormal DCT-II."""
        bands = len(self.filters)
        angles = np.outer(np.arange(1, self.cepstra + 1), np.arange(bands) + 0.5) * np.pi / bands
        return (np.cos(angles) * math.sqrt(2 / bands)).astype(np.float32)

    @cached_property
    def _plan(self) -> tuple[_Pair, _Pair, np.ndarray]:
        used, bins = self.filters > 0, self.filters.shape[1]
        supports = np.column_stack([used.argmax(1), used.argmax(1) + used.sum(1)])
        return plan_fft(2 * (bins - 1)), (self.filters, supports), self.transform
