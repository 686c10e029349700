"""Who is in the trials, who in the development trials, and who in the background. Nobody is two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd

from timitid.corpora.copies import Pair, components
from timitid.corpora.reading import Corpus
from timitid.corpora.trials import Trials
from timitid.errors import TimitidError
from timitid.sequences import evenly, grouped
from timitid.text import counted, some

_SLIPS = 0.01  # the share of the trials that may contradict the corpus's speakers
_FEWEST, _MOST = 4, 100  # speakers of development trials that are made here
_ENROLMENTS, _TESTS = 4, 8  # of each of them
_EACH = 10  # utterances of a background speaker, before any speaker is left out


@dataclass(frozen=True)
class Roles:
    corpus: Corpus  # only the rows that are used, with the notes
    trials: Trials
    development: Trials | None  # for calibration and fusion
    background: list[list[int]]  # each speaker's rows: for back ends and cohorts
    speakers: np.ndarray  # a number for each row

    @property
    def lists(self) -> list[Trials]:
        return [self.trials, *([self.development] if self.development else [])]

    def describe(self) -> str:
        def people(trials: Trials) -> str:
            return counted(len(np.unique(self.speakers[trials.rows])), "speaker")

        trials, said = self.trials, []
        if self.background:
            utterances = counted(sum(map(len, self.background)), "utterance")
            said.append(f"Background: {utterances} of {counted(len(self.background), 'other')}.")
        if own := self.development:
            said.append(f"Development: {counted(len(own.pairs), 'trial')} of {people(own)} more.")
        size = f"{counted(len(trials.pairs), 'trial')} ({trials.target.sum():,} targets)"
        return " ".join([f"{size} among {people(trials)}.", *said])


def assign(corpus: Corpus, trials: Trials, development: Trials | None, most: int) -> Roles:
    """The corpus's other speakers, with at `most` so many utterances, take the other roles."""
    lists = [trials, *([development] if development else [])]
    speakers, known, notes = _speakers(corpus, lists)
    taken = [np.unique(speakers[each.used]) for each in lists]
    if development and (both := np.isin(speakers, np.intersect1d(taken[0], taken[1]))).any():
        rows = np.flatnonzero(both)[np.unique(speakers[both], return_index=True)[1]]
        names = corpus.table["speaker"] if known else corpus.names
        raise TimitidError(
            f"The trials and the development trials share {counted(len(rows), 'speaker')} "
            f"({some((names[row] for row in rows), 20)}), so the calibration would know them."
        )
    free = corpus.table["speaker"].ne("") & ~np.isin(speakers, np.concatenate(taken))
    others = list(grouped(np.flatnonzero(free & known).tolist(), speakers.item).values())
    others = evenly(others, most // min(_EACH, max(map(len, others), default=1)))
    if sum(map(len, others)) > most:
        others = [evenly(own, most // len(others)) for own in others]
    able = [own for own in others if own[1:]]
    if not development and len(able) >= 2 * _FEWEST:
        held = evenly(able, min(max(len(able) // 3, _FEWEST), _MOST))
        development, firsts = _made(corpus, held, trials), {own[0] for own in held}
        others, lists = [own for own in others if own[0] not in firsts], [trials, development]
    others = others if others[1:] else []
    used = np.unique(np.concatenate([*(each.used for each in lists), *others]))
    new = np.zeros(len(speakers), int)
    new[used] = np.arange(len(used))
    return Roles(
        replace(corpus.only(used), notes=[*corpus.notes, *notes]),
        trials.renumbered(new),
        development and development.renumbered(new),
        [new[own].tolist() for own in others],
        speakers[used],
    )


def without_copies(roles: Roles, copies: Sequence[Pair]) -> Roles:
    """Leave out trials that test their own enrolment, and background speakers who are tried."""
    corpus, notes = roles.corpus, []
    audio = components(len(corpus.table), copies)

    def cleared(trials: Trials) -> Trials:
        sizes = list(map(len, trials.enrolments))
        owners = np.repeat(np.arange(len(sizes), dtype=np.int64), sizes) << 32
        enrolled = owners | audio[list(chain(*trials.enrolments))]
        tested = trials.pairs[:, 0].astype(np.int64) << 32 | audio[trials.rows[:, 1]]
        if (same := np.isin(tested, enrolled)).any():
            count = counted(int(same.sum()), "trial")
            notes.append(
                f"Left out for the same audio on both sides: {count} ({trials.names(same)})."
            )
        if len(np.unique(trials.target[~same])) < 2:
            raise TimitidError(f"Every target trial tests its own enrolment: {trials.names(same)}.")
        return trials.where(~same)

    trials, *development = map(cleared, roles.lists)
    heard = np.isin(audio, audio[trials.used])
    if development and (shared := (rows := development[0].used)[heard[rows]]).size:
        raise TimitidError(
            "These are in the development trials, and their audio is also in the trials: "
            f"{some((corpus.names[row] for row in shared), 20)}."
        )
    if known := [own for own in roles.background if heard[own].any()]:
        names = some(corpus.table["speaker"][own[0]] for own in known)
        notes.append(f"Left out of the background, since their audio is in a trial: {names}.")
    background = [own for own in roles.background if not heard[own].any()]
    corpus = replace(corpus, notes=[*corpus.notes, *notes])
    return Roles(corpus, trials, next(iter(development), None), background, roles.speakers)


def _speakers(corpus: Corpus, lists: Sequence[Trials]) -> tuple[np.ndarray, bool, list[str]]:
    """Each row's speaker, whether the corpus gives them, and notes. Targets join speakers."""
    named = corpus.table["speaker"]
    rows, target = (np.concatenate([getattr(t, n) for t in lists]) for n in ("rows", "target"))
    together = [(own[0], row) for each in lists for own in each.enrolments for row in own[1:]]
    links = np.vstack([rows[target], np.array(together, int).reshape(-1, 2)])
    numbers = pd.factorize(named)[0]
    if any(named.eq("").to_numpy()[each.used].any() for each in lists):
        cause = "does not give every speaker"
    elif np.mean(np.equal(*numbers[rows].T) != target) > _SLIPS:
        cause = "gives other speakers than the list's labels do"
    else:
        return components(int(numbers.max()) + 1, numbers[links])[numbers], True, []
    note = (
        f"The corpus {cause}, so utterances that target trials join are taken as one speaker. If "
        "that parts a speaker, intervals are too narrow. Nobody is known to be in no trial."
    )
    return components(len(named), links), False, [note]


def _made(corpus: Corpus, speakers: Sequence[list[int]], like: Trials) -> Trials:
    """Everybody against everybody, with enrolments as large, and from another session if any."""
    size, sessions = int(np.median(list(map(len, like.enrolments)))), corpus.table["session"]
    enrolments, tests = list[tuple[int, list[int]]](), list[tuple[int, int]]()
    for speaker, own in enumerate(speakers):
        first, *rest = grouped(own, sessions.__getitem__).values()
        later = list(chain(*rest)) or [first.pop() for _ in range(max(len(first) // 3, 1))]
        starts = evenly(range(0, max(len(first) - size + 1, 1), size), _ENROLMENTS)
        enrolments += [(speaker, first[start : start + size]) for start in starts]
        tests += [(speaker, row) for row in evenly(later, _TESTS)]
    (owners, enrolled), (tested_owners, tested) = (
        zip(*s, strict=True) for s in (enrolments, tests)
    )
    pairs = np.indices((len(enrolled), len(tested)), np.int32).reshape(2, -1).T
    names = [",".join(corpus.names[row] for row in own) for own in enrolled]
    target = np.equal.outer(owners, tested_owners).ravel()
    test_names = [corpus.names[row] for row in tested]
    return Trials(names, test_names, list(enrolled), np.array(tested), pairs, target)
