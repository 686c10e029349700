"""Speaker networks: the filterbank, the two families, downloads, and what can go wrong."""

import hashlib
import http.server
import shutil
import socket
import subprocess
import threading

import kaldi_native_fbank
import numpy as np
import onnx
import pandas as pd
import pytest
from commands import line
from numpy.testing import assert_allclose
from recordings import speech, stored, tiny_network
from test_pipeline import same_scores

import timitid
from timitid import TimitidError
from timitid.features.networks import embedding
from timitid.features.networks.onnx import kaldi_filterbank
from timitid.kernels.vector import HAS_PAIRS
from timitid.store.run import Run

FAMILIES = {"3d-speaker": ("povey", 1), "wespeaker": ("hamming", 32768)}


def kaldi(samples, family):
    options, (window, scale) = kaldi_native_fbank.FbankOptions(), FAMILIES[family]
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, samples * scale)
    return np.array([bank.get_frame(n) for n in range(bank.num_frames_ready)])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("length", [400, 559, 2960, 16001])
def test_the_filterbank_is_kaldis(family, length):
    samples = np.r_[speech(length, 0.5) + 0.1, np.zeros(1000), speech(1)][:length].astype("f4")
    assert_allclose(kaldi_filterbank(family)(samples)[0], kaldi(samples, family), atol=5e-3)


@pytest.mark.parametrize(
    ("names", "about", "family"),
    [
        (("x", "embedding"), {}, "3d-speaker"),
        (("feats", "embs"), {}, "wespeaker"),
        (("x", "embedding"), {"framework": "wespeaker"}, "wespeaker"),
    ],
)
def test_each_family_gets_its_own_front_end(tmp_path, names, about, family):
    path, samples = tiny_network(tmp_path / "My Net.onnx", names, about), speech(3)
    frames = kaldi(samples, family)
    found = timitid.extract((samples, 16000), "embedding", network=path)
    assert_allclose(found, [np.abs(frames - frames.mean(axis=0)).mean(axis=0)], atol=1e-3)


def test_a_bad_network_is_named_and_never_replaced(voices, tmp_path, monkeypatch):
    (tmp_path / "cut.onnx").write_bytes(tiny_network(tmp_path / "a.onnx").read_bytes()[:-40])
    for path, cause in [
        (tmp_path / "none.onnx", "No such file"),
        (tmp_path / "cut.onnx", "cut short"),
        (tiny_network(tmp_path / "b.onnx", ("audio", "logits")), "cannot know its front end"),
        (tiny_network(tmp_path / "c.onnx", about={"framework": "nemo"}), "cannot know"),
        (tiny_network(tmp_path / "d.onnx", about={"sample_rate": "8000"}), "cannot know"),
    ]:
        with pytest.raises(TimitidError, match=cause):
            timitid.train(voices, tmp_path / "m.h5", network=path)
        monkeypatch.setenv(embedding.VARIABLE, str(path))
        with pytest.raises(TimitidError, match=cause):
            timitid.train(voices, tmp_path / "m.h5")
    assert not (tmp_path / "m.h5").exists()


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    monkeypatch.setenv(embedding.VARIABLE, str(path := tiny_network(tmp_path / "tiny.onnx")))
    return path


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({}, "cosine"),
        ({"size": 4}, "voiceprint"),
        ({"rate": 8000}, "voiceprint"),
        ({"features": "embedding", "label": "sex"}, "cosine"),
        ({"label": "sex"}, "gmm"),  # with no hub, and perhaps no PyTorch
        ({"label": "language"}, "voiceprint"),
        ({"model": "plda"}, "plda"),
    ],
)
def test_what_train_chooses(tiny, voices, tmp_path, options, model):
    timitid.train({"a": voices / "voice0001"}, tmp_path / "m.h5", **options)
    assert timitid.Trained.load(tmp_path / "m.h5").model.name == model


def test_a_model_file_has_no_audio_and_takes_only_its_own_network(tiny, voices, tmp_path):
    timitid.train(voices, path := tmp_path / "m.h5")
    assert not any("samples" in name for name in stored(path))
    short = timitid.identify(path, (speech(0, 0.1), 16000))
    assert short["problem"][0].startswith("too short")
    other = onnx.load(tiny)
    other.doc_string = "trained further"
    onnx.save(other, tiny)
    with pytest.raises(TimitidError, match="another network"):
        timitid.identify(path, voices / "voice0001")
    with pytest.raises(TimitidError, match="another network"):
        timitid.enroll(path, "new", (speech(9, 3), 16000))


def test_enrolling_one_by_one_embeds_only_the_new_speech(tiny, voices, tmp_path, monkeypatch):
    people = {name: sorted((voices / name).iterdir()) for name in ("voice0001", "voice0002")}
    timitid.train(people, tmp_path / "whole.h5")
    calls, rows = [], embedding.Embedding.rows
    monkeypatch.setattr(embedding.Embedding, "rows", lambda *a: calls.append(1) or rows(*a))
    for name, own in reversed(people.items()):
        timitid.enroll(tmp_path / "grown.h5", name, own)
    np.testing.assert_equal(stored(tmp_path / "whole.h5"), stored(tmp_path / "grown.h5"))
    assert len(calls) == 2 * 12  # with the telephone copies


@pytest.mark.parametrize("model", ["cosine", "plda", "linear"])
@pytest.mark.parametrize("features", ["embedding", "mfcc"])
@pytest.mark.parametrize("settings", [{}, {"max_speech": 5}, {"max_speech": 0, "vad": False}])
def test_a_sweep_measures_what_train_ships(tiny, memos, tmp_path, model, features, settings):
    same_scores(memos, model, tmp_path, size=1, features=features, **settings)


