"""The definition of each distance: float64, summed in the order in which NumPy sums a row.

Data with decimal values has many ties that only rounding breaks. In NumPy's order they break as
they do in a brute-force check, and the same way on every CPU.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, named
from ..lanes import (
    Vector,
    absolute,
    add_pairs,
    convert,
    lane,
    load,
    splat,
    stack_array,
    where,
)

Points: TypeAlias = NDArray[Any]
"""Rows as the user gave them: float64, float32, uint8 or int8."""

Distance: TypeAlias = Callable[[Points, int, Points, int, NDArray[np.int64]], float]

STEP = 8
"""The values taken at once. NumPy keeps this many running sums."""

_LONGEST_RUN = 128
_CANCELS_BELOW = 1e-3

PARALLEL_BELOW = 2.0**-98
"""A smaller cosine distance is only the rounding of the unit vectors."""


class Finish(NamedTuple):
    """How a sum over the features becomes the reported distance."""

    root: bool
    divisor: float


@functools.lru_cache
def summing_order(width: int) -> NDArray[np.int64]:
    """NumPy halves a row until the runs are short, and adds up the halves' sums.

    For each run this gives its end, and how many pairs of halves it completes.
    """

    def runs(start: int, end: int, completes: int) -> list[tuple[int, int]]:
        if end - start <= _LONGEST_RUN:
            return [(end, completes)]
        middle = start + (end - start) // 2 // STEP * STEP
        return runs(start, middle, 0) + runs(middle, end, completes + 1)

    return np.array(runs(0, width, 0), np.int64)


def _summed(term: Callable[..., Vector]) -> Callable[..., float]:
    """The sum of `term(x, y, *factors)` over the features of rows i of `left` and j of `right`."""

    def add_up(
        left: Points, i: int, right: Points, j: int, order: NDArray[np.int64], factors: Any
    ) -> float:
        i, j = i * left.shape[1], j * left.shape[1]
        halves, depth, at = stack_array(32, np.float64), 0, 0
        for run in range(len(order)):
            sums = splat(0.0, STEP)
            while at + STEP <= order[run, 0]:
                x = convert(load(left, i + at, STEP), np.float64)
                sums += term(x, convert(load(right, j + at, STEP), np.float64), factors)
                at += STEP
            last = add_pairs(add_pairs(add_pairs(sums)))
            while at < order[run, 0]:
                one = convert(load(left, i + at, 1), np.float64)
                last += term(one, convert(load(right, j + at, 1), np.float64), factors)
                at += 1
            for _ in range(order[run, 1]):
                depth -= 1
                last += halves[depth]
            halves[depth] = lane(last, 0)
            depth += 1
        return float(halves[0])

    return inlined(named(add_up, term))


@_summed
@inlined
def _squares(x: Vector, y: Vector, _: None) -> Vector:
    return (x - y) * (x - y)


@_summed
@inlined
def _scaled_squares(x: Vector, y: Vector, factors: tuple[float, float]) -> Vector:
    gap = x * factors[0] - y * factors[1]
    return gap * gap


@_summed
@inlined
def _products(x: Vector, y: Vector, _: None) -> Vector:
    return x * y


@_summed
@inlined
def _gaps(x: Vector, y: Vector, _: None) -> Vector:
    return absolute(x - y)


@_summed
@inlined
def _mismatches(x: Vector, y: Vector, _: None) -> Vector:
    return where(x != y, 1.0, x - x)


@inlined
def length(points: Points, row: int, order: NDArray[np.int64]) -> float:
    return float(np.sqrt(_products(points, row, points, row, order, None)))


@inlined
def sqeuclidean(left: Points, i: int, right: Points, j: int, order: NDArray[np.int64]) -> float:
    return _squares(left, i, right, j, order, None)


@inlined
def euclidean(left: Points, i: int, right: Points, j: int, order: NDArray[np.int64]) -> float:
    return float(np.sqrt(_squares(left, i, right, j, order, None)))


@inlined
def manhattan(left: Points, i: int, right: Points, j: int, order: NDArray[np.int64]) -> float:
    return _gaps(left, i, right, j, order, None)


@inlined
def hamming(left: Points, i: int, right: Points, j: int, order: NDArray[np.int64]) -> float:
    return float(_mismatches(left, i, right, j, order, None) / left.shape[1])


@inlined
def cosine(left: Points, i: int, right: Points, j: int, order: NDArray[np.int64]) -> float:
    """The dot product keeps the ties of counts and binary data, but cancels at small angles.

    There the same distance is taken as half the squared difference of the unit vectors.
    """
    product = _products(left, i, right, j, order, None)
    if product == 0:  # as with a row of zeros
        return 1.0
    first, second = length(left, i, order), length(right, j, order)
    distance = 1 - product / (first * second)
    if distance >= _CANCELS_BELOW:
        return min(distance, 2.0)
    distance = _scaled_squares(left, i, right, j, order, (1 / first, 1 / second)) / 2
    return distance if distance >= PARALLEL_BELOW else 0.0
