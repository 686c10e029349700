"""The samples themselves, for a model that makes its own copies and front ends."""

from dataclasses import dataclass

import numpy as np

from timitid.features.base import Extracted, Features, Shared

ROWS_A_SECOND = 100


@dataclass(frozen=True, kw_only=True)
class Waveform(Features):
    """A row for each 10 ms, so that rows count as other feature sets' frames do."""

    name = "waveform"

    def extract(self, samples: np.ndarray, shared: Shared | None = None) -> Extracted:
        rows = as_rows(samples, self.rate)
        return Extracted(rows, np.arange(len(rows)), len(rows))


def as_rows(samples: np.ndarray, rate: int) -> np.ndarray:
    hop = rate // ROWS_A_SECOND
    return samples[: len(samples) // hop * hop].reshape(-1, hop)
