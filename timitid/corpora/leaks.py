"""The checks that a split must pass when it comes with the corpus."""

from collections import defaultdict

import pandas as pd

from timitid.corpora.copies import Pair
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.text import counted, itemised, some

ADVICE = "Use --resplit for a split without leaks."


def refuse_leaks(corpus: Corpus, used: pd.DataFrame, copies: list[Pair]) -> None:
    """`used` is the corpus's rows that the split puts on a side, with their `fold`."""
    fold = dict(zip(used.index.tolist(), used["fold"].tolist(), strict=True))
    if leaks := [(one, other) for one, other in copies if fold[one] != fold[other]]:
        pairs = (f"{corpus.name_row(one)} = {corpus.name_row(other)}" for one, other in leaks)
        raise TimitidError(
            f"The given split has the same audio in training and test: {itemised(pairs)}. " + ADVICE
        )
    folds = defaultdict(set)
    for speaker, number in zip(used["speaker"].tolist(), fold.values(), strict=True):
        folds[speaker].add(number)
    both = sorted(speaker for speaker, found in folds.items() if speaker and len(found) > 1)
    if corpus.of_speakers and not both:
        raise TimitidError(
            "No speaker of the given split is in both training and test, so none could be "
            "identified. Name another column with --label (as in --label language), or use "
            "--resplit."
        )
    if not corpus.of_speakers and both:
        raise TimitidError(
            f"The given split has {counted(len(both), 'speaker')} in both training and test "
            f"({some(both)}), so a model could know the voice and not the {corpus.label}. {ADVICE}"
        )
