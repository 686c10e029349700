"""Samples to vectors. A new feature set is one module, and one line in this table."""

from typing import Any

from timitid.features.base import Features
from timitid.features.events import EventLsf, EventTargets
from timitid.features.lsf import Lsf
from timitid.features.mfcc import Mfcc
from timitid.features.waveform import Waveform

_KINDS: list[type[Features]] = [
    Mfcc,
    Lsf,
    EventLsf,
    EventTargets,
    Waveform,
]
FEATURES = {kind.name: kind for kind in _KINDS}

_WAYS_OF_SPEAKING = "lang", "locale", "dialect", "accent", "region", "emotion"


def front_end_for(label: str) -> dict[str, Any]:
    """The default settings for identifying `label`. The papers' plain front end suits a voice."""
    if label == "sex":  # bands narrow enough to resolve the harmonics, and so the pitch
        return {"cepstra": 30, "bands": 64, "drop_silence": 30}
    if not any(word in label for word in _WAYS_OF_SPEAKING):
        return {}
    # A language or dialect shows in how loudness and a few cepstra move. Their means, and the finer
    # cepstra, would only tell of the speaker and the microphone.
    movement = {"cepstra": 7, "energy": True, "deltas": 2, "delta_reach": 3}
    return movement | {"drop_silence": 30, "normalise": "variance", "trait": "speech"}
