"""How timitid's time and memory grow: with threads, sizes, labels, length and workers.

Peak memory is read with `os.wait4`, so this benchmark needs Linux.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from harness import Readers, Row, command, main, process, race

import timitid
from timitid.models.speech import Speech
from timitid.parallel import threads
from timitid.pipeline.enrolment import Chunk
from timitid.pipeline.trained import Trained
from timitid.recognition import editing

Rows = Iterator[Row]
USUAL = {"vq": 256, "gmm": 32, "seg": 8, "shmm2": 8}


def _score(trained: Trained, speech: Speech, jobs: int = 1) -> np.ndarray:
    with threads(jobs):
        return trained.score(speech)


def two_threads(readers: Readers) -> Rows:
    train, test = readers.vectors(16000)
    clips = [*(clip for own in train.values() for clip in own), *test]
    hours = {"a": clips[:1170], "b": clips[-1170:]}
    for case, speech, trials in (
        ("114 labels", train, test),
        ("2 labels, an hour each", hours, Speech.join(clips * 4)),
    ):
        for name, size in USUAL.items():
            fit = partial(timitid.fit, speech, name, size=size)
            (one, two), (trained, _) = race(partial(fit, jobs=1), partial(fit, jobs=2), rounds=5)
            (alone, both), _ = race(
                *(partial(_score, trained, trials, n) for n in (1, 2)), rounds=5
            )
            yield (
                f"Two threads, {case}",
                f"{name} {size}",
                f"training {one / two:.2f}×, scoring {alone / both:.2f}×",
            )


def cliffs(readers: Readers) -> Rows:
    """Scoring's time for each frame, label, component and dimension, beside the usual case's."""

    def cost(name: str, size: int, labels: int = 114, **settings: int) -> tuple[float, float]:
        train, test = readers.vectors(16000, **settings)
        speeches, test = list(train.values()), Speech.join(list(test)[:: 1 + labels // 20])
        speech = {str(n): speeches[n % len(speeches)] for n in range(labels)}
        (fitting,), (trained,) = race(lambda: timitid.fit(speech, name, size=size, jobs=1))
        (scoring,), _ = race(lambda: trained.score(test), rounds=5)
        work = labels * size * trained.dimension
        return fitting / work, scoring / work / len(test.vectors)

    dimensions = {10: (10, 0), 13: (13, 0), 39: (13, 2), 60: (20, 2)}
    for name, size in (USUAL | {"vq": 64}).items():
        cases = {
            f"{n} dimensions": (size, 114, {"cepstra": c, "deltas": d})
            for n, (c, d) in dimensions.items()
        }
        cases |= {f"size {n}": (n, 114, {}) for n in (3, 12)}
        cases |= {"size 1,024": (1024, 16, {})} if name != "shmm2" else {}
        cases |= {f"{n} labels": (size, n, {}) for n in (5, 630)}
        usual = cost(name, size)
        ratios = {
            case: np.divide(cost(name, n, labels, **more), usual)
            for case, (n, labels, more) in cases.items()
        }
        found = "; ".join(
            f"{case} {fit:.1f} / {score:.1f}" for case, (fit, score) in ratios.items()
        )
        yield "Cost of a unit of work, training / scoring", f"{name} {size} is 1", found


def beam(readers: Readers) -> Rows:
    train, test = readers.vectors(16000)
    for name in ("seg", "shmm1", "shmm2"):
        whole = timitid.fit(train, name, size=8)
        pruned = replace(whole, recipe=replace(whole.recipe, model=replace(whole.model, beam=300)))
        (slow, fast), scores = race(partial(whole.score, test), partial(pruned.score, test))
        same = np.sum(scores[0].argmax(1) == scores[1].argmax(1))
        yield (
            "`beam=300`",
            f"{name} 8",
            f"scoring {slow / fast:.1f}×, same label in {same} of {len(test)}",
        )


def speakers(_: Readers) -> Rows:
    for size in (114, 1140):
        with tempfile.TemporaryDirectory() as place, threads():
            corpus = timitid.write_voices(Path(place, "voices"), size)
            seconds, memory = process(
                "-m", "timitid", "reproduce", corpus, "--out", Path(place, "run")
            )
            cells = pd.read_csv(Path(place, "run", "results.csv"))
            training, scoring = cells[["train_seconds", "score_seconds"]].sum()
            found = f"{seconds:.0f} s, {memory:.0f} MB; "
            found += f"cells' training {training:.1f} s, scoring {scoring:.1f} s"
            yield "`reproduce`", f"{size:,} synthetic speakers", found


def long_recordings(readers: Readers) -> Rows:
    clips = readers.samples(16000)
    for minutes in (6, 60):
        with tempfile.TemporaryDirectory() as place:
            for number in range(4):
                own = np.roll(clips, 300 * number, axis=0)[: minutes * 600 // 31]
                Path(place, "audio", f"s{number % 2}").mkdir(parents=True, exist_ok=True)
                soundfile.write(f"{place}/audio/s{number % 2}/{number}.wav", own.ravel(), 16000)
            seconds, memory = process(
                "-m", "timitid", "reproduce", f"{place}/audio", "--out", f"{place}/run"
            )
            yield (
                "`reproduce`",
                f"4 recordings of {minutes} minutes",
                f"{seconds:.1f} s, {memory:.0f} MB",
            )


def streaming(_: Readers) -> Rows:
    with tempfile.TemporaryDirectory() as place, threads():
        corpus, out = (
            timitid.write_voices(Path(place, "voices"), 600, seconds=6),
            Path(place, "run"),
        )
        wide = ["--set", "cepstra=40", "--set", "deltas=2", "--model", "vq,gmm", "--size", 4]
        seconds, memory = process("-m", "timitid", "sweep", corpus, *wide, "--out", out)
        stored = sum(path.stat().st_size for path in out.glob("features/*")) / 1e9
        yield "`sweep`", f"{stored:.2f} GB of features", f"{seconds:.0f} s, {memory:.0f} MB"


def recogniser(readers: Readers) -> Rows:
    """With the default network. The crowd is one reader's chunks, with made embeddings."""
    table, random = readers.table(), np.random.default_rng(0)
    first, new = (own["path"].tolist()[:8] for _, own in islice(table.groupby("label"), 2))
    with tempfile.TemporaryDirectory() as place:
        timitid.train({"first": first}, one := Path(place, "1.h5"), model="cosine")
        _, recipe, chunks = editing.opened(one)

        def person(number: int) -> list[Chunk]:
            vectors = random.normal(size=(len(chunks) + 1, *chunks[0].vectors.shape)).astype("f4")
            return [
                c._replace(
                    label=str(number), recording=f"{number}-{n}", vectors=vectors[-1] + vectors[n]
                )
                for n, c in enumerate(chunks)
            ]

        def enroll(size: int) -> None:
            timitid.enroll(shutil.copy(f"{place}/{size}.h5", f"{place}/grown.h5"), "new", new)

        for size in (5, 1000):
            crowd = [chunk for number in range(size) for chunk in person(number)]
            editing.fitted(recipe, crowd)[0].save(f"{place}/{size}.h5")
        (few, many), _ = race(partial(enroll, 5), partial(enroll, 1000), rounds=5)
        size = Path(place, "1000.h5").stat().st_size / 1e6
        yield "`enroll`, 25 s", "among 5, and 1,000", f"{few:.2f} and {many:.2f} s; {size:.0f} MB"

        minute = np.concatenate([timitid.read_audio(path).samples for path in first * 3])[:960_000]
        with soundfile.SoundFile(long := Path(place, "long.flac"), "w", 16000, 1) as file:
            for _ in range(240):
                file.write(minute)
        yield (
            "`identify`",
            "4 hours",
            "{:.0f} s, {:.0f} MB".format(*process("-m", "timitid", "identify", one, long)),
        )


