"""The tables of results: the papers' own shapes, and every cell's metrics."""

from collections.abc import Callable, Iterable, Sequence
from math import isnan

from timitid.reporting import grids
from timitid.reporting.blocks import Strong, Table
from timitid.reporting.cells import SESSIONS, Cell
from timitid.reporting.grids import Comparison, Grid

MARKS = {"best": "* ", "close": "= "}


Columns = dict[str, Callable[[Cell], str]]


def accuracy_table(grid: Grid) -> Table:
    """Sizes down and models or feature sets across, as in both papers."""
    decimals = 1 if all(round(cell["paper"], 1) == cell["paper"] for cell in grid.cells) else 2
    quoted = any("paper" in cell.figures for cell in grid.cells)

    def entries(cell: Cell) -> list[str]:
        return [_marked(cell), *([_number(cell["paper"], f"{{:.{decimals}f}}")] if quoted else [])]

    header, rows, down = _pivot(grid, entries, ["paper"] if quoted else [])
    return Table(
        "Accuracy (%)",
        [*header, "Parameters"],
        [[*row, _span(cell["parameters"] for cell in cells)] for row, cells in rows],
        down,
        f"{_conditions(grid)} {_legend(grid)}".strip(),
    )


def session_tables(grid: Grid) -> list[Table]:
    """Accuracy within and across recording sessions, where a cell's trials are of several kinds."""
    tables = []
    for session in SESSIONS:
        tested = [cell for cell in grid.cells if cell[f"{session}_trials"] > 0]
        if any(cell[f"{session}_trials"] < cell["trials"] for cell in tested):
            prefix = f"{session}_"

            def entries(cell: Cell, prefix: str = prefix) -> list[str]:
                accuracy = _percent(cell, f"{prefix}accuracy")
                return [accuracy and f"{accuracy} [{_interval(cell, prefix)}]"]

            header, rows, down = _pivot(grid, entries, [])
            title = f"Accuracy (%) on {session}-session trials"
            note = f"{_span(cell[f'{prefix}trials'] for cell in tested)} trials; 95% intervals."
            tables.append(Table(title, header, [row for row, _ in rows], down, note))
    return tables


def verdict(grid: Grid, comparison: Comparison) -> str:
    """A sentence on the best cell."""
    best = comparison.best
    name = grids.describe(best, grids.varying(comparison.cells, grid.axes))
    lead = "Best" if name else "Result"
    return (
        f"{lead}{comparison.name and f' ({comparison.name})'}: {name and f'{name}, with '}"
        f"{best['correct']:,} of {best['trials']:,} right (95% interval {_interval(best)}%)."
    )


