"""The band that a corpus's recordings share, so that bandwidth cannot give a label away."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from timitid.audio.examine import Finding
from timitid.audio.limits import LOWEST_RATE
from timitid.text import counted, some

RARE = 0.05  # the share of a corpus, or of its labels, up to which narrow ones are odd
HARMLESS = 0.01  # the share of a label that is too small to be known by
FLAT = 7 / 8  # the part of a band that resamplers and converters leave as it was


class Band(NamedTuple):
    rate: int  # to analyse at
    problems: list[str]  # for each finding, or ""
    notes: list[str]
    apart: list[int]  # the narrow recordings of a few labels, which are judged in their own band
    narrow_rate: int  # the rate for those


def shared_rate(
    findings: Sequence[Finding],
    wanted: int,
    labels: Sequence[str] | None = None,
    name: Callable[[int], str] | None = None,
) -> Band:
    """`name` gives what the notes call the recording at an index."""
    owners = [""] * len(findings) if labels is None else list(labels)
    problems = [finding.problem for finding in findings]
    reach = {row: round(2 * found.band) for row, found in enumerate(findings) if not found.problem}
    totals = Counter(owners[row] for row in reach)

    def telling(rows: list[int]) -> list[int]:
        """Those of the rows whose label has enough of them to be known by them."""
        counts = Counter(owners[row] for row in rows)
        return [row for row in rows if counts[owners[row]] > max(1, HARMLESS * totals[owners[row]])]

    def marked(rows: list[int]) -> set[str]:
        """The labels that are mostly these rows."""
        counts = Counter(owners[row] for row in rows)
        return {owner for owner, count in counts.items() if 2 * count > totals[owner]}

    def below_edge(rate: int) -> int:
        return max(int(FLAT * rate) // 100 * 100, LOWEST_RATE)

    # Narrow recordings lower the rate if they are a real part of the corpus, or of its labels.
    rate, notes = wanted, []
    for lower in sorted({each for each in reach.values() if each < wanted}):
        narrow = [row for row in reach if reach[row] <= lower]
        if len(narrow) > max(1, RARE * len(reach)) or len(marked(narrow)) > RARE * len(totals):
            rate = lower
            notes.append(
                f"The analysis is narrowed from {wanted} to {rate} Hz, the band that all share: "
                f"{len(narrow):,} of {len(reach):,} recordings hold nothing above "
                f"{rate / 2:g} Hz."
            )
            break
    odd = [row for row in reach if reach[row] < rate]

    # Only resampled audio has a filter's edge at the top of the band, and linear prediction sees
    # it. Below the edge, every recording passes through the same filter.
    edges = {
        row: findings[row].rate if FLAT * each < rate else 0
        for row, each in reach.items()
        if each >= rate
    }
    usual = max((kinds := Counter(edges.values())), key=kinds.__getitem__, default=0)
    if telling([row for row, edge in edges.items() if edge != usual]):
        rate = below_edge(min(reach[row] for row in edges))
        notes.append(
            f"Sample rates are mixed, so the analysis is at {rate} Hz: nearer to the edge of the "
            "shared band, resampling leaves a mark that could give a label away."
        )

    few = marked(odd)
    apart, odd = ([row for row in odd if (owners[row] in few) == own] for own in (True, False))
    narrow_rate = below_edge(min(reach[row] for row in apart)) if apart else 0
    if apart:
        notes.append(
            f"Narrower than the rest: most of {some(sorted(few))}. Trials as narrow are judged in "
            "their own band, against every label, so that it cannot give them away."
        )
    for row in (left_out := telling(odd)):
        problems[row] = (
            f"narrower than the rest: it holds nothing above {findings[row].band:g} Hz, and the "
            f"analysis reaches {rate / 2:g} Hz"
        )
    if odd:
        names = f" ({some(map(name, odd))})" if name else ""
        notes.append(
            f"Narrower than the rest: {counted(len(odd), 'recording')}{names}. Left out because "
            f"their band could give a label away: {len(left_out) or 'none'}. To analyse only the "
            f"band that all share, set rate={min(reach.values())}."
        )
    return Band(rate, problems, notes, apart, narrow_rate)
