"""Write reports/reference/diarization.md: errors, names, groups, time and memory."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile
from harness import process
from sets import RATE, listed, main, samples, table, timed
from sklearn.metrics import adjusted_rand_score
from talks import KINDS, talks

import timitid
from timitid.diarization import rttm, segmenting
from timitid.evaluation.diarization import errors

type Talks = list[tuple[np.ndarray, list[tuple]]]


def _real(data: Path, name: str) -> Talks:
    return [
        (samples(next((data / name).glob(f"{n}.[fo]*"))), t)
        for n, t in rttm.read(data / name).items()
    ]


def _scored(own: Talks, told: bool = False) -> list[str]:
    parts, right = np.zeros(4), 0
    for audio, truth in own:
        count = len({turn[2] for turn in truth})
        found = timitid.diarize((audio, RATE), speakers=count if told else None)
        parts += errors(truth, found[["start", "end", "speaker"]].values.tolist())
        right += found["speaker"].nunique() == count
    shares = 100 * parts[:3] / parts[3]
    return [*(f"{each:.1f}" for each in (shares.sum(), *shares)), f"{right} of {len(own)}"]


def _evenly(run: np.ndarray, _: np.ndarray) -> list[np.ndarray]:
    return np.array_split(run, (run[-1] - run[0]) // 200 + 1)


def _named(data: Path, model: Path, talks: Talks) -> tuple[float, float]:
    """Every other speaker is enrolled, and then the others."""
    rows, seconds = listed(data, "chapters"), np.zeros((2, 2))
    everybody = sorted({turn[2] for _, truth in talks for turn in truth})
    for enrolled in everybody[::2], everybody[1::2]:
        timitid.train(rows[rows["speaker"].isin(enrolled)], model)
        for audio, truth in talks:
            found = timitid.diarize((audio, RATE), model=model).query("named")
            for start, end, who in truth:
                shared = (found["end"].clip(upper=end) - found["start"].clip(start)).clip(0)
                counted = shared[found["speaker"] == who] if who in enrolled else shared
                seconds[int(who not in enrolled)] += counted.sum(), end - start
    return tuple(100 * seconds[:, 0] / seconds[:, 1])


def report(data: Path, folder: Path) -> Iterator[str]:
    sets = {f"`{name}/`": _real(data, name) for name in ("conversations", "meetings")}
    sets |= {name: list(talks(data, kind, 1)) for name, kind in KINDS.items()}
    yield """# Diarization

`benchmarks/diarization.py` makes this page. The error rate (DER) is in percent of the speech, with
a collar of 0.25 s on each side and overlap scored. Settings were chosen on conversations that
`benchmarks/talks.py` makes from one half of each set's speakers, with the first two sets in view.
The made ones here are of the other half, and so confirm them. The last two columns give the DER
when the number of speakers is told, and when speech is cut evenly and not by SEG."""

    def row(name: str) -> list[str]:
        with patch.object(segmenting, "_cut", _evenly):
            even = _scored(sets[name])[0]
        return [name, *_scored(sets[name]), _scored(sets[name], True)[0], even]

    header = "Set", "DER", "Missed", "False alarm", "Confusion", "Count right", "Told", "Even cuts"
    yield table(header, map(row, sets))

    own, others = _named(data, model := folder / "half.h5", sets["`conversations/`"])
    yield f"""## Names

With half of the speakers of `conversations/` enrolled from `chapters/`, and then the other half,
{own:.1f}% of their speech is named rightly, and {others:.1f}% of the others' is named. There is no
collar here. `identify` says that there are several voices in:"""

    def noticed(clips: list) -> str:
        found = timitid.identify(model, clips)["reason"].str.contains("several")
        return f"{found.sum()} of {len(found)}"

    def several(own: Talks) -> list:
        return [(audio, RATE) for audio, truth in own if len({t[2] for t in truth}) > 1]

    def alone(name: str) -> list:
        paths = listed(data, name).groupby("speaker")["path"]
        return [(np.concatenate(list(map(samples, own[-8:]))), RATE) for _, own in paths]

    rows = [(name, noticed(several(sets[name]))) for name in list(sets)[:2]]
    made = [talk for name in KINDS for talk in sets[name]]
    rows.append(("Made conversations", noticed(several(made))))
    for name in "readers", "children", "emotions":
        rows.append((f"One of the {name}, in 8 clips end to end", noticed(alone(name))))
    sentences = listed(data, "chapters").query("split == 'test'")["path"].tolist()
    yield table(
        ("Recordings", "Noticed"), [*rows, ("Sentences of `chapters/`", noticed(sentences))]
    )

    def grouped(name: str) -> tuple[object, ...]:
        rows = listed(data, name)
        groups = timitid.cluster(rows["path"])["group"]
        index = adjusted_rand_score(rows["speaker"], groups)
        return (
            name,
            len(rows),
            rows["speaker"].nunique(),
            groups[groups != ""].nunique(),
            f"{index:.3f}",
        )

    yield """## Groups

`cluster`, not told the number. Its thresholds were chosen on all but the readers."""
    header = "Set", "Recordings", "Speakers", "Groups", "Adjusted Rand index"
    yield table(header, map(grouped, ("readers", "words", "children", "emotions", "TIMIT sample")))

    audio = [each for each, _ in sets["`conversations/`"]]

    def cost(function: object, *arguments: object, **options: object) -> float:
        return min(timed(lambda: function(*arguments, **options))[1] for _ in range(2))

    def one_pass(exact: bool) -> None:
        for each in audio:
            timitid.extract((each, RATE), "embedding", chunk=3, exact=exact)

    ours, exact = cost(one_pass, False), cost(one_pass, True)
    files = cost(timitid.diarize, data / "conversations", jobs=1)
    yield f"""## Time and memory

The {sum(map(len, audio)) / RATE / 60:.0f} minutes of `conversations/` take {files:.1f} s of CPU
time from the Opus files: {files / ours:.2f} passes of the network as timitid runs it, or
{files / exact:.2f} as ONNX Runtime does. The whole command, on two threads, for those repeated:"""

    def long(minutes: int) -> tuple[object, ...]:
        with soundfile.SoundFile(path := folder / "long.flac", "w", RATE, 1) as file:
            for start in range(0, minutes * 60 * RATE, len(loop := np.concatenate(audio))):
                file.write(loop[: minutes * 60 * RATE - start])
        seconds, memory = process("-m", "timitid", "diarize", path)
        return minutes, f"{seconds:.0f}", f"{memory:.0f}"

    yield table(("Minutes", "Seconds", "MB"), map(long, (18, 180)))


if __name__ == "__main__":
    main(report, "diarization.md")
