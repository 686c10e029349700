"""Line spectral frequencies, in radians."""

from dataclasses import dataclass

import numpy as np

from timitid.errors import TimitidError
from timitid.features.base import FrameFeatures, Shared
from timitid.kernels.line_spectra import line_spectra
from timitid.settings import setting


@dataclass(frozen=True, kw_only=True)
class Lsf(FrameFeatures):
    name = "lsf"

    order: int = setting(0, 0, 60)  # 0 follows the rate: 10 at 8 kHz, 18 at 16 kHz

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.lpc_order < round(self.window * self.rate):
            raise TimitidError("order must be at least 2, and less than the samples in a window.")

    @property
    def lpc_order(self) -> int:
        return self.order or 2 + round(self.rate / 1000)

    @property
    def stage(self) -> tuple[object, ...]:
        """What the LSFs of a recording depend on."""
        return "lsf", self.window, self.hop, self.emphasis, self.lpc_order

    def analyse(self, samples: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray]:
        if self.stage not in shared:
            cosines, energies = line_spectra(samples, self.framing, self.lpc_order)
            shared[self.stage] = np.arccos(cosines, out=cosines).astype(np.float32), energies
        return shared[self.stage]


def log_spectra(lsfs: np.ndarray, points: int = 256) -> np.ndarray:
    """The all-pole spectra of LSF vectors (..., order) in dB, at `points` frequencies in (0, π)."""
    omega = (np.arange(points) + 0.5) * np.pi / points
    factors = 4 * (np.cos(omega) - np.cos(lsfs)[..., None]) ** 2
    symmetric, antisymmetric = factors[..., ::2, :].prod(-2), factors[..., 1::2, :].prod(-2)
    if lsfs.shape[-1] % 2:
        power = symmetric / 4 + antisymmetric * np.sin(omega) ** 2
    else:
        power = symmetric * np.cos(omega / 2) ** 2 + antisymmetric * np.sin(omega / 2) ** 2
    return -10 * np.log10(power)
