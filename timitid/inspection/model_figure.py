"""The picture of one label's model."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from timitid.errors import TimitidError
from timitid.inspection import records
from timitid.inspection.spectra import Spectra, spectra
from timitid.models.base import Parameters
from timitid.pipeline.trained import Trained
from timitid.reporting.blocks import COLOURS
from timitid.reporting.formats import figures

MOST_MARKED = 32  # components that are each given a tick
MOST_NUMBERED = 10  # regions whose transition probabilities are written out


@figures.style()
def draw(trained: Trained, label: str, title: str) -> Figure:
    arrays, names = trained.row(label), records.leading_axes(trained)
    curves = records.curves(arrays)
    figure = Figure(figsize=(11, 7 if names else 0.5 + 2.5 * len(arrays)), layout="constrained")
    figure.suptitle(figures.drawable(title), fontweight="bold")
    if not names:
        if not arrays:
            raise TimitidError(f"A {trained.model.name} model has no arrays of a label to draw.")
        for axes, name in zip(figure.subplots(len(arrays), squeeze=False), arrays, strict=True):
            _any_array(axes[0], name, arrays[name])
        return figure

    means = _means(arrays)
    found = spectra(means, trained.features)
    overlaid = found is not None and means.shape[1] == 1
    lower = [*(["overlay"] * overlaid), *(n for n in ("weights", "bigram") if n in arrays), *curves]
    if "bigram" in lower:
        lower.remove("weights")  # those are within states
    top, bottom = figure.subfigures(2, squeeze=False)[:, 0]
    _components(top.subplots(), means, found, names)
    for axes, name in zip(bottom.subplots(1, len(lower), squeeze=False)[0], lower, strict=True):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
        if name in curves:
            axes.plot(np.arange(len(curves[name])) + 1, curves[name], "o-", ms=3, color=COLOURS[0])
            axes.set(xlabel=records.CURVES[name][0], title=records.CURVES[name][1])
            axes.ticklabel_format(axis="y", useOffset=False)
        elif name == "weights":
            edges = np.arange(len(means) + 1) - 0.5
            axes.stairs(arrays[name], edges, fill=True, color=COLOURS[0])
            axes.set(xlabel=names[0], title="Weights", xlim=edges[[0, -1]])
        elif name == "bigram":
            _bigram(axes, arrays[name])
        elif found is not None:
            _overlay(axes, found)
    return figure


def _means(arrays: Parameters) -> np.ndarray:
    """(components, points or states, dimension). A state stands as its Gaussians' mean."""
    means = arrays["codewords"] if "codewords" in arrays else arrays["means"]
    if means.ndim == 4:
        means = np.einsum("rsg,rsgd->rsd", arrays["weights"], means)
    return means.reshape(len(means), -1, means.shape[-1])


def _components(
    axes: Axes, means: np.ndarray, found: Spectra | None, names: tuple[str, ...]
) -> None:
    """Side by side, each a column or, with several points or states, a small spectrogram."""
    count, steps, dimension = means.shape
    if found is None:
        values, limits, unit, what = means, (0.5, dimension + 0.5), "Value", "Mean vectors"
        axes.set_ylabel("Dimension")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        values, limits = found.decibels, (0, found.kilohertz[0] + found.kilohertz[-1])
        unit, what = "dB", "Mean spectra (pre-emphasised)"
        axes.set_ylabel("kHz")
    image = axes.imshow(
        values.reshape(count * steps, -1).T,
        "magma",
        aspect="auto",
        origin="lower",
        interpolation="nearest",
        extent=(-0.5, count - 0.5, *limits),
    )
    axes.figure.colorbar(image, label=unit, pad=0.01)
    if count <= MOST_MARKED:
        axes.set_xticks(range(count))
        axes.vlines(np.arange(1, count) - 0.5, *limits, "w", lw=3 if steps > 1 else 1)
    within = f", with its {steps} {names[1].lower()}s in order" if steps > 1 else ""
    axes.set(xlabel=names[0] + within, title=what)


def _overlay(axes: Axes, found: Spectra) -> None:
    lines = [np.column_stack([found.kilohertz, levels]) for levels in found.decibels[:, 0]]
    opacity = float(np.clip(4 / len(lines) ** 0.5, 0.1, 1))
    axes.add_collection(LineCollection(lines, colors=COLOURS[:6], lw=0.8, alpha=opacity))
    axes.autoscale_view()
    axes.set(xlabel="kHz", ylabel="dB", title="The same spectra, overlaid")


def _bigram(axes: Axes, bigram: np.ndarray) -> None:
    few = len(bigram) <= MOST_NUMBERED
    image = axes.imshow(bigram, "Blues", aspect="auto", vmin=0, vmax=bigram.max() * (1 + 0.6 * few))
    axes.set(xlabel="Next region", ylabel="Region", title="Transitions between regions")
    if not few:
        axes.figure.colorbar(image)
        return
    axes.set(xticks=range(len(bigram)), yticks=range(len(bigram)))
    for (row, column), chance in np.ndenumerate(bigram):
        axes.text(column, row, f"{chance:.2f}", ha="center", va="center", size=7)


def _any_array(axes: Axes, name: str, array: np.ndarray) -> None:
    axes.set_title(figures.drawable(f"{name} {array.shape}"))
    if array.ndim < 2:
        axes.plot(array.ravel(), ".-", lw=0.6, ms=3, color=COLOURS[0])
    else:
        axes.figure.colorbar(axes.imshow(array.reshape(-1, array.shape[-1]), aspect="auto"))
