"""From each released store format to the next. Nothing here may follow today's defaults."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from timitid.task import Task

type Tree = dict[str, Any]


def _model_from_1(header: Tree, arrays: Tree) -> None:
    about, model, features = header["about"], header["model"], header["features"]
    people, by_train = "threshold" in about, "kept_rate" in about
    task = Task.of(header["label"], "people" if people else None, one_each=not by_train)
    header |= {"task": task, "embedder": {}}
    model["max_speech"], features["vad"] = (180 if people else 1800) * by_train, by_train
    features |= {"vad_margin": 0.3, "remove_offset": False}
    shared = arrays.setdefault("shared", {})
    if verifier := shared.pop("verifier", None):
        header["verifier"] = header | {
            "model": {"name": "voiceprint", "size": 128, "trait": "voice"},
            "features": {"rate": features["rate"]},
            "about": {"kept_rate": about["kept_rate"]},
        }
        _model_from_1(header["verifier"], verifier)
        arrays["verifier"] = verifier | {"labels": arrays["labels"]}
    if people:  # the same decisions as its threshold gave, at the default share of false accepts
        flat = {"enrolled": [[0], [1]], "tested": [[0], [1]], "impostor": 0, "evidence": 0}
        line = {"slope": 11, "middle": 0.42, "bar": 0.6, "crowd": 0, "caution": 0.07}
        header["calibration"] = flat | line | {"nearest": 0}
        arrays["calibration"] = {
            "genuine": np.full(len(arrays["labels"]), about["threshold"] / 0.6)
        }
    if model["name"] == "voiceprint":
        model |= {"tnorm_spread": 0.025, "tnorm_voices": 16}
        features |= {"name": "supervector", "chunk": 3.0, "max_chunks": 100}
        designs = json.loads(Path(__file__).with_name("format1-embedder.json").read_bytes())
        header["embedder"] = designs[model["trait"]]
        names = header["embedder"]["subsystems"]
        arrays["embedder"] = {name: shared[name] for name in names}
        shared |= {name: shared[name].pop("background") for name in names}
        arrays["training"]["dimension"][:] = sum(arrays[name].shape[1] for name in names)


# By the format and the kind of file that they change in place.
MIGRATIONS: dict[tuple[int, str], Callable[[Tree, Tree], None]] = {(1, "model"): _model_from_1}
