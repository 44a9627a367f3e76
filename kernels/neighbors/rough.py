"""Quick lower bounds on a distance, in float32, from rows that float32 holds exactly.

In many dimensions, most rows that a scan cannot rule out still lie well past the limit. These
bounds show that in a third of the time of an exact distance. Overflow gives infinity or NaN,
which the caller must not trust.
"""

from collections.abc import Callable

import numpy as np

from ..compiler import inlined, named
from ..lanes import Vector, absolute, convert, lane, load, multiply_add, splat, total
from .exact import Points

_LANES = 64
_UNDERFLOW = 2.0**-100


def _summed(step: Callable[[Vector, Vector, Vector], Vector]) -> Callable[..., float]:
    def add_up(left: Points, i: int, right: Points, j: int) -> float:
        width = left.shape[1]
        sums, last = splat(np.float32(0), _LANES), splat(np.float32(0), 1)
        for at in range(0, width - _LANES + 1, _LANES):
            x = convert(load(left, i * width + at, _LANES), np.float32)
            sums = step(sums, x, convert(load(right, j * width + at, _LANES), np.float32))
        for at in range(width - width % _LANES, width):
            one = convert(load(left, i * width + at, 1), np.float32)
            last = step(last, one, convert(load(right, j * width + at, 1), np.float32))
        return float(np.float64(total(sums) + lane(last, 0)))

    return inlined(named(add_up, step))


@inlined
def _rounding(points: Points) -> float:
    """Twice the relative error of a sum of terms of one sign."""
    return float((points.shape[1] / _LANES + 2 * _LANES) * 2.0**-23)


@_summed
@inlined
def _squares(sums: Vector, x: Vector, y: Vector) -> Vector:
    return multiply_add(x - y, x - y, sums)


@_summed
@inlined
def _products(sums: Vector, x: Vector, y: Vector) -> Vector:
    return multiply_add(x, y, sums)


@_summed
@inlined
def _gaps(sums: Vector, x: Vector, y: Vector) -> Vector:
    return sums + absolute(x - y)


@inlined
def sqeuclidean(left: Points, i: int, right: Points, j: int) -> float:
    return _squares(left, i, right, j) * (1 - _rounding(left)) - _UNDERFLOW


@inlined
def euclidean(left: Points, i: int, right: Points, j: int) -> float:
    return float(np.sqrt(sqeuclidean(left, i, right, j)))


@inlined
def manhattan(left: Points, i: int, right: Points, j: int) -> float:
    return _gaps(left, i, right, j) * (1 - _rounding(left))


@inlined
def cosine(left: Points, i: int, right: Points, j: int) -> float:
    first, second = _products(left, i, left, i), _products(right, j, right, j)
    if not (min(first, second) > 2.0**-60 and max(first, second) < 2.0**120):
        return 0.0
    return float(1 - _products(left, i, right, j) / np.sqrt(first * second) - 2 * _rounding(left))


@inlined
def zero(left: Points, i: int, right: Points, j: int) -> float:
    return 0.0
