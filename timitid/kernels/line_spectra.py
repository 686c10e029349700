"""LPC and line spectral frequencies, in float64, with frames in the lanes."""

import numpy as np

from timitid.kernels.elementary import aligned, padded
from timitid.kernels.framing import count_frames, frame_buffer, load_frames, unload
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.vector import HALF, Vector, lane_sum, load_half, store

_NOISE_FLOOR = 1e-9  # of the frame's energy: it keeps the predictor of a pure tone stable
_LAGS_AT_ONCE = 4
_MOST_DIVIDED = 24


@inline
def _autocorrelate(frames: np.ndarray, length: int, r: np.ndarray) -> None:
    for lag in range(0, len(r), _LAGS_AT_ONCE):
        a = b = c = d = load_half(frames, length, 0)  # zeros follow the frame
        x = load_half(frames, lag, 0)
        y = load_half(frames, lag + 1, 0)
        z = load_half(frames, lag + 2, 0)
        for n in range(length - lag):
            sample, newest = load_half(frames, n, 0), load_half(frames, n + lag + 3, 0)
            a, b, c, d = a + sample * x, b + sample * y, c + sample * z, d + sample * newest
            x, y, z = y, z, newest
        store(r, lag, 0, a)
        store(r, lag + 1, 0, b)
        store(r, lag + 2, 0, c)
        store(r, lag + 3, 0, d)


@inline
def _levinson(r: np.ndarray, order: int, a: np.ndarray) -> None:
    """The coefficients of A(z). a[0] is 1 already, and a[order + 1] stays 0."""
    error = load_half(r, 0, 0) * (1 + _NOISE_FLOOR) + 1e-100
    for m in range(1, order + 1):
        residual = load_half(r, m, 0)
        for i in range(1, m):
            residual += load_half(a, i, 0) * load_half(r, m - i, 0)
        reflection = (0.0 - residual) / error
        for i in range(1, m // 2 + 1):
            low, high = load_half(a, i, 0), load_half(a, m - i, 0)
            store(a, i, 0, low + reflection * high)
            store(a, m - i, 0, high + reflection * low)
        store(a, m, 0, reflection)
        error *= 1.0 - reflection * reflection


@inline
def _symmetric_series(a: np.ndarray, sign: float, series: np.ndarray) -> int:
    """A(z) ± z^-(p+1) A(1/z) less its roots at ±1, as Σ series[i] · T_(n−i)(cos ω). Returns n."""
    order = len(a) - 2
    degree = (order + 1) // 2 if sign > 0 else order // 2
    for i in range(degree + 1):
        term = load_half(a, i, 0) + load_half(a, order + 1 - i, 0) * sign
        if order % 2 == 0 and i >= 1:
            term -= load_half(series, i - 1, 0) * sign
        elif order % 2 == 1 and sign < 0 and i >= 2:
            term += load_half(series, i - 2, 0)
        store(series, i, 0, term)
    store(series, degree, 0, load_half(series, degree, 0) * 0.5)
    return degree


@inline
def _newton_step(series: np.ndarray, degree: int, x: Vector) -> Vector:
    """f(x) / f'(x), by Clenshaw's recurrence and its derivative."""
    b, twice = load_half(series, 0, 0), x * 2.0
    b_before = slope = slope_before = x * 0.0
    for i in range(1, degree):
        slope, slope_before = twice * slope + (b * 2.0 - slope_before), slope
        b, b_before = twice * b + (load_half(series, i, 0) - b_before), b
    return (x * b + load_half(series, degree, 0) - b_before) / (x * slope + b - slope_before)


@inline
def _deflate(series: np.ndarray, degree: int, root: Vector) -> None:
    """Divide by x − root. Clenshaw's intermediate values are the quotient's coefficients."""
    b, b_before = load_half(series, 0, 0), root * 0.0
    for i in range(1, degree):
        b, b_before = root * 2.0 * b + load_half(series, i, 0) - b_before, b
        store(series, i, 0, b)
    store(series, degree - 1, 0, b * 0.5)


@inline
def _roots(a: np.ndarray, series: np.ndarray, cosines: np.ndarray) -> None:
    """All roots are real, so Newton's method from above finds the largest that is left.

    The two polynomials' roots alternate, so each root is the start for the next. Dividing by a root
    is quick, but loses digits. At high orders, Maehly's correction of the step stands in for it.
    """
    degrees = _symmetric_series(a, 1.0, series[0]), _symmetric_series(a, -1.0, series[1])
    x, dividing = load_half(a, 0, 0), len(cosines) <= _MOST_DIVIDED
    for index in range(len(cosines)):
        polynomial, degree = series[index % 2], degrees[index % 2] - index // 2 * dividing
        for _ in range(200):
            step, poles = _newton_step(polynomial, degree, x), x * 0.0
            if not dividing:
                for found in range(index % 2, index, 2):
                    poles += 1.0 / (x - load_half(cosines, found, 0))
                step /= 1.0 - step * poles
            x -= step
            if lane_sum(step * step) < 1e-18:
                break
        store(cosines, index, 0, x)
        if dividing:
            _deflate(polynomial, degree, x)


@kernel
def line_spectra(
    samples: np.ndarray, framing: tuple[np.ndarray, int, float], order: int
) -> tuple[np.ndarray, np.ndarray]:
    """The cosines of each frame's LSFs, and the frames' energies."""
    window, hop, emphasis = framing
    count = count_frames(samples, window, hop)
    result = zeros((count, order), np.float64)
    energies, buffer = aligned(1, padded(count, HALF)), frame_buffer(window, hop)
    frames = aligned(padded(len(window) + _LAGS_AT_ONCE, HALF), 2 * HALF).view(np.float64)
    r = zeros((padded(order + 1, _LAGS_AT_ONCE), HALF), np.float64)
    a, cosines = zeros((order + 2, HALF), np.float64), zeros((order, HALF), np.float64)
    series = zeros((2, order // 2 + 2, HALF), np.float64)
    for lane in range(HALF):
        a[0, lane] = 1
    for first in range(0, count, HALF):
        load_frames(samples, first, window, emphasis, buffer, frames, energies)
        _autocorrelate(frames, len(window), r)
        _levinson(r, order, a)
        _roots(a, series, cosines)
        unload(cosines, result[first:])
    return result, energies[0, :count]
