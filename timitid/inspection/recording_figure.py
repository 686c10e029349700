"""The picture of a recording: Afify's segments above Nguyen's figures 3 and 4."""

from itertools import pairwise

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from timitid.audio.decode import Audio
from timitid.inspection.spectra import POINTS, lsf_spectra
from timitid.inspection.timeline import Events, Intervals, Phone
from timitid.reporting.blocks import COLOURS
from timitid.reporting.formats import figures

type Span = tuple[float, float]

CLOSE_UP = 100  # frames, as in figure 4
COLUMNS = 2000  # of a waveform's outline
HIGHLIGHT = "#f0e44255"
# Each panel's height and the space below it, in inches. Automatic layout would double the time.
PANELS = {
    "whole": (0.5, 0.55),
    "wave": (1.3, 0.1),
    "phones": (0.35, 0.1),
    "segments": (0.35, 0.35),
    "lsfs": (1.6, 0.35),
    "phi": (1.05, 0.55),
    "targets": (2.3, 0.55),
}


@figures.style()
def draw(
    name: str,
    method: str,
    audio: Audio,
    events: Events,
    intervals: Intervals,
    phones: list[Phone],
    span: Span,
) -> Figure:
    duration, seconds = len(audio.samples) / audio.rate, span[1] - span[0]
    names = [name for name in list(PANELS)[seconds == duration :] if phones or name != "phones"]
    figure, panels = _layout(max(11, 2.2 * seconds), names)
    figure.suptitle(figures.drawable(name), fontweight="bold")

    if "whole" in panels:
        _waveform(panels["whole"], audio, (0, duration))
        panels["whole"].axvspan(*span, color=COLOURS[1], alpha=0.4, lw=1.5, zorder=3)
        panels["whole"].set(yticks=[], title="The whole recording, and the part below")
    _waveform(panels["wave"], audio, span)
    panels["wave"].set(ylabel="Amplitude", title=figures.drawable(f"Segments {method}"))
    _segments(panels["segments"], panels["wave"], intervals, span)
    _spectrogram(panels["lsfs"], events, span)
    _event_functions(panels["phi"], events, span)
    if phones:
        shown = [each for each in phones if each[1] > span[0] and each[0] < span[1]]
        _strip(panels["phones"], "Phone", shown, "white")
    for key in panels.keys() - {"whole", "targets"}:
        panels[key].set_xlim(span)
        panels[key].tick_params(labelbottom=key == "phi")

    length = min(CLOSE_UP * events.features.hop, seconds)
    begin = events.loudest(length, *span)
    panels["phi"].axvspan(begin, begin + length, color=HIGHLIGHT, lw=0, zorder=0)
    _waterfall(panels["targets"], events, (begin, begin + length))
    for panel in panels.values():
        panel.ticklabel_format(axis="x", useOffset=False)
    return figure


def _layout(width: float, names: list[str]) -> tuple[Figure, dict[str, Axes]]:
    edges = 0.65 + np.cumsum([0, *(sum(PANELS[name]) for name in names)])
    figure, panels = Figure(figsize=(width, height := edges[-1])), {}
    for name, top in zip(names, edges, strict=False):
        tall = PANELS[name][0]
        box = 0.8 / width, 1 - (top + tall) / height, 1 - 1.1 / width, tall / height
        panels[name] = figure.add_axes(box)
    return figure, panels


def _within(times: np.ndarray, span: Span) -> slice:
    return slice(*times.searchsorted(span))


