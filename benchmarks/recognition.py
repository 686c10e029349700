"""Measure `train` and `identify` on real speech, and write reports/reference/recognition.md.

    python benchmarks/recognition.py DATA

DATA holds readers/, languages/ and timit-sample/. Resemblyzer is measured too if it is installed:
pip install torch==2.13.0 resemblyzer 'setuptools<80'
"""

import argparse
import logging
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import timitid
from timitid.audio.decode import Audio, resample
from timitid.audio.degrade import parse_condition
from timitid.corpora.reading import read_corpus
from timitid.evaluation.metrics import columns, standardise, tradeoff

RATE, STRANGERS, ROUNDS = 16000, 35, 3
REPORT = Path(__file__).parents[1] / "reports/reference/recognition.md"
BASELINE = "import numba, h5py, soundfile, scipy.fft, typer, rich; numba.njit(lambda x: x + 1)(1)"

Clip = str | tuple[np.ndarray, int]
Row = Sequence[object]


@dataclass(frozen=True)
class Split:
    train: dict[str, list[str]]  # by label, in sorted order
    test: list[str]
    truths: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> Split:
        train, test = (table[table["split"] == side] for side in ("train", "test"))
        paths = train.groupby("label")["path"].agg(list).to_dict()
        return cls(paths, test["path"].tolist(), test["label"].to_numpy())

    def only(self, labels: Iterable[str]) -> dict[str, list[str]]:
        return {label: self.train[label] for label in sorted(labels)}

    def degraded(self, condition: str) -> list[Clip]:
        apply = parse_condition(condition).apply
        return [(apply(samples(p), RATE, seed), RATE) for seed, p in enumerate(self.test)]


def samples(clip: Clip) -> np.ndarray:
    return resample(Audio(*clip) if isinstance(clip, tuple) else timitid.read_audio(clip), RATE)


@dataclass
class Timitid:
    name: str
    file: Path
    model: str = "voiceprint"

    def train(self, voices: dict[str, list[str]], **options: Any) -> None:
        if self.model == "voiceprint":
            timitid.train(voices, self.file, jobs=1, **options)
        else:  # on whole clips, as a sweep does
            vectors = {label: list(map(timitid.extract, own)) for label, own in voices.items()}
            timitid.fit(vectors, self.model, jobs=1).save(self.file)

    def identify(self, clips: Sequence[Clip]) -> pd.DataFrame:
        return timitid.identify(self.file, clips, jobs=1)

    def scores(self, clips: Sequence[Clip]) -> np.ndarray:
        trained = timitid.Trained.load(self.file, enrolment=False)
        return trained.score([trained.features.extract(samples(clip)).vectors for clip in clips])


class Resemblyzer:
    """As its README uses it: the cosine with the normalised mean of a speaker's embeddings."""

    name = "Resemblyzer 0.1.4 (pretrained)"

    def __init__(self) -> None:
        import resemblyzer
        import torch

        torch.set_num_threads(1)
        self._encoder = resemblyzer.VoiceEncoder("cpu", verbose=False)
        self._prepare = resemblyzer.preprocess_wav

    def train(self, voices: dict[str, list[str]]) -> None:
        prepared = ([self._prepare(samples(p), RATE) for p in own] for own in voices.values())
        self._means = np.array(list(map(self._encoder.embed_speaker, prepared)))

    def scores(self, clips: Sequence[Clip]) -> np.ndarray:
        prepared = (self._prepare(samples(clip), RATE) for clip in clips)
        return np.array(list(map(self._encoder.embed_utterance, prepared))) @ self._means.T

    identify = scores


System = Timitid | Resemblyzer


def accuracy(scores: np.ndarray, split: Split) -> float:
    return float(np.mean(np.array(list(split.train))[scores.argmax(axis=1)] == split.truths))


