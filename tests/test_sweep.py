"""Sweeps through the Python API and the command, on synthetic voices."""

import shutil
import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from commands import run
from numpy.testing import assert_array_equal

import timitid
from timitid.corpora.timit import FOLDERS
from timitid.store import container
from timitid.store.run import Run

VQ = {"model": "vq", "size": 4}


def matrices(folder):
    return {scores.name: scores.matrix for scores in Run.load(folder).scores()}


def test_a_sweep_gives_what_the_steps_give_by_hand(voices, tmp_path):
    report = timitid.sweep(voices, model="shmm2", features="event-targets", size=3, out=tmp_path)
    table = pd.read_csv(voices / "manifest.csv")
    table["vectors"] = [timitid.extract(voices / path, "event-targets") for path in table["path"]]
    train, test = table[table["split"] == "train"], table[table["split"] == "test"]
    model = timitid.fit(dict(train.groupby("speaker")["vectors"].agg(list)), "shmm2", size=3)
    scores = model.score(list(test["vectors"]))
    assert_array_equal(matrices(tmp_path)["shmm2-event-targets-3"], scores)
    stored = timitid.Trained.load(tmp_path / "models" / "shmm2-event-targets-3.h5")
    assert_array_equal(stored.score(list(test["vectors"])), scores)
    (row,) = report.results.itertuples()
    assert row.correct == np.sum(np.array(model.labels)[scores.argmax(1)] == test["speaker"])
    assert (row.train_vectors, row.test_vectors) == tuple(
        side["vectors"].map(len).sum() for side in (train, test)
    )


def test_any_model_takes_any_features_with_the_same_result_on_any_threads(voices, tmp_path):
    grid = {"features": "mfcc,lsf,event-lsf,event-targets", "size": 3}
    for jobs in (1, 3):
        results = timitid.sweep(voices, jobs=jobs, out=tmp_path / str(jobs), **grid).results
    assert len(results) == 20 and results["accuracy"].min() > 30
    np.testing.assert_equal(matrices(tmp_path / "1"), matrices(tmp_path / "3"))


def test_the_split_and_config_repeat_a_run(voices, tmp_path):
    first, again = tmp_path / "first", tmp_path / "again"
    options = [
        "--model",
        "seg,vq",
        "--size",
        "2",
        "--set",
        "points=3,4",
        "--set",
        "Drop-Silence=40",
    ]
    options += ["--condition", "clean,white:10", "--folds", "2", "--resplit", "--seed", "5"]
    assert run("sweep", voices, *options, "--out", first).returncode == 0
    shown = run("sweep", first / "split.csv", "--config", first / "config.toml", "--out", again)
    assert "synthetic" in shown.stdout
    assert len(matrices(first)) == 6
    np.testing.assert_equal(matrices(first), matrices(again))
    grids = tomllib.loads((first / "config.toml").read_text())["grid"]
    assert set(grids[0]) >= {*timitid.MODELS["seg"].names(), *timitid.FEATURES["mfcc"].names()}
    assert {"points", "condition"} < set(pd.read_csv(first / "results.csv"))
    assert len(list((first / "models").iterdir())) == 6  # two folds, whatever the conditions


def test_conditions_touch_only_the_test_audio(voices, tmp_path):
    results = timitid.sweep(voices, condition="clean,white:0,first:1", out=tmp_path, **VQ).results
    clean, noisy, short = results.itertuples()
    assert clean.train_vectors == noisy.train_vectors == short.train_vectors
    assert noisy.accuracy < clean.accuracy and short.test_vectors < 0.6 * clean.test_vectors
    timitid.sweep(voices, condition="white:0", out=tmp_path / "alone", **VQ)
    name = "vq-mfcc-4-white=0"
    assert_array_equal(matrices(tmp_path / "alone")[name], matrices(tmp_path)[name])


