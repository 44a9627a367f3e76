"""The exponential and the logarithm of vectors. Numba's own take one lane at a time."""

import math

import numpy as np

from .compiler import inlined
from .lanes import Vector, convert, multiply_add, view, where

_LOG_2 = math.log(2)
_LOG2_E = 1 / _LOG_2
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's low bits
_SINGLE_ROUNDER = 1.5 * 2.0**23
_UNDERFLOW = 700.0
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13))
_LOG_SERIES = tuple(2 / (2 * power + 1) for power in range(13))


@inlined
def _series(x: Vector, c: tuple[float, ...]) -> Vector:
    """A polynomial of degree 12, by Estrin's scheme, which waits for 4 products and not 12."""
    x2 = x * x
    x4 = x2 * x2
    low = multiply_add(multiply_add(x, c[3], c[2]), x2, multiply_add(x, c[1], c[0]))
    middle = multiply_add(multiply_add(x, c[7], c[6]), x2, multiply_add(x, c[5], c[4]))
    high = multiply_add(multiply_add(x, c[11], c[10]), x2, multiply_add(x, c[9], c[8]))
    return multiply_add(multiply_add(x4, c[12], high), x4 * x4, multiply_add(middle, x4, low))


@inlined
def exp_minus(x: Vector) -> Vector:
    """exp(-x) for float64 x >= 0, to a few units in the last place. It is 0 from x = 700 on."""
    rounded = multiply_add(x, -_LOG2_E, _ROUNDER)
    series = _series(multiply_add(_ROUNDER - rounded, _LOG_2, 0.0 - x), _EXP_SERIES)
    power = view(view(series, np.int64) + (view(rounded, np.int64) << 52), np.float64)
    return where(x >= _UNDERFLOW, 0.0, power)


@inlined
def exp_minus_single(x: Vector) -> Vector:
    """`exp_minus` in float32. It is 0 from x = 60 on, so that products with it stay normal."""
    rounded = multiply_add(x, -_LOG2_E, _SINGLE_ROUNDER)
    rest, c = multiply_add(_SINGLE_ROUNDER - rounded, _LOG_2, 0.0 - x), _EXP_SERIES
    series = multiply_add(multiply_add(multiply_add(rest, c[6], c[5]), rest, c[4]), rest, c[3])
    series = multiply_add(multiply_add(multiply_add(series, rest, c[2]), rest, c[1]), rest, c[0])
    power = view(view(series, np.int32) + (view(rounded, np.int32) << 23), np.float32)
    return where(x >= 60.0, 0.0, power)


@inlined
def log(x: Vector) -> Vector:
    """The logarithm of a float64 x that is positive, finite and not subnormal."""
    bits = view(x, np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    near_one = view(bits - (exponent << 52), np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    whole = convert(convert(exponent, np.int32), np.float64)
    return multiply_add(whole, _LOG_2, ratio * _series(ratio * ratio, _LOG_SERIES))
