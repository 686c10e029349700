"""The recordings to identify, with their true labels where those are given."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from timitid.audio.recordings import Clip, clips_of
from timitid.paths import expanded
from timitid.pipeline.trained import Trained


def labelled_clips(given: Sequence[Any], trained: Trained) -> list[tuple[Clip, str]]:
    """An unknown label is ""."""
    found: list[tuple[Clip, str]] = []
    for is_corpus, same in groupby(given or [[]], _is_corpus):
        if is_corpus:
            found += (pair for corpus in same for pair in _of_corpus(corpus, trained))
        else:
            found += _of_recordings(list(same), set(trained.labels))
    return found


def _is_corpus(given: Any) -> bool:
    if not isinstance(given, str | os.PathLike):
        return isinstance(given, Mapping) or hasattr(given, "columns")
    path = expanded(given)
    listed = path.suffix.lower() in (".csv", ".tsv", ".txt", ".scp") and path.is_file()
    return listed or any((path / folder / "wav.scp").is_file() for folder in ("", "test"))


def _of_corpus(corpus: Any, trained: Trained) -> Iterator[tuple[Clip, str]]:
    from timitid.recognition.voices import roster  # which imports pandas

    return ((c, label) for label, c in roster(corpus, trained.recipe.label, side="test").clips)


def _of_recordings(given: list[Any], labels: set[str]) -> Iterator[tuple[Clip, str]]:
    """A recording is labelled by a sub-folder that is named as one of the model's labels."""
    folders = [expanded(each) for each in given if isinstance(each, str | os.PathLike)]
    above = {folder for folder in folders if folder.is_dir()}
    for clip in clips_of(given):
        parents = Path(clip.name).parents if above else ()
        yield clip, next((p.name for p in parents if p.parent in above and p.name in labels), "")