def commands(readers: Readers) -> Rows:
    """Each command on one thread and on two, and its function, on a little speech and on more."""
    data, folders = readers.manifest.parents[1], sorted(readers.manifest.parent.glob("audio/*"))
    with tempfile.TemporaryDirectory() as place:
        model, fresh = f"{place}/m.h5", (f"{place}/{n}" for n in count())
        for size, talk in (2, "meetings/dev00.flac"), (30, "conversations/talk4.opus"):
            for folder in folders[:size]:
                shutil.copytree(folder, (corpus := Path(place, f"of {size}")) / folder.name)
            jobs = {
                "corpus": ([corpus], ""),
                "sweep": ([corpus], "run"),
                "extract": ([corpus], "x.npz"),
                "train": ([corpus], "m.h5"),
                "identify": ([model, corpus], ""),
                "verify": ([model, folders[0].name, corpus], ""),
                "cluster": ([corpus], ""),
                "diarize": ([data / talk], ""),
            }
            timitid.train(corpus, model)
            for name, (given, out) in jobs.items():
                outs = [{"out": next(fresh) + out} if out else {} for _ in range(3)]
                flags = [[f"--{k}={v}" for k, v in own.items()] for own in outs]
                one, two = (
                    process("-m", "timitid", name, *given, *flags[n], f"--jobs={n}")[0]
                    for n in (1, 2)
                )
                function = getattr(timitid, name.replace("extract", "extract_corpus"))
                (inside,), _ = race(partial(function, *given, **outs[0]), rounds=1)
                case = talk if name == "diarize" else f"{size} readers"
                yield f"`{name}`", case, f"{one:.1f} s, {two:.1f} s, {inside:.2f} s"
        modules = "timitid.cli, timitid.recognition.identifying, timitid.reporting.formats.terminal"
        clip = next(folders[0].rglob("*.flac"))
        (whole, imports), _ = race(
            lambda: command("-m", "timitid", "identify", model, clip),
            lambda: command("-c", f"import {modules}, typer._adapters"),
            rounds=7,
        )
        yield "`identify`", "one clip", f"{whole:.2f} s: {whole / imports:.2f}× its imports"


def dask_workers(readers: Readers) -> Rows:
    from distributed import Client, LocalCluster

    def run(client: Client) -> None:
        with tempfile.TemporaryDirectory() as out:
            grid = {"model": "seg,shmm1,shmm2", "size": [4, 8, 16], "points": [3, 5]}
            timitid.sweep(readers.manifest, scheduler=client, out=out, **grid)

    local = partial(
        LocalCluster, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with local(n_workers=1) as small, local(n_workers=2) as large:
        (one, two), _ = race(partial(run, Client(small)), partial(run, Client(large)), rounds=2)
    yield (
        "Two Dask workers against one",
        "18 cells",
        f"{one:.0f} s and {two:.0f} s: {one / two:.2f}×",
    )


def compiling(_: Readers) -> Rows:
    with tempfile.TemporaryDirectory() as place:
        os.environ["NUMBA_CACHE_DIR"] = place
        first, later = (
            process("-m", "timitid", "demo", "--out", Path(place, name))[0] for name in "ab"
        )
        del os.environ["NUMBA_CACHE_DIR"]
    yield "`demo`", "the first run, and the next", f"{first:.0f} s and {later:.1f} s"


if __name__ == "__main__":
    jobs = [
        two_threads,
        cliffs,
        beam,
        speakers,
        long_recordings,
        streaming,
        recogniser,
        commands,
        dask_workers,
        compiling,
    ]
    main(("What", "Case", "Measured"), jobs)
