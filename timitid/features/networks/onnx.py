"""Speaker networks as ONNX files, from 3D-Speaker or WeSpeaker, with Kaldi's filterbank."""

import hashlib
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from timitid.errors import NetworkError, trying
from timitid.features.filterbank import Filterbank, mel_edges
from timitid.features.networks import RATE, campplus
from timitid.kernels.vector import HAS_PAIRS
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

    def __init__(self, path: Path, name: str, exact: bool) -> None:
        with trying(f"read the network {path}", NetworkError):
            # From bytes, so that what runs is what was digested, and names no other file.
            self.name, self.digest = name, hashlib.sha256(content := path.read_bytes()).hexdigest()
        quantising = HAS_PAIRS and not exact
        family, arrays = campplus.recalled(self.digest) if quantising else ("", [])
        if not arrays:
            known, (family, self._run) = bool(family), _session(content, path)
            if quantising and not known:
                campplus.keep(self.digest, family, arrays := campplus.checked(content, self._run))
        if arrays:
            self._run = partial(campplus.embed, arrays)
        self.filterbank = kaldi_filterbank(family)

    def embed(self, frames: np.ndarray) -> np.ndarray:
        """One vector for log mel frames."""
        return self._run(frames - frames.mean(axis=0))


def _session(content: bytes, path: Path) -> tuple[str, Callable[[np.ndarray], np.ndarray]]:
    """The network's family, and the function that runs it in ONNX Runtime."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime has no one error for a damaged file
        raise NetworkError(f"{path} is cut short, or is not an ONNX network.") from error
    inputs, output = session.get_inputs(), session.get_outputs()[-1].name
    about, name = session.get_modelmeta().custom_metadata_map, inputs[0].name
    family = about.get("framework") or _INTERFACES.get((name, output), "")
    if (
        family not in _INTERFACES.values()
        or [each.shape[2:] for each in inputs] != [[_BANDS]]
        or about.get("sample_rate", str(RATE)) != str(RATE)
    ):
        raise NetworkError(
            f"{path} is not a 16 kHz speaker network of 3D-Speaker or WeSpeaker, so timitid "
            "cannot know its front end."
        )
    return family, lambda frames: session.run([output], {name: frames[None]})[0][0]


def opened(path: Path, name: str, exact: bool) -> Network:
    with _opening:
        return _opened(path, name, exact, stamp(path))


@lru_cache(maxsize=4)
def _opened(path: Path, name: str, exact: bool, _stamp: object) -> Network:
    return Network(path, name, exact)
