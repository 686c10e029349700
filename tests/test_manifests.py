import csv
import io
import random

import numpy as np
import pandas as pd
import pytest
from recordings import touch

from timitid.corpora.reading import read_corpus
from timitid.errors import TimitidError
from timitid.spreadsheet import csv_text, protect, unprotect

CLEAN = "path,speaker,split,start\nx/a.wav,007,train,0.5\nx/b.wav,José,test,\n"


@pytest.fixture
def read(tmp_path):
    touch(tmp_path, "x/a.wav", "x/b.wav")

    def read(text, label=None, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return read_corpus(tmp_path / "m.csv", label)

    return read


def test_a_clean_manifest(read, tmp_path):
    table = read(CLEAN).table
    assert table["path"].tolist() == [str(tmp_path.resolve() / "x" / f"{n}.wav") for n in "ab"]
    assert table["label"].tolist() == table["speaker"].tolist() == ["007", "José"]
    assert table["split"].tolist() == ["train", "test"]
    np.testing.assert_array_equal(table[["start", "end"]], [[0.5, np.nan], [np.nan, np.nan]])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("0.5", "0,5"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n") + ",,,,\n\n",
        "sep=,\nMy corpus, by path,,\n\n" + CLEAN,
        CLEAN.replace("path,speaker", '"Path",Speaker_ID').replace("train", "TRAIN"),
        CLEAN.replace("x/", ".\\x\\"),
        CLEAN.replace("x/", "Q:\\Users\\me\\corpus\\x\\"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("test,", "test"),
    ],
)
def test_other_ways_of_saving_it_give_the_same_table(read, text):
    pd.testing.assert_frame_equal(read(text).table, read(CLEAN).table)


def test_a_spreadsheets_unicode_text_is_read_and_its_legacy_text_refused(read):
    assert read(CLEAN, encoding="utf-16").table["label"][1] == "José"
    with pytest.raises(TimitidError, match="CSV UTF-8"):
        read(CLEAN, encoding="cp1252")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("file,speaker\nx/a.wav,1\n", "names a 'path' column"),
        ("path,speaker\n", "lists no recordings"),
        ("path,language\nx/a.wav,en\n", "no 'speaker' column.*--label: language"),
        ("path,speaker,Speaker\nx/a.wav,1,2\n", "two columns named 'speaker'"),
        ("path,speaker\nx/a.wav,\n", "blank in every row"),
        ("path,speaker\ny/a.wav,1\n", "None of the recordings"),
        ("path,speaker\nx/a.wav,Smith, Ann\n", "line 2 .* 3 cells"),
        ('path,speaker\nx/a.wav,"Ann\nx/b.wav,Bob\n', "line 2 .* not closed"),
        ("Title\n\n" + CLEAN.replace("test", "tset"), "split in line 5 is 'tset'"),
        (CLEAN.replace("0.5", "0:30"), "start in line 2 is '0:30'"),
        (CLEAN.replace("0.5", "inf"), "number of seconds"),
    ],
)
def test_a_bad_manifest_names_its_fault(read, text, message):
    with pytest.raises(TimitidError, match=message):
        read(text)


def test_labels_are_text_and_blank_ones_are_counted(read):
    labels = ["007", "7", "NA", "nan", "None", "1e3", "TRUE"]
    corpus = read("path,Word\n" + "".join(f"x/a.wav,{x}\n" for x in [*labels, " "]), "WORD")
    assert corpus.table["label"].tolist() == labels
    assert corpus.notes == ["Left out for a blank word: 1 row."]


def test_invisible_differences_join_labels_and_letter_case_is_noted(read):
    corpus = read("path,speaker\nx/a.wav,A B\nx/a.wav,A\N{NO-BREAK SPACE}B\nx/a.wav,a b\n")
    assert corpus.table["label"].tolist() == ["A B", "A B", "a b"]
    assert corpus.notes == ["Names that differ only in letter case are kept apart: A B, a b."]


def test_faulty_rows_are_kept_with_their_causes(read):
    table = read("path,speaker,start,end\nx/a.wav,1,2,1\nx/c.wav,1\n,1\nx/a.wav,1,1,-1\n").table
    assert table["problem"].tolist() == ["it ends before it starts", *["no such file"] * 2, ""]


def test_a_channel_column_picks_a_side_unless_it_holds_other_words(read):
    text = "path,speaker,channel\nx/a.wav,1,B\nx/b.wav,2,{}\n"
    assert read(text.format("")).table["channel"].tolist() == [2, 0]
    assert read(text.format("studio")).table["channel"].tolist() == [0, 0]
    by_channel = read(text.format("A"), "channel").table
    assert by_channel[["label", "channel"]].to_numpy().tolist() == [["B", 0], ["A", 0]]


def test_a_data_frame_is_a_manifest(read):
    corpus = read(CLEAN)
    again = read_corpus(corpus.table)
    pd.testing.assert_frame_equal(again.table, corpus.table, check_like=True)


def test_no_text_becomes_a_formula_and_protection_is_undone():
    draw = random.Random(0)
    texts = ["".join(draw.choices("'=+-@\t a,\"", k=draw.randrange(5))) for _ in range(2000)]
    assert [unprotect(protect(text)) for text in texts] == texts
    table = pd.DataFrame({"=name": texts, "number": -1.5, "gap": ["=1"] + [None] * 1999})
    header, *rows = csv.reader(io.StringIO(csv_text(table)))
    assert header == ["'=name", "number", "gap"]
    assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in rows)
    assert [unprotect(row[0]) for row in rows] == texts
    assert [row[1:] for row in rows[:2]] == [["-1.5", "'=1"], ["-1.5", ""]]
