"""Back ends: vectors to scores. A new model is one module, and one name in this table."""

from timitid.models.base import Model
from timitid.models.cosine import Cosine
from timitid.models.gmm import Gmm
from timitid.models.linear import Linear
from timitid.models.plda import Plda
from timitid.models.seg import Seg
from timitid.models.shmm import Shmm1, Shmm2
from timitid.models.voiceprint import Voiceprint
from timitid.models.vq import Vq

MODELS: dict[str, type[Model]] = {
    kind.name: kind for kind in (Seg, Shmm1, Shmm2, Vq, Gmm, Voiceprint, Cosine, Plda, Linear)
}
