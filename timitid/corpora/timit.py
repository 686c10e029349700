"""The speakers of TIMIT that each paper used."""

from dataclasses import replace

from timitid.corpora.reading import Corpus

# paper -> the folders that it used, and how many speakers each has
FOLDERS = {
    "afify": {"train/dr1": 38, "train/dr2": 76},
    "nguyen": {"train/dr1": 38, "test/dr1": 11},
}
SENTENCES = 10  # for each speaker: 2 SA, 3 SI and 5 SX


def paper_selection(corpus: Corpus, paper: str) -> Corpus | None:
    """The paper's speakers and sentences, or None unless the corpus is TIMIT and has them all."""
    if corpus.layout != "timit" or not corpus.of_speakers:
        return None
    folders = corpus.table["subset"] + "/" + corpus.table["dialect"]
    for folder, speakers in FOLDERS[paper].items():
        if (
            corpus.table["speaker"][folders == folder].value_counts().tolist()
            != [SENTENCES] * speakers
        ):
            return None
    table = corpus.table[folders.isin(list(FOLDERS[paper]))].reset_index(drop=True)
    return replace(corpus, table=table)