def _waveform(axes: Axes, audio: Audio, span: Span) -> None:
    """The extremes of each column, so that an hour costs no more to draw than a second."""
    first, last = (int(time * audio.rate) for time in span)
    samples = audio.samples[first : last + 1]
    starts = np.arange(0, len(samples), max(len(samples) // COLUMNS, 1))
    low, high = (extreme.reduceat(samples, starts) for extreme in (np.minimum, np.maximum))
    axes.fill_between((first + starts) / audio.rate, low, high, color="0.2", lw=0.4)
    axes.set_xlim(span)


def _segments(strip: Axes, wave: Axes, intervals: Intervals, span: Span) -> None:
    shown = (intervals.end > span[0]) & (intervals.start < span[1])
    starts, ends = intervals.start[shown], intervals.end[shown]
    if intervals.region is None:
        name, marks = "Segment", [""] * len(starts)
        colours = matplotlib.colormaps["Greys"](0.15 + 0.2 * (intervals.segment[shown] % 2))
    else:
        name, marks = "Region", list(map(str, intervals.region[shown]))
        colours = matplotlib.colormaps["Set3"](intervals.region[shown] % 12)
    _strip(strip, name, list(zip(starts, ends, marks, strict=True)), colours)
    across = wave.get_xaxis_transform()
    wave.vlines(np.union1d(starts, ends), 0, 1, COLOURS[1], lw=0.6, transform=across)


def _strip(axes: Axes, name: str, marks: list[Phone], colours: np.ndarray | str) -> None:
    for index, (start, end, mark) in enumerate(mark for mark in marks if mark[2]):
        height = 0.1 + 0.45 * (index % 2)  # high and low in turn, or two would read as one
        axes.text(
            (start + end) / 2, height, figures.drawable(mark), ha="center", size=7, clip_on=True
        )
    boxes = [[(a, 0), (a, 1), (b, 1), (b, 0)] for a, b, _ in marks]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="0.4", lw=0.4))
    axes.set(ylim=(0, 1), yticks=[])
    axes.set_ylabel(name, rotation=0, ha="right", va="center")


def _spectrogram(axes: Axes, events: Events, span: Span) -> None:
    features, rows = events.features, _within(events.frame_times, span)
    axes.set(ylabel="kHz", ylim=(0, features.rate / 2000), title="Spectra of the frames' LSFs")
    if len(positions := events.positions[rows]):
        levels = np.full((np.ptp(positions) + 1, POINTS), np.nan)
        gains = 10 * np.log10(events.energies[rows, None])
        shapes = lsf_spectra(events.lsfs[rows], features.rate).decibels
        levels[positions - positions[0]] = shapes - shapes.max(axis=1, keepdims=True) + gains
        left, right = features.seconds(positions[[0, -1]] + [-0.5, 0.5])
        extent = left, right, 0, features.rate / 2000
        least = np.nanmax(levels) - 60
        axes.imshow(levels.T, "Greys", aspect="auto", origin="lower", extent=extent, vmin=least)


def _event_functions(axes: Axes, events: Events, span: Span) -> None:
    """Each rises as 1 − phi from the event before it, and falls as phi to the one after."""
    times, (frames, _, phi) = events.frame_times, events.decomposition
    shown, last = _within(events.times, span), len(frames) - 1
    lines, colours = [], []
    for k in range(max(shown.start - 1, 0), min(shown.stop, last) + 1):
        before, peak, after = frames[max(k - 1, 0)], frames[k], frames[min(k + 1, last)]
        values = np.r_[1 - phi[before:peak], phi[peak:after], float(k == last)]
        points = np.column_stack([times[before : after + 1], values])
        gaps = np.flatnonzero(np.diff(events.positions[before : after + 1]) > 1) + 1
        lines += [points[a:b] for a, b in pairwise([0, *gaps, len(points)])]
        colours += [COLOURS[k % 3]] * (len(gaps) + 1)
    axes.add_collection(LineCollection(lines, colors=colours, lw=1))
    axes.set(ylim=(0, 1.05), yticks=[0, 1], ylabel="φ", title="Event functions")


def _waterfall(axes: Axes, events: Events, span: Span) -> None:
    """Each spectrum stands at its time, and leans right where it is strong."""
    seconds_per_decibel = (span[1] - span[0]) / 800
    for name, times, lsfs, colour, width in (
        ("Frames", events.frame_times, events.lsfs, "0.7", 0.5),
        ("Event targets", events.times, events.decomposition.targets, "k", 1.2),
    ):
        rows = _within(times, span)
        kilohertz, decibels = lsf_spectra(lsfs[rows], events.features.rate)
        leaning = times[rows, None] + decibels * seconds_per_decibel
        lines = [np.column_stack([x, kilohertz]) for x in leaning]
        axes.add_collection(LineCollection(lines, colors=colour, lw=width, label=name))
    axes.set(
        xlim=(span[0] - 20 * seconds_per_decibel, span[1] + 30 * seconds_per_decibel),
        ylim=(0, events.features.rate / 2000),
        xlabel="Time (s)",
        ylabel="kHz",
        title="Log spectra of the event targets (black) and frames (grey) in the shaded part",
    )
