"""Measure decisions and the checks of enrolment, and write reports/reference/decisions.md."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sets import PEOPLE, RATE, Embedded, embedded, listed, main, table

import timitid
from timitid.audio.files import find_audio
from timitid.audio.recordings import Clip
from timitid.parallel import threads
from timitid.pipeline.calibration import COSINE, FALSE_ACCEPTS, tied
from timitid.pipeline.enrolment import Chunk, Enrolment, read_chunks
from timitid.recognition import doubts
from timitid.recognition.choosing import recipe_for
from timitid.recognition.recogniser import recogniser
from timitid.recognition.voices import roster

DRAWS, VOICEPRINT_DRAWS, SHARES = 100, 6, (0.005, 0.02, 0.05, 0.1)
MOST_STRANGERS = {"children": 0.05, "emotions": 0.03}  # elsewhere, the share that was asked for


def groups(labels: Sequence[str], draws: int) -> Iterator[tuple[int, list[str]]]:
    """Of 1, 3, 10 and half of the speakers, each with the number of its size."""
    for kind, size in enumerate((1, 3, 10, len(labels) // 2)):
        for seed in range(draws):
            yield (
                kind,
                sorted(np.random.default_rng(seed).choice(labels, size, replace=False).tolist()),
            )


def trials(own: Embedded) -> pd.DataFrame:
    """Every test clip before every group."""
    recipe, kept, parts = own.trained.recipe, own.trained.enrolment, []
    for kind, group in groups(own.trained.labels, DRAWS):
        chunks = [chunk for chunk in kept.chunks if chunk.label in group]
        trained = recogniser(recipe, replace(kept, chunks=chunks))[0]
        scores = trained.model.compare(trained.parameters)(own.vectors)
        llrs, best = trained.calibration.llrs(scores, own.seconds), scores.argmax(axis=1)
        columns = {
            "llr": np.where(own.speech & ~tied(llrs), llrs[np.arange(len(best)), best], -np.inf),
            "enrolled": np.isin(own.truths, group),
            "right": np.array(group)[best] == own.truths,
        }
        parts.append(pd.DataFrame(columns).assign(kind=kind, labels=len(group)))
    return pd.concat(parts, ignore_index=True)


def named(found: pd.DataFrame, share: float = FALSE_ACCEPTS, **changes: float) -> pd.Series:
    prior = COSINE._replace(**changes)
    return found["llr"] >= prior.threshold(share, found["labels"])


def rates(found: pd.DataFrame, passed: pd.Series) -> tuple[float, float]:
    """Own clips named rightly and strangers' named, as means over the sizes."""
    own, kinds = found["enrolled"], found["kind"]
    return (passed & found["right"])[own].groupby(kinds).mean().mean(), passed[~own].groupby(
        kinds
    ).mean().mean()


def shown(pair: tuple[float, float]) -> str:
    return "{:.1f} / {:.1f}".format(*np.multiply(pair, 100))


def left_out(every: dict[str, pd.DataFrame]) -> dict[str, tuple[float, float]]:
    """Each set's rates under the rule that names most while the other sets keep their limits."""
    rules = list(product(np.arange(0.1, 0.25, 0.01), (0.03, 0.04, 0.05, 0.06)))
    found = {n: [rates(t, named(t, bar=b, crowd=c)) for b, c in rules] for n, t in every.items()}

    def worth(rule: int, others: set[str]) -> tuple[bool, float]:
        fine = all(found[n][rule][1] <= MOST_STRANGERS.get(n, FALSE_ACCEPTS) for n in others)
        return fine, sum(found[name][rule][0] for name in others)

    chosen = {
        n: np.lexsort(np.array([worth(r, every.keys() - {n}) for r in range(len(rules))]).T[::-1])[
            -1
        ]
        for n in every
    }
    return {name: found[name][rule] for name, rule in chosen.items()}


def questioned(own: Embedded, chunks: list[Chunk], new: list[Chunk]) -> bool:
    fresh = [chunk._replace(clip=Clip("new", timitid.read_audio)) for chunk in new]
    return any(doubts.by_embeddings(Enrolment(chunks + fresh, own.trained.features.rate)))


def mistakes(own: Embedded) -> list[str]:
    """Each person in turn joins nine others: honestly, and with each kind of mistake."""
    by_label, found = own.trained.enrolment.by_label(), []
    for seed, (label, chunks) in product(range(5), by_label.items()):
        others = np.random.default_rng(seed).permutation(sorted(by_label.keys() - {label})).tolist()
        group, stranger = [c for name in others[1:10] for c in by_label[name]], by_label[others[0]]
        foreign = [
            c._replace(label=label) for c in stranger if c.recording == stranger[0].recording
        ]
        mixed = [c._replace(label=label, recording="") for c in chunks[:2] + stranger[:2]]
        later = [
            chunks[0]._replace(
                recording=str(row),
                length=min(own.seconds[row], 3) * 16000,
                vectors=own.vectors[row, None],
            )
            for row in np.flatnonzero(own.truths == label)[seed::5][:3]
        ] or chunks[:0]
        alias = [chunk._replace(label="alias") for chunk in later]
        found.append([
            questioned(own, group, chunks),
            questioned(own, group + chunks, later) if later else np.nan,
            questioned(own, group, chunks + foreign),
            questioned(own, group + chunks, alias) if later else np.nan,
            questioned(own, group, mixed),
        ])  # fmt: skip
    return [f"{share:.1%}" for share in np.nanmean(np.array(found, float), axis=0)]


