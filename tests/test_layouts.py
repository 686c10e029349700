from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from recordings import touch

from timitid.corpora.reading import read_corpus
from timitid.corpora.timit import paper_selection
from timitid.errors import TimitidError

TIMIT_SPEAKERS = {"TRAIN/DR1": 38, "TEST/DR1": 11, "TRAIN/DR2": 76, "TEST/DR2": 26, "TRAIN/DR3": 2}
SENTENCES = ["SA1", "SA2", "SI648", "SI1027", "SI1657", "SX37", "SX127", "SX217", "SX307", "SX397"]


def rows(corpus, *columns):
    return corpus.table[list(columns)].to_numpy().tolist()


def timit_names():
    folders = [folder for folder, count in TIMIT_SPEAKERS.items() for _ in range(count)]
    for number, folder in enumerate(folders):
        speaker = f"{'FM'[number % 2]}AA{chr(65 + number // 10)}{number % 10}"
        yield from (f"{folder}/{speaker}/{sentence}" for sentence in SENTENCES)


@pytest.mark.parametrize(
    "files",
    [
        lambda name: [f"{name}.WAV"],
        lambda name: [f"disc/lisa/timit/{name}.wav".lower()],
        lambda name: [f"data/{name}{suffix}" for suffix in (".WAV", ".WAV.wav", ".PHN")],
    ],
    ids=["ldc", "lower-case", "kaggle"],
)
def test_each_paper_takes_its_own_speakers_from_a_full_timit(tmp_path, files):
    touch(tmp_path, *(path for name in timit_names() for path in files(name)))
    corpus = read_corpus(tmp_path)
    assert (corpus.layout, len(corpus.table)) == ("timit", 1530)
    for paper, speakers, folders in [
        ("afify", 114, {("train", "dr1"), ("train", "dr2")}),
        ("nguyen", 49, {("train", "dr1"), ("test", "dr1")}),
    ]:
        chosen = paper_selection(corpus, paper)
        table = chosen.table
        assert set(map(tuple, rows(chosen, "subset", "dialect"))) == folders
        assert table["label"].nunique() == speakers
        assert table["split"].value_counts().to_dict() == {
            "train": 8 * speakers,
            "test": 2 * speakers,
        }
        assert set(table["sentence"][table["split"] == "test"]) == {"sa1", "sa2"}

    by_sex = read_corpus(tmp_path, "sex").table
    assert by_sex.groupby("split")["speaker"].nunique().to_dict() == {"train": 116, "test": 37}
    Path(corpus.table["path"][0]).parent.rename(tmp_path / ".gone")  # a speaker of TEST/DR1
    assert paper_selection(read_corpus(tmp_path), "nguyen") is None
    assert paper_selection(read_corpus(tmp_path), "afify") is not None


def test_the_shared_folders_are_recognised(data):
    for folder, asked, layout, label, utterances, labels in [
        ("timit-sample", None, "timit", "speaker", 160, 16),
        ("timit-sample", "dialect", "timit", "dialect", 160, 8),
        ("readers/audio", None, "librispeech", "speaker", 1788, 114),
        ("languages", None, "common-voice", "language", 600, 6),
        ("languages/de/validated.tsv", None, "common-voice", "language", 100, 1),
    ]:
        corpus = read_corpus(data / folder, asked)
        assert (corpus.layout, corpus.label) == (layout, label)
        assert (len(corpus.table), corpus.table["label"].nunique()) == (utterances, labels)
        assert set(corpus.table["problem"]) == {""}
        assert paper_selection(corpus, "afify") is None


def test_folders_are_labels_and_sub_folders_sessions(tmp_path):
    touch(tmp_path, "wav/007/mon/a.wav", "wav/007/tue/x/a.wav", "wav/NA/a.mp3", "wav/stray.wav")
    touch(tmp_path, "txt/007/a.txt", "__MACOSX/wav/007/a.wav")
    corpus = read_corpus(tmp_path)
    assert rows(corpus, "speaker", "session") == [["007", "mon"], ["007", "tue"], ["NA", ""]]
    assert "blank speaker: 1 row" in corpus.notes[-1]
    assert rows(read_corpus(tmp_path, "language"), "label", "speaker")[0] == ["007", ""]


def test_train_and_test_folders_are_a_split(tmp_path):
    touch(tmp_path, "Test/ann/1.wav", "Test/bob/1.wav", "Train/ann/1.wav", "Train/bob/1.wav")
    expected = [[name, side] for side in ("test", "train") for name in ("ann", "bob")]
    assert rows(read_corpus(tmp_path), "label", "split") == expected


def test_speakers_folders_are_not_taken_for_sexes(tmp_path):
    touch(tmp_path, *(f"p{number}/a.wav" for number in range(5)))
    with pytest.raises(TimitidError, match="cannot be the sex"):
        read_corpus(tmp_path, "sex")


def test_vctks_microphones_are_one_utterance(tmp_path):
    touch(tmp_path, "p1/p1_001_mic1.flac", "p1/p1_001_mic2.flac", "p2/p2_001_mic2.flac")
    names = [Path(path).name for path in read_corpus(tmp_path).table["path"]]
    assert names == ["p1_001_mic1.flac", "p2_001_mic2.flac"]


