"""Measure every kind of model on every set, and write reports/reference/recognition.md."""

import platform
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sets import PEOPLE, RATE, Embedded, degrader, embedded, listed, main, samples, table, timed

import timitid
from timitid.models.base import Model
from timitid.pipeline.fitting import fit_enrolment
from timitid.recognition.choosing import DEFAULT_MODELS

CONDITIONS = "white:10", "telephone", "room", "first:1"
BACK_ENDS = {
    "Plain cosine": timitid.MODELS["cosine"](whiten=0),
    "**`cosine`**": timitid.MODELS["cosine"](),
    "`cosine`, AS-norm": timitid.MODELS["cosine"](asnorm=10),
    "`plda`": timitid.MODELS["plda"](),
}


def errors(own: Embedded, model: Model) -> int:
    """Of another back end on the same embeddings. The plain cosine gets no telephone copies."""
    kept = own.trained.enrolment
    if model == BACK_ENDS["Plain cosine"]:
        kept = replace(kept, chunks=[c._replace(vectors=c.vectors[:1]) for c in kept.chunks])
    trained = fit_enrolment(replace(own.trained.recipe, model=model), kept)
    chosen = model.compare(trained.parameters)(own.vectors).argmax(axis=1)
    return int(np.sum((np.array(trained.labels)[chosen] != own.truths) | (own.seconds == 0)))


def swept(rows: pd.DataFrame, **options: object) -> tuple[int, float]:
    report, seconds = timed(lambda: timitid.sweep(rows, **options))
    return int((report.results["trials"] - report.results["correct"]).item()), seconds


def identified(file: Path, rows: pd.DataFrame, condition: str = "clean") -> tuple[int, float]:
    tests, label = rows[rows["split"] == "test"], timitid.Trained.load(file).recipe.label
    clips = [(degrader(condition)(samples(p), seed), RATE) for seed, p in enumerate(tests["path"])]
    found, seconds = timed(lambda: timitid.identify(file, clips, closed_set=True))
    return int(np.sum(found["nearest"] != tests[label].to_numpy())), seconds


def report(data: Path, folder: Path) -> Iterator[str]:
    lists, file = {name: listed(data, name) for name in PEOPLE}, folder / "other.h5"
    sets = {name: embedded(rows, folder / name) for name, rows in lists.items()}
    others = {
        "SHMM2, K = 8": {"model": "shmm2", "size": 8},
        "GMM of 32": {"model": "gmm", "size": 32},
        "`voiceprint`": {"model": "voiceprint"},
    }
    for how in others.values():  # so that no time includes compiling
        swept(lists["TIMIT sample"], **how)
    found = {n: [swept(rows, **how) for rows in lists.values()] for n, how in others.items()}
    yield f"""# Recognition

Written by `python benchmarks/recognition.py DATA` on {platform.system()} {platform.machine()}. The
sets are [listed with their sources](../README.md#the-speech). The network is CAM++, in an export
of the same weights as the one that `train` downloads.

## Errors

Trials whose nearest label is wrong. `cosine`'s whitening was chosen with these sets in view, and
the voiceprint on the readers: [other readers](#other-readers) check the former."""
    header = "Model", *(f"{name} ({len(own.truths)})" for name, own in sets.items())
    rows = [(name, *(wrong for wrong, _ in own)) for name, own in found.items()]
    rows += [(n, *(errors(own, model) for own in sets.values())) for n, model in BACK_ENDS.items()]
    yield table(header, rows)

    yield """## CPU time

Seconds from the files to the scores, for training and testing together, summed over the threads.
The machine's speed wanders by a fifth."""
    rows = [(name, *(f"{seconds:.1f}" for _, seconds in own)) for name, own in found.items()]
    rows.append(("The network", *(f"{own.times.sum():.1f}" for own in sets.values())))
    yield table(("Model", *sets), rows)

    readers = lists["readers"]
    timitid.train(readers, file, model="voiceprint")
    clips = len(sets["readers"].truths)
    ours, theirs = (identified(f, readers)[1] / clips for f in (file, folder / "readers.h5"))
    yield f"""`identify` takes {1000 * ours:.1f} ms for a reader's clip with the voiceprint, and
{1000 * theirs:.0f} ms with the network.

## Harder conditions

Errors in the readers' {clips} trials. `room` adds 0.6 s of reverberation."""
    degraded = [embedded(readers, folder / "readers", each) for each in CONDITIONS]
    rows = [("`voiceprint`", *(identified(file, readers, each)[0] for each in CONDITIONS))]
    rows += [(n, *(errors(own, model) for own in degraded)) for n, model in BACK_ENDS.items()]
    yield table(("Model", *CONDITIONS), rows)

    same = listed(data, "readers/same-session.csv")
    unseen = same[~same["speaker"].isin(readers["speaker"])]
    degraded = [embedded(unseen, folder / "unseen", each) for each in CONDITIONS]
    yield f"""## Other readers

The same for the {unseen["speaker"].nunique()} same-session readers on whom nothing about the
network was chosen, in {len(degraded[0].truths)} trials."""
    rows = [(n, *(errors(own, model) for own in degraded)) for n, model in BACK_ENDS.items()]
    yield table(("Model", *CONDITIONS), rows)

    yield """## Languages and sex

Errors through `train` and `identify`, with no speaker on both sides. Each task's default is bold.
For sex, the languages' speakers are a check on the choice that the readers made."""
    language = listed(data, "languages/languages.csv", "language")
    sex = listed(data, "readers/same-session.csv", "sex").groupby("speaker").head(4)
    sex = sex.assign(split=np.where(sex.groupby("speaker").ngroup() % 2, "test", "train"))
    voices = listed(data, "languages", "sex").query("sex != 'other'").drop(columns="split")
    voices = voices.merge(language[["path", "split"]])
    tasks = {"Six languages": (language, "language"), "Sex, readers": (sex, "sex")}
    tasks["Sex, languages"] = voices, "sex"
    choices = {
        "`gmm`": {"model": "gmm"},
        "`voiceprint`": {"model": "voiceprint"},
        "`linear` on `embedding`": {"model": "linear", "features": "embedding"},
        "`linear` on Whisper-base": {"model": "linear"},
    }

    def entry(rows: pd.DataFrame, label: str, how: dict[str, str]) -> str:
        timitid.train(rows, file, label=label, **how)
        usual = how == {"model": DEFAULT_MODELS[timitid.Trained.load(file).recipe.task][0]}
        return f"{'**' * usual}{identified(file, rows)[0]}{'**' * usual}"

    header = (
        "Model",
        *(f"{n} ({np.sum(rows['split'] == 'test')})" for n, (rows, _) in tasks.items()),
    )
    yield table(
        header, ((n, *(entry(*t, how) for t in tasks.values())) for n, how in choices.items())
    )


if __name__ == "__main__":
    main(report, "recognition.md")
