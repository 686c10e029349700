"""`sweep`, `train` and `fit` take one path, and what they store is whole."""

import inspect
import json
import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from commands import run
from numpy.testing import assert_allclose, assert_array_equal
from recordings import save, speech, stored
from test_sweep import VQ, matrices
from threadpoolctl import threadpool_info

import timitid
from timitid.corpora.reading import read_corpus
from timitid.features.mfcc import Mfcc
from timitid.models.vq import Vq
from timitid.parallel import threads
from timitid.settings import setting
from timitid.store.run import Run

RATE = 16000


def same_scores(corpus, model, folder, size=4, **settings):
    timitid.train(corpus, folder / "m.h5", model=model, size=size, **settings)
    trained = timitid.Trained.load(folder / "m.h5")
    values = trained.model.values() | trained.features.values()
    timitid.sweep(corpus, model=model, features=trained.features.name, out=folder / "run", **values)
    (scores,) = Run.load(folder / "run").scores()
    clips = [timitid.read_audio(corpus / path) for path in scores.path]
    front_end = trained.features
    with threads(1):  # BLAS's own threads would change the last digit
        vectors = [front_end.extract(front_end.samples(clip)).vectors for clip in clips]
        assert_array_equal(scores.matrix, trained.score(vectors))
    assert_allclose(timitid.identify(trained, clips)["score"], scores.matrix.max(1), atol=6e-4)
    assert scores.train_vectors == trained.parameters.training["vectors"].sum()


@pytest.mark.parametrize("model", ["seg", "shmm1", "shmm2", "vq", "gmm", "voiceprint"])
@pytest.mark.parametrize("settings", [{}, {"vad": False, "max_speech": 0}], ids=["usual", "plain"])
def test_a_sweep_measures_what_train_ships(memos, tmp_path, model, settings):
    same_scores(memos, model, tmp_path, **settings)


@pytest.mark.parametrize("settings", [{"max_speech": 5}, {"vad": False}, {"max_speech": 0}])
def test_under_any_cap_and_vad(memos, tmp_path, settings):
    same_scores(memos, "gmm", tmp_path, **settings)


def test_also_where_the_band_is_narrowed(own_voices, tmp_path):
    for path in own_voices.glob("voice0002/*.wav"):
        save(path, soxr.resample(soundfile.read(path)[0], RATE, 8000), 8000)
    same_scores(own_voices, "voiceprint", tmp_path)
    assert timitid.Trained.load(tmp_path / "m.h5").features.rate < 8000


def test_only_the_voiceprint_is_swept_with_trains_defaults(voices, tmp_path):
    timitid.sweep(voices, model="vq,voiceprint", size=4, out=tmp_path)
    settings = [scores.settings for scores in Run.load(tmp_path).scores()]
    assert [(each["vad"], each["max_speech"]) for each in settings] == [(False, 0), (True, 180)]
    audio = sum(path.stat().st_size for path in voices.glob("*/*.wav"))
    assert sum(path.stat().st_size for path in tmp_path.glob("features/*")) < audio / 4


def test_times_survive_vad():
    samples = np.r_[np.zeros(2 * RATE), speech(0, 2), np.zeros(3 * RATE), speech(1, 2)]
    samples = (samples + np.random.default_rng(0).normal(0, 1e-4, len(samples))).astype("f4")
    whole, cut = (Mfcc(vad=vad).extract(samples) for vad in (False, True))
    assert len(cut.vectors) < 0.6 * len(whole.vectors) and cut.frames == whole.frames
    alike = np.isclose(cut.vectors, whole.vectors[cut.positions], atol=1e-3).all(axis=1)
    assert (~alike).sum() <= 4  # those across the cuts


@pytest.mark.parametrize("model", ["voiceprint", "vq"])
def test_loading_and_saving_loses_nothing(voices, tmp_path, model):
    people = {"a": voices / "voice0001", "b": voices / "voice0002"}
    path = tmp_path / "m.h5"
    timitid.train(people, path, model=model, size=4, background={"c": voices / "voice0003"})
    before, loaded = stored(path), timitid.Trained.load(path)
    speech_before = stored(beside := tmp_path / "m.recorded-speech.h5")
    path.unlink()
    beside.unlink()
    loaded.save(path)
    np.testing.assert_equal(stored(beside), speech_before)
    np.testing.assert_equal(stored(path), before)


def test_a_stored_voiceprint_keeps_its_own_design(voices, tmp_path, monkeypatch):
    timitid.train(voices, tmp_path / "m.h5", size=4)
    before = timitid.identify(tmp_path / "m.h5", voices / "voice0001")
    monkeypatch.setattr(timitid.FEATURES["supervector"], "designed", None)
    after = timitid.identify(timitid.Trained.load(tmp_path / "m.h5"), voices / "voice0001")
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize(
    ("column", "values", "task"),
    [
        ("speaker", "abcd", "people"),
        ("name", "ABCD", "people"),
        ("gender", "fmfm", "groups"),
        ("sex", "fmfm", "groups"),
        ("age_band", "1234", "groups"),
        ("team", "xxyy", "groups"),
        ("language", "wxyz", "speech"),
    ],
)
def test_the_task_is_resolved_with_the_corpus(voices, column, values, task):
    paths = sorted(voices.glob("*/01.wav"))[:4]
    table = pd.DataFrame({"path": paths, "speaker": list("abcd"), "sex": "f", column: list(values)})
    assert read_corpus(table, column).task == task
    assert read_corpus(table, column, "Speech").task == "speech"


