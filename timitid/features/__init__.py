"""Front ends: samples to vectors. A new feature set is one module, and one name in this table."""

from timitid.features.base import Features
from timitid.features.events import EventLsf, EventTargets
from timitid.features.lsf import Lsf
from timitid.features.mfcc import Mfcc
from timitid.features.networks.embedding import Embedding
from timitid.features.networks.hidden_states import HiddenStates
from timitid.features.stored import Stored
from timitid.features.supervector import Supervectors

FEATURES: dict[str, type[Features]] = {
    kind.name: kind
    for kind in (Mfcc, Lsf, EventLsf, EventTargets, Supervectors, Embedding, HiddenStates, Stored)
}
