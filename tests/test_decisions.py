"""Calibrated answers, the commands that change a model file, and where its speech is kept."""

import csv
import io
import os
import shutil

import numpy as np
import pytest
import soundfile
from commands import run
from recordings import save, speech, stored

import timitid
from timitid import TimitidError
from timitid.audio.decode import Audio
from timitid.features.screening import is_speech, is_synthetic
from timitid.pipeline.calibration import COSINE, TNORM, Calibration, tied
from timitid.store import container

RATE = 16000


@pytest.mark.parametrize("prior", [COSINE, TNORM])
def test_an_llr_rises_with_the_score_and_the_threshold_with_caution_and_crowds(prior):
    calibration = Calibration.of(prior, np.full(4, 24.0))
    scores = np.random.default_rng(0).uniform(0, calibration.genuine[0], (50, 4))
    llrs = calibration.llrs(scores, np.full(50, 3.0))
    assert np.array_equal(llrs.argsort(), scores.argsort())
    assert (calibration.llrs(scores + np.array([0.1, 0, 0, 0]), 3)[:, 0] > llrs[:, 0]).all()
    np.testing.assert_allclose(calibration.llrs(scores[7], 3), llrs[7])
    assert (np.diff([calibration.threshold(share) for share in (0.1, 0.02, 0.005)]) > 0).all()
    assert calibration.threshold(0.02, 1) < calibration.threshold(0.02, 4)


def test_a_score_counts_for_more_where_speech_is_brief_and_others_are_far():
    def llr(others, enrolled, tested):
        return Calibration.of(COSINE, np.full(3, enrolled)).llrs(
            np.r_[0.5, others, others], tested
        )[0]

    assert llr(0.1, 24, 3) > llr(0.3, 24, 3)
    assert llr(0.1, 24, 3) < min(llr(0.1, 24, 1), llr(0.1, 3, 3))
    assert tied(np.array([[5, 4.9, 0], [5, 0, 0]])).tolist() == [True, False]
    assert not tied(np.array([5.0]))


