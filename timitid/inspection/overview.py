"""What a corpus holds and how it would be split, before anything is trained."""

from dataclasses import dataclass

import pandas as pd

from timitid.audio.examine import examine
from timitid.corpora.protocol import Protocol, make_protocol
from timitid.corpora.reading import Corpus, CorpusSource, read_corpus
from timitid.errors import TimitidError
from timitid.parallel import threads
from timitid.progress import track
from timitid.reporting.blocks import Block, Table
from timitid.reporting.view import View
from timitid.text import counted

WIDE_BAND = 16_000  # Hz: the highest rate that an experiment takes by default


@dataclass(repr=False)
class Overview(View):
    corpus: Corpus
    table: pd.DataFrame  # a row for each utterance, with its duration, rate and problem
    protocol: Protocol | None
    refusal: str  # why there is no protocol, if so

    def __post_init__(self) -> None:
        corpus = self.corpus
        self.title = f"{corpus.name} ({corpus.layout}{', synthetic voices' * corpus.synthetic})"

    @property
    def labels(self) -> pd.DataFrame:
        """A row for each label: how much it has, and how much of that is tested."""
        table = self.table
        columns = {"utterances": 1, "seconds": table["duration"]}
        if self.protocol:
            usable, tested = table["problem"] == "", table["fold"] >= 0
            columns |= {"train": usable & (~tested | (self.protocol.folds > 1)), "test": tested}
        labels = pd.DataFrame(columns).groupby(table["label"]).sum()
        for kind in ("speaker", "session"):
            if kind != self.corpus.label and (known := table[table[kind] != ""]).size:
                distinct = known.drop_duplicates(["label", "speaker", kind])
                labels[f"{kind}s"] = (
                    distinct["label"].value_counts().reindex(labels.index, fill_value=0)
                )
        return labels.rename_axis(self.corpus.label)

    @property
    def problems(self) -> list[tuple[str, str]]:
        """Each unusable utterance, and its cause."""
        causes = self.table["problem"]
        causes = causes[self.protocol.unusable if self.protocol else causes != ""]
        return list(zip(map(self.corpus.name_row, causes.index), causes, strict=True))

    def _summary(self) -> list[Block]:
        corpus, table, problems, labels = self.corpus, self.table, self.problems, self.labels
        rows = [[label, *(f"{n:,.0f}" for n in numbers)] for label, *numbers in labels.itertuples()]
        lines = [
            f"{counted(len(table), 'utterance')}, {counted(len(labels), 'label')} "
            f"({corpus.label}; task: {corpus.task})."
        ]
        if (decoded := table[table["rate"] > 0]).size:
            seconds, rates = decoded["duration"], decoded["rate"].value_counts().sort_index()
            lines += [
                f"Durations: {seconds.sum() / 60:,.1f} minutes in all; {seconds.min():.1f} to "
                f"{seconds.max():,.1f} s each, median {seconds.median():,.1f} s.",
                f"Rates: {', '.join(f'{rate} Hz ({count:,})' for rate, count in rates.items())}.",
            ]
        if self.protocol:
            lines.append(f"Split: {self.protocol.description}")
            within, cross = (table["overlap"].eq(kind).sum() for kind in ("within", "cross"))
            if within or cross:
                lines.append(f"Trials: {within:,} within-session, {cross:,} cross-session.")
        lines += [f"Note: {note}" for note in (self.protocol or corpus).notes]
        lines.append(f"Unusable: {len(problems) or 'none'}.")
        lines += [f"  {name}: {cause}" for name, cause in problems]
        return [Table("Labels", [corpus.label, *labels], rows), "", *lines]


def corpus(
    source: CorpusSource,
    *,
    label: str | None = None,
    task: str | None = None,
    seed: int = 0,
    folds: int = 1,
    resplit: bool = False,
    jobs: int | None = None,
) -> Overview:
    """Decode every recording of a corpus once, and plan its split as `sweep` would.

    A split that `sweep` would refuse still gives an overview, with the reason as its `refusal`.
    """
    found = read_corpus(source, label, task)
    with threads(jobs) as pool:
        examined = pool.map(lambda span: examine(*span)[1], found.spans)
        findings = list(track(examined, "Reading", len(found.table)))
    measured = pd.DataFrame(findings)
    try:
        protocol = make_protocol(
            found, findings, rate=WIDE_BAND, seed=seed, folds=folds, resplit=resplit
        )
    except TimitidError as error:
        problem = found.table["problem"].where(found.table["problem"] != "", measured["problem"])
        table = found.table.assign(duration=measured["duration"], problem=problem)
        return Overview(found, table.assign(rate=measured["rate"]), None, str(error))
    return Overview(found, protocol.table.assign(rate=measured["rate"]), protocol, "")
