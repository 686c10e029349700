import csv
import io
import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pandas as pd
import pytest
import soxr
from commands import line, run
from recordings import encode, save, stored

import timitid
from timitid import TimitidError
from timitid.audio.voices import Voice
from timitid.pipeline import enrolment

RATE = 16000
NAMES = ["ann", "bob", "cy"]


@pytest.fixture(scope="module")
def voices():
    """Seven clips each: six to enrol, and one to identify."""
    random = np.random.default_rng(4)
    drawn = {name: Voice.draw(random, "FM"[n % 2]) for n, name in enumerate([*NAMES, "di", "ed"])}
    return {n: [(voice.speak(random, 3.0), RATE) for _ in range(7)] for n, voice in drawn.items()}


@pytest.fixture(scope="module")
def folder(voices, tmp_path_factory):
    root = tmp_path_factory.mktemp("people")
    for name, clips in voices.items():
        for number, (samples, _) in enumerate(clips[:6] if name in NAMES else []):
            save(root / "enrol" / name / f"{number}.wav", samples)
        save(root / "new" / f"{name}.wav", clips[6][0])
    timitid.train(root / "enrol", root / "model.h5")
    return root


@pytest.fixture
def model(folder, tmp_path):
    shutil.copy(folder / "model.recorded-speech.h5", tmp_path)
    return shutil.copy(folder / "model.h5", tmp_path / "model.h5")


def small(voices, names, path, **options):
    return timitid.train({name: voices[name][:3] for name in names}, path, size=8, **options)


@pytest.mark.slow
def test_the_enrolled_are_named_and_strangers_are_not(tmp_path):
    """Over many groups. Synthetic voices are so alike that some strangers do pass."""
    own, strangers = [], []
    for seed in range(6):
        voices = timitid.write_voices(tmp_path / str(seed), 8, seed=seed, train=6, test=2).parent
        folders = sorted(voices.glob("voice*"))
        group = {each.name: sorted(each.iterdir())[:6] for each in folders[:3]}
        timitid.train(group, tmp_path / "m.h5")
        found = timitid.identify(tmp_path / "m.h5", sorted(voices.glob("*/0[78].wav")))
        own += list(found["label"][:6] == np.repeat(list(group), 2))
        strangers += list(found["status"][6:] == "named")
    assert np.mean(own) >= 0.9 and np.mean(strangers) <= 0.5


def test_a_closed_set_names_the_nearest(folder):
    found = timitid.identify(folder / "model.h5", folder / "new")
    closed = timitid.identify(folder / "model.h5", folder / "new", closed_set=True)
    assert "unknown" in set(found["status"]) and set(closed["status"]) == {"named"}
    assert closed["label"].tolist() == found["nearest"].tolist()


def test_arrays_of_any_type_and_rate_are_files_alike(folder, voices):
    samples = voices["bob"][6][0]
    stereo = (np.column_stack([soxr.resample(samples, RATE, 48000)] * 2) * 30000).astype(np.int16)
    trained = timitid.Trained.load(folder / "model.h5")
    found = timitid.identify(trained, folder / "new/bob.wav", [(samples, RATE), (stereo, 48000)])
    assert found["path"].tolist()[1:] == ["array 0", "array 1"]
    assert found["label"].tolist() == ["bob"] * 3
    assert np.ptp(found["score"]) < 0.3
    with pytest.raises(TimitidError, match=r"\(samples, rate\)"):
        timitid.identify(trained, samples)


def test_what_cannot_be_judged_says_why(folder, voices):
    hiss = np.random.default_rng(0).standard_normal(3 * RATE)
    clips = "missing.wav", (hiss, RATE), (voices["ann"][6][0][:1600], RATE), folder / "new/ann.wav"
    found = timitid.identify(folder / "model.h5", clips)
    assert found["status"].tolist() == ["unusable"] * 3 + ["named"]
    causes = [problem.split(":")[0] for problem in found["problem"]]
    assert causes == ["no such file", "no speech", "too short", ""]


