"""The band that a corpus's recordings share, so that bandwidth cannot give a label away."""

from collections import Counter
from collections.abc import Sequence

from timitid.audio.examine import Finding
from timitid.corpora.text import counted

RARE = 0.05  # the share of a corpus up to which narrow recordings are odd ones


def shared_rate(
    findings: Sequence[Finding], wanted: int, labels: Sequence[str] | None = None
) -> tuple[int, list[str], list[str]]:
    """Return the rate to analyse at, each finding's problem (or ""), and notes.

    Narrow recordings lower the rate if they are a real part of the corpus or most of what some
    label has. Rarer ones are unusable instead.
    """
    owners = [""] * len(findings) if labels is None else list(labels)
    usable = [
        (round(2 * finding.band), owner)
        for finding, owner in zip(findings, owners, strict=True)
        if not finding.problem
    ]
    totals = Counter(owner for _, owner in usable)
    rate, notes = wanted, []
    for lower in sorted({reach for reach, _ in usable if reach < wanted}):
        narrow = Counter(owner for reach, owner in usable if reach <= lower)
        if narrow.total() > max(1, RARE * len(usable)) or any(
            2 * count > totals[owner] for owner, count in narrow.items()
        ):
            rate = lower
            notes.append(
                f"The analysis is narrowed from {wanted} to {rate} Hz, the band that all share: "
                f"{narrow.total():,} of {len(usable):,} recordings hold nothing above "
                f"{rate / 2:g} Hz."
            )
            break
    problems = [finding.problem or _too_narrow(finding, rate) for finding in findings]
    if odd := sum(reach < rate for reach, _ in usable):
        notes.append(
            f"Left out as narrower than the rest: {counted(odd, 'recording')}. To use every "
            f"recording, set rate={min(usable)[0]}."
        )
    return rate, problems, notes


def _too_narrow(finding: Finding, rate: int) -> str:
    if round(2 * finding.band) >= rate:
        return ""
    return (
        f"narrower than the rest: sampled at {finding.rate} Hz, it holds nothing above "
        f"{finding.band:g} Hz, and the analysis reaches {rate / 2:g} Hz"
    )
