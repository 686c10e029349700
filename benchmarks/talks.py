"""Made conversations, with their true turns. Settings were chosen on one half of the speakers."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sets import RATE, degrader, listed, samples

from timitid.audio.degrade import Noise
from timitid.audio.vad import detect


class Kind(NamedTuple):
    source: str
    turn: float = 5  # the median's seconds
    gaps: tuple[float, float] = (0.05, 0.8)  # below 0 they overlap
    evenness: float = 20  # of the shares, as Dirichlet's parameter
    snr: float = 100
    condition: str = "clean"
    each: int = 25  # seconds a speaker


_READERS = "readers/same-session.csv"
KINDS = {
    "Plain": Kind("chapters"),
    "Short turns, no gaps": Kind(_READERS, 1.8, (0, 0.1)),
    "Long": Kind("chapters", each=120),
    "Unequal shares": Kind("chapters", 3, evenness=0.7),
    "Noise at 10 dB": Kind(_READERS, 3, snr=10),
    "A room, with overlap": Kind(_READERS, 3, (-0.7, 1.2), 3, 20, "room"),
    "Each from several sittings": Kind("readers", 3),
    "Telephone": Kind(_READERS, 3, snr=25, condition="telephone"),
    "Children": Kind("children", 3),
    "Emotions": Kind("emotions", 3),
}


def talks(data: Path, kind: Kind, half: int) -> Iterator[tuple[np.ndarray, list[tuple]]]:
    """Samples, and turns of (start, end, speaker). The turns' own pauses count as speech."""
    random = np.random.default_rng([half, *kind.source.encode(), round(kind.snr * kind.turn)])
    paths = listed(data, kind.source).groupby("speaker")["path"].agg(list)[half::2]
    for count in (1, 2, 2, 3, 4, 5):
        names = random.choice(paths.index, count, replace=False)
        left = {
            name: np.concatenate(
                [_trimmed(p) for p in paths[name][: 14 if kind.each < 99 else None]]
            )
            for name in names
        }
        shares, turns, at = random.dirichlet([kind.evenness] * count) + 0.03, [], 0.5
        audio = np.zeros(RATE * (kind.each * count + 50), np.float32)
        while at < kind.each * count + 15:
            able = np.array([len(left[n]) > RATE for n in names]) * shares
            if turns and np.count_nonzero(able) > 1 and random.random() < 0.8:
                able *= names != turns[-1][2]
            if not able.any():
                break
            name = random.choice(names, p=able / able.sum())
            length = round(RATE * np.clip(kind.turn * random.lognormal(0, 0.6), 0.7, 15))
            turn, left[name] = np.split(left[name], [length])
            audio[round(at * RATE) :][: len(turn)] += turn * random.uniform(0.6, 1)
            turns.append((at, at + len(turn) / RATE, str(name)))
            at = turns[-1][1] + max(random.uniform(*kind.gaps), -len(turn) / RATE / 2)
        audio = degrader(kind.condition)(audio[: round((at + 1.5) * RATE)], count)
        yield Noise((min(kind.snr, 45),) * 2, (-1, 0)).added_to(audio, RATE), turns


def _trimmed(path: str) -> np.ndarray:
    clip = samples(path)
    first, last = detect(clip, RATE, 0.1)[1][[0, -1]] * (RATE // 100)
    return clip[first:last] * (0.05 / clip.std())