def test_a_telephone_call_is_judged_on_its_band(folder, voices, tmp_path):
    call = soxr.resample(voices["bob"][6][0], RATE, 8000)
    resaved, narrower = soxr.resample(call, 8000, 44100), soxr.resample(call, 8000, 6000)
    found = timitid.identify(folder / "model.h5", (call, 8000), (resaved, 44100), (narrower, 6000))
    assert found["nearest"].tolist() == ["bob", "bob", ""]
    loaded = timitid.identify(timitid.Trained.load(folder / "model.h5"), (call, 8000))
    assert loaded["matches"][0] == found["matches"][0]
    assert "--set rate=6000" in found["problem"][2]
    timitid.train(folder / "enrol", tmp_path / "calls.h5", rate=8000)
    retrained = timitid.identify(tmp_path / "calls.h5", (call, 8000))
    assert retrained["label"][0] == found["label"][0] == "bob"


def test_growing_gives_what_training_on_all_gives(voices, tmp_path, monkeypatch):
    monkeypatch.setattr(enrolment, "_TOTAL", 20)  # so that each new label takes from the others
    monkeypatch.setattr(enrolment, "_LEAST", 4)
    whole, grown = tmp_path / "whole.h5", tmp_path / "grown.h5"
    background = {name: voices[name][3:] for name in ("ann", "ed")}
    table = small(voices, [*NAMES, "di"], whole, background=background)
    timitid.train({"cy": voices["cy"][2]}, grown, size=8, background=background)
    for name in ("di", "ann", "cy", "bob"):
        last = timitid.enroll(grown, name, voices[name][2::-1])
    np.testing.assert_equal(stored(whole), stored(grown))
    pd.testing.assert_frame_equal(last, table)
    assert table["recordings"].tolist() == [2] * 4
    assert len(timitid.Trained.load(grown).parameters.shared["clean"]) == 1


def test_a_new_short_memo_is_kept_beside_a_long_one(voices, tmp_path):
    long = np.concatenate([samples for samples, _ in voices["ann"][:6]])
    timitid.train({"ann": (long, RATE)}, tmp_path / "m.h5", size=8, max_speech=6)
    table = timitid.enroll(tmp_path / "m.h5", "ann", voices["ann"][6])
    assert table["recordings"][0] == 2
    assert table["seconds"][0] < 10


def test_a_failed_enrolment_leaves_the_file_as_it_was(model, folder):
    before = model.read_bytes()
    for label, recordings, cause in [
        ("di", [folder / "new/di.wav", "missing.wav"], r"missing.wav \(no such file\)"),
        (" ", [folder / "new/di.wav"], "blank"),
        ("anne", [folder / "enrol/ann"], "already there as ann"),
        ("di-1.wav", [folder / "new/di.wav"], "the label comes before"),
        ("di", [], "No recordings"),
    ]:
        with pytest.raises(TimitidError, match=cause):
            timitid.enroll(model, label, recordings)
    assert model.read_bytes() == before


def test_enrolments_at_once_lose_nothing(voices, folder, tmp_path):
    small(voices, ["ann"], path := tmp_path / "m.h5")
    with (
        subprocess.Popen(line("enroll", path, "bob", folder / "new/bob.wav")) as process,
        ThreadPoolExecutor(3) as pool,
    ):
        list(pool.map(lambda name: timitid.enroll(path, name, voices[name][0]), ["cy", "di", "ed"]))
    assert process.returncode == 0
    assert timitid.Trained.load(path).labels == list(voices)


def test_identify_sees_an_enrolment_and_a_private_file_stays_private(model, voices):
    model.chmod(0o600)
    mode = model.stat().st_mode
    assert timitid.identify(model, voices["di"][6])["status"][0] == "unknown"
    timitid.enroll(model, "di", voices["di"][:6])
    assert timitid.identify(model, voices["di"][6])["label"][0] == "di"
    assert model.stat().st_mode == mode


def test_damaged_kept_speech_is_never_fitted(model, voices):
    with h5py.File(model.with_name("model.recorded-speech.h5"), "r+") as file:
        file["int16/samples"][1000] += 1
    assert timitid.identify(model, voices["ann"][6])["label"][0] == "ann"
    with pytest.raises(TimitidError, match="damaged"):
        timitid.enroll(model, "di", voices["di"])


def test_only_a_model_file_is_replaced(voices, model, tmp_path):
    (notes := tmp_path / "notes.h5").write_text("mine")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file["x"] = 1
    for path in (notes, tmp_path / "data.h5", tmp_path):
        with pytest.raises(TimitidError, match="only a whole model file is replaced"):
            small(voices, ["ann"], path)
    assert notes.read_text() == "mine"
    assert small(voices, ["ed"], model)["label"].tolist() == ["ed"]


