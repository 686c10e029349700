import itertools
import random

import numpy as np
import pandas as pd
import pytest
import soxr
from recordings import encode, plan, save, speech, touch
from scipy.signal import welch

from timitid.audio.decode import resample
from timitid.audio.examine import Finding, examine
from timitid.audio.files import find_audio
from timitid.corpora.band import shared_rate
from timitid.corpora.copies import find_copies
from timitid.corpora.protocol import make_protocol
from timitid.corpora.reading import read_corpus
from timitid.errors import TimitidError


def finding(seed, problem=""):
    draw = random.Random(seed)
    return Finding(1.0, 16000, 8000.0, f"{seed}:{draw.randbytes(32).hex()}", problem)


@pytest.fixture
def planned(tmp_path):
    """Plan a table without decoding it. Rows with equal `audio` are copies."""

    def planned(table, label=None, **options):
        table = pd.DataFrame(table)
        if "path" not in table:
            table["path"] = [f"{row}.wav" for row in range(len(table))]
        touch(tmp_path, *table["path"])
        corpus = read_corpus(table.assign(path=[tmp_path / p for p in table["path"]]), label)
        findings = [finding(int(audio)) for audio in table.get("audio", table.index)]
        return make_protocol(corpus, findings, rate=16000, **options)

    return planned


def random_table(seed):
    rng = np.random.default_rng(seed)
    speakers = rng.integers(12, size=150)
    audio = np.arange(150)
    audio[rng.integers(150, size=2)] = rng.integers(150, size=2)
    return {
        "speaker": speakers,
        "session": rng.integers(1 + speakers % 4),
        "language": np.array(["007", "=1+1", "NA"])[speakers % 3],
        "audio": audio,
    }


@pytest.mark.parametrize("label", ["speaker", "language"])
@pytest.mark.parametrize("folds", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_our_splits_never_leak_and_their_manifests_repeat_them(
    planned, tmp_path, label, folds, seed
):
    protocol = planned(random_table(seed), label, folds=folds, seed=seed)
    table = protocol.table
    assert table.groupby("audio")["fold"].nunique().max() == 1
    if label == "speaker":
        several = table[table.groupby("speaker")["session"].transform("nunique") > 1]
        assert several.groupby(["speaker", "session"])["fold"].nunique().max() == 1
        assert set(several["overlap"][several["fold"] >= 0]) == {"cross"}
        assert "within" in set(table["overlap"].drop(several.index))
    else:
        assert table.groupby("speaker")["fold"].nunique().max() == 1
    for fold in range(folds):
        assert (table["fold"] == fold).any()
        assert set(table["label"][table["fold"] != fold]) == set(table["label"])

    touch(tmp_path, "run/split.csv", text=protocol.manifest(tmp_path / "run"))
    corpus = read_corpus(tmp_path / "run/split.csv")
    again = make_protocol(corpus, [finding(int(a)) for a in table["audio"]], rate=16000, seed=99)
    assert (again.label, again.folds) == (label, folds)
    columns = table.columns.drop("split")  # that is the corpus's own, which the first had not
    pd.testing.assert_frame_equal(again.table[columns], table[columns])


def test_a_quarter_of_each_speaker_is_held_out_by_seed(planned):
    table = {"speaker": ["a"] * 12 + ["b"] * 8 + ["c"] * 2 + ["d"]}
    first, same, other = (planned(table, seed=seed) for seed in (0, 0, 1))
    tested = first.table["label"][first.table["fold"] == 0]
    assert tested.value_counts().to_dict() == {"a": 3, "b": 2, "c": 1}
    assert (
        first.table["fold"].tolist() == same.table["fold"].tolist() != other.table["fold"].tolist()
    )
    assert "never tested: 1 label (d)" in first.notes[-1]


def test_folds_are_even_within_each_label(planned):
    table = planned({"speaker": ["a"] * 9 + ["b"] * 6}, folds=3).table
    assert pd.crosstab(table["label"], table["fold"]).to_numpy().tolist() == [[3] * 3, [2] * 3]


def test_unknown_speakers_are_split_by_sub_folder_with_a_warning(planned):
    paths = [
        f"{x}/{folder}/{take}.wav" for x in ("en", "de") for folder in "abcd" for take in "123"
    ]
    protocol = planned({"path": paths, "language": [path[:2] for path in paths]}, "language")
    folds = protocol.table["fold"].to_numpy().reshape(2, 4, 3)
    assert (folds == folds[..., :1]).all()
    assert (folds == 0).sum(axis=(1, 2)).tolist() == [3, 3]
    assert "could not check" in protocol.notes[0]


GIVEN = {"speaker": list("aabb"), "sex": list("FFMM"), "split": ["train", "test"] * 2}


def test_a_given_split_is_used_unless_set_aside(planned):
    assert planned(GIVEN).table["fold"].tolist() == [-1, 0, -1, 0]
    assert planned(GIVEN).description.startswith("The corpus's own split")
    assert planned(GIVEN, resplit=True).description.startswith("A seeded split")
    assert sorted(planned(GIVEN, folds=2).table["fold"]) == [0, 0, 1, 1]


def test_dev_rows_are_neither_trained_on_nor_tested(planned, tmp_path):
    protocol = planned(GIVEN | {"split": ["train", "test", "train", "dev"]})
    assert protocol.table["problem"].ne("").tolist() == [False, False, False, True]
    assert protocol.table["fold"].tolist() == [-1, 0, -1, -1]
    assert protocol.manifest(tmp_path).endswith("\nb,M,./3.wav,\n")
    assert not protocol.unusable.any()
    assert "neither train nor test: 1 utterance" in protocol.notes[0]


def test_a_split_without_test_rows_tests_its_dev_rows_or_is_set_aside(planned):
    protocol = planned(GIVEN | {"split": ["train", "val"] * 2})
    assert protocol.table["fold"].tolist() == [-1, 0, -1, 0]
    assert "dev part is tested" in protocol.notes[0]
    protocol = planned(GIVEN | {"split": ["", "test"] * 2})
    assert protocol.description.startswith("A seeded split")
    assert "lacks a side" in protocol.notes[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"audio": [0, 1, 2, 0]}, {}, r"same audio .*0\.wav = .*3\.wav"),
        ({"path": list("xxyz")}, {}, "same audio"),
        ({"path": ["1_mic1.flac", "1_mic2.flac", "y", "z"]}, {}, "same audio"),
        ({"path": list("xxyz"), "start": [0, 1.9, 0, 0], "end": [2, 3, 1, 1]}, {}, r"1\.9 to 3 s"),
        ({}, {"label": "sex"}, r"2 speakers in both .*\(a, b\)"),
        ({"speaker": list("abcd")}, {}, "No speaker .* --label"),
        ({"speaker": list("aaaa")}, {}, "only one speaker"),
        ({}, {"label": "sex", "resplit": True}, "no sex has two usable speakers"),
        ({}, {"folds": 10**9}, "4 folds at most"),
        ({}, {"folds": 0}, "at least 1"),
    ],
)
def test_a_split_that_cannot_be_defended_is_refused(planned, change, options, message):
    with pytest.raises(TimitidError, match=message):
        planned(GIVEN | change, **options)


