"""A chart as inline SVG. Importing matplotlib would take longer than the whole report."""

import html

import numpy as np

from timitid.corpora.text import printable
from timitid.reporting.blocks import COLOURS, Chart, Series

WIDTH, HEIGHT = 480, 300
LEFT, RIGHT, TOP, BOTTOM = 52, 464, 8, 256


def escape(text: str) -> str:
    return html.escape(printable(text))


def draw(chart: Chart) -> str:
    """The chart, and below it a legend in HTML, which can wrap."""
    parts = []
    for tick, text in chart.x.ticks.items():
        x = np.interp(tick, chart.x.limits, (LEFT, RIGHT))
        parts.append(f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="#8883"/>')
        parts.append(f'<text x="{x:.1f}" y="{BOTTOM + 16}">{escape(text)}</text>')
    for tick, text in chart.y.ticks.items():
        y = np.interp(tick, chart.y.limits, (BOTTOM, TOP))
        parts.append(f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="#8883"/>')
        parts.append(
            f'<text x="{LEFT - 6}" y="{y + 4:.1f}" text-anchor="end">{escape(text)}</text>'
        )
    parts += [
        f'<path d="M{LEFT} {TOP}H{RIGHT}V{BOTTOM}H{LEFT}Z" fill="none" stroke="#888"/>',
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}">{escape(chart.x.label)}</text>',
        f'<text transform="translate(14 {(TOP + BOTTOM) / 2}) rotate(-90)">'
        f"{escape(chart.y.label)}</text>",
    ]
    legend = ""
    for series, colour in zip(chart.series, COLOURS, strict=False):
        parts.append(f'<g stroke="{colour}" fill="{colour}">{_series(chart, series)}</g>')
        legend += f'<span><span style="color:{colour}">&#9679;</span> {escape(series.name)}</span>'
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{escape(chart.title)}" '
        f'text-anchor="middle">{"".join(parts)}</svg><p class="legend">{legend}</p>'
    )


def _series(chart: Chart, series: Series) -> str:
    xs = np.interp(series.x, chart.x.limits, (LEFT, RIGHT)).tolist()
    ys = np.interp(series.y, chart.y.limits, (BOTTOM, TOP)).tolist()
    points = list(zip(xs, ys, strict=True))
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    parts = [
        f"<title>{escape(series.name)}</title>",
        f'<polyline points="{line}" fill="none" stroke-width="1.8"/>',
    ]
    if series.markers:
        parts += [f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3"/>' for x, y in points]
    if series.bars is not None:
        ends = zip(xs, np.interp(series.bars, chart.y.limits, (BOTTOM, TOP)), strict=True)
        parts += [
            f'<path d="M{x:.1f} {low:.1f}V{high:.1f}" opacity=".6"/>' for x, (low, high) in ends
        ]
    return "".join(parts)
