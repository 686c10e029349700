"""Modified restricted temporal decomposition (MRTD) of an LSF trajectory.

Only two event functions overlap and they sum to one (eq. 2), so a single array `phi` holds them
all: at each frame, the function of the latest event.
"""

import math

import numpy as np

from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.vector import item


@kernel
def transition_rate(y: np.ndarray, reach: int) -> np.ndarray:
    """SFTR: the squared norm of the regression slope over ±`reach` frames, repeating the ends."""
    rates, slope = zeros(len(y), np.float64), zeros(y.shape[1], np.float32)
    scale = 3 / (reach * (reach + 1) * (2 * reach + 1))
    for n in range(len(y)):
        for j in range(len(slope)):
            slope[j] = 0
        for m in range(1, reach + 1):
            later, earlier = min(n + m, len(y) - 1), max(n - m, 0)
            for j in range(len(slope)):
                slope[j] += np.float32(m) * (item(y, later, j) - item(y, earlier, j))
        for j in range(len(slope)):
            rates[n] += (slope[j] * scale) ** 2
    return rates


@kernel
def stable_points(y: np.ndarray, reach: int) -> np.ndarray:
    """The first frame, the local minima of the transition rate, and the last frame."""
    rates, events, count = transition_rate(y, reach), zeros(len(y), np.int64), 0
    for n in range(len(y)):
        events[count] = n
        count += n == 0 or n == len(y) - 1 or rates[n - 1] > rates[n] <= rates[n + 1]
    return events[:count]


@kernel
def event_functions(
    y: np.ndarray, events: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The best `phi` that falls from 1 at each event, and each frame's squared error with it."""
    phi, errors = zeros(len(y), np.float64), zeros(len(y), np.float64)
    for k in range(len(events) - 1):
        span, phi[events[k]] = 1e-30, 1
        for j in range(y.shape[1]):
            span += (item(targets, k, j) - item(targets, k + 1, j)) ** 2
        for n in range(events[k] + 1, events[k + 1]):
            along = distance = 0.0
            for j in range(y.shape[1]):
                offset = item(y, n, j) - item(targets, k + 1, j)
                along += offset * (item(targets, k, j) - item(targets, k + 1, j))
                distance += offset * offset
            phi[n] = min(phi[n - 1], max(0.0, along / span))
            errors[n] = distance + phi[n] * (phi[n] * span - 2 * along)
    phi[-1] = 1
    return phi, errors


@kernel
def _least_squares_targets(y: np.ndarray, events: np.ndarray, phi: np.ndarray) -> np.ndarray:
    """A = YΦᵀ(ΦΦᵀ)⁻¹. ΦΦᵀ is tridiagonal, so Φ is never formed."""
    count, order = len(events), y.shape[1]
    targets = zeros((count + 1, order), np.float64)
    diagonal, beside = zeros(count + 1, np.float64), zeros(count, np.float64)
    for k in range(count):
        this, following = targets[k], targets[k + 1]
        for n in range(events[k], events[k + 1] if k + 1 < count else len(y)):
            share, rest = phi[n], 1 - phi[n]
            diagonal[k] += share * share
            diagonal[k + 1] += rest * rest
            beside[k] += share * rest
            for j in range(order):
                this[j] += share * item(y, n, j)
                following[j] += rest * item(y, n, j)
        factor = beside[k] / diagonal[k]
        diagonal[k + 1] -= factor * beside[k]
        for j in range(order):
            following[j] -= factor * this[j]
    for k in range(count - 1, -1, -1):
        this, following, scale = targets[k], targets[k + 1], 1 / diagonal[k]
        for j in range(order):
            this[j] = (this[j] - beside[k] * following[j]) * scale
    return targets[:count]


@inline
def _is_ordered(lsf: np.ndarray, gap: float) -> bool:
    ordered = gap <= lsf[0] and lsf[-1] <= math.pi - gap
    for j in range(1, len(lsf)):
        ordered &= lsf[j] - lsf[j - 1] >= gap
    return ordered


@kernel
def restore_order(targets: np.ndarray, gap: float) -> None:
    """Make the least change that leaves `gap` between neighbours, and from 0 and π.

    With the gaps subtracted this is isotonic regression: pool adjacent violators, then clip.
    """
    order = targets.shape[1]
    levels, sizes = zeros(order, np.float64), zeros(order, np.int64)
    for k in range(len(targets)):
        if _is_ordered(targets[k], gap):
            continue
        pools = 0
        for j in range(order):
            level, size = targets[k, j] - (j + 1) * gap, 1
            while pools and levels[pools - 1] > level:
                pools -= 1
                level = (level * size + levels[pools] * sizes[pools]) / (size + sizes[pools])
                size += sizes[pools]
            levels[pools], sizes[pools] = level, size
            pools += 1
        j = 0
        for pool in range(pools):
            level = min(max(levels[pool], 0.0), math.pi - (order + 1) * gap)
            for _ in range(sizes[pool]):
                targets[k, j] = level + (j + 1) * gap
                j += 1


@kernel
def refine_targets(
    y: np.ndarray, events: np.ndarray, passes: int, gap: float
) -> tuple[np.ndarray, np.ndarray]:
    """Fit event functions and targets in turn, `passes` ≥ 1 times. Returns targets and `phi`."""
    targets = zeros((len(events), y.shape[1]), np.float64)
    for k in range(len(events)):
        for j in range(y.shape[1]):
            targets[k, j] = y[events[k], j]
    for _ in range(passes):
        phi = event_functions(y, events, targets)[0]
        targets = _least_squares_targets(y, events, phi)
        restore_order(targets, gap)
    return targets, phi
