"""The usual way to score a trial list: cosines and AS-norm in a NumPy loop, then EER and minDCF."""

import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import kaldiio
import numpy as np

NEAREST = 300


def main(archive: str, trials: Path, out: Path, cached: bool) -> None:
    vectors = {name: each / np.linalg.norm(each) for name, each in kaldiio.load_ark(archive)}
    rows = [line.split() for line in trials.read_text().splitlines()]
    tried, others = {name.partition("/")[0] for row in rows for name in row[1:]}, defaultdict(list)
    for name, each in vectors.items():
        if (speaker := name.partition("/")[0]) not in tried:
            others[speaker].append(each)
    cohort = np.array([np.mean(own, axis=0) for own in others.values()])
    cohort /= np.linalg.norm(cohort, axis=1, keepdims=True)

    def moments(name: str) -> tuple[float, float]:
        top = np.partition(cohort @ vectors[name], -NEAREST)[-NEAREST:]
        return top.mean(), top.std()

    of, scores = cache(moments) if cached else moments, []
    with out.open("w") as file:
        for _, one, other in rows:
            score, (a, b), (c, d) = vectors[one] @ vectors[other], of(one), of(other)
            scores.append(((score - a) / b + (score - c) / d) / 2)
            print(one, other, scores[-1], file=file)

    target = np.array([row[0] == "1" for row in rows])[np.argsort(scores)]
    miss, alarm = target.cumsum() / target.sum(), 1 - (~target).cumsum() / (~target).sum()
    print(100 * miss[np.abs(miss - alarm).argmin()], (miss + 99 * alarm).min())


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), "cached" in sys.argv)
