"""What a model holds. Of arrays that belong to no one label, only shapes are given."""

import math
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from timitid.inspection import people, records
from timitid.inspection.inspection import Inspection, listing
from timitid.pipeline.trained import Trained
from timitid.reporting.blocks import SYNTHETIC, Block, Strong, Table, span
from timitid.store.container import ATTACHED, flattened
from timitid.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 256
MOST_COLUMNS = 64
MOST_UNNAMED_ROWS = 32  # of an array whose meaning is not known
_AXIS_NOTE = "The first axis runs over the labels, except under shared/, embedder/ and verifier/."


def of_model(trained: Trained) -> Inspection:
    header, tree = trained.contents()
    labels, training = trained.labels, trained.parameters.training
    arrays = flattened(
        {name: each for name, each in tree.items() if name not in ("labels", ATTACHED)}
    )
    amounts = {name: training[name] for name in ("utterances", "vectors")}
    histories = {name: each for name, each in training.items() if name in records.CURVES}
    facts: dict[str, Any] = _settings(trained) | {
        "enrolled": people.enrolled(trained),
        "about": header["about"],
        "arrays": {n: {"shape": a.shape, "type": str(a.dtype)} for n, a in arrays.items()},
        "labels": labels,
        "training": amounts | {n: list(map(records.unpadded, own)) for n, own in histories.items()},
    }
    if calibration := trained.calibration:
        facts["about"]["threshold"] = round(calibration.threshold(), 2)
    shapes = [[name, " × ".join(map(str, a.shape)), str(a.dtype)] for name, a in arrays.items()]
    rows = [
        [label, *(f"{amount[row]:,}" for amount in amounts.values())]
        for row, label in enumerate(labels[:MOST_ROWS])
    ]
    blocks: list[Block] = [
        *_warning(trained),
        *people.summary(facts["enrolled"], MOST_ROWS),
        f"Trained on {counted(amounts['utterances'].sum(), 'utterance')} and "
        f"{counted(amounts['vectors'].sum(), 'vector')} of dimension {trained.dimension}. A label "
        f"has {counted(trained.parameter_count, 'parameter')}.",
        listing(f"Model: {trained.model.name}", trained.model.values()),
        listing(f"Features: {trained.features.name}", trained.features.values()),
        *([listing("About", header["about"])] if header["about"] else []),
        Table("Arrays", ["Name", "Shape", "Type"], shapes, 3, _AXIS_NOTE),
        *([_history_table(histories)] if histories else []),
        Table("Labels", ["Label", "Utterances", "Vectors"], rows, note=_cut(len(labels))),
    ]
    return Inspection(f"{_name(trained)}: {counted(len(labels), 'label')}", facts, blocks)


def of_label(trained: Trained, label: str) -> Inspection:
    curves = records.curves(arrays := trained.row(label))
    facts = _settings(trained) | {"label": label, "parameters": dict(arrays)}
    facts["training"] = arrays.training | curves
    utterances, vectors = (int(arrays.training[name]) for name in ("utterances", "vectors"))
    blocks: list[Block] = [
        *_warning(trained),
        f"Trained on {counted(utterances, 'utterance')} and {counted(vectors, 'vector')}.",
        *(_array_table(name, a, records.leading_axes(trained)) for name, a in arrays.items()),
        *(_curve_table(name, curve) for name, curve in curves.items()),
    ]
    title = f"{_name(trained)}: {trained.recipe.label} {label}"
    heading = title + " (synthetic voices)" * trained.recipe.synthetic
    return Inspection(title, facts, blocks, partial(_draw, trained, label, heading))


def _draw(trained: Trained, label: str, title: str) -> Figure:
    from timitid.inspection import model_figure  # matplotlib is slow to import

    return model_figure.draw(trained, label, title)


def _name(trained: Trained) -> str:
    return f"{trained.model.name} of size {trained.model.size} on {trained.features.name}"


def _warning(trained: Trained) -> list[Block]:
    return [Strong(SYNTHETIC)] if trained.recipe.synthetic else []


def _settings(trained: Trained) -> dict[str, Any]:
    return {
        "model": {"name": trained.model.name, **trained.model.values()},
        "features": {"name": trained.features.name, **trained.features.values()},
        "identifies": trained.recipe.label,
        "task": trained.recipe.task,
        "synthetic": trained.recipe.synthetic,
    }


def _history_table(histories: dict[str, np.ndarray]) -> Table:
    rows = []
    for name, curves in histories.items():
        steps = np.sum(~np.isnan(curves), axis=1)
        first, last = curves[:, 0], curves[np.arange(len(curves)), steps - 1]
        ends = (f"{end[steps > 0].mean():.4g}" if steps.any() else "" for end in (first, last))
        rows.append([*records.CURVES[name], span(steps), *ends])
    header = ["Step", "Measure", "Steps", "First", "Last"]
    return Table("Training history", header, rows, 2, "First and last are means over the labels.")


def _curve_table(name: str, curve: np.ndarray) -> Table:
    rows = [[str(step), f"{value:.6g}"] for step, value in enumerate(curve, 1)]
    return Table(f"training/{name}", records.CURVES[name], rows)


def _array_table(name: str, array: np.ndarray, axes: tuple[str, ...]) -> Table:
    """The last axis runs across, unless it is the only one."""
    title = f"{name} ({' × '.join(map(str, array.shape)) or 'one number'})"
    matrix = array.reshape(-1, 1) if array.ndim < 2 else array
    down = [*axes, *["Index"] * matrix.ndim][: matrix.ndim - 1]
    across = list(map(str, range(matrix.shape[-1]))) if array.ndim > 1 else ["Value"]
    if name == "transitions" and axes:
        across = [*(f"To {state}" for state in across[:-1]), "Out"]
    elif name == "bigram" and axes:
        across = [f"To {region}" for region in across]
    largest = float(np.abs(array[np.isfinite(array)]).max(initial=0)) or 1
    decimals = max(3 - math.floor(math.log10(largest)), 0) if array.dtype.kind == "f" else 0
    most = MOST_ROWS if axes else MOST_UNNAMED_ROWS
    rows = [
        [*map(str, index), *(f"{x:.{decimals}f}" for x in matrix[index][:MOST_COLUMNS].tolist())]
        for index in islice(np.ndindex(matrix.shape[:-1]), most)
    ]
    note = _cut(math.prod(matrix.shape[:-1]), len(across), most)
    return Table(title, [*down, *across[:MOST_COLUMNS]], rows, len(down), note)


def _cut(rows: int, columns: int = 0, most_rows: int = MOST_ROWS) -> str:
    sizes = ("rows", most_rows, rows), ("columns", MOST_COLUMNS, columns)
    parts = [f"{most} of {count:,} {what}" for what, most, count in sizes if count > most]
    return f"The first {' and '.join(parts)}. The JSON has them all." if parts else ""