def by_voiceprint(rows: pd.DataFrame, background: pd.DataFrame | None = None) -> pd.DataFrame:
    """As `train` fits it, but for calls, and through `identify` on a sample of the clips."""
    recipe, parts = recipe_for(roster(rows), "voiceprint"), []

    def read(group: pd.DataFrame, background: bool) -> list[Chunk]:
        return read_chunks(roster(group).clips, recipe.chunking, background=background)[0]

    chunks, cohort = read(rows, False), [] if background is None else read(background, True)
    for kind, group in groups(sorted(set(rows["speaker"])), VOICEPRINT_DRAWS):
        if kind > 1 and (cohort or len(parts) % VOICEPRINT_DRAWS > 2):
            parts.append(None)
            continue
        enrolment = Enrolment([c for c in chunks if c.label in group] + cohort, RATE)
        with threads():
            trained = recogniser(recipe, enrolment, calls=False)[0]
        tests = rows[rows["split"] == "test"].sample(frac=1, random_state=len(parts))
        tests = tests.assign(enrolled=tests["speaker"].isin(group)).groupby("enrolled").head(100)
        found = timitid.identify(trained, tests["path"].tolist()).set_index(tests.index)
        passed, right = found["status"] == "named", found["nearest"] == tests["speaker"]
        parts.append(tests.assign(kind=kind, passed=passed, right=right))
    return pd.concat(parts, ignore_index=True)


def compared(rows: pd.DataFrame) -> tuple[str, str]:
    """Each speaker's first clip against a test clip of their own, and of the next speaker."""
    sides = (rows[rows["split"] == s].groupby("speaker")["path"].first() for s in ("train", "test"))
    ones, others = sides
    same = (
        [
            timitid.compare(*pair)["status"][0] == "same"
            for pair in zip(ones, np.roll(others, n), strict=True)
        ]
        for n in (0, 1)
    )
    return tuple(f"{sum(each)} of {len(each)}" for each in same)


def report(data: Path, folder: Path) -> Iterator[str]:
    sets = {name: embedded(listed(data, name), folder / name) for name in PEOPLE}
    calls = embedded(listed(data, "readers"), folder / "readers", "telephone")
    every = {name: trials(own) for name, own in sets.items()}
    apart = left_out(every)
    yield f"""# Decisions

Written by `python benchmarks/calibration.py DATA`, on the sets of [Recognition](recognition.md).

## Strangers

Each entry is *own clips named rightly / strangers' clips named*, in percent: the mean over groups
of 1, 3, 10 and half of the speakers, with {DRAWS} seeded draws of each, and everybody else as
strangers. The prior was chosen with all these sets in view. In the last column the threshold's two
constants are chosen again without the set that is shown: expect that column on other speech."""
    header = "Set", *(f"`--false-accepts {share}`" for share in SHARES), "0.02, left out"
    rows = [
        (
            name,
            *(shown(rates(t, named(t, share))) for share in SHARES),
            shown(apart[name]) if name in apart else "",
        )
        for name, t in (every | {"readers, by telephone": trials(calls)}).items()
    ]
    yield table(header, rows)
    yield "At the default, by the size of the group:"
    rows = [
        (
            name,
            *(
                shown(rates(part, named(part))).replace("nan", "none")
                for _, part in t.groupby("kind")
            ),
        )
        for name, t in every.items()
    ]
    yield table(("Set", "1", "3", "10", "Half"), rows)

    yield """`compare` on the readers says *same* of {} pairs of one person from two chapters,
and of {} pairs of two people.""".format(*compared(listed(data, "readers")))

    yield """## Mistakes in an enrolment

The share of enrolments that are questioned, where each person in turn joins nine others. *Later*
is up to three of the person's test clips, under their own name or a second one. The limits were
chosen on these sets."""
    header = (
        "Set",
        "Honest",
        "Honest, later",
        "With a stranger's recording",
        "Later, under a second name",
        "Two people in one file",
    )
    yield table(header, ((name, *mistakes(own)) for name, own in sets.items()))

    yield """## The voiceprint

As above, at the default, with 6 draws of the two smaller sizes and 3 of the larger. Its prior was
chosen on these sets. With a background, which is 25 readers, the groups are of 1 and 3."""
    readers, chapters = listed(data, "readers"), listed(data, "chapters")
    first = chapters[
        (chapters["split"] == "test") | (chapters.groupby(["speaker", "split"]).cumcount() < 3)
    ]
    background = readers[readers["speaker"].isin(sorted(set(readers["speaker"]))[:25])]
    cases = {"chapters": (chapters,), "chapters, 3 sentences each": (first,), "readers": (readers,)}
    for name in ("children", "emotions"):
        cases |= {
            name: (listed(data, name),),
            f"{name}, with a background": (listed(data, name), background),
        }
    found = ((n, by_voiceprint(rows, *more)) for n, (rows, *more) in cases.items())
    yield table(("Set", "Own / strangers"), ((n, shown(rates(t, t["passed"]))) for n, t in found))

    sounds, counts = find_audio([data / "non-speech"]), []
    for own in sets.values():
        counts.append(int((timitid.identify(own.trained, sounds)["status"] == "named").sum()))
    yield f"""## Other sounds

Of the {len(sounds)} files of music and everyday sounds, the six sets' models name
{sum(counts)} in all. The test for speech was fitted on these files: `benchmarks/screening.py`
prints its cross-validated errors."""


if __name__ == "__main__":
    main(report, "decisions.md")
