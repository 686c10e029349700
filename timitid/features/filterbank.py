"""The one filterbank: triangular bands on a mel-like scale, their logs, and a transform."""

import math
from typing import NamedTuple

import numpy as np

from timitid.kernels.cepstra import cepstra, plan_fft

type Framing = tuple[np.ndarray, int, float]  # the window, the hop in samples, the pre-emphasis


class Filterbank(NamedTuple):
    """The arguments of the kernel `cepstra`."""

    framing: Framing
    fft: tuple[np.ndarray, np.ndarray]
    filters: tuple[np.ndarray, np.ndarray]
    transform: np.ndarray
    kaldi: bool

    @classmethod
    def of(
        cls,
        framing: Framing,
        rate: int,
        edges: np.ndarray,
        transform: np.ndarray,
        kaldi: bool = False,
    ) -> Filterbank:
        """Triangles of height 1 with corners at `edges` hertz. Kaldi's are straight in mels."""
        size = 1 << (len(framing[0]) - 1).bit_length()
        bins, bands = np.linspace(0, rate / 2, size // 2 + 1), range(len(edges) - 2)
        if kaldi:
            bins, edges = np.log1p(bins / 700), np.log1p(edges / 700)
        weights = np.array([np.interp(bins, edges[i : i + 3], [0, 1, 0]) for i in bands], "f4")
        firsts, widths = (weights > 0).argmax(axis=1), (weights > 0).sum(axis=1)
        supports = np.column_stack([firsts, firsts + widths])
        return cls(
            framing, plan_fft(size), (weights, supports), transform.astype(np.float32), kaldi
        )

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's vector, and its energy."""
        return cepstra(samples, *self)


def mel_edges(low: float, high: float, bands: int, knee: float = 700) -> np.ndarray:
    """Corners in hertz that are even below the `knee` and widen above. HTK's mel scale has 700."""
    return knee * np.expm1(np.linspace(math.log1p(low / knee), math.log1p(high / knee), bands + 2))


def dct(orders: range, bands: int) -> np.ndarray:
    """These rows of the DCT-II, not yet scaled."""
    return np.cos(np.outer(orders, np.arange(bands) + 0.5) * np.pi / bands)