def vector_table(cells: Sequence[Cell]) -> Table:
    """The second paper's table 2, with the reduction from frames to vectors."""
    figures = ("dimension", "train_vectors", "test_vectors")
    kinds = grids.group(
        cells,
        lambda cell: (
            cell.settings["features"],
            cell.settings["rate"],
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
        "kHz": lambda cell: f"{cell.settings['rate'] / 1000:g}",
        "Dim.": _figure("dimension"),
        "Training": _figure("train_vectors"),
        "Reduction": _figure("train_reduction", "{:.1f}%"),
        "Testing": _figure("test_vectors"),
        "Reduction ": _figure("test_reduction", "{:.1f}%"),
    }
    return _listing(
        "Feature vectors", firsts, names, columns, "The reduction is from frames to vectors."
    )


def detail_tables(grid: Grid) -> list[Table]:
    names = grid.axes or ["model"]
    certainty: Columns = {
        "Right": lambda cell: f"{cell['correct']:,} / {cell['trials']:,}",
        "Accuracy (%)": _marked,
        "95% interval": _interval,
        "Behind best": lambda cell: _percent(cell, "behind"),
        "Corrected p": lambda cell: _number(cell["p_holm"], "{:.3f}").replace("0.000", "<0.001"),
    }
    others: Columns = {
        "Balanced (%)": lambda cell: _percent(cell, "balanced_accuracy"),
        "Top 2 (%)": lambda cell: _percent(cell, "top2"),
        "Top 5 (%)": lambda cell: _percent(cell, "top5"),
        "EER (%)": _figure("eer", "{:.2f}"),
        "minDCF": _figure("min_dcf", "{:.3f}"),
    }
    costs = {
        "Dimension": _figure("dimension"),
        "Parameters": _figure("parameters"),
        "Training (s)": _figure("train_seconds", "{:,.2f}"),
        "Scoring (s)": _figure("score_seconds", "{:,.2f}"),
    }
    complete = all(cell.tradeoff for cell in grid.cells)
    blanks = "" if complete else "Blanks need scores that were not computed, as under a beam."
    units = "Parameters are those of one label's model. Times are CPU time."
    return [
        _listing("Each cell against the best", grid.cells, names, certainty, _legend(grid)),
        _listing("Other metrics", grid.cells, names, others, blanks),
        _listing("Costs", grid.cells, names, costs, units),
    ]


def _listing(
    title: str,
    cells: Sequence[Cell],
    names: list[str],
    columns: Columns,
    note: str,
) -> Table:
    """A row for each cell: its settings of these names, then the columns."""
    rows = [
        [*(grids.shown(cell, name) for name in names), *(show(cell) for show in columns.values())]
        for cell in cells
    ]
    return Table(
        title, [*map(str.capitalize, names), *map(str.strip, columns)], rows, len(names), note
    )


def _pivot(
    grid: Grid, entries: Callable[[Cell], list[str]], beside: list[str]
) -> tuple[list[str], list[tuple[list[str], list[Cell]]], int]:
    """Return the header, each row with its cells, and how many columns name the row."""
    across = next((name for name in ("model", "features", "run") if name in grid.axes), "model")
    down = [*(name for name in grid.axes if name not in (across, "size")), "size"]
    columns = [name for (name,) in grids.group_by(grid.cells, [across])]
    blank = [""] * (1 + len(beside))
    rows = []
    for block in grids.group_by(grid.cells, down[:-1]).values():
        block.sort(key=lambda cell: cell.settings["size"])
        for key, cells in grids.group_by(block, down).items():
            found = {grids.shown(cell, across): entries(cell) for cell in cells}
            texts = [text for name in columns for text in found.get(name, blank)]
            rows.append(([*key, *texts], cells))
    header = [*map(str.capitalize, down), *(text for name in columns for text in [name, *beside])]
    return header, rows, len(down)


def _conditions(grid: Grid) -> str:
    """What a reader must know of all the grid's cells."""
    cells, first = grid.cells, grid.cells[0]
    fixed = [name for name in ("model", "features", "condition") if name not in grid.axes]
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
        f"{_span(cell.settings['rate'] / 1000 for cell in cells)} kHz",
        f"{_span(cell['dimension'] for cell in cells)} dimensions",
        f"{_span(cell['labels'] for cell in cells)} labels",
        f"{_span(cell['trials'] for cell in cells)} {kind}trials",
    ]
    errors = f" ({_span(c['unusable'] for c in cells)} unusable, counted as errors)"
    return f"{', '.join(filter(None, parts))}{errors if unusable else ''}."


def _legend(grid: Grid) -> str:
    if len(grid.comparisons) == len(grid.cells):
        return ""
    scope = " on the same trials and condition" if len(grid.comparisons) > 1 else ""
    return f"* best{scope}; = cannot be told from it (corrected paired test, 5%)."


def _marked(cell: Cell) -> str:
    text = MARKS.get(cell["standing"], "") + _percent(cell, "accuracy")
    return Strong(text) if cell["standing"] == "best" else text


def _interval(cell: Cell, prefix: str = "") -> str:
    return "-".join(_number(cell[prefix + end], "{:.1f}") for end in ("low", "high"))


def _percent(cell: Cell, name: str) -> str:
    """With enough decimals that one error shows."""
    return _number(cell[name], f"{{:.{max(1, len(str(cell['trials'] - 1)) - 2)}f}}")


def _figure(name: str, form: str = "{:,}") -> Callable[[Cell], str]:
    return lambda cell: _number(cell[name], form)


def _number(value: float, form: str) -> str:
    return "" if isnan(value) else form.format(value)


def _span(values: Iterable[float]) -> str:
    found = sorted(values)
    return "-".join(f"{end:,.10g}" for end in sorted({found[0], found[-1]}))
