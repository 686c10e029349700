"""Find a corpus's utterances by the names that other files give them."""

import os
from functools import cache

from timitid.audio.files import AUDIO_NAME
from timitid.corpora.reading import Corpus
from timitid.sequences import grouped


class Names:
    """A name is an utterance's id, or an end of its path, with any extension or none."""

    def __init__(self, corpus: Corpus) -> None:
        self._own = grouped(range(len(corpus.names)), corpus.names.__getitem__)
        self._paths = [path.replace(os.sep, "/") for path in corpus.table["path"].tolist()]
        self._root = corpus.root.as_posix()
        self._index = cache(self._by_tail)

    def rows(self, name: str) -> list[int]:
        """One row, or none, or several if the name does not tell them apart."""
        if rows := self._own.get(name) or self._own.get(name := name.replace("%20", " ")):
            return rows
        tail = "/".join(p for p in name.replace("\\", "/").split("/") if p not in ("", ".", ".."))
        rows = self._index(tail.count("/") + 1).get(_plain(tail), [])
        whole = f"{self._root}/{tail}"
        for fits in (lambda path: _plain(path) == _plain(whole), lambda path: path.endswith(tail)):
            if len(rows) > 1:
                rows = [row for row in rows if fits(self._paths[row])] or rows
        return rows

    def _by_tail(self, depth: int) -> dict[str, list[int]]:
        tails = [_plain("/".join(path.split("/")[-depth:])) for path in self._paths]
        return grouped(range(len(tails)), tails.__getitem__)


def _plain(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return (stem if AUDIO_NAME.match(dot + extension) else name).casefold()
