"""A network's convolutions in 16-bit integers, with time in the lanes.

A map is float32 (channels, bands, frames). Its last axis is padded to whole vectors with finite
numbers that mean nothing. Two channels share each int32 of the weights and of the rounded input.
"""

import math

import numpy as np

from timitid.kernels.elementary import aligned, maximum
from timitid.kernels.jit import inline, kernel
from timitid.kernels.tiles import ROWS
from timitid.kernels.vector import (
    LANES,
    Vector,
    add_products,
    as_float,
    item,
    lane_sum,
    load,
    pair,
    splat,
    store,
    where_less,
)

# An input is at most PEAK, and a filter's weights sum to at most MASS, so no sum overflows.
PEAK, MASS = 2**12 - 1, 2**19
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)[None]


@inline
def _activated(rows: np.ndarray, row: int, t: int, affine: np.ndarray, channel: int) -> Vector:
    scaled = load(rows, row, t) * item(affine, channel, 0) + item(affine, channel, 1)
    return maximum(scaled, item(affine, channel, 2))


@inline
def _within(vector: Vector, frames: int) -> Vector:
    return where_less(load(_LANE_NUMBERS, 0, 0), frames, vector, 0.0)


@kernel
def rounded(source: np.ndarray, frames: int, affine: np.ndarray) -> tuple[np.ndarray, float]:
    """max(scale · x + shift, floor) by each channel's row of `affine`, as pairs; and their unit.

    A map of several bands gets one of zeros on each side.
    """
    channels, (_, bands, width) = len(affine), source.shape
    rows, peaks, edge = source.reshape(-1, width), aligned(1, LANES), int(bands > 1)
    high, low, peak = splat(0.0), splat(0.0), 1e-20
    for channel in range(channels):
        for row in range(channel * bands, (channel + 1) * bands):
            own = splat(0.0)
            for t in range(0, width - LANES, LANES):
                own = maximum(own, _activated(rows, row, t, affine, channel))
            last = _activated(rows, row, width - LANES, affine, channel)
            high = maximum(high, maximum(own, _within(last, frames + LANES - width)))
            for t in range(0, width * (affine[channel, 2] < 0), LANES):
                low = maximum(low, 0.0 - _within(load(rows, row, t), frames - t))
    store(peaks, 0, 0, maximum(high, low))
    for lane in range(LANES):
        peak = max(peak, peaks[0, lane])

    # Zeros part the rows. An odd number of cache lines spreads them over the cache.
    count, height, gain = (channels + 1) // 2, bands + 2 * edge, PEAK / peak
    out = aligned(count * height + 1, (width // LANES + 1 | 1) * LANES).view(np.int32)
    for even in range(0, channels, 2):
        odd = min(even + 1, channels - 1)
        for band in range(bands):
            row = even // 2 * height + band + edge
            for t in range(0, width, LANES):
                a = _activated(rows, even * bands + band, t, affine, even)
                b = _activated(rows, odd * bands + band, t, affine, odd)
                store(out, row, LANES + t, pair(a * gain, b * gain))
            for t in range(frames, width):
                out[row, LANES + t] = 0
    return out[:-1].reshape(count, height, -1), 1 / gain


@kernel
def convolve(
    pairs: np.ndarray,
    unit: float,
    weights: np.ndarray,
    taps: np.ndarray,
    affine: np.ndarray,
    stride: int,
    out: np.ndarray,
    add: bool,
) -> None:
    """Write to `out`, or `add` to it, max(scale · sum + shift, floor) by each filter's `affine`.

    `weights` is (filters / ROWS, pairs × taps, ROWS). `taps` has each one's band, from 0, and its
    frame, from the centre. `stride` is in bands.
    """
    (count, height, length), (_, bands, width) = pairs.shape, out.shape
    flat, rows, places = pairs.reshape(1, -1), out.reshape(-1, width), np.empty_like(weights[0])
    for n in range(count):
        for tap in range(len(taps)):
            places[n * len(taps) + tap, 0] = (n * height + taps[tap, 0]) * length + taps[tap, 1]

    def finish(filter_: int, band: int, t: int, total: Vector) -> None:
        row, scale = filter_ * bands + band, item(affine, filter_, 0) * unit
        value = as_float(total) * scale + item(affine, filter_, 1)
        value = value + load(rows, row, t) if add else value
        store(rows, row, t, maximum(value, item(affine, filter_, 2)))

    for band in range(bands):
        for t in range(0, width, LANES):
            start = band * stride * length + LANES + t
            for group in range(len(weights)):
                a, b, c, d = _sums(flat, start, places, weights[group])
                finish(group * ROWS, band, t, a)
                finish(group * ROWS + 1, band, t, b)
                finish(group * ROWS + 2, band, t, c)
                finish(group * ROWS + 3, band, t, d)


@inline
def _sums(flat: np.ndarray, start: int, places: np.ndarray, own: np.ndarray) -> tuple[Vector, ...]:
    a = b = c = d = pair(splat(0.0), splat(0.0))
    for j in range(len(own)):
        x = load(flat, 0, start + item(places, j, 0))
        a, b = add_products(a, x, item(own, j, 0)), add_products(b, x, item(own, j, 1))
        c, d = add_products(c, x, item(own, j, 2)), add_products(d, x, item(own, j, 3))
    return a, b, c, d


@inline
def _affine(inputs: np.ndarray, weights: np.ndarray, floor: float, out: np.ndarray) -> None:
    """The last row of `weights` is the bias."""
    for column in range(0, weights.shape[1], LANES):
        total = load(weights, len(weights) - 1, column)
        for j in range(len(weights) - 1):
            total += load(weights, j, column) * item(inputs, 0, j)
        store(out, 0, column, maximum(total, floor))


@kernel
def mask_by_context(
    hidden: np.ndarray,
    frames: int,
    span: int,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
) -> None:
    """Scale `out` by a small network of the mean of `hidden`, plus its mean over each `span`."""
    spans = (frames + span - 1) // span
    sums, whole = aligned(spans, len(hidden)), aligned(1, len(hidden))
    middle, logits = aligned(1, first.shape[1]), aligned(1, second.shape[1])
    for channel in range(len(hidden)):
        own = hidden[channel]
        for n in range(spans):
            total, t, end = splat(0.0), n * span, min((n + 1) * span, frames)
            while t + LANES <= end:
                total, t = total + load(own, 0, t), t + LANES
            last = max(end - LANES, 0)  # so that no load passes the end of the row
            rest = load(own, 0, last)
            total += _within(rest, end - last) - _within(rest, t - last)
            sums[n, channel] = lane_sum(total) / (end - n * span)
            whole[0, channel] += lane_sum(total) / frames
    for n in range(spans):
        for channel in range(0, len(hidden), LANES):
            store(sums, n, channel, load(sums, n, channel) + load(whole, 0, channel))
        _affine(sums[n:], first, 0.0, middle)
        _affine(middle, second, -80.0, logits)
        for channel in range(len(out)):
            gate = np.float32(1 / (1 + math.exp(-logits[0, channel])))
            part = out[channel, 0, n * span :]
            for t in range(min(span, len(part))):
                part[t] *= gate
