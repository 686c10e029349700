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
    """The default settings for identifying `label`. The papers' plain front end suits a voice.

    What is said, or how, shows in the cepstra's movement, and their mean would only tell of the
    speaker and the microphone.
    """
    if label in ("speaker", "label"):
        return {}
    if label == "sex":
        return {"deltas": 1, "drop_silence": 30.0}
    trait = "speech" if any(word in label for word in _WAYS_OF_SPEAKING) else "voice"
    return {"deltas": 2, "drop_silence": 30.0, "normalise": "variance", "trait": trait}
