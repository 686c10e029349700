"""From each released store format to the next. Nothing here may follow today's defaults."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from timitid.task import Task

type Tree = dict[str, Any]


def _model_from_1(header: Tree, arrays: Tree) -> None:
    about, model, features = header["about"], header["model"], header["features"]
    people, by_train = "threshold" in about, "kept_rate" in about
    task = Task.of(header["label"], "people" if people else None, one_each=not by_train)
    header |= {"task": task, "embedder": {}}
    model["max_speech"], features["vad"] = (180 if people else 1800) * by_train, by_train
    features["vad_margin"] = 0.3
    shared = arrays.setdefault("shared", {})
    if verifier := shared.pop("verifier", None):
        header["verifier"] = header | {
            "model": {"name": "voiceprint", "size": 128, "trait": "voice"},
            "features": {"rate": features["rate"]},
            "about": about,
        }
        _model_from_1(header["verifier"], verifier)
        header["verifier"]["about"], arrays["verifier"] = (
            {},
            verifier | {"labels": arrays["labels"]},
        )
    if model["name"] == "voiceprint":
        model |= {"tnorm_spread": 0.025, "tnorm_voices": 16}
        features |= {"name": "supervector", "chunk": 3.0, "max_chunks": 100}
        designs = json.loads(Path(__file__).with_name("format1-embedder.json").read_bytes())
        header["embedder"] = designs[model["trait"]]
        names = header["embedder"]["subsystems"]
        arrays["embedder"] = {name: shared[name] for name in names}
        shared |= {name: shared[name].pop("background") for name in names}
        if "apartness" in shared:
            shared["mismatch"] = shared.pop("apartness")
        arrays["training"]["dimension"][:] = sum(arrays[name].shape[1] for name in names)


# By the format and the kind of file that they change in place.
MIGRATIONS: dict[tuple[int, str], Callable[[Tree, Tree], None]] = {(1, "model"): _model_from_1}
