"""Who is enrolled in a model, with how much speech, and who could be mistaken for whom."""

from typing import Any

import numpy as np

from timitid.features.postprocessing import unit
from timitid.pipeline.trained import Trained
from timitid.reporting.blocks import Block, Table
from timitid.text import itemised

# The cosine between two people's voices from which mistakes are likely, by the arrays that hold
# the voices: a network's mean embeddings, or the voiceprint's directions.
_ALIKE = {"mean": 0.5, "clean": 0.1}


def enrolled(trained: Trained) -> list[dict[str, Any]]:
    names = "label", "recordings", "seconds"
    rows = {own[0]: dict(zip(names, own, strict=True)) for own in trained.amounts()}
    parameters, labels = (trained.verifier or trained).parameters, trained.labels
    for name in _ALIKE.keys() & parameters if rows and trained.calibration and labels[1:] else ():
        cosines = (voices := unit(parameters[name].copy())) @ voices.T
        np.fill_diagonal(cosines, -1)
        for label, own in zip(labels, cosines, strict=True):
            rows[label] |= {"nearest": labels[own.argmax()], "likeness": round(float(own.max()), 2)}
            rows[label]["confusable"] = bool(own.max() >= _ALIKE[name])
    return list(rows.values())


def summary(people: list[dict[str, Any]], most: int) -> list[Block]:
    forms = {"label": "", "nearest": "", "recordings": ",", "seconds": ",.0f", "likeness": ".2f"}
    rows = [
        [format(e[n], form) if n in e else "" for n, form in forms.items()] for e in people[:most]
    ]
    table = Table("Enrolled", [name.title() for name in forms], rows, 2)
    alike = sorted(
        (each for each in people if each.get("confusable")), key=lambda e: -e["likeness"]
    )
    pairs = dict.fromkeys(" and ".join(sorted([each["label"], each["nearest"]])) for each in alike)
    said = f"Could be mistaken for each other: {itemised(pairs) or 'nobody'}."
    return [table, *([said] if "likeness" in people[0] else []), ""] if people else []
