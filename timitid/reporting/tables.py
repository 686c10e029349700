"""The tables of results: the papers' own shapes, and every cell's metrics."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isnan

from timitid.reporting import grids
from timitid.reporting.blocks import Strong, Table, span
from timitid.reporting.grids import Comparison, Grid
from timitid.reporting.results import SESSIONS, Result
from timitid.sequences import grouped

_MARKS = {"best": "* ", "close": "= "}

type Columns = dict[str, Callable[[Result], str]]


def accuracy_table(grid: Grid) -> Table:
    """Sizes down and models or feature sets across, as in both papers."""
    quoted = [cell["paper"] for cell in grid.cells if "paper" in cell.figures]
    form = "{:.1f}" if all(round(figure, 1) == figure for figure in quoted) else "{:.2f}"

    def entries(cell: Result) -> list[str]:
        return [marked(cell), *([number(cell["paper"], form)] if quoted else [])]

    note, beside = _conditions(grid), ["paper"] * bool(quoted)
    table = _pivot("Accuracy (%)", grid.cells, grid.axes, entries, note, beside)
    return replace(table, key=legend(grid))


def size_table(grid: Grid) -> Table:
    """The same shape, without the settings that leave a model's size as it is."""
    axes = list(grid.axes)
    for name in reversed([name for name in axes if name not in ("model", "features", "size")]):
        others = [other for other in axes if other != name]
        alike = grids.group_by(grid.cells, others).values()
        if all(len({cell["parameters"] for cell in cells}) == 1 for cells in alike):
            axes = others
    return _pivot("Parameters for a label", grid.cells, axes, lambda c: [f"{c['parameters']:,}"])


def session_tables(grid: Grid) -> list[Table]:
    """Accuracy within and across recording sessions, where a cell's trials are of several kinds."""
    tables = []
    for session in SESSIONS:
        tested = [cell for cell in grid.cells if cell[f"{session}_trials"] > 0]
        if any(cell[f"{session}_trials"] < cell["trials"] for cell in tested):
            prefix = f"{session}_"

            def entries(cell: Result, prefix: str = prefix) -> list[str]:
                accuracy = _percent(cell, f"{prefix}accuracy")
                return [accuracy and f"{accuracy} [{_interval(cell, prefix)}]"]

            title = f"Accuracy (%) on {session}-session trials"
            note = f"{span(cell[f'{prefix}trials'] for cell in tested)} trials; 95% intervals."
            tables.append(_pivot(title, tested, grid.axes, entries, note))
    return tables


def verdict(grid: Grid, comparison: Comparison) -> str:
    """A sentence on the best cell."""
    best = comparison.best
    name = grids.describe(best, grids.varying(comparison.cells, grid.axes))
    lead = ("Best" if name else "Result") + (comparison.name and f" ({comparison.name})")
    return (
        f"{lead}: {name and f'{name}, with '}{best['correct']:,} / {best['trials']:,} right "
        f"(95% interval {_interval(best)}%)."
    )


def vector_table(cells: Sequence[Result]) -> Table:
    """The second paper's table 2, with the reduction from frames to vectors."""
    figures = ("dimension", "train_vectors", "test_vectors")
    kinds = grouped(
        cells,
        lambda cell: (
            cell.settings["features"],
            cell.settings.get("rate"),
            *map(cell.__getitem__, figures),
        ),
    )
    firsts = [members[0] for members in kinds.values()]
    # A setting belongs here only if it is what changed the vectors.
    causes = [
        name
        for name in ["condition", *grids.setting_names(firsts)]
        if not any(grids.varying(members, [name]) for members in kinds.values())
    ]
    found = grids.axes(firsts, ["features", "rate"], [*causes, "condition", "run"])
    names = ["features", *(name for name in found if name not in ("features", "rate"))]
    columns: Columns = {
        "kHz": lambda cell: _kilohertz([cell]),
        "Dim.": figure("dimension"),
        "Training": figure("train_vectors"),
        "Reduction": figure("train_reduction", "{:.1f}%"),
        "Testing": figure("test_vectors"),
        "Reduction ": figure("test_reduction", "{:.1f}%"),
    }
    return listing(
        "Feature vectors", firsts, names, columns, "The reduction is from frames to vectors."
    )


def detail_tables(grid: Grid) -> list[Table]:
    names = grid.axes or ["model"]
    certainty: Columns = {
        "Right": lambda cell: f"{cell['correct']:,} / {cell['trials']:,}",
        "Accuracy (%)": marked,
        "95% interval": _interval,
        "Behind best": lambda cell: _percent(cell, "behind"),
        "Corrected p": p_value,
    }
    others: Columns = {
        "Balanced (%)": lambda cell: _percent(cell, "balanced_accuracy"),
        "Top 2 (%)": lambda cell: _percent(cell, "top2"),
        "Top 5 (%)": lambda cell: _percent(cell, "top5"),
        "EER (%)": figure("eer", "{:.2f}"),
        "minDCF": figure("min_dcf", "{:.3f}"),
    }
    costs = {
        "Dimension": figure("dimension"),
        "Parameters": figure("parameters"),
        "Training (s)": figure("train_seconds", "{:,.3f}"),
        "Scoring (s)": figure("score_seconds", "{:,.3f}"),
    }
    complete = all(cell.tradeoff for cell in grid.cells)
    blanks = "" if complete else "Blanks need scores that were not computed, as under a beam."
    units = "Parameters are those of one label's model. Times are CPU time."
    return [
        listing("Each cell against the best", grid.cells, names, certainty, key=legend(grid)),
        listing("Other metrics", grid.cells, names, others, blanks),
        listing("Costs", grid.cells, names, costs, units),
    ]


