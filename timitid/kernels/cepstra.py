"""Filter-bank cepstra. The FFT is our own: with frames in the lanes, it needs no shuffles."""

import numpy as np

from timitid.kernels.elementary import aligned, log, maximum, padded
from timitid.kernels.framing import count_frames, frame_buffer, load_frames, unload
from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.vector import HALF, Vector, item, lane_sum, load_half, splat_half, store

Complex = tuple[Vector, Vector]

_BAND_FLOOR = 1e-10  # of the frame's energy, so that the level does not matter
_KALDI_FLOOR = float(np.finfo(np.float32).eps)


def plan_fft(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The twiddles and the bit reversal for real frames of `size`, a power of two."""
    reversal = np.zeros(1, np.int64)
    while len(reversal) < size // 2:
        reversal = np.concatenate([2 * reversal, 2 * reversal + 1])
    angles = -2 * np.pi * reversal / size
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32), reversal


@inline
def _get(z: np.ndarray, n: int) -> Complex:
    return load_half(z, 2 * n, 0), load_half(z, 2 * n + 1, 0)


@inline
def _set(z: np.ndarray, n: int, value: Complex) -> None:
    store(z, 2 * n, 0, value[0])
    store(z, 2 * n + 1, 0, value[1])


@inline
def _butterfly(a: Complex, b: Complex, twiddles: np.ndarray, k: int) -> tuple[Complex, Complex]:
    """a ± b · twiddles[k]."""
    cosine, sine = item(twiddles, k, 0), item(twiddles, k, 1)
    real, imaginary = a[0] + b[0] * cosine - b[1] * sine, a[1] + b[1] * cosine + b[0] * sine
    return (real, imaginary), (a[0] * 2.0 - real, a[1] * 2.0 - imaginary)


@inline
def _transform(z: np.ndarray, twiddles: np.ndarray) -> None:
    """An in-place complex FFT, two stages at a time. Output and twiddles are bit-reversed."""
    count = len(z) // 2
    span = count
    while span >= 4:
        quarter = span // 4
        for group in range(count // span):
            for n in range(group * span, group * span + quarter):
                a, c = _butterfly(_get(z, n), _get(z, n + 2 * quarter), twiddles, group)
                b, d = _butterfly(_get(z, n + quarter), _get(z, n + 3 * quarter), twiddles, group)
                a, b = _butterfly(a, b, twiddles, 2 * group)
                c, d = _butterfly(c, d, twiddles, 2 * group + 1)
                _set(z, n, a)
                _set(z, n + quarter, b)
                _set(z, n + 2 * quarter, c)
                _set(z, n + 3 * quarter, d)
        span = quarter
    for group in range(count // 2 if span == 2 else 0):
        a, b = _butterfly(_get(z, 2 * group), _get(z, 2 * group + 1), twiddles, group)
        _set(z, 2 * group, a)
        _set(z, 2 * group + 1, b)


@inline
def _powers(z: np.ndarray, twiddles: np.ndarray, reversal: np.ndarray, powers: np.ndarray) -> None:
    """The real frames' power spectra, from the FFT of their even and odd samples as one signal."""
    count = len(reversal)
    for k in range(count // 2 + 1):
        a, b = _get(z, reversal[k]), _get(z, reversal[-k])
        even, odd = (a[0] + b[0], a[1] - b[1]), (a[1] + b[1], b[0] - a[0])
        low, high = _butterfly(even, odd, twiddles, reversal[k])
        store(powers, k, 0, (low[0] * low[0] + low[1] * low[1]) * 0.25)
        store(powers, count - k, 0, (high[0] * high[0] + high[1] * high[1]) * 0.25)


@inline
def _remove_means(
    samples: np.ndarray,
    hop: int,
    window: np.ndarray,
    emphasis: float,
    frames: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Make `load_frames`' frames Kaldi's, which lose their mean and are then emphasised alone."""
    for lane in range(min(HALF, count_frames(samples, window, hop))):
        own, total = samples[lane * hop :], splat_half(0.0)
        for n in range(0, len(window), HALF):  # 400 samples are whole vectors
            total += load_half(own[None], 0, n)
        spare[0, lane] = lane_sum(total) / len(window) * (1 - emphasis)
        frames[0, lane] = own[0] * (1 - emphasis) * window[0]
    for n in range(len(window)):
        store(frames, n, 0, load_half(frames, n, 0) - load_half(spare, 0, 0) * window[n])


@kernel
def cepstra(
    samples: np.ndarray,
    framing: tuple[np.ndarray, int, float],
    fft: tuple[np.ndarray, np.ndarray],
    filters: tuple[np.ndarray, np.ndarray],
    transform: np.ndarray,
    kaldi: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """`transform @ log(filters @ powers)` for each frame, and the frames' energies.

    `framing` is the window, hop and pre-emphasis; `fft` comes from `plan_fft`;
    `filters` the weights (bands, bins) and each band's first bin and end. With `kaldi`, the result
    is the log bands themselves, of frames without their means, above Kaldi's fixed floor.
    """
    (window, hop, emphasis), (twiddles, reversal), (weights, supports) = framing, fft, filters
    count = count_frames(samples, window, hop)
    result = zeros((count, len(weights) if kaldi else len(transform)), np.float32)
    energies, buffer = aligned(1, padded(count, HALF)), frame_buffer(window, hop)
    z, spectra = aligned(2 * len(reversal), HALF), aligned(len(reversal) + 1, HALF)
    bands, columns = aligned(len(weights), HALF), aligned(len(transform), HALF)
    for first in range(0, count, HALF):
        load_frames(samples, first, window, emphasis, buffer, z, energies)
        if kaldi:
            _remove_means(samples[first * hop :], hop, window, emphasis, z, bands)
        _transform(z, twiddles)
        _powers(z, twiddles, reversal, spectra)
        floor = load_half(energies, 0, first) * _BAND_FLOOR + 1e-30
        for band in range(len(weights)):
            total = splat_half(0.0) if kaldi else floor
            for k in range(supports[band, 0], supports[band, 1]):
                total += load_half(spectra, k, 0) * item(weights, band, k)
            store(bands, band, 0, log(maximum(total, _KALDI_FLOOR) if kaldi else total))
        for j in range(len(transform)):
            total = splat_half(0.0)
            for band in range(len(weights)):
                total += load_half(bands, band, 0) * item(transform, j, band)
            store(columns, j, 0, total)
        unload(bands if kaldi else columns, result[first:])
    return result, energies[0, :count]