@pytest.mark.parametrize("seed", range(20))
def test_overlapping_spans_are_linked_as_by_comparing_every_pair(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(30, size=25).astype(float)
    table = pd.DataFrame({"start": starts, "end": starts + rng.integers(1, 5, size=25)})
    table = table.assign(path=rng.choice(["a", "b"], 25), channel=rng.integers(3, size=25))
    slow = [
        (one.Index, other.Index)
        for one, other in itertools.combinations(table.itertuples(), 2)
        if one.path == other.path
        and max(one.start, other.start) < min(one.end, other.end)
        and {one.channel, other.channel} != {1, 2}
    ]
    fast = find_copies(table, [finding(row).fingerprint for row in range(25)])

    def linked(pairs):
        links = np.eye(25, dtype=bool)
        for one, other in pairs:
            links[one, other] = links[other, one] = True
        return np.linalg.matrix_power(links, 25)

    assert set(fast) <= set(slow)
    np.testing.assert_array_equal(linked(fast), linked(slow))


def copies_among(paths):
    table = pd.DataFrame({"path": map(str, paths), "start": np.nan, "end": np.nan, "channel": 0})
    return find_copies(table, [examine(path)[1].fingerprint for path in paths])


@pytest.mark.parametrize(
    "copy",
    [
        lambda folder, x: save(folder / "b.flac", x),
        lambda folder, x: save(folder / "b.wav", np.pad(x * -0.1, (1234, 99))),
        lambda folder, x: save(folder / "b.wav", soxr.resample(x, 16000, 44100), 44100),
        lambda folder, x: save(
            folder / "b.sph", soxr.resample(x, 16000, 8000), 8000, format="NIST"
        ),
        lambda folder, x: save(folder / "b.ogg", x),
        lambda folder, x: encode(folder / "b.mp3", x, "mp3"),
        lambda folder, x: encode(folder / "b.m4a", x, "aac"),
    ],
)
def test_a_copy_is_caught_in_any_form(tmp_path, copy):
    paths = [save(tmp_path / f"{seed}.wav", speech(seed)) for seed in range(3)]
    assert copies_among([*paths, copy(tmp_path, speech(1))]) == [(1, 3)]


def test_tones_and_clicks_are_copies_only_when_equal(tmp_path):
    time = np.arange(16000) / 16000
    signals = [0.5 * np.sin(2 * np.pi * hertz * time) for hertz in (440.5, 441.5, 445.5, 100, 101)]
    signals += [0.5 * (np.arange(16000) == place) for place in (1001, 1002, 1002)]
    assert copies_among([save(tmp_path / f"{n}.wav", x) for n, x in enumerate(signals)]) == [(6, 7)]


def test_real_speech_has_no_false_copies(data):
    assert copies_among(find_audio([data / "readers/audio"])) == []
    paths = find_audio([data / "timit-sample"])  # everyone reads the same two SA sentences
    twins = [(paths[one], paths[other]) for one, other in copies_among(paths)]
    assert len(twins) == 159
    assert all(one.with_suffix(".wav") == other for one, other in twins)


@pytest.mark.parametrize(
    ("rates", "rate", "left_out", "said"),
    [
        ({"a": [16000] * 4, "b": [16000] * 4}, 16000, 0, []),
        ({"a": [44100] * 4, "b": [48000] * 4}, 16000, 0, []),
        ({"a": [8000] * 4, "b": [8000] * 4}, 8000, 0, ["narrowed"]),
        ({"a": [16000] * 4, "b": [48000] * 4}, 14000, 0, ["mixed"]),
        ({"a": [16000] * 4, "b": [16000] * 3 + [48000]}, 16000, 0, []),
        ({"a": [16000] * 4, "b": [16000] * 3 + [8000]}, 16000, 0, ["<7>"]),
        ({"a": [16000] * 49 + [8000], "b": [16000] * 198 + [8000] * 2}, 16000, 0, ["<49>"]),
        ({"a": [16000] * 50, "b": [16000] * 48 + [8000] * 2}, 16000, 2, ["<98>, <99>"]),
        ({"a": [16000] * 50, "b": [16000] * 44 + [8000] * 6}, 7000, 0, ["narrowed", "mixed"]),
        ({"a": [16000] * 98, "b": [8000] * 2}, 7000, 0, ["narrowed", "mixed"]),
        ({"a": [16000] * 9 + [8000], "b": [11025] * 9}, 9600, 0, ["narrowed", "mixed", "<9>"]),
    ],
)
def test_the_band_is_narrowed_by_a_real_part_but_not_by_an_odd_file(rates, rate, left_out, said):
    labels = [label for label, own in rates.items() for _ in own]
    findings = [Finding(1.0, each, each / 2, "", "") for own in rates.values() for each in own]
    found, problems, notes, *_ = shared_rate(findings, 16000, labels, "<{}>".format)
    assert (found, sum(map(bool, problems))) == (rate, left_out)
    assert all(word in note for word, note in zip(said, notes, strict=True))


@pytest.mark.parametrize("other", [8000, 44100])
def test_at_the_shared_rate_no_part_of_the_spectrum_tells_how_audio_was_saved(tmp_path, other):
    noise = np.random.default_rng(0).normal(0, 0.1, 32000)
    paths = [
        save(tmp_path / "a.wav", noise),
        save(tmp_path / "b.wav", soxr.resample(noise, 16000, other), other),
    ]
    audios, findings = zip(*map(examine, paths * 2), strict=True)
    rate = shared_rate(findings, 16000, list("abab"))[0]
    one, two = (welch(resample(audio, rate), nperseg=128)[1] for audio in audios[:2])
    np.testing.assert_allclose(one, two, rtol=0.02)


def test_an_unusable_recording_stays_a_trial_but_never_a_labels_only_training(tmp_path):
    for seed, name in enumerate(["a/1.wav", "b/1.wav", "b/2.wav"]):
        save(tmp_path / name, speech(seed))
    touch(tmp_path, "a/2.wav")
    for seed in range(6):
        table = plan(tmp_path, seed=seed).table
        assert table["fold"].tolist()[:2] == [-1, 0]
        assert table["problem"].tolist() == ["", "not in a known audio format", "", ""]
    corpus = read_corpus(tmp_path)
    with pytest.raises(TimitidError, match=r"No recording .* \(bad\)"):
        make_protocol(corpus, [finding(0, problem="bad")] * 4, rate=16000)


def test_timit_speakers_are_apart_for_other_labels(data):
    by_speaker = plan(data / "timit-sample").table
    assert by_speaker["overlap"].value_counts().to_dict() == {"": 128, "within": 32}
    for label in ("sex", "dialect"):
        table = plan(data / "timit-sample", label).table
        assert table.groupby("speaker")["fold"].nunique().max() == 1
        assert table.groupby("label")["fold"].nunique().min() == 2
