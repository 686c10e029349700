"""Who speaks when: the kernels, the error rate, odd recordings, and floors on real speech."""

import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from commands import run
from praatio.textgrid import openTextgrid
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate
from sklearn.metrics import adjusted_rand_score

import timitid
from timitid import TimitidError
from timitid.evaluation.diarization import errors
from timitid.features.postprocessing import unit
from timitid.kernels.ergodic import align, best_path, occupancies
from timitid.pipeline.grouping import Embeddings, speakers_of, voices_of


@pytest.mark.parametrize("seed", range(4))
def test_the_speaker_hmm_against_enumeration(seed):
    random = np.random.default_rng(seed)
    likelihoods, priors, stays = random.random((6, 3)), random.dirichlet([1] * 3), random.random(6)
    paths = np.array(list(itertools.product(range(3), repeat=6)))
    emitted, same = likelihoods[np.arange(6), paths], paths[:, 1:] == paths[:, :-1]
    moves = stays[1:] * same + (1 - stays[1:]) * priors[paths[:, 1:]]
    chances = priors[paths[:, 0]] * moves.prod(axis=1) * emitted.prod(axis=1)
    expected = np.einsum("p,pts->ts", chances / chances.sum(), np.eye(3)[paths])
    np.testing.assert_allclose(occupancies(likelihoods, priors, stays), expected)
    best = (emitted.sum(axis=1) - ~same @ stays[1:] / 2).argmax()
    assert best_path(likelihoods, stays / 2).tolist() == paths[best].tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_shmms_alignment_against_enumeration(seed):
    random = np.random.default_rng(seed)
    emissions, within, entries = (random.normal(size=s) for s in ((6, 4), (2, 2, 2), (2, 2)))
    moves = np.full((4, 4), -np.inf)
    moves[:2, :2], moves[2:, 2:], moves[1::2, ::2] = *within, entries
    paths = np.array([p for p in itertools.product(range(4), repeat=6) if p[-1] % 2 > p[0] % 2])
    totals = emissions[np.arange(6), paths].sum(axis=1) + moves[paths[:, :-1], paths[:, 1:]].sum(1)
    assert align(emissions, within, entries).tolist() == paths[totals.argmax()].tolist()


@pytest.mark.parametrize("model", ["shmm1", "shmm2"])
def test_refinement_raises_the_ergodic_models_likelihood(voices, model):
    speech = [*map(timitid.extract, sorted(voices.glob("voice0001/*.wav")))]
    speech.append(speech[0][:1])
    fits = (timitid.fit({"a": speech}, model, size=4, refinements=n) for n in (0, 1, 4))
    plain, once, often = (each.score(speech[:-1]).mean() for each in fits)
    assert plain < once < often


@pytest.mark.parametrize("collar", [0, 0.25])
@pytest.mark.parametrize("seed", range(5))
def test_the_error_rate_is_pyannotes(seed, collar):
    random, sides = np.random.default_rng(seed), []
    for speakers in "abc", "wxyz"[:seed]:
        times = {name: random.exponential(2, 12).cumsum().reshape(-1, 2) for name in speakers}
        sides.append([(*span, name) for name, own in times.items() for span in own])
    annotations = [Annotation(), Annotation()]
    for annotation, turns in zip(annotations, sides, strict=True):
        for number, (start, end, name) in enumerate(turns):
            annotation[Segment(start, end), number] = name
    metric = DiarizationErrorRate(collar=2 * collar)
    theirs = metric(*annotations, uem=Timeline([Segment(0, 999)]), detailed=True)
    expected = [theirs[n] for n in ("missed detection", "false alarm", "confusion", "total")]
    np.testing.assert_allclose(errors(*sides, collar), expected, atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 9])
def test_made_embeddings_fall_into_their_voices_told_or_not(count):
    random = np.random.default_rng(count)
    truth = np.repeat(np.tile(np.arange(count), 4), 3)
    vectors = random.normal(size=(count, 192))[truth] + random.normal(size=(len(truth), 192))
    found, stays = Embeddings(unit(vectors.astype("f4")), 1.5 + 0 * truth), 0.7 + 0 * truth
    for told in None, count:
        assert speakers_of(found, stays, told).tolist() == truth.tolist()
        assert voices_of(found, told).tolist() == truth.tolist()
    for told in 1, 5:
        assert speakers_of(found, stays, told).max() + 1 == voices_of(found, told).max() + 1 == told


