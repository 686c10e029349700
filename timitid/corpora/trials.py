"""Verification trials: which utterances enrol, which is tested, and whether they are one person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from timitid.corpora.names import Names
from timitid.corpora.pairs import SCORES, TRIALS, read_pairs
from timitid.corpora.reading import Corpus
from timitid.errors import TimitidError
from timitid.sequences import grouped
from timitid.text import counted, some


@dataclass(frozen=True)
class Trials:
    enrolment_names: list[str]  # as the list spells them
    test_names: list[str]
    enrolments: list[list[int]]  # the rows of the corpus that each name stands for
    tests: np.ndarray
    pairs: np.ndarray  # (trials, 2): places among the enrolments and the tests
    target: np.ndarray

    @cached_property
    def rows(self) -> np.ndarray:
        """(trials, 2): each one's first enrolment utterance, and its test."""
        firsts = np.array([own[0] for own in self.enrolments], int)
        return np.column_stack([firsts[self.pairs[:, 0]], self.tests[self.pairs[:, 1]]])

    @property
    def used(self) -> np.ndarray:
        return np.union1d(np.fromiter(chain(*self.enrolments), int), self.tests)

    def where(self, kept: np.ndarray) -> Trials:
        return replace(self, pairs=self.pairs[kept], target=self.target[kept])

    def renumbered(self, rows: np.ndarray) -> Trials:
        """For a corpus in which row r has become `rows[r]`."""
        new = rows.tolist()
        enrolments = [[new[row] for row in own] for own in self.enrolments]
        return replace(self, enrolments=enrolments, tests=rows[self.tests])

    def names(self, trials: np.ndarray) -> str:
        pairs = self.pairs[trials].tolist()
        return some(f"{self.enrolment_names[e]} {self.test_names[t]}" for e, t in pairs)


class Lists:
    """Reads lists against one corpus. `models` names the utterances of any enrolments."""

    def __init__(self, corpus: Corpus, models: Mapping[str, str]) -> None:
        self._corpus, self._models, self._rows = corpus, models, cache(Names(corpus).rows)

    def trials(self, path: Path) -> Trials:
        listed, unknown, vague = read_pairs(path, TRIALS, self._known), list[str](), list[str]()

        def row(name: str) -> int:
            if len(rows := self._rows(name)) != 1:
                (vague if rows else unknown).append(name)
            return rows[0] if rows else -1

        tests = [row(name) for name in listed.tests]
        tested, bare = set(tests), list[str]()

        def enrolment(name: str) -> list[int]:
            if name in self._models:
                return list(map(row, self._models[name].split() or [name]))
            if self._rows(name) or name not in self._speakers:
                return list(map(row, [name] if self._rows(name) else name.split(",")))
            if not (own := [each for each in self._speakers[name] if each not in tested]):
                bare.append(name)
            return own

        enrolments = list(map(enrolment, listed.enrolments))
        faults = {
            f"Not in {self._corpus.name}": unknown,
            "The name of several utterances": vague,
            "A speaker with nothing to enrol that is not also tested": bare,
        }
        if said := [
            f"{fault}: {counted(len(set(own)), 'name')} ({some(dict.fromkeys(own), 20)})."
            for fault, own in faults.items()
            if own
        ]:
            example = f" The corpus has names such as {some(self._corpus.names[:1])}." * bool(
                unknown
            )
            raise TimitidError(f"{path} cannot be run. {' '.join(said)}{example}")
        found = Trials(*listed[:2], enrolments, np.array(tests), listed.pairs, listed.values > 0)
        keys = _keys(found.pairs)
        if (both := found.target & np.isin(keys, keys[~found.target])).any():
            raise TimitidError(
                f"{path} gives these as target and as nontarget: {found.names(both)}."
            )
        if found.target.all() or not found.target.any():
            raise TimitidError(f"{path} needs both target and nontarget trials.")
        return found

    def scores(self, path: Path, wanted: Sequence[Trials]) -> list[np.ndarray | None]:
        """Another system's scores of each list. Those of the first must all be there."""
        listed, numbers = read_pairs(path, SCORES, self._known), dict[object, int]()

        def keys(names: Sequence[list[str]], pairs: np.ndarray) -> np.ndarray:
            """The same for any spelling of the same two names."""
            sides = (
                np.array([numbers.setdefault(tuple(self._rows(n)) or n, len(numbers)) for n in own])
                for own in names
            )
            return _keys(np.column_stack([side[pairs[:, n]] for n, side in enumerate(sides)]))

        given, firsts, again = np.unique(keys(listed[:2], listed.pairs), True, True)
        if not np.array_equal(listed.values[firsts][again], listed.values, equal_nan=True):
            raise TimitidError(f"{path} has different scores for one trial.")
        found: list[np.ndarray | None] = []
        for each in wanted:
            own = keys((each.enrolment_names, each.test_names), each.pairs)
            places = np.minimum(given.searchsorted(own), len(given) - 1)
            if (missing := given[places] != own).any() and not found:
                count = counted(missing.sum(), "trial")
                raise TimitidError(f"{path} has no score for {count}: {each.names(missing)}.")
            found.append(None if missing.any() else listed.values[firsts[places]])
        return found

    def _known(self, name: str) -> bool:
        name = name.strip()
        return bool(self._rows(name.partition(",")[0]) or self._rows(name)) or (
            name in self._models or name in self._speakers
        )

    @cached_property
    def _speakers(self) -> dict[str, list[int]]:
        """The rows that each may be enrolled from."""
        table = self._corpus.table
        untested = table["split"].ne("test") | ("train" not in set(table["split"]))
        own = table["speaker"].ne("") & untested
        return grouped(np.flatnonzero(own).tolist(), table["speaker"].tolist().__getitem__)


def _keys(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]
