"""A picture of who speaks when."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from timitid.paths import AnyPath, expanded, tails
from timitid.reporting.blocks import COLOURS
from timitid.reporting.formats import figures
from timitid.sequences import grouped
from timitid.store.ownership import check_own

if TYPE_CHECKING:
    from timitid.diarization.diarizing import Diarized

_MOST = 24  # recordings that are drawn


def check(path: AnyPath) -> None:
    """Before any work is done."""
    figures.check(path := expanded(path))
    check_own(path.parent, {path.name: b""})


@figures.style()
def save(found: Diarized, path: AnyPath) -> None:
    paths, rows = list(found.seconds)[:_MOST], grouped(found.rows, lambda row: row.path)
    own = [grouped(rows.get(each, []), lambda row: row.speaker) for each in paths]
    heights = [len(each) or 1 for each in own]
    everybody = [*grouped(found.rows, lambda r: r.speaker)]
    figure = Figure(figsize=(10, 0.25 * sum(heights) + 0.7 * len(own) + 0.3), layout="constrained")
    panels = figure.subplots(len(own), squeeze=False, height_ratios=heights)[:, 0]
    titles = tails(list(map(expanded, paths)))
    for axes, name, title, speakers in zip(panels, paths, titles, own, strict=True):
        for place, (speaker, turns) in enumerate(speakers.items()):
            spans = [(turn.start, turn.end - turn.start) for turn in turns]
            colour = COLOURS[everybody.index(speaker) % len(COLOURS)]
            axes.broken_barh(spans, (place - 0.4, 0.8), facecolor=colour)
        axes.set(xlim=(0, found.seconds[name]), ylim=(max(len(speakers), 1) - 0.5, -0.5))
        axes.set_yticks(range(len(speakers)), list(map(figures.drawable, speakers)))
        axes.set_title(figures.drawable(title), loc="left")
    panels[-1].set_xlabel("Time (s)")
    figures.save(figure, expanded(path))
