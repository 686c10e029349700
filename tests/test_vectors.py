"""Vectors out by `extract`, in as `stored`, and through scikit-learn."""

import json
import pickle
import shutil

import h5py
import kaldiio
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import timitid
from timitid import TimitidError
from timitid.store import vectors

OUTSIDE = {"h5": h5py.File, "npz": np.load, "scp": lambda path: kaldiio.load_scp(str(path))}


@pytest.mark.parametrize("suffix", OUTSIDE)
def test_other_tools_read_what_is_extracted_and_a_sweep_needs_no_audio(
    own_voices, tmp_path, suffix
):
    heard = timitid.sweep(own_voices, model="vq", features="lsf", size=8, rate=8000).trials
    written = timitid.extract_corpus(
        own_voices, out := tmp_path / f"x.{suffix}", features="lsf", rate=8000
    )
    expected = timitid.extract(own_voices / (name := written["name"][3]), "lsf", rate=8000)
    np.testing.assert_array_equal(OUTSIDE[suffix](out)[name], expected)
    assert json.loads(next(tmp_path.glob("x.*.json")).read_text())["rate"] == 8000
    for folder in own_voices.glob("voice*"):
        shutil.rmtree(folder)
    stored = timitid.sweep(own_voices, model="vq", size=8, vectors=out)
    pd.testing.assert_series_equal(stored.trials["margin"], heard["margin"])
    assert "could not run" in str(stored)


def test_extract_resumes_and_replaces_only_its_own(voices, tmp_path):
    timitid.extract_corpus(voices, out := tmp_path / "x.npz")
    made = out.stat().st_mtime_ns
    timitid.extract_corpus(voices, out)
    assert out.stat().st_mtime_ns == made
    timitid.extract_corpus(voices, out, cepstra=5)
    assert np.load(out)["voice0001/01.wav"].shape[1] == 5
    np.savez(out, mine=np.ones(3))
    with pytest.raises(TimitidError, match="has changed since"):
        timitid.extract_corpus(voices, out)
    assert list(np.load(out)) == ["mine"]


def test_kaldis_forms_and_a_table(tmp_path):
    named = {"a": np.float32([[0, 1.5], [2, 3]]), "b": np.float32([[4, 5], [6, 7]])}
    for options in {"text": True}, {"compression_method": 2}, {}:
        kaldiio.save_ark(str(tmp_path / "x.ark"), named, scp=str(tmp_path / "x.scp"), **options)
        for name in "x.ark", "x.scp":
            np.testing.assert_allclose(vectors.read(tmp_path / name)["a"], named["a"], atol=0.02)
    np.savez(tmp_path / "x.npz", names=["a", "b"], embeddings=named["b"])
    assert vectors.read(tmp_path / "x.npz")["b"].tolist() == [6, 7]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled_and_no_command_is_run(tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.savez(tmp_path / "x.npz", a=np.array([trap], object))
    (tmp_path / "x.ark").write_bytes(b"a PKL" + pickle.dumps(trap))
    (tmp_path / "x.scp").write_text(f"a {tmp_path / 'x.ark'}:2\n")
    (tmp_path / "pipe.scp").write_text(f"a touch {trap.path} |\n")
    for name in "x.npz", "x.ark", "x.scp", "pipe.scp":
        with pytest.raises(TimitidError, match=r"pickled|other than numbers|runs none"):
            timitid.sweep(tmp_path / name)
    assert not trap.path.exists()


def test_missing_names_widths_and_nan_are_named_at_once(tmp_path):
    table = pd.DataFrame({"utterance": list("abcdef"), "speaker": list("xxxyyy")})
    np.savez(tmp_path / "x.npz", a=[1.0, 2], b=[3.0, 1], c=[1.0, 2, 3], d=[np.nan, 1], e=[0.0, 1])
    with pytest.raises(TimitidError, match=r"No vectors.*\(f\).*width 2.*\(c\).*NaN.*\(d\)"):
        timitid.sweep(table, vectors=tmp_path / "x.npz")


@pytest.mark.parametrize("model", ["cosine", "plda", "linear", "vq", "gmm"])
def test_a_model_in_a_scikit_learn_pipeline(model):
    random, y = np.random.default_rng(0), np.repeat([10, 2, 7], 20)
    X = 3 * random.normal(size=(11, 8))[y] + random.normal(size=(60, 8))
    pipeline = make_pipeline(StandardScaler(), timitid.Classifier(model, size=1))
    assert cross_val_score(pipeline, X, y).mean() > 0.95
    assert cross_val_score(pipeline, X, y == 7, scoring="roc_auc").mean() > 0.95


def test_a_grid_search_over_frames_and_over_recordings(voices):
    paths = sorted(voices.glob("*/*.wav"))[:18]
    y = [path.parent.name for path in paths]
    grid = {"model": ["shmm1", "vq"], "size": [1, 8]}
    found = [
        GridSearchCV(timitid.Classifier("vq"), grid, cv=2).fit(X, y)
        for X in (paths, list(map(timitid.extract, paths)))
    ]
    np.testing.assert_array_equal(*(each.cv_results_["mean_test_score"] for each in found))
    assert found[0].best_score_ > 0.9 and found[0].predict(paths[:1]) == y[:1]
    assert timitid.Classifier("voiceprint", size=8).fit(paths[::2], y[::2]).score(paths, y) > 0.8
