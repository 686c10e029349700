"""Floors on real speech, a little under reports/reference/recognition.md."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import timitid
from timitid.audio.degrade import parse_condition

pytestmark = pytest.mark.slow


def listed(manifest):
    table = pd.read_csv(manifest, dtype=str)
    table["path"] = [str(manifest.parent / path) for path in table["path"]]
    return table[table["split"] == "train"], table[table["split"] == "test"]


def accuracy(model, clips, truths):
    return np.mean(timitid.identify(model, clips)["nearest"].to_numpy() == truths.to_numpy())


def test_another_day_in_quiet_in_noise_and_by_telephone(data, tmp_path):
    _, tests = listed(manifest := data / "readers/cross-session.csv")
    timitid.train(manifest, model := tmp_path / "m.h5")
    audio = list(map(timitid.read_audio, tests["path"]))
    for condition, floor in ("clean", 0.95), ("white:10", 0.72), ("telephone", 0.78):
        apply = parse_condition(condition).apply
        clips = [(apply(*each, seed), each.rate) for seed, each in enumerate(audio)]
        assert accuracy(model, clips, tests["speaker"]) >= floor, condition


@pytest.mark.parametrize(
    ("name", "label", "floor"),
    [("readers/same-session.csv", "speaker", 0.995), ("languages/languages.csv", "language", 0.6)],
)
def test_the_same_sitting_and_languages(data, tmp_path, name, label, floor):
    _, tests = listed(data / name)
    timitid.train(data / name, tmp_path / "m.h5", label=label)
    assert accuracy(tmp_path / "m.h5", tests["path"], tests[label]) >= floor


@pytest.mark.parametrize(
    ("size", "borrow", "most", "least"),
    [
        (1, False, 0.1, 0.5),
        (3, False, 0.1, 0.5),
        (10, False, 0.1, 0.7),
        (10, True, 0.1, 0.8),
        (35, False, 0.07, 0.8),
    ],
)
def test_strangers_at_the_threshold(data, tmp_path, size, borrow, most, least):
    training, tests = listed(data / "readers/cross-session.csv")
    strangers, by_default, own = [], [], []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(sorted(set(training["speaker"])))
        group, spare = (
            training[training["speaker"].isin(s)] for s in (order[:size], order[size:35])
        )
        timitid.train(group, tmp_path / "m.h5", background=spare if borrow else None)
        theirs, ours = (tests[tests["speaker"].isin(s)] for s in (order[35:], order[:size]))
        identify = partial(timitid.identify, tmp_path / "m.h5")
        by_default += list(identify(theirs["path"])["status"] == "named")
        strangers += list(identify(theirs["path"], false_accepts=most)["status"] == "named")
        named = identify(ours["path"], false_accepts=most)["label"]
        own += list(named.to_numpy() == ours["speaker"].to_numpy())
    assert np.mean(strangers) <= most and np.mean(by_default) <= 0.04
    assert np.mean(own) >= least


def test_a_background_from_elsewhere_does_not_let_in_strangers_at_the_same_microphone(
    data, tmp_path
):
    voices = sorted((data / "timit-sample").glob("dr*"))
    group = {voice.name: sorted(voice.glob("*.wav")) for voice in voices[::3]}
    others = [path for voice in voices if voice.name not in group for path in voice.glob("*.wav")]
    training, _ = listed(data / "readers/cross-session.csv")
    timitid.train(group, tmp_path / "m.h5", background=training[:200])
    assert (timitid.identify(tmp_path / "m.h5", others)["status"] == "named").mean() <= 0.1


def test_more_enrolment_costs_nothing_however_it_is_shared(data, tmp_path):
    training, tests = listed(data / "chapters/chapters.csv")
    group = sorted(set(tests["speaker"]))[::4]
    training, tests = (each[each["speaker"].isin(group)] for each in (training, tests))
    few = training.groupby("speaker").cumcount() < 3
    named = []
    for rows in training[few], training, training[few | (training["speaker"] == group[0])]:
        timitid.train(rows, tmp_path / "m.h5")
        found = timitid.identify(tmp_path / "m.h5", tests["path"], false_accepts=0.1)
        named.append(found["label"].to_numpy() == tests["speaker"].to_numpy())
    brief, ample, uneven = named
    first = (tests["speaker"] == group[0]).to_numpy()
    assert ample.mean() >= max(brief.mean(), 0.8) and uneven[first].sum() >= brief[first].sum()
