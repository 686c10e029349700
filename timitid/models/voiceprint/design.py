"""Which streams the voiceprint has, and which of its views hears a piece."""

import math

import numpy as np

from timitid.audio.degrade import Noise
from timitid.models.voiceprint.spectra import Spectrum, Take
from timitid.models.voiceprint.streams import Covariance, Supervector
from timitid.models.voiceprint.views import View

_USUAL = Spectrum(window=0.025, knee=1000, bands=46, cepstra=31)
_BRIEF = Spectrum(window=0.016, knee=2000, bands=40, cepstra=30)
_FINE = Spectrum(window=0.032, knee=1500, bands=80, cepstra=56)
_HARMONICS = Spectrum(window=0.05, knee=3000, bands=40, cepstra=30, low=40, high=1200)
_COARSE = Spectrum(window=0.016, knee=1000, bands=24, cepstra=1)

CLEAN = View(
    "clean",
    (
        Supervector(_USUAL),
        # Windows too short to resolve the harmonics leave the vocal tract's own shape.
        Supervector(_BRIEF),
        Supervector(Spectrum(window=0.016, knee=9000, bands=60, cepstra=44)),
        Supervector(Spectrum(window=0.008, knee=3000, bands=30, cepstra=24), 0.8),
        # Long ones show the pitch.
        Supervector(_HARMONICS, 0.6),
        Covariance(_FINE, 0.4),
    ),
)
NOISY = View(
    "noisy",
    (
        Supervector(_USUAL, channel=0.5),
        Supervector(_BRIEF, channel=0.5),
        Supervector(Spectrum(window=0.032, knee=700, bands=60, cepstra=45, high=5000), channel=0.5),
        Supervector(_HARMONICS, 0.6, channel=0.5),
        Covariance(_FINE, 0.5),
    ),
    (
        Noise(snrs=(5, 12), slopes=(-0.5, 0.25)),
        Noise(snrs=(12, 25), slopes=(-0.5, 0.25)),
        Noise(snrs=(5, 20), slopes=(-1.75, -0.75)),
    ),
)
# A language shows in how a few cepstra move. The finer ones would only tell of the speaker.
SPEECH = View(
    "speech",
    tuple(
        Supervector(Spectrum(0.025, 700, 24, cepstra, high=7000, reach=reach), channel=1)
        for cepstra in (5, 7, 10)
        for reach in (2, 3, 4, 6)
    ),
)
VIEWS = {"voice": (CLEAN, NOISY), "speech": (SPEECH,)}

_CONTRASTS = 14, 21  # dB: below the first only the noisy view counts, above the second the clean


def shares(trait: str, take: Take) -> tuple[float, ...]:
    """How much each view counts. Noise shows as little contrast between loud and quiet frames."""
    if trait == "speech":
        return (1.0,)
    levels = np.sort(_COARSE.analyse(take)[1])
    contrast = (levels[-1 - len(levels) // 10] - levels[len(levels) // 10]) * 10 / math.log(10)
    clean = float(np.interp(contrast, _CONTRASTS, (0, 1)))
    return clean, 1 - clean
