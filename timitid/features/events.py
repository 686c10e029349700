"""Event targets: the temporal decomposition (MRTD) of LSFs, after Nguyen, Akagi and Ho."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from timitid.features.base import Shared
from timitid.features.lsf import Lsf
from timitid.kernels.decomposition import event_functions, refine_targets, stable_points
from timitid.settings import setting


class Decomposition(NamedTuple):
    events: np.ndarray  # (events,) their frames
    targets: np.ndarray  # (events, order)
    phi: np.ndarray  # (frames,) the latest event's function. The next event's is 1 − phi

    def rebuilt(self) -> np.ndarray:
        """The LSFs that the targets stand for: eq. 2."""
        latest = np.searchsorted(self.events, np.arange(len(self.phi)), side="right") - 1
        following, phi = self.targets.take(latest + 1, axis=0, mode="clip"), self.phi[:, None]
        return self.targets[latest] * phi + following * (1 - phi)


@dataclass(frozen=True, kw_only=True)
class EventLsf(Lsf):
    """The LSFs at the events: the targets before they are refined."""

    name = "event-lsf"

    reach: int = setting(2, 1, 20)  # frames on each side of the transition rate's regression
    event_rate: float = setting(0.0, 0.0, 500.0)  # a second; 0 takes the minima as they come

    def select(self, vectors: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray]:
        events = self.locate(vectors, shared)
        return vectors[events], events

    def locate(self, lsfs: np.ndarray, shared: Shared) -> np.ndarray:
        """The frames of the events."""
        stage = *self.stage, self.reach, self.event_rate
        if stage not in shared:
            events = stable_points(lsfs, self.reach)
            if self.event_rate:
                wanted = min(max(round(self.event_rate * self.hop * len(lsfs)), 2), len(lsfs))
                while len(events) != wanted:
                    change = _with_more if len(events) < wanted else _with_fewer
                    # An eighth at most, so that each round sees what the one before has done.
                    count = min(abs(wanted - len(events)), len(events) // 8 + 1)
                    events = change(lsfs, events, count)
            shared[stage] = events
        return shared[stage]


@dataclass(frozen=True, kw_only=True)
class EventTargets(EventLsf):
    name = "event-targets"

    passes: int = setting(5, 1, 100)
    gap: float = setting(0.01, 0.0, 0.04)  # radians between a target's LSFs, at least

    def select(self, vectors: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray]:
        events, targets, _ = self.decompose(vectors, shared)
        return targets, events

    def decompose(self, lsfs: np.ndarray, shared: Shared) -> Decomposition:
        events = self.locate(lsfs, shared)
        return Decomposition(events, *refine_targets(lsfs, events, self.passes, self.gap))


def _errors(lsfs: np.ndarray, events: np.ndarray) -> np.ndarray:
    return event_functions(lsfs, events, lsfs[events].astype(np.float64))[1]


def _with_more(lsfs: np.ndarray, events: np.ndarray, count: int) -> np.ndarray:
    """Add an event at the worst frame of each of the `count` intervals that fit worst."""
    errors = _errors(lsfs, events)
    free = np.delete(np.arange(len(lsfs)), events)
    free = free[np.argsort(-errors[free], kind="stable")]
    _, firsts = np.unique(np.searchsorted(events, free), return_index=True)
    return np.sort(np.append(events, free[np.sort(firsts)[:count]]))


def _with_fewer(lsfs: np.ndarray, events: np.ndarray, count: int) -> np.ndarray:
    """Drop up to `count` events, no two of them neighbours, whose loss adds the least error."""
    present, costs = _errors(lsfs, events), np.full(len(events), np.inf)
    for first in (1, 2):
        dropped = np.arange(first, len(events) - 1, 2)
        added = np.cumsum(_errors(lsfs, np.delete(events, dropped)) - present)
        costs[dropped] = added[events[dropped + 1]] - added[events[dropped - 1]]
    cheap = 1 + np.flatnonzero((costs[1:-1] < costs[:-2]) & (costs[1:-1] <= costs[2:]))
    return np.delete(events, cheap[np.argsort(costs[cheap], kind="stable")[:count]])
