"""The report of runs on a list of trials."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from timitid.evaluation import verification
from timitid.evaluation.verification import Verified, verified
from timitid.reporting import charts, contents, grids, tables
from timitid.reporting.blocks import COLOURS, Block, Section, Table
from timitid.reporting.grids import Grid
from timitid.reporting.report import Report
from timitid.reporting.results import Result
from timitid.spreadsheet import csv_text
from timitid.store.run import Run, kaldi_file
from timitid.store.scores import TrialScores
from timitid.store.vectors import one_word

UNCALIBRATED = (
    "Actual DCF and Cllr are empty where no development trials, of speakers who are in no trial, "
    "could calibrate the scores."
)
METHODS = (
    "EER is where misses and false alarms meet, with straight lines across ties. Detection costs "
    "(DCF) have unit costs and the prior in brackets, and the better fixed answer costs 1. Actual "
    "DCF takes the Bayes decision on log likelihood ratios, which a logistic regression on the "
    "development trials gives. Cllr is in bits, and minCllr is that of the best calibration.",
    f"Intervals come from {verification.BLOCKS * verification.DRAWS_A_BLOCK:,} draws of a Bayesian "
    "bootstrap of the speakers. A trial counts by the weight of its speaker, or by the product of "
    "its two. The root of each cell's EER is compared with the best's by a t-test on the same "
    "draws, with Holm's correction for every pair of cells.",
    "Back ends and cohorts are trained on the background. Without one, a cosine is plain, a model "
    "of frames has no T-norm, and a model that needs one takes half of the development speakers.",
)


@dataclass(frozen=True, eq=False)
class TrialResult(Result):
    """`right` holds the EER and the bootstrap's draws of it."""

    scores: TrialScores
    groups: dict[tuple[str, str], Verified]  # by column and value

    @property
    def merit(self) -> float:
        return -self["eer"]

    def p_value(self, other: Result) -> float:
        return verification.paired_test(self.right, other.right, self["speakers"])


class VerificationReport(Report):
    FIGURES = "eer", "min_dcf", "act_dcf", "cllr", "min_cllr", "trials", "targets"
    _cells: Sequence[TrialResult]

    def _results(self, run: Run, name: str) -> Iterator[TrialResult]:
        for own in run.scores():

            def of(kept: np.ndarray | slice, own: TrialScores = own) -> Verified:
                llrs = own.llr[kept] if len(own.llr) else None
                return verified(
                    own.score[kept], llrs, own.target[kept], own.speakers[kept], run.priors
                )

            groups = {
                (column, value): of(places == place)
                for (column, values), places in zip(own.by.items(), own.groups, strict=True)
                for place, value in enumerate(values)
            }
            figures, tradeoff, draws = of(slice(None))
            figures |= {"unusable": int(np.isnan(own.score).sum()), "score_seconds": own.seconds}
            figures |= {"prior": run.priors[0], "synthetic": run.synthetic}
            arrays = own.pairs, own.target, np.unique(own.speakers, return_inverse=True)[1]
            trial_set = hash((*own.enrolments, *own.tests, *(each.tobytes() for each in arrays)))
            settings = own.settings | {"run": name}
            yield TrialResult(
                own.name, run, settings, figures, {}, tradeoff, trial_set, draws, own, groups
            )

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each cell and trial."""

        def table(cell: TrialResult) -> pd.DataFrame:
            own, (enrolments, tests) = cell.scores, cell.scores.pairs.T
            columns = {"enrolment": own.enrolments[enrolments], "test": own.tests[tests]}
            columns |= {"target": own.target, "score": own.score}
            llrs = own.llr if len(own.llr) else np.nan
            return pd.DataFrame({**self._key(cell), **columns, "llr": llrs})

        return pd.concat(map(table, self._cells), ignore_index=True)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row for each cell and group of trials, as in groups.csv."""
        return pd.DataFrame(
            self._key(cell) | {"column": column, "group": value} | own.figures
            for cell in self._cells
            for (column, value), own in cell.groups.items()
        )

    @property
    def labels(self) -> pd.DataFrame:
        raise AttributeError("Trials have no labels: break them down with `by`, and see `groups`.")

    def _key(self, cell: Result) -> dict[str, str]:
        return {name: cell.settings.get(name, cell.name) for name in self._keys}

    def _tables(self) -> dict[str, str]:
        """The scores in Kaldi's form take the place of trials.csv."""
        texts = {"results.csv": csv_text(self.results)}
        texts |= {"groups.csv": csv_text(self.groups)} if len(self.groups) else {}
        for cell in self._cells if len(self.runs) == 1 else ():
            own = cell.scores
            firsts, seconds = (list(map(one_word, side)) for side in (own.enrolments, own.tests))
            values = np.nan_to_num(own.llr if len(own.llr) else own.score, nan=-np.inf).tolist()
            rows = zip(*own.pairs.T.tolist(), values, strict=True)
            texts[kaldi_file(cell.name)] = "".join(
                [f"{firsts[e]} {seconds[t]} {value:.9g}\n" for e, t, value in rows]
            )
        return texts

    def _more_files(self) -> dict[str, bytes]:
        return {}

    def _summary(self) -> list[Block]:
        sections = (Section(g.title, [*_headline(g), *_groups(g)]) for g in self._grids)
        left_out = contents.left_out(self.runs, contents.PROBLEMS_IN_SUMMARY)
        return [*contents.preamble(self.runs), *sections, *left_out]

    def _document(self) -> list[Block]:
        return [
            *contents.preamble(self.runs),
            *(Section(g.title, [*_headline(g), *_details(g), *_groups(g)]) for g in self._grids),
            *contents.left_out(self.runs, None),
            Section("How the figures are computed", METHODS),
            *contents.recipes(self.runs),
        ]


