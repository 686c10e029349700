"""Seeded runs with made-up scores, for testing reports without training anything."""

from dataclasses import replace

import numpy as np

from timitid.store.run import Run
from timitid.store.scores import Scores


def text(values):
    return np.array(list(values), dtype=object)


def fake_scores(labels=12, each=4, skill=3.0, seed=0, **settings):
    """`skill` is how far, in standard deviations, the true label's score stands out."""
    labels = [f"s{index}" for index in range(labels)] if isinstance(labels, int) else labels
    settings = {
        "model": "vq", "features": "mfcc", "size": 16, "condition": "clean", "rate": 8000,
    } | settings  # fmt: skip
    truth = np.repeat(np.arange(len(labels)), each)
    random = np.random.default_rng(seed)
    matrix = random.standard_normal((len(truth), len(labels)), dtype=np.float32)
    matrix[np.arange(len(truth)), truth] += skill
    share = 5 if settings["features"].startswith("event") else 1
    return Scores(
        name="-".join(str(value) for value in settings.values()).replace(":", "_"),
        key="key",
        settings=settings,
        dimension=12,
        parameters=12 * settings["size"],
        train_vectors=10_000 // share,
        train_frames=10_000,
        test_vectors=4_000 // share,
        test_frames=4_000,
        train_seconds=0.02 * settings["size"],
        score_seconds=0.01 * settings["size"] / share,
        labels=text(labels),
        matrix=matrix - 20,
        truth=text(labels)[truth],
        path=text(f"{labels[label]}/{trial}.wav" for trial, label in enumerate(truth)),
        audio=text(f"{trial:016x}" for trial in range(len(truth))),
        start=np.full(len(truth), np.nan),
        end=np.full(len(truth), np.nan),
        speaker=text(labels)[truth],
        session=text(["within"] * len(truth)),
        problem=text([""] * len(truth)),
    )


def fake_run(folder, cells, **changes):
    names = []
    for scores in cells:
        scores.save(folder / "scores" / f"{scores.name}.h5")
        names.append(scores.name)
    run = Run(
        folder=folder,
        corpus="readers",
        label="speaker",
        synthetic=False,
        split="The split is the manifest's.",
        notes=[],
        problems=[],
        config='model = ["vq"]\n',
        versions={"timitid": "0.1.0"},
        cells=dict.fromkeys(names, "key"),
        models={},
        skipped={},
        grids={"Results": names},
        paper={},
    )
    run = replace(run, **changes)
    run.save()
    return run


def both_papers(folder, labels=12, **changes):
    """The 6 cells of the first paper and the 15 of the second."""
    first = [
        {"model": model, "size": size, "rate": 16000}
        for model in ("seg", "shmm1", "shmm2")
        for size in (4, 8)
    ]
    second = [
        {"features": features, "size": size}
        for features in ("mfcc", "event-lsf", "event-targets")
        for size in (16, 32, 64, 128, 256)
    ]
    cells = (
        fake_scores(labels, skill=3.7 + np.log2(settings["size"]) / 7, seed=seed, **settings)
        for seed, settings in enumerate(first + second)
    )
    run = fake_run(folder, cells, **changes)
    names = list(run.cells)
    run = replace(
        run,
        grids={"Afify, Gong and Haton": names[:6], "Nguyen, Akagi and Ho": names[6:]},
        paper=dict.fromkeys(names[:6], 87.3) | dict.fromkeys(names[6:], 93.88),
    )
    run.save()
    return run