def test_tones_are_not_speech_and_the_synthetic_voices_are():
    time = np.arange(4 * RATE) / RATE
    tune = sum(
        np.sin(2 * np.pi * n * 220 * 1.12 ** (time * 3 // 1 % 5) * time) / n for n in (1, 2, 3)
    )
    assert not is_speech(Audio((tune * (1.1 - time * 3 % 1) / 3).astype("f4"), RATE))
    voices = [Audio(speech(seed, 3.0), RATE) for seed in range(30)]
    assert all(map(is_speech, voices)) and all(map(is_synthetic, voices))


@pytest.fixture(scope="module")
def trained_once(voices, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("team"), {"ann": 1, "bob": 2, "Zoë Quartz": 3}
    people = {name: sorted(voices.glob(f"voice000{n}/0[1-5].wav")) for name, n in names.items()}
    timitid.train(people, folder / "team.h5", size=16, background={"x": voices / "voice0004"})
    return folder, people


@pytest.fixture
def team(trained_once, tmp_path):
    return shutil.copytree(trained_once[0], tmp_path / "team") / "team.h5"


def speech_of(model):
    return model.with_name(f"{model.stem}.recorded-speech.h5")


def test_the_model_file_has_no_audio_and_identifies_alone(team, voices):
    assert all(array.dtype != np.int16 or not array.size for array in stored(team).values())
    assert os.name == "nt" or speech_of(team).stat().st_mode & 0o077 == 0
    samples = timitid.read_audio(voices / "voice0002/06.wav").samples
    clips = (samples, RATE), (samples[::2], 8000)
    before = timitid.identify(team, clips)
    speech_of(team).unlink()
    assert timitid.identify(timitid.Trained.load(team), clips).equals(before)
    assert before["nearest"].tolist() == ["bob", "bob"]
    with pytest.raises(TimitidError, match=r"needs its speech, in .*team\.recorded-speech\.h5"):
        timitid.enroll(team, "di", voices / "voice0005")
    with pytest.raises(TimitidError, match="would lose"):
        timitid.Trained.load(team, whole=False).save(team)


def test_remove_leaves_what_training_without_them_gives(team, trained_once, voices, tmp_path):
    assert timitid.remove(team, "Zoë Quartz")["label"].tolist() == ["ann", "bob"]
    people = {name: trained_once[1][name] for name in ("ann", "bob")}
    timitid.train(
        people, fresh := tmp_path / "m.h5", size=16, background={"x": voices / "voice0004"}
    )
    for one, other in (team, fresh), (speech_of(team), speech_of(fresh)):
        np.testing.assert_equal(stored(one), stored(other))
        assert b"Quartz" not in one.read_bytes() and one.stat().st_size == other.stat().st_size
    with pytest.raises(TimitidError, match="did you mean ann"):
        timitid.remove(team, "anne")
    timitid.remove(team, "ann")
    with pytest.raises(TimitidError, match="the only label"):
        timitid.remove(team, "bob")


def test_rename_merges_only_if_asked(team):
    assert "3 labels" in run("rename", team, "ann", "Ann Lee").stdout
    assert "--merge" in run("rename", team, "bob", "Ann Lee").stderr
    table = timitid.rename(team, "bob", "Ann Lee", merge=True)
    assert table[["label", "recordings"]].values.tolist() == [["Ann Lee", 10], ["Zoë Quartz", 5]]


@pytest.mark.parametrize("failure", [TimitidError, KeyboardInterrupt])
@pytest.mark.parametrize("writes", [0, 1, 2])
def test_whenever_a_write_stops_the_model_has_its_speech(
    team, voices, monkeypatch, failure, writes
):
    before, write, left = team.read_bytes(), container.write, iter(range(writes))

    def stopping(*arguments, **options):
        if next(left, None) is None:
            raise failure
        write(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(failure):
        patch.setattr(container, "write", stopping)
        timitid.train({"di": voices / "voice0005"}, team, size=4)
    assert (team.read_bytes() == before) == (writes < 2)
    timitid.enroll(team, "ed", voices / "voice0006")
    kept = timitid.Trained.load(team).enrolment.chunks
    assert len(stored(speech_of(team))["int16/key"]) == len(kept)


def test_somebody_elses_file_is_never_taken_for_the_speech(voices, tmp_path):
    speech_of(tmp_path / "m.h5").write_text("mine")
    with pytest.raises(TimitidError, match="Move it"):
        timitid.train({"a": voices / "voice0001"}, tmp_path / "m.h5", size=4)
    assert speech_of(tmp_path / "m.h5").read_text() == "mine"


def test_verify_and_compare_from_the_shell(team, voices):
    def rows(*arguments):
        shown = run(*arguments, "--format", "csv")
        header, *found = csv.reader(io.StringIO(shown.stdout))
        assert header == ["path", "status", "score", "llr", "seconds", "reason"]
        return shown.returncode, [row[1] for row in found]

    ann, bob = (voices / f"voice000{n}/06.wav" for n in (1, 2))
    assert rows("verify", team, "ann", ann, bob, "no.wav") == (0, ["same", "different", "unusable"])
    assert rows("verify", team, "ann", "no.wav") == (1, ["unusable"])
    assert rows("compare", ann, bob) == (0, ["different"])
    assert rows("compare", ann, "no.wav") == (1, ["unusable"])
    assert "did you mean ann" in run("verify", team, "anne", ann).stderr
    assert "from 0.005 to 0.1" in run("identify", team, ann, "--false-accepts", "2").stderr


def test_inspect_starts_with_who_is_enrolled(team):
    lines = str(timitid.inspect(team)).splitlines()
    assert lines[2] == "Enrolled" and "Could be mistaken" in lines[8]
    enrolled = timitid.inspect(team).facts["enrolled"]
    assert [(each["recordings"], round(each["seconds"])) for each in enrolled] == [(5, 10)] * 3


@pytest.fixture
def readers(data):
    """Some readers' clips: eight of one chapter, then six of others."""
    rows = list(csv.DictReader((data / "readers/cross-session.csv").read_text().splitlines()))
    clips = {}
    for row in sorted(rows, key=lambda row: row["split"] == "test"):
        clips.setdefault(row["speaker"], []).append(data / "readers" / row["path"])
    return list(clips.values())


def test_enroll_refuses_mistakes_by_name_unless_forced(network, data, readers, tmp_path, caplog):
    ann, bob, cy, di = readers[:4]
    timitid.train({"ann": ann[:8], "bob": bob[:8]}, path := tmp_path / "m.h5")
    assert "worth a listen" not in caplog.text
    both = save(tmp_path / "both.wav", np.hstack([soundfile.read(p)[0] for p in cy[:2] + di[:2]]))
    music, before = data / "non-speech/music-hungarian-2.opus", path.read_bytes()
    mistakes = [
        ("ann", cy[0], f"{cy[0].name} does not sound like the rest of ann"),
        ("cy", [*cy[:4], di[0]], f"{di[0].name} does not sound like the rest of cy"),
        ("anne", ann[8:11], "anne sounds like ann"),
        ("cy", both, "both.wav seems to hold several voices"),
        ("cy", music, r"music-hungarian-2.opus \(not speech\)"),
    ]
    for label, clips, cause in mistakes:
        with pytest.raises(TimitidError, match=cause):
            timitid.enroll(path, label, clips)
    assert path.read_bytes() == before
    timitid.enroll(path, "ann", ann[8:])
    assert "band" in timitid.enroll(path, "band", music, force=True)["label"].tolist()

    table = timitid.train({"ann": [*ann[:8], cy[0], music], "bob": bob[:8]}, path)
    assert table["recordings"].tolist() == [9, 8]
    assert f"{cy[0].name} does not sound like" in caplog.text and "(not speech)" in caplog.text


def test_the_voiceprint_refuses_a_second_name(readers, tmp_path):
    timitid.train({str(n): own[:5] for n, own in enumerate(readers[:3])}, path := tmp_path / "m.h5")
    with pytest.raises(TimitidError, match="again sounds like 0"):
        timitid.enroll(path, "again", readers[0][5:8])
    timitid.enroll(path, "3", readers[3][:5])


def test_every_unknown_has_a_reason(network, data, readers, tmp_path):
    ann, bob, cy = readers[:3]
    timitid.train({"ann": ann[:4], "twin": ann[4:8], "bob": bob[:8]}, path := tmp_path / "m.h5")
    stranger = timitid.read_audio(cy[0]).samples
    call = timitid.read_audio(save(tmp_path / "call.wav", stranger[::2], 8000))
    clips = bob[8], cy[0], (stranger[:RATE], RATE), call, data / "non-speech/music-hungarian-2.opus"
    reasons = ["", "nobody near", "too little speech", "a narrow band", "no speech"]
    assert timitid.identify(path, clips)["reason"].tolist() == reasons
    assert "two people equally near" in set(timitid.identify(path, ann[8:])["reason"])
    assert "ann and twin" in str(timitid.inspect(path))


def test_compare_tells_people_apart_alike_in_either_order(network, readers):
    same = []
    for number, own in enumerate(readers[:8]):
        for other in own[8], readers[number + 1][0]:
            one, two = (timitid.compare(*pair) for pair in ((own[0], other), (other, own[0])))
            assert one.drop(columns="path").equals(two.drop(columns="path"))
            same.append(one["status"].item() == "same")
    assert sum(same[::2]) >= 6 and not any(same[1::2])


def test_the_synthetic_voices_are_different_people_to_the_network(network, voices, tmp_path):
    for folder in sorted(voices.glob("voice*")):
        table = timitid.enroll(tmp_path / "m.h5", folder.name, folder)
    assert table["recordings"].tolist() == [6] * 6


@pytest.mark.slow
def test_the_network_on_real_speech(network, data, tmp_path):
    for name, most in ("words", 3), ("emotions", 8):
        manifest, path = data / name / f"{name}.csv", tmp_path / "m.h5"
        timitid.train(manifest, path)
        found = timitid.identify(path, manifest)
        truths = found["path"].str.extract(r"^(\w{8}(?=/)|\d\d)")[0]
        assert np.sum(found["nearest"] != truths) <= most
    assert "named" not in set(timitid.identify(path, data / "non-speech")["status"])


def test_rough_recordings_are_still_recognised(network, readers, tmp_path):
    timitid.train({str(n): own[:4] for n, own in enumerate(readers[:5])}, path := tmp_path / "m.h5")
    named = []
    for label, own in enumerate(readers[:5]):
        samples = timitid.read_audio(own[8]).samples
        memo = np.random.default_rng(0).normal(0, samples.std() / 20, 10 * len(samples))
        memo[3 * len(samples) :][: len(samples)] += samples
        clipped = np.clip(samples * 3 / samples.max(), -1, 1)
        coarse = save(tmp_path / "8.wav", samples, subtype="PCM_U8")
        found = timitid.identify(path, (memo, RATE), (clipped, RATE), coarse, (samples / 300, RATE))
        assert found["nearest"].tolist() == [str(label)] * 4
        named += list(found["status"] == "named")
    assert np.mean(named) >= 0.9
