"""Praat's TextGrid, in its long text form. Marks are numbers, so nothing needs quoting."""

from collections.abc import Iterable, Iterator, Mapping

Interval = tuple[float, float, int | str]
Point = tuple[float, int]


def textgrid(
    duration: float,
    intervals: Mapping[str, Iterable[Interval]],
    points: Mapping[str, Iterable[Point]],
) -> str:
    """A tier for each name. Intervals are in order, and may leave gaps."""
    span = f"xmin = 0\nxmax = {duration}\n"
    tiers = [
        ("IntervalTier", name, "intervals", [
            f'xmin = {start}\nxmax = {end}\ntext = "{mark}"\n'
            for start, end, mark in _gapless(own, duration)
        ])
        for name, own in intervals.items()
    ] + [
        ("TextTier", name, "points", [f'number = {time}\nmark = "{mark}"\n' for time, mark in own])
        for name, own in points.items()
    ]  # fmt: skip
    parts = [
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{span}',
        f"tiers? <exists>\nsize = {len(tiers)}\nitem []:\n",
    ]
    for number, (kind, name, noun, items) in enumerate(tiers, 1):
        parts.append(f'item [{number}]:\nclass = "{kind}"\nname = "{name}"\n{span}')
        parts.append(f"{noun}: size = {len(items)}\n")
        parts += (f"{noun} [{index}]:\n{item}" for index, item in enumerate(items, 1))
    return "".join(parts)


def _gapless(intervals: Iterable[Interval], duration: float) -> Iterator[Interval]:
    """Praat wants a tier covered from end to end."""
    reached = 0.0
    for interval in intervals:
        if interval[0] > reached:
            yield reached, interval[0], ""
        yield interval
        reached = interval[1]
    if reached < duration:
        yield reached, duration, ""
