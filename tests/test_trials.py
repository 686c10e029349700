"""Lists of trials: as people save them, with no leak, and scored as a plain loop would."""

import kaldiio
import numpy as np
import pandas as pd
import pytest
from commands import run

import timitid
from timitid import TimitidError


@pytest.fixture(scope="module")
def named():
    random = np.random.default_rng(0)
    return {
        f"s{speaker:02}/v{take // 2}/{take}.wav": (voice + random.normal(size=16)).astype("f4")
        for speaker, voice in enumerate(random.normal(size=(24, 16)))
        for take in range(6)
    }


@pytest.fixture
def ark(named, tmp_path):
    kaldiio.save_ark(str(tmp_path / "x.ark"), named)
    return tmp_path / "x.ark"


def pairs(speakers):
    return [
        (int(a == b), f"s{a:02}/v0/0.wav", f"s{b:02}/v{take // 2}/{take}.wav")
        for a in speakers
        for b in speakers
        for take in (2, 5)
    ]


def listed(path, rows, line="{0} {1} {2}\n", head="", encoding="utf-8"):
    def fields(label, one, other):
        bare = (name.removesuffix(".wav") for name in (one, other))
        return label, one, other, "target" if label else "nontarget", *bare

    path.write_bytes((head + "".join(line.format(*fields(*row)) for row in rows)).encode(encoding))
    return path


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"line": "{1} {2} {3}\n"},
        {"line": "{4}\t{5}\t{3}\r\n\r\n"},
        {"line": "  {0}   ./{1}  {2} \n"},
        {"line": "{1};{2};{0}\n", "head": "My trials;;\n;;\nEnrol;Test;Label\n"},
        {"line": '"{1}","{2}",{3}\r', "head": "enrol,test,key\r", "encoding": "utf-8-sig"},
        {"line": "{2},{1},{0}\n", "head": "test,enrol,label\n", "encoding": "utf-16"},
    ],
)
def test_every_form_of_a_list_gives_the_plain_cosines(named, ark, tmp_path, form):
    rows = pairs(range(24))
    report = timitid.sweep(ark, trials=listed(tmp_path / "list", rows, **form))
    expected = [cosine(named[one], named[other]) for _, one, other in rows]
    np.testing.assert_allclose(report.trials["score"], expected, atol=1e-6)
    assert report.trials["target"].tolist() == [bool(row[0]) for row in rows]
    assert report.results[["cllr", "act_dcf"]].isna().all(axis=None)
    assert "Cllr are empty" in str(report) and "leak checks could not run" in str(report)


def test_an_enrolment_of_several_is_their_mean_however_it_is_named(named, ark, tmp_path):
    own = {f"s{n:02}": [f"s{n:02}/v0/0.wav", f"s{n:02}/v0/1.wav"] for n in range(3)}
    (tmp_path / "models").write_text("".join(f"m{n} {' '.join(v)}\n" for n, v in own.items()))
    rows = [(label, one[:3], other) for label, one, other in pairs(range(3))]
    unit = {name: vector / np.linalg.norm(vector) for name, vector in named.items()}
    expected = [cosine(sum(map(unit.get, own[one])), named[other]) for _, one, other in rows]
    for spell in "m{}".format, lambda name: ",".join(own[name]):
        path = listed(tmp_path / "list", [(a, spell(b), c) for a, b, c in rows])
        report = timitid.sweep(ark, trials=path, enrolments=tmp_path / "models", background=0)
        np.testing.assert_allclose(report.trials["score"], expected, atol=1e-6)


def test_asnorm_is_the_usual_loop_over_a_cohort_of_other_speakers(named, ark, tmp_path):
    rows, options = pairs(range(8)), {"whiten": 0, "asnorm": 5}
    development = listed(tmp_path / "dev", pairs(range(8, 12)))
    report = timitid.sweep(
        ark, trials=listed(tmp_path / "a", rows), dev_trials=development, **options
    )
    unit = np.array([each / np.linalg.norm(each) for each in named.values()])
    cohort = unit.reshape(24, 6, -1)[12:].mean(axis=1)

    def normalised(score, name):
        top = np.sort([cosine(named[name], each) for each in cohort])[-5:]
        return (score - top.mean()) / top.std()

    expected = [
        np.mean([normalised(cosine(named[a], named[b]), side) for side in (a, b)])
        for _, a, b in rows
    ]
    np.testing.assert_allclose(report.trials["score"], expected, rtol=1e-3, atol=1e-3)
    assert 0 < report.results["min_cllr"][0] < report.results["cllr"][0] < 0.7


@pytest.mark.parametrize("model", ["cosine", "plda", "linear"])
def test_no_score_depends_on_another_speaker_of_the_trials(named, ark, tmp_path, model):
    path = listed(tmp_path / "list", pairs(range(6)))
    before = timitid.sweep(ark, trials=path, model=model).trials
    kaldiio.save_ark(str(ark), {n: v + 5 * n.startswith("s05") for n, v in named.items()})
    after = timitid.sweep(ark, trials=path, model=model).trials
    apart = ~(before["enrolment"] + before["test"]).str.contains("s05")
    pd.testing.assert_frame_equal(before[apart], after[apart])
    assert not before.equals(after)


