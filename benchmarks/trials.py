"""A list of trials the size of VoxCeleb1-E, on made embeddings, from the files to the report."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import kaldiio
import numpy as np
import pandas as pd
from harness import Readers, Row, command, main, process, race

SPEAKERS, EACH, COHORT, WIDTH = 1250, 120, 6000, 192


def _archive(path: Path, cohort: int) -> np.ndarray:
    """Returns the names of those who are tried, by speaker."""
    random, named = np.random.default_rng(0), {}
    for speaker, count in enumerate([EACH] * SPEAKERS + [1] * cohort):
        vectors = random.normal(size=WIDTH) + 1.5 * random.normal(size=(count, WIDTH))
        names = (f"id{speaker:05}/video{n // 6:06}/{n:05}.wav" for n in range(count))
        named |= zip(names, vectors.astype(np.float32), strict=True)
    kaldiio.save_ark(str(path), named)
    return np.reshape(list(named)[: SPEAKERS * EACH], (SPEAKERS, EACH))


def _listed(path: Path, names: np.ndarray, count: int) -> Path:
    random, target = np.random.default_rng(1), np.arange(count) % 2
    speaker, take = np.divmod(np.arange(count) // 4 % names.size, EACH)
    other = (speaker + (1 - target) * random.integers(1, SPEAKERS, count)) % SPEAKERS
    tests = names[other, (take + random.integers(1, EACH, count)) % EACH]
    rows = zip(target, names[speaker, take], tests, strict=True)
    path.write_text("".join(f"{label} {one} {test}\n" for label, one, test in rows))
    return path


def _sweep(archive: Path, trials: Path, *options: str) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as out:
        line = "-m", "timitid", "sweep", archive, "--trials", trials, "--out", out, *options
        return *process(*line), pd.read_csv(f"{out}/results.csv")["eer"][0]


def sizes(_: Readers) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as place:
        names = _archive(archive := Path(place, "vectors.ark"), 0)
        for count in (600_000, 6_000_000):
            seconds, memory, _eer = _sweep(archive, _listed(Path(place, "list"), names, count))
            yield f"{count:,} trials, `cosine`", f"{seconds:.1f} s, {memory:,.0f} MB"


def asnorm(_: Readers) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as place:
        names = _archive(archive := Path(place, "vectors.ark"), COHORT)
        trials = _listed(Path(place, "list"), names, 600_000)
        script = Path(__file__).with_name("asnorm_script.py"), archive, trials, f"{place}/scores"
        (ours, plain, cached), ((_s, memory, eer), said, _said) = race(
            lambda: _sweep(archive, trials, "--set", "asnorm=300", "--set", "whiten=0"),
            lambda: command(*script),
            lambda: command(*script, "cached"),
            rounds=1,
        )
        assert abs(eer - float(said.split()[0])) < 0.01
        yield f"600,000 trials, AS-norm by 300 of {COHORT:,}", f"{ours:.1f} s, {memory:,.0f} MB"
        yield "A NumPy loop over the trials", f"{plain:.0f} s: {plain / ours:.1f}×"
        yield (
            "The same, with each utterance's moments kept",
            f"{cached:.0f} s: {cached / ours:.1f}×",
        )


if __name__ == "__main__":
    main(("150,000 embeddings", "Measured"), [sizes, asnorm])
