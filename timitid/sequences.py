"""Choosing from and grouping sequences."""

from collections.abc import Callable, Hashable, Iterable, Sequence


def evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` of the items, spread over them all."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]


def grouped[Item, Key: Hashable](
    items: Iterable[Item], key: Callable[[Item], Key]
) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups
