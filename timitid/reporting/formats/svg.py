"""A drawing as SVG. Importing matplotlib would take longer than the whole report."""

import html

from timitid.reporting.drawing import WIDTH, Drawing, Shape, Text
from timitid.text import printable


def escape(text: str) -> str:
    return html.escape(printable(text))


def render(drawing: Drawing) -> str:
    title, shapes, top, bottom = drawing
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 {top} {WIDTH} {bottom - top:.0f}" '
        f'style="background:white" font-family="sans-serif" role="img" '
        f'aria-label="{escape(title)}">{"".join(map(_element, shapes))}</svg>'
    )


def _element(shape: Shape) -> str:
    if isinstance(shape, Text):
        x, y, text, anchor, size, turn = shape
        place = f'transform="translate({x:.1f} {y:.1f}) rotate({-turn})"'
        return f'<text {place} text-anchor="{anchor}" font-size="{size:.3g}">{escape(text)}</text>'
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points.tolist())
    dashes = f' stroke-dasharray="{" ".join(map(str, shape.dashes))}"' * bool(shape.dashes)
    style = f'fill="{shape.fill}" stroke="{shape.colour}" stroke-width="{shape.width}"{dashes}'
    if shape.name:
        return f'<polyline points="{points}" {style}><title>{escape(shape.name)}</title></polyline>'
    return f'<path d="M{points}" {style}/>'