@pytest.mark.parametrize(
    ("options", "task"),
    [({"label": "gender"}, "groups"), ({"label": "sex", "task": "people"}, "people")],
)
def test_the_task_is_stored_and_only_people_have_strangers(voices, tmp_path, options, task):
    people = {"f": voices / "voice0001", "m": voices / "voice0002"}
    timitid.train(people, tmp_path / "m.h5", size=4, **options)
    trained = timitid.Trained.load(tmp_path / "m.h5")
    assert (trained.recipe.task, bool(trained.calibration)) == (task, task == "people")


def test_people_under_another_name_are_split_as_speakers_are(voices):
    table = read_corpus(voices).table
    table = table[["path", "speaker"]].assign(name=table["speaker"].str.upper())
    one, other = (timitid.sweep(table, label=label, **VQ).results for label in ("speaker", "name"))
    assert one["correct"].item() == other["correct"].item() > 0


def test_a_setting_holds_text_as_it_is(voices, tmp_path, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Named(Vq):
        name = "named"
        source: str = setting("")

    monkeypatch.setitem(timitid.MODELS, "named", Named)
    texts = ["Nets/A.onnx", "nets/a.onnx", "a,b"]
    report = timitid.sweep(voices, model="named", size=2, source=texts, out=tmp_path)
    assert report.results["source"].tolist() == texts
    kept = (timitid.Trained.load(path).model.source for path in tmp_path.glob("models/*.h5"))
    assert sorted(kept) == sorted(texts)


def test_two_noises_of_one_name_are_two_conditions(voices, tmp_path):
    noises = [save(tmp_path / name / "n.wav", speech(seed)) for seed, name in enumerate("ab")]
    report = timitid.sweep(voices, condition=[f"noise:{path}:10" for path in noises], **VQ)
    assert report.results["condition"].tolist() == ["noise:a/n.wav:10", "noise:b/n.wav:10"]
    assert all(name in str(report) for name in report.results["condition"])


def test_a_cell_that_two_grids_share_is_reported_under_both(voices, tmp_path):
    grids = [{"title": "Small", "size": [1, 4]}, {"title": "Large", "size": [4, 8]}]
    report = timitid.sweep(voices, config={"model": "vq", "grid": grids}, out=tmp_path)
    small, large = str(report).split("Large")
    for part, sizes in (small, ["1", "4"]), (large, ["4", "8"]):
        rows = part.split("Accuracy (%)")[1].split("Marks:")[0].splitlines()[3:]
        assert [row.split()[0] for row in rows] == sizes
    assert len(report.results) == len(matrices(tmp_path)) == 3


def test_every_path_may_start_at_home(tmp_path, monkeypatch):
    for name in ("home", "here"):
        (tmp_path / name).mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "here")
    timitid.write_voices("~/v", 2, train=2, test=1, seconds=1.5)
    (tmp_path / "home/c.toml").write_text('model = "seg"\nsize = 2')
    clip, model = "~/v/voice0001/01.wav", "~/run/models/seg-mfcc-2.h5"
    timitid.corpus("~/v")
    timitid.sweep("~/v", config="~/c.toml", condition=f"noise:{clip}:9", out="~/run")
    timitid.report("~/run", out="~/paper")
    timitid.train({"a": "~/v/voice0001"}, "~/m.h5", size=2)
    timitid.enroll("~/m.h5", "b", "~/v/voice0002")
    timitid.Trained.load("~/m.h5").save("~/copy.h5")
    timitid.inspect(model, label="voice0001", out="~/label.png")
    timitid.analyze(clip, model=model, out="~/analysis")
    assert len(timitid.extract(clip)) and timitid.read_audio(clip).rate == RATE
    assert timitid.identify("~/copy.h5", clip)["nearest"][0] == "a"
    assert not list((tmp_path / "here").iterdir())


def test_overlapping_calls_restore_the_blas_threads():
    entered, left = threading.Event(), threading.Event()

    def second():
        with threads(1):
            entered.set()
            left.wait()

    def first():
        with threads(1):
            other.start()
            entered.wait()

    before, other = threadpool_info(), threading.Thread(target=second)
    (one := threading.Thread(target=first)).start()
    one.join()
    left.set()
    other.join()
    assert threadpool_info() == before


def test_labels_that_a_beam_drops_are_no_matches(voices, tmp_path):
    timitid.train(voices, tmp_path / "m.h5", model="seg", size=2, beam=1)
    shown = run("identify", tmp_path / "m.h5", voices / "voice0001", "--format", "json")
    rows = json.loads(shown.stdout, parse_constant=pytest.fail)
    assert min(len(row["matches"]) for row in rows) == 1


def test_every_public_function_has_a_signature():
    functions = filter(inspect.isfunction, (getattr(timitid, name) for name in timitid.__all__))
    assert all(inspect.signature(function).parameters for function in functions)
