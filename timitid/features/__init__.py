"""Samples to vectors. A new feature set is one module, and one line in this table."""

from timitid.features.base import Features
from timitid.features.events import EventLsf, EventTargets
from timitid.features.lsf import Lsf
from timitid.features.mfcc import Mfcc

_KINDS: list[type[Features]] = [
    Mfcc,
    Lsf,
    EventLsf,
    EventTargets,
]
FEATURES = {kind.name: kind for kind in _KINDS}
