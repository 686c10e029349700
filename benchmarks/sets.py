"""What the reports on recognition share: sets of real speech, conditions, and embeddings."""

import argparse
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import fftconvolve

import timitid
from timitid.audio.decode import Audio, resample
from timitid.audio.degrade import parse_condition
from timitid.corpora.reading import read_corpus
from timitid.features.screening import is_speech
from timitid.parallel import spread, threads

RATE = 16000
PEOPLE = {
    "readers": "readers/cross-session.csv",
    **{name: f"{name}/{name}.csv" for name in ("chapters", "words", "children", "emotions")},
    "TIMIT sample": "timit-sample",
}


def listed(data: Path, name: str, label: str = "speaker") -> pd.DataFrame:
    table = read_corpus(data / PEOPLE.get(name, name), label).table
    if "sentence" in table:  # TIMIT's SI sentences are the ones that no two speakers share
        table["split"] = np.where(table["sentence"].str.startswith("si"), "test", "train")
    return table[list(dict.fromkeys(["path", "speaker", label, "split"]))]


def samples(path: str | Path) -> np.ndarray:
    return resample(timitid.read_audio(path), RATE)


def degrader(name: str) -> Callable[[np.ndarray, int], np.ndarray]:
    """A sweep's condition, or "room": 0.6 s of reverberation that outweighs the direct sound."""

    def room(clip: np.ndarray, seed: int) -> np.ndarray:
        length = round(0.6 * RATE)
        tail = np.random.default_rng(seed).normal(size=length) * np.geomspace(1, 1e-3, length)
        response = np.r_[1, 1.5 * tail / np.linalg.norm(tail)]
        return (fftconvolve(clip, response)[: len(clip)] / 2).astype(np.float32)

    return room if name == "room" else lambda x, seed: parse_condition(name).apply(x, RATE, seed)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """As Markdown, which is also printed as it grows."""
    lines = []
    for row in chain([header, ["---"] * len(header)], rows):
        lines.append(f"| {' | '.join(map(str, row))} |")
        print(lines[-1], flush=True)
    return "\n".join(lines)


def timed[Result](function: Callable[[], Result]) -> tuple[Result, float]:
    began = time.process_time()
    return function(), time.process_time() - began


class Embedded(NamedTuple):
    """A set as the default `train` and its front end see it."""

    trained: timitid.Trained
    truths: np.ndarray
    vectors: np.ndarray  # pooled, of each test clip
    seconds: np.ndarray  # of speech
    speech: np.ndarray  # whether it passes for speech
    times: np.ndarray  # CPU seconds of training, and of embedding the tests


def embedded(rows: pd.DataFrame, kept: Path, condition: str = "clean") -> Embedded:
    """`kept` is the stem of files from which a later call takes what is done."""
    model, tests = kept.with_suffix(".h5"), Path(f"{kept}-{condition.replace(':', '')}.npz")
    training = (
        0.0 if model.exists() else timed(lambda: timitid.train(rows, model, model="cosine"))[1]
    )
    trained, tested = timitid.Trained.load(model), rows[rows["split"] == "test"]

    def heard(item: tuple[int, str]) -> tuple[np.ndarray, float, bool]:
        clip, features = degrader(condition)(samples(item[1]), item[0]), trained.features
        if not len(vectors := features.extract(features.samples(Audio(clip, RATE))).vectors):
            return np.zeros(trained.dimension, np.float32), 0, False
        seconds = len(features.speech(clip)[0]) / RATE
        return features.pooled(vectors), seconds, is_speech(Audio(clip, RATE))

    if not tests.exists():
        with threads():
            found, testing = timed(lambda: spread(heard, enumerate(tested["path"])))
        np.savez(tests, *zip(*found, strict=True), [training, testing])
    return Embedded(trained, tested["speaker"].to_numpy(), *np.load(tests).values())


def main(report: Callable[[Path, Path], Iterable[str]], name: str) -> None:
    parser = argparse.ArgumentParser(description=sys.modules[report.__module__].__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for embeddings, to share between runs")
    arguments = parser.parse_args()
    logging.getLogger("timitid").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        text = "\n\n".join(report(arguments.data.resolve(), arguments.keep or Path(folder)))
    (Path(__file__).parents[1] / "reports/reference" / name).write_text(text + "\n", "utf-8")