def listing(
    title: str,
    cells: Sequence[Result],
    names: list[str],
    columns: Columns,
    note: str = "",
    key: str = "",
) -> Table:
    """A row for each cell: its settings of these names, then the columns."""
    rows = [
        [*(grids.shown(cell, name) for name in names), *(show(cell) for show in columns.values())]
        for cell in cells
    ]
    header = [*map(grids.heading, names), *map(str.strip, columns)]
    return Table(title, header, rows, len(names), note, key)


def _pivot(
    title: str,
    cells: Sequence[Result],
    axes: list[str],
    entries: Callable[[Result], list[str]],
    note: str = "",
    beside: Sequence[str] = (),
) -> Table:
    """One setting across and the others down. `beside` heads a cell's entries after its first."""
    others = [name for name in axes if name != "size"]
    choices = ("model", "features", "condition", *reversed(others))
    across = next((name for name in choices if name in axes), "model")
    down = [*(name for name in others if name != across), "size"]
    columns = grids.group_by(cells, [across])
    if len(columns) > 1 and all(
        len(grids.group_by(own, [across])) == 1 for own in grids.group_by(cells, down).values()
    ):
        # Each row would have one entry, so it is a list.
        lines = {
            (grids.shown(c, across), *(grids.shown(c, n) for n in down)): entries(c) for c in cells
        }
        header = [*map(grids.heading, [across, *down]), title.partition(" on ")[0], *beside]
        return Table(
            title, header, [[*key, *own] for key, own in lines.items()], 1 + len(down), note
        )
    blank = [""] * (1 + len(beside))
    rows = []
    for block in grids.group_by(cells, down[:-1]).values():
        block.sort(key=lambda cell: cell.settings["size"])
        for key, members in grids.group_by(block, down).items():
            found = {grids.shown(cell, across): entries(cell) for cell in members}
            rows.append([*key, *(text for (name,) in columns for text in found.get(name, blank))])
    heads = (grids.describe(members[0], [across]) for members in columns.values())
    header = [*map(grids.heading, down), *(text for head in heads for text in [head, *beside])]
    return Table(title, header, rows, len(down), note)


def _conditions(grid: Grid) -> str:
    """What a reader must know of all the grid's cells."""
    cells, first = grid.cells, grid.cells[0]
    fixed = [n for n in ("run", "model", "features", "condition") if not grids.varying(cells, [n])]
    if first.settings["condition"] == "clean" and "condition" in fixed:
        fixed.remove("condition")
    kind = "".join(
        f"{session}-session "
        for session in SESSIONS
        if all(cell[f"{session}_trials"] == cell["trials"] for cell in cells)
    )
    unusable = max(cell["unusable"] for cell in cells)
    parts = [
        grids.describe(first, fixed),
        (rates := _kilohertz(cells)) and f"{rates} kHz",
        f"{span(cell['dimension'] for cell in cells)} dimensions",
        f"{span(cell['labels'] for cell in cells)} labels",
        f"{span(cell['trials'] for cell in cells)} {kind}trials",
    ]
    errors = f" ({span(c['unusable'] for c in cells)} unusable, counted as wrong)"
    return f"{', '.join(filter(None, parts))}{errors if unusable else ''}."


def _kilohertz(cells: Sequence[Result]) -> str:
    rates = [cell.settings["rate"] / 1000 for cell in cells if "rate" in cell.settings]
    return span(rates) if rates else ""


def legend(grid: Grid) -> str:
    if len(grid.comparisons) == len(grid.cells):
        return ""
    scope = f" of its {' and '.join(grid.apart) or 'trials'}" if len(grid.comparisons) > 1 else ""
    return f"Marks: * best{scope}; = cannot be told from it (corrected paired test, 5%)."


def p_value(cell: Result) -> str:
    return number(cell["p_holm"], "{:.3f}").replace("0.000", "<0.001")


def marked(cell: Result, figure: str = "") -> str:
    """Its standing, before the accuracy or another figure."""
    text = _MARKS.get(cell["standing"], "") + (figure or _percent(cell, "accuracy"))
    return Strong(text) if cell["standing"] == "best" else text


def _interval(cell: Result, prefix: str = "") -> str:
    return "-".join(number(cell[prefix + end], "{:.1f}") for end in ("low", "high"))


def _percent(cell: Result, name: str) -> str:
    """With enough decimals that one error shows."""
    return number(cell[name], f"{{:.{max(1, len(str(cell['trials'] - 1)) - 2)}f}}")


def figure(name: str, form: str = "{:,}") -> Callable[[Result], str]:
    return lambda cell: number(cell[name], form)


def number(value: float, form: str) -> str:
    return "" if isnan(value) else form.format(value)