def _names(grid: Grid) -> list[str]:
    sized = any(cell.settings.get("size", 1) > 1 for cell in grid.cells)
    return [name for name in dict.fromkeys(["model", *grid.axes]) if sized or name != "size"]


def _costs(grid: Grid, *kinds: str) -> dict[str, str]:
    """The headings and names of the figures beside the EER."""
    priors = verification.suffixes(grid.cells[0].run.priors).items()
    names = {f"{kind}DCF({p:g})": f"{kind}_dcf{suffix}" for suffix, p in priors for kind in kinds}
    return names | {"Cllr": "cllr"}


def _interval(figures: dict[str, float], name: str, form: str) -> str:
    ends = (figures.get(f"{name}_{end}", np.nan) for end in ("low", "high"))
    return "-".join(tables.number(end, form) for end in ends).strip("-")


def _headline(grid: Grid) -> list[Block]:
    columns: tables.Columns = {"EER (%)": lambda cell: tables.marked(cell, f"{cell['eer']:.2f}")}
    columns["95% interval"] = lambda cell: _interval(cell.figures, "eer", "{:.2f}")
    figures = _costs(grid, "min", "act") | {"minCllr": "min_cllr"}
    known = {h: n for h, n in figures.items() if any(np.isfinite(cell[n]) for cell in grid.cells)}
    columns |= {heading: tables.figure(name, "{:.3f}") for heading, name in known.items()}
    blanks = UNCALIBRATED if any(np.isnan(cell["cllr"]) for cell in grid.cells) else ""
    table = tables.listing(
        "Verification", grid.cells, _names(grid), columns, blanks, tables.legend(grid)
    )
    said = [
        f"{grids.describe(cell, _names(grid))}: {each}"
        for cell in grid.cells
        for each in getattr(cell, "scores").notes  # noqa: B009
    ]
    return [table, *said]


def _details(grid: Grid) -> Iterator[Block]:
    names = _names(grid)
    for comparison in grid.comparisons:
        best = sorted(comparison.cells, key=lambda cell: cell["eer"])[: len(COLOURS)]
        note = f"The best {len(best)} cells." * (len(best) < len(comparison.cells))
        chart = charts.detection([c for c in comparison.cells if c in best], names, note)
        yield from [chart] if charts.shows_something(chart) else []
    columns: tables.Columns = {
        heading: lambda cell, name=name: _interval(cell.figures, name, "{:.3f}")  # type: ignore[misc]
        for heading, name in _costs(grid, "min", "act").items()
        if any(np.isfinite(cell[name]) for cell in grid.cells)
    }
    yield tables.listing("95% intervals of the costs", grid.cells, names, columns)
    if len(grid.cells) > len(grid.comparisons):
        columns = {
            "EER behind best": tables.figure("behind", "{:.2f}"),
            "Corrected p": tables.p_value,
        }
        yield tables.listing("Each cell against the best", grid.cells, names, columns)


def _groups(grid: Grid) -> Iterator[Table]:
    names, rows = _names(grid), dict[str, list[list[str]]]()
    for cell in grid.cells:
        assert isinstance(cell, TrialResult)
        rows |= {column: [] for column in cell.scores.by if column not in rows}
        for (column, value), (own, *_) in cell.groups.items():
            counts = (f"{own[name]:,}" for name in ("trials", "speakers"))
            figures = f"{own['eer']:.2f}", _interval(own, "eer", "{:.2f}"), f"{own['min_dcf']:.3f}"
            rows[column].append([*(grids.shown(cell, n) for n in names), value, *counts, *figures])
    cost = next(iter(_costs(grid, "min")))
    figures_heads = ["Trials", "Speakers", "EER (%)", "95% interval", cost]
    note = "Two values are the enrolment's and the test's. A group needs both kinds of trial."
    for column, own_rows in rows.items():
        header = [*map(grids.heading, [*names, column]), *figures_heads]
        yield Table(f"By {column}", header, own_rows, len(names) + 1, note)