def test_faults_are_named_before_any_work(ark, tmp_path):
    def refused(rows, cause, **options):
        with pytest.raises(TimitidError, match=cause):
            timitid.sweep(ark, trials=listed(tmp_path / "a", rows), out=tmp_path / "run", **options)

    rows = pairs(range(4))
    refused([*rows, (0, "x.wav", "y.wav")], "2 names .y.wav, x.wav")
    refused([*rows, (0, rows[0][1], "2.wav")], "several utterances")
    refused([*rows, (0, *rows[0][1:])], "as target and as nontarget")
    refused([*rows, (7, *rows[0][1:])], "Line 33")
    refused([row for row in rows if row[0]], "both target and nontarget")
    refused(rows, r"share 1 speaker \(s03", dev_trials=listed(tmp_path / "d", pairs([3, 4])))
    refused(rows, "not a column", by="height")
    assert not (tmp_path / "run").exists()
    refused(pairs(range(24)), "speakers who are in no trial", model="plda")


def test_a_trial_of_a_copy_is_left_out(named, ark, tmp_path):
    kaldiio.save_ark(str(ark), named | {"s00/v1/2.wav": named["s00/v0/0.wav"]})
    report = timitid.sweep(ark, trials=listed(tmp_path / "list", pairs(range(4))))
    assert report.results["trials"][0] == 31 and "same audio on both sides" in str(report)


def test_scores_go_out_come_back_and_fuse(ark, tmp_path):
    trials, dev = (listed(tmp_path / f"{n}", pairs(range(n, n + 8))) for n in (0, 8))
    both = listed(tmp_path / "both", pairs(range(16)))
    timitid.sweep(ark, trials=both, background=0, out=tmp_path / "a")
    lines = next((tmp_path / "a").glob("scores/*.txt")).read_text().splitlines()
    (theirs := tmp_path / "theirs.csv").write_text("\n".join(lines[::-1]).replace(" ", ","))
    options = {"trials": trials, "dev_trials": dev, "scores": theirs}
    found = timitid.sweep(ark, whiten=0, fuse=True, **options).results.set_index("model")
    assert list(found.index) == ["cosine", "theirs.csv", "fusion"]
    np.testing.assert_allclose(found["eer"], found["eer"]["cosine"])
    np.testing.assert_allclose(found["cllr"], found["cllr"]["cosine"], rtol=1e-3)
    theirs.write_text("\n".join(lines[1:]))
    with pytest.raises(TimitidError, match="no score for 1 trial: s00/v0/0"):
        timitid.sweep(ark, **options)


def test_every_model_from_audio_with_groups_resuming_and_a_report(tmp_path):
    manifest = timitid.write_voices(tmp_path / "voices", 8, train=3, test=2, seconds=2.0)
    table = pd.read_csv(manifest).query("speaker < 'voice0005' and split == 'test'")
    rows = [
        (int(a == b), a, path) for a in set(table["speaker"]) for path, b in table.values[:, :2]
    ]
    models = "seg,shmm1,vq,gmm,voiceprint,cosine,plda,linear"
    grids = f'[[grid]]\nmodel="{models[:27]}"\nsize=4\n[[grid]]\nmodel="{models[28:]}"\n'
    (tmp_path / "c.toml").write_text(f'features="mfcc"\n{grids}')
    line = "sweep", manifest, "--trials", listed(tmp_path / "list", rows), "--by", "gender"
    line += "--config", tmp_path / "c.toml", "--out", (out := tmp_path / "run")
    assert (first := run(*line)).returncode == 0, first.stderr
    results = pd.read_csv(out / "results.csv")
    assert results["model"].tolist() == models.split(",") and results["eer"].max() < 40
    assert set(pd.read_csv(out / "groups.csv")["group"]) == {"F", "M"}
    assert "Stored already: 8 of 8" in run(*line).stderr
    timitid.report(out, out=tmp_path / "paper")
    assert "minDCF" in (tmp_path / "paper/tables/results-verification.tex").read_text()
    assert "EER" in str(timitid.inspect(out))


def test_readers_clip_against_clip_from_audio_and_from_an_archive(data, network, tmp_path):
    table = (
        pd.read_csv(data / "readers/cross-session.csv", dtype=str).groupby("speaker").nth([0, -1])
    )
    table["path"] = [str(data / "readers" / path) for path in table["path"]]
    train, test = (table[table["split"] == side].values[:30, :2] for side in ("train", "test"))
    rows = [(int(a == b), one, other) for one, a in train for other, b in test]
    options = {"trials": listed(tmp_path / "list", rows), "model": "cosine"}
    heard = timitid.sweep(table := table[:60], features="embedding", **options)
    timitid.extract_corpus(table, tmp_path / "x.ark", features="embedding")
    stored = timitid.sweep(table, vectors=tmp_path / "x.scp", **options)
    np.testing.assert_allclose(heard.trials["score"], stored.trials["score"], atol=1e-6)
    assert heard.results["eer"][0] <= 3.4
