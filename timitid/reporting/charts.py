"""Each chart, described once for the page and for the exported figures."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from timitid.reporting import grids
from timitid.reporting.blocks import COLOURS, Axis, Chart, Series
from timitid.reporting.cells import Cell
from timitid.reporting.grids import Comparison, Grid
from timitid.reporting.metrics import Tradeoff

DET_PERCENTS = (0.1, 0.5, 2, 5, 10, 20, 40, 60)
DET_POINTS = 120

Curves = dict[str, list[Cell]]


def charts(grid: Grid, comparison: Comparison) -> list[Chart]:
    """A curve joins the cells that differ only in size."""
    names = [name for name in grids.varying(comparison.cells, grid.axes) if name != "size"]
    curves = {
        grids.describe(cells[0], names or ["model"]): sorted(cells, key=_size)
        for cells in grids.group_by(comparison.cells, names).values()
    }
    note = ""
    if len(curves) > len(COLOURS):
        note = f"The best {len(COLOURS)} of {len(curves)} curves. "
        ranked = sorted(curves, key=lambda name: -_best(curves[name])["correct"])
        curves = {name: curves[name] for name in ranked[: len(COLOURS)]}
    found = [
        _against_size(curves, f"{note}Bars are 95% intervals."),
        _against_cost(curves, "scoring time", "CPU time for a trial (ms)", _milliseconds, note),
        _against_cost(curves, "model size", "Parameters for a label", _parameters, note),
        _detection(curves, f"{note}Each at its most accurate size."),
    ]
    return [chart for chart in found if chart.series]


def _size(cell: Cell) -> int:
    return cell.settings["size"]


def _milliseconds(cell: Cell) -> float:
    return max(1000 * cell["score_seconds"] / cell["trials"], 0.001)


def _parameters(cell: Cell) -> float:
    return max(cell["parameters"], 1)


def _best(cells: Sequence[Cell]) -> Cell:
    return max(cells, key=lambda cell: cell["correct"])


def _values(cells: Sequence[Cell], *figures: str) -> np.ndarray:
    return np.array([[cell[figure] for figure in figures] for cell in cells])


def _against_size(curves: Curves, note: str) -> Chart:
    everyone = [cell for cells in curves.values() for cell in cells]
    ticks = {np.log2(_size(cell)): str(_size(cell)) for cell in everyone}
    x = Axis("Size", (min(ticks) - 0.5, max(ticks) + 0.5), ticks)
    # Side by side, so that the bars do not hide each other.
    shifts = (np.arange(len(curves)) - (len(curves) - 1) / 2) * 0.016 * np.ptp(x.limits)
    series = [
        Series(
            name,
            np.log2([_size(cell) for cell in cells]) + shift,
            _values(cells, "accuracy")[:, 0],
            bars=_values(cells, "low", "high"),
        )
        for shift, (name, cells) in zip(shifts, curves.items(), strict=True)
    ]
    y = _accuracy_axis(_values(everyone, "low", "high"))
    return Chart("Accuracy against size", x, y, series, note)


def _against_cost(
    curves: Curves, what: str, label: str, cost: Callable[[Cell], float], note: str
) -> Chart:
    series = [
        Series(name, np.log10([cost(cell) for cell in cells]), _values(cells, "accuracy")[:, 0])
        for name, cells in curves.items()
    ]
    x = _logarithmic_axis(label, np.concatenate([line.x for line in series]))
    y = _accuracy_axis(np.concatenate([line.y for line in series]))
    return Chart(f"Accuracy against {what}", x, y, series, note.strip())


def _detection(curves: Curves, note: str) -> Chart:
    """The DET plot: both error rates as normal deviates."""
    ticks = {NormalDist().inv_cdf(percent / 100): f"{percent:g}" for percent in DET_PERCENTS}
    limits = min(ticks) - 0.2, max(ticks) + 0.1
    series = [
        Series(f"{name}, size {_size(best)}", *_deviates(best.tradeoff, limits), markers=False)
        for name, best in ((name, _best(cells)) for name, cells in curves.items())
        if best.tradeoff
    ]
    x, y = (Axis(label, limits, ticks) for label in ("False alarms (%)", "Misses (%)"))
    return Chart("Detection error trade-off", x, y, series, note)


def _deviates(tradeoff: Tradeoff, limits: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """A fixed number of points, however many trials. Rates beyond the limits lie on the frame."""
    deviates = np.linspace(*limits, DET_POINTS)
    rates = np.array([NormalDist().cdf(deviate) for deviate in deviates])
    miss = np.interp(rates, tradeoff.false_alarm[::-1], tradeoff.miss[::-1])
    return deviates, np.interp(miss, rates, deviates)


def _accuracy_axis(values: np.ndarray) -> Axis:
    step = next(step for step in (0.5, 1, 2, 5, 10, 20) if np.ptp(values) <= 5 * step)
    high = max(np.ceil(values.max() / step), 1) * step
    low = min(np.floor(values.min() / step) * step, high - step)
    ticks = {float(tick): f"{tick:g}" for tick in np.arange(low, high + step / 2, step)}
    margin = 0.04 * (high - low)
    return Axis("Accuracy (%)", (low - margin, high + margin), ticks)


def _logarithmic_axis(label: str, logs: np.ndarray) -> Axis:
    margin = max(0.06 * np.ptp(logs), 0.5 - np.ptp(logs) / 2)
    low, high = logs.min() - margin, logs.max() + margin
    steps = (1, 2, 5) if high - low < 2.2 else (1,)
    values = [step * 10.0**power for power in range(int(low) - 1, int(high) + 1) for step in steps]
    ticks = {
        np.log10(value): f"{value:,.10g}" for value in values if low <= np.log10(value) <= high
    }
    return Axis(label, (low, high), ticks)
