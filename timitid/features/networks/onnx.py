"""Speaker networks as ONNX files, from 3D-Speaker or WeSpeaker, with Kaldi's filterbank."""

import hashlib
import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from timitid.errors import NetworkError
from timitid.features.filterbank import Filterbank, mel_edges
from timitid.features.networks import RATE
from timitid.paths import stamp

_opening = threading.Lock()
_BANDS = 80
_INTERFACES: dict[tuple[str, str], str] = {
    ("x", "embedding"): "3d-speaker",
    ("feats", "embs"): "wespeaker",
}


def kaldi_filterbank(family: str) -> Filterbank:
    """80 log mel bands of 25 ms every 10 ms, as each family was trained on."""
    window = np.hanning(400) ** 0.85 if family == "3d-speaker" else np.hamming(400) * 32768
    framing, edges = (window.astype(np.float32), 160, 0.97), mel_edges(20, RATE / 2, _BANDS)
    return Filterbank.of(framing, RATE, edges, np.empty((0, 0)), kaldi=True)


class Network:
    """Calls may come from several threads. Each runs on its own, as a kernel does."""

    def __init__(self, path: Path, name: str) -> None:
        import onnxruntime

        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            # From bytes, so that what runs is what was digested, and names no other file.
            self.digest = hashlib.sha256(content := path.read_bytes()).hexdigest()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except OSError as error:
            raise NetworkError(f"Cannot read the network {path}: {error.strerror}.") from error
        except Exception as error:  # ONNX Runtime has no one error for a damaged file
            raise NetworkError(f"{path} is cut short, or is not an ONNX network.") from error
        inputs, output = self._session.get_inputs(), self._session.get_outputs()[-1]
        about = self._session.get_modelmeta().custom_metadata_map
        self._input, self._output = inputs[0].name, output.name
        family = about.get("framework") or _INTERFACES.get((self._input, self._output), "")
        if (
            family not in _INTERFACES.values()
            or [each.shape[2:] for each in inputs] != [[_BANDS]]
            or about.get("sample_rate", str(RATE)) != str(RATE)
        ):
            raise NetworkError(
                f"{path} is not a 16 kHz speaker network of 3D-Speaker or WeSpeaker, so timitid "
                "cannot know its front end."
            )
        self.filterbank = kaldi_filterbank(family)

    def embed(self, frames: np.ndarray) -> np.ndarray:
        """One vector for log mel frames."""
        centred = frames - frames.mean(axis=0)
        return self._session.run([self._output], {self._input: centred[None]})[0][0]


def opened(path: Path, name: str) -> Network:
    with _opening:
        return _opened(path, name, stamp(path))


@lru_cache(maxsize=4)
def _opened(path: Path, name: str, _stamp: object) -> Network:
    return Network(path, name)
