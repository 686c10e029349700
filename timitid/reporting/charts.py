"""Each chart, described once for the page and for the exported figures."""

from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np

from timitid.evaluation.detection import Tradeoff
from timitid.reporting import grids
from timitid.reporting.blocks import COLOURS, Axis, Chart, Series
from timitid.reporting.grids import Comparison, Grid
from timitid.reporting.results import Result

DET_PERCENTS = (0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80)
DET_POINTS = 240
MOST_TICKS = 13

type Curves = dict[str, list[Result]]


def charts(grid: Grid, comparison: Comparison) -> list[Chart]:
    """Accuracy against each number that was swept, then against costs, along the first of them."""
    cells = comparison.cells
    axes = grids.varying(cells, grid.axes)
    numbers = [name for name in axes if all(_is_number(c.settings.get(name, 0)) for c in cells)]
    numbers = sorted(numbers, key=lambda name: name != "size") or ["size"]
    against = [
        _against_setting(name, *_curves([c for c in cells if name in c.settings], axes, name))
        for name in numbers
    ]
    curves, note = _curves(cells, axes, numbers[0])
    several = "The most accurate cell of each curve. " * any(own[1:] for own in curves.values())
    found = [
        *(chart for chart in against if any(len(line.x) > 1 for line in chart.series)),
        _against_cost(curves, "scoring time", "CPU time for a trial (ms)", _milliseconds, note),
        _against_cost(curves, "model size", "Parameters for a label", _parameters, note),
        detection([_best(own) for own in curves.values()], axes, f"{several}{note}".strip()),
    ]
    return list(filter(shows_something, found))


def shows_something(chart: Chart) -> bool:
    """One point does not, and nor do lines that are all at one height."""
    return len({y for line in chart.series for y in line.y.tolist()}) > 1


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _curves(cells: Sequence[Result], axes: Sequence[str], along: str) -> tuple[Curves, str]:
    """The cells that differ only `along` one setting, and a note if they are too many to draw."""
    names = [name for name in grids.varying(cells, axes) if name != along]
    curves = {
        grids.describe(members[0], names or ["model"]): members
        for members in grids.group_by(cells, names).values()
    }
    for members in curves.values():
        members.sort(key=lambda cell: cell.settings.get(along, 0))
    if len(curves) <= len(COLOURS):
        return curves, ""
    kept = sorted(curves, key=lambda name: -_best(curves[name]).merit)[: len(COLOURS)]
    note = f"The best {len(kept)} of {len(curves)} curves."
    return {name: curves[name] for name in curves if name in kept}, note


def _milliseconds(cell: Result) -> float:
    return max(1000 * cell["score_seconds"] / cell["trials"], 0.001)


def _parameters(cell: Result) -> float:
    return max(cell["parameters"], 1)


def _best(cells: Sequence[Result]) -> Result:
    return max(cells, key=lambda cell: cell.merit)


def _values(cells: Sequence[Result], *figures: str) -> np.ndarray:
    return np.array([[cell[figure] for figure in figures] for cell in cells])


def _against_setting(setting: str, curves: Curves, note: str) -> Chart:
    """The values are evenly spaced, which for the usual sizes is a logarithmic scale."""
    everyone = [cell for cells in curves.values() for cell in cells]
    values = sorted({cell.settings[setting] for cell in everyone})
    ticks = {float(place): f"{value:g}" for place, value in enumerate(values)}
    ticks = dict(list(ticks.items())[:: 1 + len(ticks) // MOST_TICKS])
    x = Axis(grids.heading(setting), (-0.5, len(values) - 0.5), ticks)
    # Side by side, so that the bars do not hide each other.
    step = 0.016 * len(values) if len(values) > 1 else 0.1
    shifts = (np.arange(len(curves)) - (len(curves) - 1) / 2) * min(step, 0.1)
    series = [
        Series(
            name,
            np.searchsorted(values, [cell.settings[setting] for cell in cells]) + shift,
            _values(cells, "accuracy")[:, 0],
            bars=_values(cells, "low", "high"),
        )
        for shift, (name, cells) in zip(shifts, curves.items(), strict=True)
    ]
    y = _accuracy_axis(_values(everyone, "low", "high"))
    title = f"Accuracy against {x.label.lower()}"
    return Chart(title, x, y, series, f"Bars are 95% intervals. {note}".strip())


def _against_cost(
    curves: Curves, what: str, label: str, cost: Callable[[Result], float], note: str
) -> Chart:
    series = [
        Series(name, np.log10([cost(cell) for cell in cells]), _values(cells, "accuracy")[:, 0])
        for name, cells in curves.items()
    ]
    x = _logarithmic_axis(label, np.concatenate([line.x for line in series]))
    y = _accuracy_axis(np.concatenate([line.y for line in series]))
    return Chart(f"Accuracy against {what}", x, y, series, note)


def detection(cells: Sequence[Result], axes: Sequence[str], note: str) -> Chart:
    """The DET plot: both error rates as normal deviates. It reaches as far as the curves do."""
    ticks = {NormalDist().inv_cdf(percent / 100): f"{percent:g}" for percent in DET_PERCENTS}
    names = {grids.describe(cell, axes or ["model"]): cell.tradeoff for cell in cells}
    lines = [
        Series(n, *_deviates(own, min(ticks), max(ticks)), False) for n, own in names.items() if own
    ]
    series = [line for line in lines if len(line.x) > 1]

    def axis(label: str, values: np.ndarray) -> Axis:
        low = max((tick for tick in ticks if tick <= values.min()), default=min(ticks))
        high = min((tick for tick in ticks if tick > values.max()), default=max(ticks))
        return Axis(
            label, (low - 0.1, high + 0.1), {t: n for t, n in ticks.items() if low <= t <= high}
        )

    x, y = (np.concatenate([getattr(each, side) for each in series] or [[0.0]]) for side in "xy")
    if unseen := [line.name for line in lines if len(line.x) < 2]:
        note = f"{note} Too few errors to draw: {'; '.join(unseen)}.".strip()
    title = "Detection error trade-off"
    return Chart(title, axis("False alarms (%)", x), axis("Misses (%)", y), series, note)


def _deviates(tradeoff: Tradeoff, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """A bounded number of points, however many trials, and only those within the limits."""
    deviates = np.linspace(low, high, DET_POINTS)
    rates = np.array([NormalDist().cdf(deviate) for deviate in deviates])
    miss = np.interp(rates, tradeoff.false_alarm[::-1], tradeoff.miss[::-1])
    rarest = tradeoff.false_alarm[tradeoff.false_alarm > 0].min(initial=1)
    kept = (rates >= rarest) & (rates[0] <= miss) & (miss <= rates[-1])
    return deviates[kept], np.interp(miss[kept], rates, deviates)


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