def test_librispeech_is_read_from_above_its_subsets(tmp_path):
    touch(tmp_path, "L/dev-clean/84/12/84-12-0000.flac", "L/test-clean/61/70/61-70-0001.flac")
    touch(
        tmp_path, "L/SPEAKERS.TXT", text=";ID |SEX|\n61   | M | test-clean | A\n84   | F | x | B\n"
    )
    found = rows(read_corpus(tmp_path, "gender"), "label", "speaker", "session")
    assert found == [["F", "84", "12"], ["M", "61", "70"]]


def test_librispeechs_speakers_can_be_sorted_into_labels(tmp_path):
    touch(tmp_path, "F/84/12/84-12-0000.flac", "M/61/70/61-70-0001.flac")
    assert rows(read_corpus(tmp_path, "sex"), "label", "session") == [["F", "84"], ["M", "61"]]


def test_common_voice_sentences_may_hold_quotation_marks(tmp_path):
    text = 'client_id\tpath\tsentence\tgender\nx\t1.mp3\t"Hi\tmale_masculine\ny\t2.mp3\tHo\t\n'
    touch(tmp_path, "cv/nan/validated.tsv", "cv/en/train.tsv", text=text)
    touch(tmp_path, "cv/en/clips/1.mp3", "cv/nan/clips/1.mp3", "cv/nan/clips/2.mp3")
    assert rows(read_corpus(tmp_path), "label", "speaker", "sex", "problem") == [
        ["en", "x", "male", ""],
        ["en", "y", "", "no such file"],
        ["nan", "x", "male", ""],
        ["nan", "y", "", ""],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "client_id\tpath\tsentence\tgender\rx\t1.mp3\tHi\tmale\r\t\t\t\r",
        'Title\n\n"Gender";"Path";"Client ID"\n"male";"1.mp3";"x"\n',
    ],
)
def test_a_common_voice_list_that_was_saved_again_keeps_its_speakers(tmp_path, text):
    touch(tmp_path, "en/validated.tsv", "en/clips/1.mp3", text=text)
    assert rows(read_corpus(tmp_path), "speaker", "sex", "problem") == [["x", "male", ""]]


def test_a_kaldi_directory(tmp_path):
    folder = tmp_path / "data/train"
    touch(tmp_path, "audio/a b.wav", "audio/c.sph", "data/train/d.flac")
    files = {
        "wav.scp": "a audio/a b.wav\nc /kaldi/sph2pipe -f wav -p -c 2 audio/c.sph |\n"
        f"d flac -c -d -s d.flac |\ne touch {tmp_path.as_posix()}/ran |\n"
        "f flac -cds d.flac | sox - -t wav - speed 0.9 |\n",
        "segments": "1 a 0 1.5\n2 a 1.5 -1\n3 c 0 1\n4 d 0 1\n5 e 0 1\n6 f 0 1\n7 g 0 1\n",
        "utt2spk": "1 007\n2 007\n3 NA\n4 NA\n5 NA\n6 NA\n7 NA\n",
        "spk2gender": "007 m\nNA f\n",
        "utt2lang": "1 en\n3 de\n",
    }
    for name, text in files.items():
        touch(folder, name, text=text)
    corpus = read_corpus(folder)
    table = corpus.table
    assert [Path(path).name for path in table["path"][:4]] == [
        "a b.wav",
        "a b.wav",
        "c.sph",
        "d.flac",
    ]
    assert rows(corpus, "label", "sex", "session", "channel", "problem")[1:4] == [
        ["007", "m", "a", 0, ""],
        ["NA", "f", "c", 2, ""],
        ["NA", "f", "d", 0, ""],
    ]
    np.testing.assert_array_equal(table["end"][:2], [1.5, np.nan])
    assert ["command" in cause for cause in table["problem"][4:6]] == [True, True]
    assert table["problem"][6] == "not in wav.scp"
    assert not (tmp_path / "ran").exists()
    assert rows(read_corpus(folder, "language"), "label", "speaker") == [
        ["en", "007"],
        ["de", "NA"],
    ]


def test_kaldis_stand_in_speakers_and_sessions_are_unknown(tmp_path):
    touch(tmp_path, "a.wav", "b.wav")
    for side, name in [("train", "a"), ("test", "b")]:
        for file, value in [("wav.scp", f"{name}.wav"), ("utt2spk", name), ("utt2lang", "en")]:
            touch(tmp_path / side, file, text=f"{name} {value}\n")
        touch(tmp_path / side, "segments", text=f"{name} {name} 0 1\n")
    found = rows(read_corpus(tmp_path), "label", "speaker", "session", "split")
    assert found == [["en", "", "", "train"], ["en", "", "", "test"]]


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "does not exist"), ("a.wav", "one recording"), ("notes", "holds no recordings")],
)
def test_what_is_no_corpus_is_refused(tmp_path, name, message):
    touch(tmp_path, "a.wav", "notes/a.txt")
    with pytest.raises(TimitidError, match=message):
        read_corpus(tmp_path / name)


@pytest.mark.parametrize("name", ["same-session", "cross-session"])
def test_the_published_lists_are_the_reader_protocols(data, name):
    sources = pd.read_csv(data / "readers/sources.csv")
    expected = pd.read_csv(data / f"readers/{name}.csv").merge(sources, how="left")
    expected["path"] = expected.pop("source")
    published = pd.read_csv(Path(__file__).parents[1] / f"data/readers-{name}.csv")
    pd.testing.assert_frame_equal(published, expected, check_like=True)