def test_no_fold_trains_on_what_it_tests(voices, tmp_path):
    timitid.sweep(voices, model="vq", size=4, folds=3, out=tmp_path)
    split = pd.read_csv(tmp_path / "split.csv")
    split["vectors"] = [timitid.extract(tmp_path / path) for path in split["path"]]
    (scores,) = Run.load(tmp_path).scores()
    for fold in (1, 2, 3):
        stored = timitid.Trained.load(tmp_path / "models" / f"vq-mfcc-4-fold{fold}.h5")
        others = split[split["fold"] != fold].groupby("speaker")["vectors"].agg(list)
        model, tested = timitid.fit(dict(others), "vq", size=4), split["fold"] == fold
        assert_array_equal(stored.parameters["codewords"], model.parameters["codewords"])
        assert_array_equal(scores.matrix[tested], model.score(list(split["vectors"][tested])))


def test_cells_that_cannot_be_trained_are_named_first_and_the_others_run(voices, tmp_path):
    options = ["--model", "vq,seg", "--size", "2,1000", "--set", "min_duration=2,9"]
    shown = run("sweep", voices, *options, "--set", "max_duration=12", "--out", tmp_path)
    assert shown.returncode == 0
    assert "Skipping vq-mfcc-1000: size 1000 needs 1,000 vectors" in shown.stderr
    assert "max_duration must be at least 17" in shown.stderr
    assert sorted(matrices(tmp_path)) == ["seg-mfcc-2-max_duration=12", "vq-mfcc-2"]


def test_unusable_and_awkward_recordings(own_voices, tmp_path):
    time = np.arange(16000)
    (own_voices / "voice0001" / "01.wav").write_bytes(b"not audio")
    (own_voices / "voice0001" / "06.wav").unlink()
    soundfile.write(own_voices / "voice0002" / "01.wav", 0.5 * np.sin(time * 0.2), 16000)
    soundfile.write(own_voices / "voice0002" / "06.wav", np.sin(time[:700] ** 2.0) / 2, 16000)
    report = timitid.sweep(own_voices, size=3, window=[0.03, 0.05], out=tmp_path / "run")
    assert (report.results["trials"] == 12).all()
    assert report.results.groupby("window")["unusable"].unique().map(list).tolist() == [[1], [2]]
    assert not report.trials.query("problem != ''")["correct"].any()
    assert [name for name, _ in Run.load(tmp_path / "run").problems] == [
        "voice0001/01.wav",
        "voice0001/06.wav",
    ]


def test_a_narrow_corpus_is_analysed_in_its_own_band(own_voices, tmp_path):
    for path in own_voices.glob("*/*.wav"):
        soundfile.write(path, soxr.resample(soundfile.read(path)[0], 16000, 8000), 8000)
    report = timitid.sweep(own_voices, rate=[8000, 16000], out=tmp_path / "run", **VQ)
    assert report.results["rate"].tolist() == [8000]
    assert "repeats another cell" in Run.load(tmp_path / "run").skipped["vq-mfcc-4"]


def test_other_labels_get_a_front_end_that_suits_them(voices):
    assert timitid.sweep(voices, **VQ).results["dimension"].item() == 12
    by_sex = {"label": "sex", "resplit": True, **VQ}
    assert timitid.sweep(voices, **by_sex).results["dimension"].item() == 30
    assert timitid.sweep(voices, cepstra=12, **by_sex).results["dimension"].item() == 12


def test_reproduce_takes_each_papers_speakers_from_a_full_timit(tmp_path):
    random, folders = np.random.default_rng(0), FOLDERS["afify"] | FOLDERS["nguyen"]
    sentences = ["SA1", "SA2", "SI1", "SI2", "SI3", "SX1", "SX2", "SX3", "SX4", "SX5"]
    for index, (folder, speakers) in enumerate((folders | {"test/dr2": 26}).items()):
        for number in range(speakers):
            home = (
                tmp_path
                / "TIMIT"
                / folder.upper()
                / f"M{'ABCD'[index]}{chr(65 + number // 10)}X{number % 10}"
            )
            home.mkdir(parents=True)
            for sentence in sentences:
                samples = random.normal(0, 0.1, 7000)
                soundfile.write(home / f"{sentence}.WAV", samples, 16000, "PCM_16", format="NIST")
    results = timitid.reproduce(tmp_path / "TIMIT", out=tmp_path / "run").results
    sizes = results.groupby(results["model"] == "vq")[["labels", "trials"]].max()
    assert sizes.to_numpy().tolist() == [[114, 228], [49, 98]]
    assert results.query("model == 'shmm2' and size == 8")["paper"].item() == 99.2
    assert "other data" not in (tmp_path / "run" / "report.md").read_text()