def test_embeddings_are_stored_for_later_cells_and_other_folds(tiny, voices, tmp_path, monkeypatch):
    options = {"features": "embedding", "folds": 3, "resplit": True, "out": tmp_path / "run"}
    timitid.sweep(voices, **options)
    monkeypatch.setattr(embedding.Embedding, "rows", None)
    report = timitid.sweep(voices, asnorm=[0, 3], **options)
    assert report.results["model"].tolist() == ["cosine"] * 2
    assert all(np.isfinite(each.matrix).all() for each in Run.load(tmp_path / "run").scores())


@pytest.fixture
def hub(tmp_path):
    """A hub on loopback with one network, and `train` in a process that is pointed at it."""
    content = tiny_network(tmp_path / "served.onnx").read_bytes()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path.endswith(".onnx") else 404)
            self.send_header(
                "X-Repo-Commit", self.path.split("/")[-2].ljust(40, "0").replace("main", "aaaa")
            )
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def train_through(port, cache, monkeypatch, *arguments):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    for name, value in {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HUB_CACHE": cache}.items():
        monkeypatch.setenv(name, str(value))
    shown = subprocess.run(line("train", *arguments), capture_output=True, text=True, timeout=60)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return shown


def test_downloads(hub, voices, tmp_path, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = unused.getsockname()[1]
    (tmp_path / "file").touch()
    named, port = ["--set", "network=Some/one/Net.onnx"], hub.server_port
    for place, cache, options, said, model in [
        (port, "a", named, "Downloading", "cosine"),
        (closed, "a", named, "personal data", "cosine"),
        (closed, "b", named, "no connection", None),
        (closed, "b", [], "no connection", "voiceprint"),
        (port, "file", named, "Cannot put the network in", None),
        (port, "b", [], "does not match its digest", "voiceprint"),
    ]:
        (out := tmp_path / "m.h5").unlink(missing_ok=True)
        arguments = voices / "voice0001", "--out", out, *options
        shown = train_through(place, tmp_path / cache, monkeypatch, *arguments)
        assert said in shown.stderr and "Traceback" not in shown.stderr
        assert (timitid.Trained.load(out).model.name if out.exists() else None) == model
    assert "Apache-2.0" in shown.stderr


def test_identify_takes_corpora_and_counts_what_is_right(voices, tmp_path, caplog):
    timitid.train(voices, path := tmp_path / "m.h5", model="linear", features="mfcc")
    table = pd.read_csv(voices / "manifest.csv")
    table["path"] = [str(voices / each) for each in table["path"]]
    tests = table[table["split"] == "test"].drop(columns="split")
    (kaldi_folder := tmp_path / "kaldi").mkdir()
    for name, column in ("wav.scp", "path"), ("utt2spk", "speaker"):
        (kaldi_folder / name).write_text("".join(f"u{n} {x}\n" for n, x in tests[column].items()))
    for each in tests.itertuples():
        (tmp_path / "folders" / each.speaker).mkdir(parents=True, exist_ok=True)
        shutil.copy(each.path, tmp_path / "folders" / each.speaker)
    nearest = timitid.identify(path, tests["path"])["nearest"]
    said = f"of 12. The nearest label is right in {np.sum(nearest == tests['speaker'].values)}."
    for corpus in (
        voices / "manifest.csv",
        table,
        kaldi_folder,
        tmp_path / "folders",
        tests[["path"]],
    ):
        caplog.clear()
        assert timitid.identify(path, corpus)["nearest"].tolist() == nearest.tolist()
        assert (said in caplog.text) == (corpus is not None and np.size(corpus) != 12)


def test_a_corpus_is_answered_in_its_own_order(voices, tmp_path):
    timitid.train(voices, tmp_path / "m.h5", model="linear", features="mfcc")
    paths = [str(voices / f"voice000{n}/0{take}.wav") for take, n in enumerate((2, 1, 2), 1)]
    table = pd.DataFrame({"path": paths, "speaker": ["b", "a", "b"]})
    assert timitid.identify(tmp_path / "m.h5", table)["path"].tolist() == paths


def test_the_embeddings_are_pytorchs(data, network):
    for path, count, *expected in pd.read_csv(network.with_name("campplus-expected.csv")).values:
        samples = timitid.read_audio(data / path).samples[:count]
        (found,) = timitid.extract((samples, 16000), "embedding")
        assert found @ expected / np.linalg.norm(found) / np.linalg.norm(expected) >= 0.999


@pytest.mark.parametrize("seconds", [0.125, 0.34, 2.02, 4.4])
def test_our_kernels_give_onnx_runtimes_embedding(network, data, seconds):
    samples, rate = timitid.read_audio(data / "meetings/trn03.flac", 2, 2 + seconds)
    ours, exact = (timitid.extract((samples, rate), "embedding", exact=e)[0] for e in (False, True))
    assert np.linalg.norm(ours - exact) < 0.02 * np.linalg.norm(exact)
    assert np.array_equal(ours, exact) != HAS_PAIRS


def test_a_network_that_only_resembles_cam_is_left_to_onnx_runtime(network, tmp_path):
    other = onnx.load(network)
    next(n for n in other.graph.node if n.op_type == "Sigmoid").op_type = "Tanh"
    onnx.save(other, path := tmp_path / "other.onnx")
    found = (
        timitid.extract((speech(1), 16000), "embedding", network=path, exact=e) for e in (0, 1)
    )
    assert np.array_equal(*found)
