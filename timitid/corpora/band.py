"""The band that a corpus's recordings share, so that bandwidth cannot give a label away."""

from collections import Counter
from collections.abc import Callable, Sequence

from timitid.audio.examine import Finding
from timitid.corpora.text import counted, some

RARE = 0.05  # the share of a corpus up to which narrow recordings are odd ones
HARMLESS = 0.01  # the share of a label that is too small to be known by


def shared_rate(
    findings: Sequence[Finding],
    wanted: int,
    labels: Sequence[str] | None = None,
    name: Callable[[int], str] | None = None,
) -> tuple[int, list[str], list[str]]:
    """Return the rate to analyse at, each finding's problem (or ""), and notes.

    Narrow recordings lower the rate if they are a real part of the corpus or most of what some
    label has. Rarer ones are unusable instead, unless their label has too few to be known by them.
    `name` gives what the notes call the recording at an index.
    """
    owners = [""] * len(findings) if labels is None else list(labels)
    problems = [finding.problem for finding in findings]
    reach = {row: round(2 * found.band) for row, found in enumerate(findings) if not found.problem}
    totals = Counter(owners[row] for row in reach)
    rate, notes = wanted, []
    for lower in sorted({each for each in reach.values() if each < wanted}):
        narrow = Counter(owners[row] for row in reach if reach[row] <= lower)
        if narrow.total() > max(1, RARE * len(reach)) or any(
            2 * count > totals[owner] for owner, count in narrow.items()
        ):
            rate = lower
            notes.append(
                f"The analysis is narrowed from {wanted} to {rate} Hz, the band that all share: "
                f"{narrow.total():,} of {len(reach):,} recordings hold nothing above "
                f"{rate / 2:g} Hz."
            )
            break

    odd = [row for row in reach if reach[row] < rate]
    narrow = Counter(owners[row] for row in odd)
    for row in odd:
        if narrow[owners[row]] > max(1, HARMLESS * totals[owners[row]]):
            problems[row] = (
                f"narrower than the rest: it holds nothing above {findings[row].band:g} Hz, and "
                f"the analysis reaches {rate / 2:g} Hz"
            )
    if odd:
        names = f" ({some(map(name, odd))})" if name else ""
        left_out = sum(bool(problems[row]) for row in odd)
        notes.append(
            f"Narrower than the rest: {counted(len(odd), 'recording')}{names}. Left out because "
            f"their band could give a label away: {left_out or 'none'}. To analyse only the band "
            f"that all share, set rate={min(reach.values())}."
        )
    return rate, problems, notes
