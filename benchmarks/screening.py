"""Fit the weights of `timitid.features.screening`, and print their cross-validated errors."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sets import PEOPLE, RATE, degrader, listed, samples
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from timitid.audio.decode import Audio
from timitid.audio.files import find_audio
from timitid.audio.voices import Voice
from timitid.features import screening
from timitid.sequences import evenly

CONDITIONS = [degrader(name) for name in ("white:10", "telephone", "room", "first:1.5")]


def tune(random: np.random.Generator) -> np.ndarray:
    """Plucked notes or chords, of a random pace, pitch and brightness."""
    time = np.arange(4 * RATE) / RATE
    note, since = np.divmod(time * random.uniform(1, 6), 1)
    pitches = random.uniform(70, 400) * 2 ** (
        random.integers(12, size=(random.integers(1, 4), 24)) / 12
    )
    phases, dullness = (
        2 * np.pi * np.cumsum(pitches[:, note.astype(int)], 1) / RATE,
        random.uniform(0.5, 2),
    )
    sound = sum(np.sin(n * phases).sum(0) / n**dullness for n in range(1, random.integers(2, 10)))
    noise = random.normal(0, 10 ** random.uniform(-5, -2), len(time))
    return (sound * np.exp(-since * random.uniform(0, 5)) / 8 + noise).astype(np.float32)


def sounds(data: Path) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each one's kind, its source, and its samples."""
    for name in [*PEOPLE, "languages/languages.csv"]:
        for seed, path in enumerate(evenly(list(listed(data, name)["path"]), 300)):
            yield "speech", path, (clip := samples(path)[: 8 * RATE])
            yield "degraded speech", path, CONDITIONS[seed % 4](clip, seed)
    for seed in range(400):
        random = np.random.default_rng([1, seed])
        clip = Voice.draw(random, "FM"[seed % 2]).speak(random, random.uniform(1, 4))
        yield "synthetic", str(seed), clip
    for seed in range(100):
        yield "other sound, a made tune", f"tune {seed}", tune(np.random.default_rng([2, seed]))
    for path in find_audio([data / "non-speech"]):
        yield "other sound", str(path), (clip := samples(path))
        for part in (*np.array_split(clip, 2), CONDITIONS[2](clip, 0), CONDITIONS[1](clip, 0)):
            if part.std() > clip.std() / 5:
                yield "other sound, altered", str(path), part


def main(data: Path) -> None:
    rows = [(k, s, len(x) / RATE, screening.cues(Audio(x, RATE))[1:]) for k, s, x in sounds(data)]
    kinds, sources, seconds, cues = map(np.array, zip(*rows, strict=True))
    mean, deviation, weights = cues.mean(axis=0), cues.std(axis=0), {}
    for name, truth, used in (
        ("speech", ~np.char.startswith(kinds, "other"), seconds >= screening.LEAST_SECONDS),
        ("synthetic", kinds == "synthetic", seconds > 0),
    ):
        model, inputs = LogisticRegression(max_iter=2000), (cues[used] - mean) / deviation
        found = cross_val_predict(model, inputs, truth[used], groups=sources[used], cv=GroupKFold())
        wrong = pd.Series(found != truth[used]).groupby(kinds[used]).agg(["sum", "size"])
        print(f"Wrong as to {name}:", wrong, sep="\n")
        slopes = model.fit(inputs, truth[used]).coef_[0] / deviation
        weights[name] = np.r_[model.intercept_ - slopes @ mean, slopes].round(3).tolist()
    screening.WEIGHTS.write_text(json.dumps(weights).replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
