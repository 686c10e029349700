"""A layer of a Hugging Face speech model, such as Whisper's encoder or wav2vec 2.0."""

import hashlib
import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from typing import Self

import numpy as np

from timitid.errors import NetworkError
from timitid.features.base import Shared
from timitid.features.networks import RATE, Pretrained, hub
from timitid.paths import expanded
from timitid.settings import setting

EXTRA = "install timitid with its extra 'transformers'"


def installed() -> bool:
    return bool(find_spec("transformers") and find_spec("torch"))


class Encoder:
    def __init__(self, name: str) -> None:
        if not installed():
            raise NetworkError(f"hidden-states needs PyTorch and Transformers: {EXTRA}.")
        import huggingface_hub
        import transformers

        transformers.logging.set_verbosity_error()  # it would list the weights that we leave out
        transformers.logging.disable_progress_bar()
        self.name, options = name, {"trust_remote_code": False, "local_files_only": True}
        try:
            if not expanded(name).is_dir() and not _cached(name):
                hub.check_reachable(huggingface_hub.hf_hub_url(name, "config.json"), _ADVICE)
                wanted = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
                huggingface_hub.snapshot_download(name, allow_patterns=wanted)
            # Safetensors alone, since the other format is a pickle.
            model = transformers.AutoModel.from_pretrained(
                name, use_safetensors=True, dtype="float32", **options
            )
            self._prepare = transformers.AutoFeatureExtractor.from_pretrained(name, **options)
        except NetworkError:
            raise
        except Exception as error:  # Transformers has no one error for what it cannot load
            raise NetworkError(
                f"{name} is not a speech model with safetensors weights that Transformers can load."
            ) from error
        self._whisper = model.config.model_type == "whisper"
        self._model = model.encoder if self._whisper else model
        self.depth = model.config.num_hidden_layers
        digest = hashlib.sha256()
        for weights in self._model.state_dict().values():
            digest.update(weights.numpy().tobytes())
        self.digest = digest.hexdigest()

    def layers(self, samples: np.ndarray) -> list[np.ndarray]:
        """Each layer's frames, from the input of the first to the output of the last."""
        import torch

        torch.set_num_threads(1)  # our own threads run clips side by side
        model, gelu = self._model, torch.nn.functional.gelu
        inputs = self._prepare(samples, sampling_rate=RATE, padding="longest", return_tensors="pt")
        with torch.inference_mode():
            if not self._whisper:
                states = model(**inputs, output_hidden_states=True).hidden_states
            else:  # its own `forward` insists on padding to 30 s, which is slow and less accurate
                frames = gelu(model.conv2(gelu(model.conv1(inputs.input_features)))).mT
                states = [frames + model.embed_positions.weight[: frames.shape[1]]]
                for layer in model.layers:
                    states.append(layer(states[-1], None))
        return [state[0].numpy() for state in states]


_ADVICE = "Copy the model's folder here, and name it with --set network=FOLDER."
_loading, _encoder = threading.Lock(), lru_cache(maxsize=2)(Encoder)


def _cached(name: str) -> bool:
    import huggingface_hub

    files = "model.safetensors", "model.safetensors.index.json"
    return any(isinstance(huggingface_hub.try_to_load_from_cache(name, f), str) for f in files)


@dataclass(frozen=True, kw_only=True)
class HiddenStates(Pretrained[Encoder]):
    name = "hidden-states"
    usual_model = "linear"

    network: str = setting("openai/whisper-base")
    layer: int = setting(-1, -1, 100)  # 0 is the first one's input; -1 is two thirds of the way up
    pool: bool = setting(True)  # one mean for each chunk, in place of its frames

    def open(self) -> Encoder:
        local = expanded(self.network)
        with _loading:
            encoder = _encoder(str(local.absolute()) if local.is_dir() else self.network)
        if self.layer > encoder.depth:
            raise NetworkError(f"{self.network} has the layers 0 to {encoder.depth}.")
        return encoder

    def candidates(self) -> list[Self]:
        layers = range(1, self.opened().depth + 1)
        return [replace(self, layer=layer) for layer in layers] if self.layer < 0 else [self]

    def rows(self, network: Encoder, samples: np.ndarray, shared: Shared) -> np.ndarray:
        if self.pool not in shared:  # one pass serves every layer
            states = network.layers(samples)
            shared[self.pool] = [each.mean(0)[None] for each in states] if self.pool else states
        return shared[self.pool][self.layer if self.layer >= 0 else round(network.depth * 2 / 3)]
