"""What a report says, and in which order: a summary for the terminal, and the whole document."""

from collections.abc import Mapping, Sequence

from timitid.evaluation import detection, metrics
from timitid.reporting import grids, tables
from timitid.reporting.blocks import SYNTHETIC, Block, Code, Section, Strong, Table
from timitid.reporting.charts import charts
from timitid.reporting.grids import Grid
from timitid.reporting.mistakes import mistakes
from timitid.store.run import Run
from timitid.text import counted

PROBLEMS_IN_SUMMARY = 5
METHODS = (
    "A trial is right when its true label scores above every other. A tie is an error, and so is "
    "a test recording that could not be scored.",
    "Intervals and tests take the speaker as their unit, so they speak of other speakers like "
    "these; a trial whose speaker is unknown stands alone. Intervals come from a Bayesian "
    "bootstrap that adds one speaker who is always wrong (lower limit) or always right (upper).",
    "Each cell is compared with the best of its table on the same trials and condition, by an "
    "exact two-sided test that swaps the two cells' results speaker by speaker. Holm's correction "
    "counts every pair of cells, because the best is picked after the fact. With few speakers "
    "the test can tell nothing apart.",
    "EER, minDCF and the trade-off curves take each pair of trial and label as a claim. Its score "
    "is the mean for a vector, less the mean of that trial's scores over the labels, and, from "
    f"{metrics.FEWEST_LABELS_TO_SCALE} labels up, divided by their standard deviation. minDCF has "
    f"a target prior of {detection.TARGET_PRIOR} and unit costs; rejecting everything costs 1.",
)

type Runs = Mapping[str, Run]


def title(runs: Runs) -> str:
    labels = " and the ".join(dict.fromkeys(run.label for run in runs.values()))
    corpora = ", ".join(dict.fromkeys(run.corpus for run in runs.values()))
    verb = "Verifying" if any(run.priors for run in runs.values()) else "Identifying"
    return f"{verb} the {labels} in {corpora}"


def warning(runs: Runs) -> str:
    """What every output must declare, even a table or figure that travels alone."""
    synthetic = [name for name, run in runs.items() if run.synthetic]
    which = "" if len(synthetic) == len(runs) else f" in {', '.join(synthetic)}"
    return SYNTHETIC.replace("voices", f"voices{which}") if synthetic else ""


def summary(runs: Runs, arranged: Sequence[Grid]) -> list[Block]:
    return [
        *preamble(runs),
        *(Section(grid.title, [*_headline(grid), tables.size_table(grid)]) for grid in arranged),
        _vectors(arranged),
        *left_out(runs, PROBLEMS_IN_SUMMARY),
    ]


def document(runs: Runs, arranged: Sequence[Grid]) -> list[Block]:
    return [
        *preamble(runs),
        *(Section(grid.title, [*_headline(grid), *_details(grid)]) for grid in arranged),
        Section("Data", [_vectors(arranged), *left_out(runs, None)]),
        Section("How the figures are computed", METHODS),
        *recipes(runs),
    ]


def preamble(runs: Runs) -> list[Block]:
    blocks: list[Block] = [Strong(text)] if (text := warning(runs)) else []
    for name, run in runs.items():
        which = f"{name} ({run.label} in {run.corpus}): " if len(runs) > 1 else ""
        blocks.append(which + run.split)
        blocks += [f"{name}: {note}" if len(runs) > 1 else note for note in run.notes]
    return blocks


def _headline(grid: Grid) -> list[Block]:
    verdicts = [tables.verdict(grid, comparison) for comparison in grid.comparisons]
    return [tables.accuracy_table(grid), *verdicts, *tables.session_tables(grid)]


def _details(grid: Grid) -> list[Block]:
    blocks: list[Block] = []
    for comparison in grid.comparisons:
        drawn = charts(grid, comparison)
        folded = comparison is not grid.comparisons[0]
        blocks += [Section(comparison.name, drawn, folded)] if comparison.name else drawn
    blocks += tables.detail_tables(grid)
    for comparison in grid.comparisons:
        best = grids.describe(comparison.best, grid.axes or ["model"])
        blocks.append(Section(f"Errors of {best}", mistakes(comparison.best), folded=True))
    return blocks


def _vectors(arranged: Sequence[Grid]) -> Table:
    return tables.vector_table([cell for grid in arranged for cell in grid.cells])


def left_out(runs: Runs, most_problems: int | None) -> list[Block]:
    """The cells and recordings that were not used."""
    blocks: list[Block] = []
    for name, run in runs.items():
        where = f" in {name}" if len(runs) > 1 else ""
        if run.skipped:
            heading = f"{counted(len(run.skipped), 'cell')} skipped{where}"
            blocks.append(Table(heading, ["Cell", "Cause"], list(run.skipped.items()), 2))
        if run.problems:
            heading = f"{counted(len(run.problems), 'unusable recording')}{where}"
            listed = run.problems[:most_problems]
            note = "report.md lists them all." if len(listed) < len(run.problems) else ""
            blocks.append(Table(heading, ["Recording", "Cause"], listed, 2, note))
    return blocks


def recipes(runs: Runs) -> list[Section]:
    return [_recipe(run, name if len(runs) > 1 else "this run") for name, run in runs.items()]


def _recipe(run: Run, name: str) -> Section:
    versions = ", ".join(f"{package} {version}" for package, version in run.versions.items())
    source = "CORPUS" if run.priors else "split.csv"
    split = "" if run.priors else f"{source} lists its recordings and their split, and "
    blocks = [
        f"The corpus was {run.corpus}. In the run's folder, {split}config.toml holds the settings "
        "below.",
        Code(f"timitid sweep {source} --config config.toml --out again"),
        Code(run.config),
        f"Versions: {versions}.",
    ]
    return Section(f"Repeating {name}", blocks)
