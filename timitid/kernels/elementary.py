"""Functions of vectors that Numba lacks, and the aligned arrays that vectors like."""

import math

import numpy as np

from timitid.kernels.jit import inline, kernel, zeros
from timitid.kernels.vector import Vector, exponent_of, low_bits_as_exponent, where_less

IMPOSSIBLE = -1e30  # a log probability of zero that gives no NaN when subtracted from itself

_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)
_SQRT_2 = math.sqrt(2)
# Adding this rounds to a whole number, and leaves it in the low bits with float32's exponent bias.
_ROUNDER = 1.5 * 2**23 + 127


@inline
def maximum(a: Vector, b: Vector) -> Vector:
    return where_less(b, a, a, b)


@inline
def exp(x: Vector) -> Vector:
    """e^x for x ≤ 0, within 4e-6. It stops at e^-60, clear of slow denormal numbers."""
    return exp_above(x, -60.0)


@inline
def exp_above(x: Vector, least: float) -> Vector:
    x = maximum(x, least)
    whole = x * _LOG2_E + _ROUNDER
    f = x - (whole - _ROUNDER) * _LN_2
    # The minimax polynomial for e^f on ±ln(2) / 2 that is exact at 0.
    fraction = 1.0 + f * (0.99996683 + f * (0.50003012 + f * (0.16787475 + f * 0.04151392)))
    return fraction * low_bits_as_exponent(whole)


@inline
def log(x: Vector) -> Vector:
    """ln x for x > 0, within float32's rounding."""
    exponent = exponent_of(x * _SQRT_2)
    mantissa = x * low_bits_as_exponent(_ROUNDER - exponent)  # in [√½, √2)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    s2 = s * s
    return exponent * _LN_2 + s * (2.0 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7))))


@inline
def log_add(a: Vector, b: Vector) -> Vector:
    """ln(e^a + e^b)."""
    larger = maximum(a, b)
    return larger + log(1.0 + exp(where_less(b, a, b, a) - larger))


@inline
def padded(count: int, multiple: int) -> int:
    return (count + multiple - 1) // multiple * multiple


@kernel
def aligned(rows: int, columns: int) -> np.ndarray:
    """Float32 zeros that start on a cache line: a vector that straddles two costs two loads."""
    memory = zeros(rows * columns + 16, np.float32)
    skip = -np.int64(memory.ctypes.data) % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)
