"""Files of store format 1, made from synthetic voices. Every later version must open them whole.

`run/` is a sweep of every model at 8 kHz, and `trained.h5` comes from `train`. Never make these
files again: a new format gets a new folder.
"""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose
from recordings import stored

import timitid
from timitid.store.run import Run

FILES = Path(__file__).with_name("format1")


@pytest.fixture
def clip(tmp_path):
    """The run's first trial, synthesised again."""
    voices = timitid.write_voices(tmp_path / "then", 1, train=2, test=1, seconds=1.5).parent
    path = voices / "voice0001" / "03.wav"
    soundfile.write(path, soxr.resample(soundfile.read(path)[0], 16000, 8000), 8000)
    return path


def test_the_run_reports_what_it_reported_then():
    now, then = timitid.report(FILES / "run").results, pd.read_csv(FILES / "run" / "results.csv")
    columns = ["cell", "correct", "trials", "train_vectors", "test_vectors", "parameters", "eer"]
    pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False)
    assert set(now["model"]) == {"seg", "shmm1", "shmm2", "vq", "gmm", "voiceprint"}


def test_each_model_scores_as_it_scored_then(clip):
    for scores in Run.load(FILES / "run").scores():
        model = timitid.Trained.load(FILES / "run" / "models" / f"{scores.name}.h5")
        vectors = model.features.extract(timitid.read_audio(clip).samples).vectors
        assert model.labels == scores.labels.tolist()
        assert_allclose(model.score(vectors)[0], scores.matrix[0], rtol=2e-3, atol=2e-3)


def test_the_trained_file_identifies_and_takes_another_label(clip, tmp_path):
    path = shutil.copy(FILES / "trained.h5", tmp_path)
    (found,) = timitid.identify(path, clip, closed_set=True).itertuples()
    assert (found.label, found.score) == ("voice0001", pytest.approx(5.92, abs=0.02))
    other = timitid.write_voices(tmp_path / "voices", 1, seed=9, train=1, test=0).parent
    audio = stored(path)["attached/samples"]
    kept = timitid.enroll(path, "other", other)
    assert "attached/samples" not in stored(path)
    chunks = timitid.Trained.load(path).enrolment.chunks
    assert_allclose(np.hstack([each.samples for each in chunks if each.label != "other"]), audio)
    assert kept["label"].tolist() == ["other", "voice0001", "voice0002"]


def test_a_file_with_a_verifier_and_a_background_answers_as_it_did(tmp_path):
    voices = timitid.write_voices(tmp_path / "voices", 5, train=2, test=1, seconds=1.5).parent
    old, new = FILES.with_name("released") / "0.1.0-gmm-with-background.h5", tmp_path / "new.h5"
    timitid.Trained.load(old).save(new)
    for path in (old, new):
        found = timitid.identify(path, sorted(voices.glob("*/03.wav")))
        assert found["status"].tolist() == ["unknown"] * 5
        assert_allclose(found["score"], [-18.696, -16.506, -19.96, -17.77, -20.547], atol=0.005)
        verifier = timitid.Trained.load(path).verifier
        likeness = timitid.identify(verifier, found["path"])["matches"].str["a"]
        assert_allclose(likeness, [2.33, -0.846, -0.144, -0.832, 2.57], atol=0.005)
    timitid.enroll(new, "x3", voices / "voice0003")
    grown = timitid.Trained.load(new)
    assert (grown.labels, len(grown.verifier.parameters.shared["clean"])) == (["a", "b", "x3"], 2)


def test_a_runs_config_still_repeats_it(voices):
    config = tomllib.loads(Run.load(FILES / "run").config)
    assert len(timitid.sweep(voices, config=config).results) == 7
