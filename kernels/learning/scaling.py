"""Each input's mean and spread, and the scale and shift that these give."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..lanes import (
    Vector,
    convert,
    greatest,
    lane,
    load,
    maximum,
    minimum,
    multiply_add,
    prefetch_far,
    splat,
    square_root,
    store,
    total,
    where,
)
from ..shuffles import load_some, store_some
from .arrays import (
    Dense,
    Reals,
    Sparse,
)

# The rows of an array of sums, which are over the values that are not zero. Each value is taken
# from its column's pivot, one of that column's values, so that a large mean cancels nothing.
PIVOT, WEIGHT, FIRST, SECOND = range(4)

_LANES = 8
_PLACES = np.arange(_LANES)
_ROWS_AT_ONCE = 8
_ROUNDING = 1e-13


@kernel
def sum_dense(rows: Dense, count: int, weights: Reals, fences: Reals, sums: Reals) -> None:
    """`fences` is empty, or has the least and the greatest that each column's values count as."""
    for first in range(0, count, _ROWS_AT_ONCE):
        for at in range(0, rows.width, _LANES):
            pivot, present = load(sums[PIVOT], at, _LANES), load(sums[WEIGHT], at, _LANES)
            gaps, squares = load(sums[FIRST], at, _LANES), load(sums[SECOND], at, _LANES)
            for row in range(first, min(first + _ROWS_AT_ONCE, count)):
                x = convert(
                    load_some(rows.values, row * rows.width + at, rows.width - at, _LANES),
                    np.float64,
                )
                prefetch_far(rows.values, (row + 2 * _ROWS_AT_ONCE) * rows.width + at)
                weight = where(x != 0.0, weights[np.uint64(row)] if len(weights) else 1.0, x - x)
                if len(fences):
                    x = minimum(
                        maximum(x, load(fences[0], at, _LANES)), load(fences[1], at, _LANES)
                    )
                gap = x - pivot
                present, gaps = present + weight, gaps + weight * gap
                squares = multiply_add(weight * gap, gap, squares)
            store(sums[WEIGHT], at, present)
            store(sums[FIRST], at, gaps)
            store(sums[SECOND], at, squares)


@kernel
def sum_sparse(rows: Sparse, count: int, weights: Reals, fences: Reals, sums: Reals) -> None:
    for row in range(count):
        weight = weights[row] if len(weights) else 1.0
        for at in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            if rows.values[at] != 0:
                x, column = np.float64(rows.values[at]), np.uint64(rows.columns[at])
                if len(fences):
                    x = min(max(x, fences[0, column]), fences[1, column])
                gap = x - sums[PIVOT, column]
                sums[WEIGHT, column] += weight
                sums[FIRST, column] += weight * gap
                sums[SECOND, column] += weight * gap * gap


@inlined
def _column_moments(
    sums: Reals, at: int, width: int, weight: float, centred: bool
) -> tuple[Vector, ...]:
    """The means, the variances about them, and the shares of the values that are not zero."""
    pivot, present = load(sums[PIVOT], at, _LANES), load(sums[WEIGHT], at, _LANES) * (1 / weight)
    absent = where(present >= 1 - 1e-10, 0.0, 1.0 - present)
    gap = load(sums[FIRST], at, _LANES) * (1 / weight) - absent * pivot
    mean = pivot + gap
    variance = load(sums[SECOND], at, _LANES) * (1 / weight) + absent * pivot * pivot - gap * gap
    if not centred:
        mean, variance = splat(0.0, _LANES), variance + mean * mean
    variance = where(variance <= (_ROUNDING * mean) * (_ROUNDING * mean), 0.0, variance)
    return mean, where(load(_PLACES, 0, _LANES) >= width - at, 0.0, variance), present


@kernel
def standardise(
    sums: Reals,
    weight: float,
    centred: bool,
    common: bool,
    floor: float,
    scale: NDArray[Any],
    shift: NDArray[Any],
) -> tuple[float, float]:
    """Fill `scale` and `shift`. Gives the mean |x|^2 that results, and the most that a scale fell.

    A column's spread is its variance divided by the share of its values that are not zero, so that
    a rare word or a pixel near the edge is not blown up. `floor` is added to it. With `common`, all
    columns get the one scale that makes the mean |x|^2 1.
    """
    least = 1e-70 if scale.itemsize == 4 else 1e-280  # or the scale would overflow
    width, energy = len(scale), splat(0.0, _LANES)
    if common:
        for at in range(0, width, _LANES):
            energy += _column_moments(sums, at, width, weight, centred)[1]
    common_spread, energy, fall = total(energy), splat(0.0, _LANES), splat(0.0, _LANES)
    for at in range(0, width, _LANES):
        mean, variance, present = _column_moments(sums, at, width, weight, centred)
        spread = where(variance <= 0.0, mean * mean, variance)
        present = where(variance <= 0.0, 1.0, present)
        if common:
            spread, present = splat(common_spread, _LANES), splat(1.0, _LANES)
        spread = multiply_add(present, floor, spread)
        rounded = convert(
            where(spread <= least, 1.0, square_root(present / spread)), scale.dtype.type
        )
        factor = convert(rounded, np.float64)
        before = convert(load_some(scale, at, width - at, _LANES), np.float64)
        fall = maximum(fall, where(variance <= 0.0, 0.0, before / factor))
        store_some(scale, at, width - at, rounded, _LANES)
        store_some(shift, at, width - at, convert(0.0 - mean * factor, scale.dtype.type), _LANES)
        energy += variance * factor * factor
    return total(energy), lane(greatest(fall, 1), 0)
