"""The models. A new one is one module, and one line in this table."""

from timitid.models.base import Model
from timitid.models.gmm import Gmm
from timitid.models.seg import Seg
from timitid.models.shmm import Shmm1, Shmm2
from timitid.models.voiceprint import Voiceprint
from timitid.models.vq import Vq

_KINDS: list[type[Model]] = [
    Seg,
    Shmm1,
    Shmm2,
    Vq,
    Gmm,
    Voiceprint,
]
MODELS = {kind.name: kind for kind in _KINDS}
