"""A split in words, with what a reader of its figures must be told."""

from collections.abc import Iterator

import pandas as pd

from timitid.corpora.copies import Pair
from timitid.corpora.reading import Corpus
from timitid.corpora.splitting import TRAIN_ONLY
from timitid.text import counted, some


def describe(corpus: Corpus, used: pd.DataFrame, folds: int, seed: int | None) -> str:
    """One sentence. `seed` is None for a split that came with the corpus."""
    kind = "split" if folds == 1 else f"{folds}-fold cross-validation"
    origin = f"The corpus's own {kind}" if seed is None else f"A seeded {kind} (seed {seed})"
    if not corpus.of_speakers and used["speaker"].ne("").all():
        origin += ", with each speaker on one side"
    elif seed is not None and corpus.of_speakers:
        origin += " within each speaker, by session where there are several"
    elif seed is not None:
        origin += ", by session or sub-folder where there are several"
    tested = int(used["fold"].ne(TRAIN_ONLY).sum())
    if folds > 1:
        return f"{origin}: {counted(tested, 'utterance')}, each tested once."
    return f"{origin}: {counted(len(used) - tested, 'utterance')} to train, {tested:,} to test."


def cautions(
    corpus: Corpus, used: pd.DataFrame, folds: int, copies: list[Pair], unused: int
) -> Iterator[str]:
    labels, tested = used["label"], used["fold"].ne(TRAIN_ONLY)
    if unused:
        yield f"Left out as in neither train nor test: {counted(unused, 'utterance')}."
    if not corpus.of_speakers and (unknown := int(used["speaker"].eq("").sum())):
        yield (
            f"The speaker is not known for {counted(unknown, 'utterance')}, so timitid could not "
            "check that no speaker is on both sides. If one is, the accuracy is too high."
        )
    if corpus.of_speakers and used["session"].eq("").all():
        yield (
            "Recording sessions are not known. If a speaker's training and test audio come from "
            "one sitting, expect a lower accuracy on another day or microphone."
        )
    if copies:
        one, other = map(corpus.name_row, copies[0])
        repeats = counted(len({later for _, later in copies}), "utterance")
        yield f"Kept on one side with the audio they repeat: {repeats}, such as {other} = {one}."
    everyone = set(labels.unique())
    if untested := sorted(everyone - set(labels[tested].unique())):
        yield f"Trained on but never tested: {counted(len(untested), 'label')} ({some(untested)})."
    trainable = used["problem"].eq("") & (~tested | (folds > 1))
    if untrained := sorted(everyone - set(labels[trainable].unique())):
        yield (
            "With nothing usable to train on, so that their trials count as errors: "
            f"{counted(len(untrained), 'label')} ({some(untrained)})."
        )