def test_the_demo_is_marked_synthetic_and_its_cells_differ(tmp_path):
    shown = run("demo", "--out", tmp_path)
    results = pd.read_csv(tmp_path / "results.csv")
    assert len(results) == 21 and results["accuracy"].nunique() > 5
    assert results["accuracy"].min() > 50
    for text in (shown.stdout, *((tmp_path / n).read_text() for n in ("report.md", "report.html"))):
        assert "synthetic" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "svm"], "'svm' is not a model"),
        (["--features", "mfc"], "did you mean mfcc?"),
        (["--set", "pionts=3"], "did you mean points?"),
        (["--set", "points"], "KEY=VALUES"),
        (["--set", "points="], "needs a value"),
        (["--set", "out=x"], "by its own option"),
        (["--model", "vq", "--set", "points=3"], "would change nothing"),
        (["--size", "2.5"], "size must be a whole number"),
        (["--size", "0"], "size must be a whole number from 1"),
        (["--set", "emphasis=nan"], "emphasis must be a number from 0 to 1"),
        (["--size", ",".join(map(str, range(1, 900)))], "the limit is 2,000"),
        (["--model", "vq", "--size", "4000"], "No cell can be trained"),
        (["--config", "nowhere.toml"], "Cannot read nowhere.toml"),
        (["--config", sys.executable], "is not a TOML file"),
        (["--condition", "loud"], "is not a condition"),
        (["--jobs", "0"], "jobs must be at least 1"),
    ],
)
def test_a_mistake_gets_one_sentence(voices, tmp_path, options, cause):
    shown = run("sweep", voices, "--out", tmp_path, *options)
    assert shown.returncode == 1 and not shown.stdout and "Traceback" not in shown.stderr
    assert cause in shown.stderr.splitlines()[-1]


def test_damaged_and_newer_model_files_are_named(voices, tmp_path, monkeypatch):
    timitid.sweep(voices, out=tmp_path, **VQ)
    path = tmp_path / "models" / "vq-mfcc-4.h5"
    model, whole = timitid.Trained.load(path), path.read_bytes()
    for place in range(0, len(whole), 41):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            np.testing.assert_equal(timitid.Trained.load(path).parameters, model.parameters)
        except timitid.TimitidError as error:
            assert str(path) in str(error)
    with monkeypatch.context() as later:
        later.setattr(container, "FORMAT_VERSION", 99)
        model.save(path)
    with pytest.raises(timitid.TimitidError, match="store format 99, newer"):
        timitid.Trained.load(path)


def test_help_imports_neither_numba_nor_pandas():
    line = [sys.executable, "-X", "importtime", "-m", "timitid", "sweep", "--help"]
    imports = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    assert "typer" in imports and "numba" not in imports and "pandas" not in imports


def test_a_moved_corpus_keeps_its_cells(own_voices, tmp_path):
    timitid.sweep(own_voices, out=tmp_path / "run", **VQ)
    scores = tmp_path / "run" / "scores" / "vq-mfcc-4.h5"
    written = scores.stat().st_mtime_ns
    timitid.sweep(shutil.copytree(own_voices, tmp_path / "copy"), out=tmp_path / "run", **VQ)
    assert scores.stat().st_mtime_ns == written


def test_a_label_that_its_fold_did_not_train_is_never_chosen(voices, tmp_path):
    table = pd.read_csv(voices / "manifest.csv").drop(columns="split")
    table["path"], table["fold"] = [voices / p for p in table["path"]], table.index % 2
    table.loc[table["speaker"] == "voice0001", "fold"] = 0
    timitid.sweep(table, out=tmp_path, **VQ)
    untrained = matrices(tmp_path)["vq-mfcc-4"] == -np.inf
    assert untrained[:, 0].tolist() == (table["fold"] == 0).tolist() and not untrained[:, 1:].any()