def test_a_split_corpus_is_enrolled_from_its_training_rows(folder, tmp_path, caplog):
    paths = [*sorted((folder / "enrol/ann").iterdir())[:3], "missing.wav"]
    table = pd.DataFrame({"path": paths, "speaker": "ann", "split": ["test", *["train"] * 3]})
    assert timitid.train(table, tmp_path / "m.h5", size=8)["recordings"].tolist() == [2]
    assert "missing.wav (no such file)" in caplog.text


def test_a_model_of_the_papers_knows_a_stranger_too(folder, tmp_path):
    timitid.train(folder / "enrol", tmp_path / "m.h5", model="vq", features="lsf", size=16)
    assert timitid.Trained.load(tmp_path / "m.h5").features.name == "lsf"
    assert timitid.identify(tmp_path / "m.h5", folder / "new")["label"].tolist() == [*NAMES, "", ""]


def test_a_class_has_no_strangers(voices, tmp_path, caplog):
    small(voices, ["ann", "bob"], tmp_path / "m.h5", label="language")
    assert timitid.Trained.load(tmp_path / "m.h5").model.trait == "speech"
    assert timitid.identify(tmp_path / "m.h5", voices["ed"][0])["status"][0] == "named"
    assert "only chooses among its 2 labels" in caplog.text


def test_a_sweeps_files_choose_among_their_labels(folder, voices, tmp_path, caplog):
    timitid.sweep(folder / "enrol", model="gmm,voiceprint", size=8, out=tmp_path)
    files = list(tmp_path.glob("models/*.h5"))
    assert len(files) == 2
    for file in files:
        caplog.clear()
        found = timitid.identify(file, folder / "new", (voices["ann"][6][0][::2], 8000))
        assert found["label"].tolist()[:3] == NAMES
        assert found["status"].tolist() == ["named"] * 5 + ["unusable"]
        assert "rate=8000" in found["problem"][5]
        assert "only chooses among" in caplog.text
        with pytest.raises(TimitidError, match="keeps no speech"):
            timitid.enroll(file, "di", voices["di"])


def test_the_commands_from_memos_to_names(voices, tmp_path):
    for name in ("ann", "bob"):
        (tmp_path / name).mkdir()
        memo = np.concatenate([samples for samples, _ in voices[name][:6]])
        encode(tmp_path / name / "memo.m4a", soxr.resample(memo, RATE, 48000), "aac", 48000)
    save(tmp_path / "=new.wav", voices["bob"][6][0])
    assert "1 label" in run("train", "ann", "--out", "m.h5", cwd=tmp_path).stdout
    assert "2 labels" in run("enroll", "m.h5", "=[b]ob", "bob", cwd=tmp_path).stdout

    def identify(form):
        return run("identify", "m.h5", "=new.wav", "no.wav", "--format", form, cwd=tmp_path)

    header, named, unusable = csv.reader(io.StringIO((printed := identify("csv")).stdout))
    assert header == ["path", "status", "label", "nearest", "score", "llr", "seconds", "reason"]
    assert named[:4] == ["'=new.wav", "named", "'=[b]ob", "'=[b]ob"]
    assert unusable == ["no.wav", "unusable", "", "", "", "", "", "no such file"]
    assert "no.wav cannot be judged: no such file" in printed.stderr
    first, second = json.loads(identify("json").stdout)
    assert (list(first["matches"]), first["score"]) == (["=[b]ob", "ann"], float(named[4]))
    assert (second["score"], second["problem"]) == (None, "no such file")
    assert identify("table").stdout.splitlines()[1].split()[:3] == ["=new.wav", "named", "=[b]ob"]
    assert run("identify", "m.h5", "no.wav", cwd=tmp_path).returncode == 1


def test_identifying_from_the_shell_needs_no_pandas(folder):
    command = line("identify", folder / "model.h5", folder / "new/ann.wav")
    imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = subprocess.run(command, env=imports, capture_output=True, text=True, check=True).stderr
    assert "numba" in log
    assert " pandas\n" not in log


def test_a_background_has_neither_the_enrolled_nor_a_narrower_band(voices, tmp_path, caplog):
    call = soxr.resample(voices["di"][0][0], RATE, 8000), 8000
    background = {"alias": voices["ann"][0], "call": call, "ed": voices["ed"][0]}
    small(voices, ["ann"], tmp_path / "m.h5", background=background)
    assert len(timitid.Trained.load(tmp_path / "m.h5").parameters.shared["clean"]) == 1
    assert "enrolled: alias" in caplog.text and "narrower band: call" in caplog.text