def cross_session(system: System, split: Split) -> Row:
    labels = np.array(list(split.train), object)
    system.train(split.train)
    scores, noisy = system.scores(split.test), system.scores(split.degraded("white:10"))
    curves = (tradeoff(s, columns(labels, split.truths)) for s in (scores, standardise(scores)))
    rates = [curve.equal_error_rate() for curve in curves]
    named = []
    for enrolled in (labels[::2], labels[1::2]):
        system.train(split.only(enrolled))
        half, own = system.scores(split.test), np.isin(split.truths, enrolled)
        best, right = half.max(axis=1), enrolled[half.argmax(axis=1)] == split.truths
        named.append(np.mean((right & (best > np.quantile(best[~own], 0.95)))[own]))
    found = accuracy(scores, split), *rates, *named, accuracy(noisy, split)
    return system.name, *(f"{share:.1%}" for share in found)


def cpu_seconds(function: Callable[..., object], *arguments: Any) -> float:
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def speed(systems: Sequence[System], split: Split) -> Iterator[Row]:
    rounds = [
        [(cpu_seconds(s.train, split.train), cpu_seconds(s.identify, split.test)) for s in systems]
        for _ in range(ROUNDS)
    ]
    least = [(train, test, train + test) for train, test in np.min(rounds, axis=0)]
    for system, seconds in zip(systems, least, strict=True):
        yield system.name, *(f"{each:.2f} s" for each in seconds)
    if len(least) > 1:
        yield "Ratio", *(f"{ours / theirs:.2f}" for ours, theirs in zip(*least, strict=True))


def start_up(model: Path, clip: str) -> list[float]:
    """The least CPU time of identifying one clip from the shell, and of the baseline script."""

    def seconds(*arguments: object) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    lines = ("-m", "timitid", "identify", model, clip), ("-c", BASELINE)
    return np.min([[seconds(*line) for line in lines] for _ in range(5)], axis=0).tolist()


def strangers(
    system: Timitid,
    split: Split,
    enrolled: int,
    draws: int,
    background: Callable[[np.ndarray], dict[str, list[str]]] | None = None,
) -> tuple[str, str]:
    """The shares of strangers' clips that are named, and of own clips that are named rightly."""
    shares = []
    for seed in range(draws):
        order = np.random.default_rng(seed).permutation(list(split.train))
        group, others = order[:enrolled], order[enrolled:][-STRANGERS:]
        spare = order[enrolled : len(order) - len(others)]
        system.train(split.only(group), background=background and background(spare))
        chosen = np.flatnonzero(np.isin(split.truths, [*group, *others]))
        named = system.identify([split.test[index] for index in chosen])["label"].to_numpy()
        truths = split.truths[chosen]
        own = np.isin(truths, group)
        shares.append((np.mean(named[~own] != ""), np.mean(named[own] == truths[own])))
    wrong, right = np.mean(shares, axis=0)
    return f"{wrong:.1%}", f"{right:.1%}"


