"""What a run holds, and one of its cells' scores."""

from collections import Counter
from dataclasses import fields
from typing import Any

import numpy as np

from timitid.errors import StoreError
from timitid.evaluation import metrics
from timitid.evaluation.detection import Tradeoff
from timitid.inspection.inspection import Inspection, listing
from timitid.reporting.blocks import SYNTHETIC, Block, Strong, Table
from timitid.store.run import Run, model_file, scores_file
from timitid.store.scores import Scores, TrialScores
from timitid.text import counted, some


def of_run(run: Run) -> Inspection:
    cells = [_cell(run, name) for name in run.cells]
    cells += [{"name": n, "state": "skipped", "cause": cause} for n, cause in run.skipped.items()]
    about = ("corpus", "label", "synthetic", "split", "notes", "versions")
    facts = {name: getattr(run, name) for name in about} | {"cells": cells}
    rows = [[cell["name"], cell["state"], _right(cell)] for cell in cells]
    states = Counter(cell["state"] for cell in cells)
    note = f"{', '.join(f'{count} {state}' for state, count in states.items())}. "
    if states.keys() - {"finished", "skipped"}:
        note += "The same command, run again, finishes the run. "
    files = dict.fromkeys(file for cell in cells for file in cell.get("models", []))
    blocks: list[Block] = [
        *([Strong(SYNTHETIC)] if run.synthetic else []),
        run.split,
        Table(
            "Cells", ["Cell", "State", "Result" if run.priors else "Right"], rows, 2, note.strip()
        ),
        *(f"{cell['name']}: {cell['cause'].rstrip('.')}." for cell in cells if "cause" in cell),
        *([Table("Models", ["File"], [[file] for file in files])] if files else []),
    ]
    return Inspection(f"A run on the {run.label} in {run.corpus}", facts, blocks)


def _cell(run: Run, name: str) -> dict[str, Any]:
    wanted = [model_file(each) for each in run.models.get(name, [])]
    models = [file for file in wanted if (run.folder / file).exists()]
    cell: dict[str, Any] = {"name": name, "models": models}
    if not (path := run.folder / scores_file(name)).exists():
        return cell | {"state": "not scored" if models == wanted else "not trained"}
    try:
        scores = (TrialScores if run.priors else Scores).load(path)
    except StoreError as error:
        return cell | {"state": "damaged", "cause": str(error)}
    if scores.key != run.cells[name]:
        return cell | {"state": "stale", "cause": "its scores belong to another experiment"}
    return cell | {"state": "finished", "scores": scores_file(name)} | _counts(scores)


def of_scores(scores: Scores | TrialScores) -> Inspection:
    values = {field.name: getattr(scores, field.name) for field in fields(scores)}
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    header = {n: value for n, value in values.items() if n not in (*arrays, "name", "settings")}
    shapes = {name: {"shape": array.shape} for name, array in arrays.items()}
    facts = {"name": scores.name, "settings": scores.settings, **header, **_counts(scores)}
    facts |= {"arrays": shapes}
    lead, note = f"{_right(facts)}.", "pairs holds places in enrolments and tests."
    if isinstance(scores, Scores):
        facts["labels"], note = scores.labels, "matrix is trials × labels."
        among = f"{counted(len(scores.labels), 'label')}: {some(scores.labels, 10)}"
        lead = f"{_right(facts)} trials right, among {among}."
    rows = [[name, " × ".join(map(str, array.shape))] for name, array in arrays.items()]
    blocks: list[Block] = [
        lead,
        listing("Settings", scores.settings),
        listing("Amounts", header),
        Table("Arrays", ["Name", "Shape"], rows, 2, note),
    ]
    return Inspection(f"The scores of {scores.name}", facts, blocks)


def _counts(scores: Scores | TrialScores) -> dict[str, float]:
    if isinstance(scores, TrialScores):
        values = np.nan_to_num(scores.score, nan=-np.inf)
        tradeoff = Tradeoff.of(values[scores.target], values[~scores.target])
        return {"eer": 100 * tradeoff.equal_error_rate(), "trials": len(values)}
    rank = metrics.decide(scores.matrix, metrics.columns(scores.labels, scores.truth)).rank
    return {"correct": int(np.sum(rank == 1)), "trials": len(rank)}


def _right(cell: dict[str, Any]) -> str:
    if "eer" in cell:
        return f"EER {cell['eer']:.2f}% in {counted(cell['trials'], 'trial')}"
    return f"{cell['correct']:,} / {cell['trials']:,}" if "trials" in cell else ""