def test_the_count_and_the_errors_on_real_speech(data, network):
    talks = [data / f"conversations/talk{n}.opus" for n in (0, 1, 2)]
    found = timitid.diarize(talks)
    assert found.groupby("path")["speaker"].nunique().tolist() == [1, 2, 3]
    assert timitid.diarization_errors(found, data / "conversations")["der"].max() < 2
    found = timitid.diarize(data / "meetings")
    assert timitid.diarization_errors(found, data / "meetings")["der"].iloc[-1] < 24
    same = [set(own) for _, own in found.groupby("path")["speaker"]]
    assert same[0] == same[1] and not same[1] & same[2]  # dev00 and dev01 have the same two


def test_somebody_is_found_enrolled_and_then_named(data, network, tmp_path):
    first, second = (data / f"meetings/dev0{n}.flac" for n in (0, 1))
    (tmp_path / "turns.csv").write_text(run("diarize", first, "--format", "csv").stdout)
    enrolling = "enroll", (model := tmp_path / "m.h5"), "=Kim Lee", tmp_path / "turns.csv"
    assert "did you mean speaker-" in run(*enrolling, "--speaker", "speaker1").stderr
    assert run(*enrolling, "--speaker", "speaker-1").returncode == 0
    shown = run("diarize", second, "--model", model, "--format", "csv").stdout
    found = pd.read_csv(io.StringIO(shown))
    assert list(found) == ["path", "start", "end", "speaker", "named"]
    assert set(found["speaker"] + found["named"].astype(str)) == {"'=Kim LeeTrue", "speaker-1False"}

    talk = data / "conversations/talk2.opus"
    assert timitid.identify(model, talk).loc[0, ["status", "reason"]].tolist() == [
        "unknown",
        "several voices: use diarize",
    ]
    with pytest.raises(TimitidError, match="diarize"):
        timitid.enroll(model, "both", talk)
    with pytest.raises(TimitidError, match="diarize"):  # two readers who are alike
        timitid.enroll(model, "both", data / "conversations/talk1.opus")


def test_every_format_holds_the_same_turns(data, network, tmp_path):
    soundfile.write(
        path := tmp_path / "a b.wav", *timitid.read_audio(data / "meetings/dev01.flac", 0, 13)
    )
    turns = json.loads(run("diarize", path, "--format", "json", "--speakers", 2).stdout)
    (tmp_path / "a.rttm").write_text(
        run("diarize", path, "--format", "rttm", "--speakers", 2).stdout
    )
    assert timitid.diarization_errors(pd.DataFrame(turns), tmp_path, collar=0)["der"].max() < 1e-6
    line = (
        "diarize",
        path,
        "--reference",
        tmp_path,
        "--picture",
        tmp_path / "a.png",
        "--speakers",
        2,
    )
    (tmp_path / "grid").write_text((shown := run(*line, "--format", "textgrid")).stdout)
    tiers = openTextgrid(str(tmp_path / "grid"), False).tiers
    assert sorted(tuple(e) for tier in tiers for e in tier.entries) == [
        (turn["start"], turn["end"], turn["speaker"]) for turn in turns
    ]
    assert "confusion" in shown.stderr and (tmp_path / "a.png").stat().st_size > 2000


def test_odd_recordings_get_a_sensible_answer(data, network, caplog):
    hiss = np.random.default_rng(0).normal(size=80_000)
    nothing = [(0 * hiss, 16000), (hiss, 16000), *sorted(data.glob("non-speech/music*"))[::3]]
    assert len(nothing) > 4 and timitid.diarize(nothing).empty and "No speech in" in caplog.text
    samples, rate = timitid.read_audio(data / "audio-forms/usable/ref.wav")
    for told in None, 3:
        (turn,) = timitid.diarize((samples[:rate], rate), speakers=told).itertuples()
        assert 0 <= turn.start < 0.4 and 0.8 < turn.end <= 1
    call = timitid.diarize(data / "faults/stereo_call_one_talks_little.flac")
    assert call[["speaker", "channel"]].values.tolist() == [["speaker-1", 1], ["speaker-2", 2]]
    assert abs(call["start"][1] - 21.7) < 0.3
    with pytest.raises(TimitidError, match="No recording can be used"):
        timitid.diarize(data / "README.md")


def test_groups_become_a_manifest(data, network, tmp_path):
    folders = sorted(data.glob("readers/audio/*"))[:4]
    (tmp_path / "g.csv").write_text(run("cluster", *folders, "--format", "csv").stdout)
    found = pd.read_csv(tmp_path / "g.csv")
    assert adjusted_rand_score(found["path"].str.split("/").str[-3], found["group"]) == 1
    assert set(timitid.corpus(tmp_path / "g.csv").table["label"]) == set(found["group"])


def test_enrolling_a_speaker_from_no_turns_is_refused(tmp_path):
    with pytest.raises(TimitidError, match="No recordings"):
        timitid.enroll(tmp_path / "m.h5", "kim", speaker="speaker-1")
    assert not list(tmp_path.iterdir())
