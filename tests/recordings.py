"""Small recordings and corpora for the tests of the audio and corpus layers."""

import av
import h5py
import numpy as np
import onnx
import soundfile

from timitid.audio.examine import examine
from timitid.audio.voices import Voice
from timitid.corpora.protocol import make_protocol
from timitid.corpora.reading import read_corpus


def speech(seed=0, seconds=1.0):
    rng = np.random.default_rng(seed)
    return Voice.draw(rng, "FM"[seed % 2]).speak(rng, seconds)


def save(path, samples, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def encode(path, samples, codec, rate=16000):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode())
    return path


def touch(folder, *names, text="x"):
    """Files for tests that decode nothing."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def plan(source, label=None, **options):
    corpus = read_corpus(source, label)
    spans = corpus.table[["path", "start", "end", "channel"]].itertuples(index=False)
    return make_protocol(corpus, [examine(*span)[1] for span in spans], rate=16000, **options)


def stored(path):
    """Every dataset of an HDF5 file, read without timitid."""
    with h5py.File(path) as file:
        file.visit((names := []).append)
        return {name: file[name][...] for name in names if isinstance(file[name], h5py.Dataset)}


def tiny_network(path, names=("x", "embedding"), about=None):
    """An ONNX file whose embedding is the mean size of each band."""
    graph = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 13]>
        tiny (float[N, T, 80] {names[0]}) => (float[N, 80] {names[1]}) {{
            sizes = Abs({names[0]})
            {names[1]} = ReduceMean<axes = [1], keepdims = 0>(sizes)
        }}""")
    onnx.helper.set_model_props(graph, about or {})
    onnx.save(graph, path)
    return path