def table(header: Row, rows: Iterable[Row]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    print(text, end="\n\n", flush=True)
    return text


def report(data: Path, file: Path, draws: int) -> Iterator[str]:
    @cache
    def split(name: str, label: str = "speaker") -> Split:
        return Split.of(read_corpus(data / name, label).table)

    cross, ours = split("readers/cross-session.csv"), Timitid("**voiceprint**", file)
    peers = [Resemblyzer()] if find_spec("resemblyzer") else []
    papers = [Timitid("SHMM2, K = 8", file, "shmm2"), Timitid("GMM of 32", file, "gmm")]
    yield f"""# Recognition

Written by `python benchmarks/recognition.py DATA` with timitid {timitid.__version__}, on
{platform.system()} {platform.machine()}. The readers are clips of 3.1 s from LibriSpeech
(Panayotov, Chen, Povey and Khudanpur; CC BY 4.0), with 8 for training each speaker.

**The cross-session readers were used in development.** The design was chosen on half of the
speakers and confirmed on the other half, but the last settings, the scoring and the threshold were
chosen with all of them in view. The TIMIT sample was consulted for the threshold, and the
languages' test trials for `trait=speech`. Expect worse figures on other speech: on 46 other
readers the voiceprint made 20 errors in 276 trials, and Resemblyzer 16.

## Another day

{len(cross.train)} speakers and {len(cross.test)} trials, from other chapters than the training
clips. One trial is {1 / len(cross.test):.2%}. The EER takes every pair of clip and speaker as a
claim, first on the scores as they are, then with each clip's scores standardised. *Named* enrols
every other speaker, from the first and then from the second, and gives their clips that are named
rightly at the threshold where 5% of the other speakers' clips are named."""
    header = "System", "Accuracy", "EER", "EER, standardised", "Named, odd", "Named, even"
    rows = (cross_session(system, cross) for system in [*papers, *peers, ours])
    yield table((*header, "White noise, 10 dB"), rows)

    yield f"""## Speed

CPU time on one thread, from the FLAC files of the same trials, as the least of {ROUNDS} rounds in
turn. Imports and compiling are left out. timitid's includes writing and reading its model file."""
    yield table(("System", "Training", "Identifying", "Both"), speed([ours, *peers], cross))
    one, baseline = start_up(file, cross.test[0])
    yield f"""`timitid identify` on one clip takes {one:.2f} s from the shell: {one / baseline:.2f}×
a script that only imports numba, h5py, soundfile, scipy.fft, typer and rich, and calls one trivial
Numba function."""

    def others() -> Iterator[Row]:
        for condition in ("white:20", "telephone", "tempo:1.25", "first:1.5"):
            right = ours.identify(cross.degraded(condition))["nearest"] == cross.truths
            yield f"Cross-session readers, `{condition}`", len(right), f"{right.mean():.1%}"
        for name, label in (
            ("readers/same-session.csv", "speaker"),
            ("languages/languages.csv", "language"),
        ):
            ours.train((chosen := split(name, label)).train, label=label)
            right = ours.identify(chosen.test)["nearest"] == chosen.truths
            yield f"`{name}`, by {label}", len(right), f"{right.mean():.1%}"

    yield """## Other trials

The voiceprint's nearest label, through `train` and `identify`. The languages are six, from Common
Voice (Mozilla and its contributors; CC0), with no speaker on both sides."""
    yield table(("Trials", "Number", "Accuracy"), others())

    yield f"""## Strangers, at the threshold that ships

Means of {draws} seeded draws ({draws // 4} for one person) from the cross-session readers, with
{STRANGERS} others as strangers. The background is the readers who are neither."""
    header = "Enrolled", "Strangers named", "Own named rightly"
    with_background = *header, *(f"{name}, with background" for name in header[1:])
    rows = (
        (
            size,
            *strangers(ours, cross, size, count),
            *(strangers(ours, cross, size, count, cross.only) if size < 35 else ("", "")),
        )
        for size, count in ((1, draws // 4), (3, draws), (10, draws), (35, draws))
    )
    yield table(with_background, rows)

    yield f"""Strangers at the group's own microphone are harder. In the TIMIT sample
(Linguistic Data Consortium), 16 people share one microphone: 6 sentences enrol and 4 of the same
sitting test, and all who are not enrolled are strangers. The background is 25 readers. Means of
{draws // 4} draws."""
    sentences = read_corpus(data / "timit-sample").table
    tested = sentences.groupby("label").cumcount() >= 6
    timit = Split.of(sentences.assign(split=np.where(tested, "test", "train")))
    readers = cross.only(list(cross.train)[:25])
    rows = (
        (
            size,
            *strangers(ours, timit, size, draws // 4),
            *strangers(ours, timit, size, draws // 4, lambda _: readers),
        )
        for size in (1, 3, 8)
    )
    yield table(with_background, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--out", type=Path, default=REPORT)
    arguments = parser.parse_args()
    logging.getLogger("timitid").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        parts = list(report(arguments.data, Path(folder, "model.h5"), max(arguments.draws, 4)))
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    arguments.out.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
