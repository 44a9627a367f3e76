"""From a scanned sum to an interval that surely holds the exact distance.

Each kind of sum has three pieces. `aim` turns a query's limit into a *bar*. `passes` tests a whole
line of sums against the bars, and lets through every pair that could be within the limit.
`interval` then bounds the pairs that passed, more tightly and in float64.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, named
from ..lanes import Vector, convert, load, multiply_add
from .encode import Codes
from .exact import Finish
from .tiles import Form

_DRIFT = 2.0**-30
"""Covers the relative rounding of all float64 arithmetic, the exact distance's own included."""

_MARGIN = 2.0**-19
"""Covers the relative rounding of a test in float32."""


class Ruler(NamedTuple):
    """What a scanned sum says of the true one, apart from the errors of the copies."""

    finish: Finish
    unit: float
    """The true sum for a scanned sum of 1."""
    tolerance: float
    """The relative rounding of the scan."""
    floor: float
    """The absolute rounding of the exact distance, as a sum."""


class Queries(NamedTuple):
    """A block of queries: their panels, the sums to start from, their codes, and their bars."""

    panels: NDArray[Any]
    starts: NDArray[Any]
    codes: Codes
    bars: NDArray[Any]
    slopes: NDArray[np.float32]


class Bounds(NamedTuple):
    aim: Callable[[Queries, int, float, Ruler], None]
    passes: Callable[..., Vector]
    interval: Callable[..., tuple[float, float]]


def bounds(form: Form, lanes: int) -> Bounds:
    if form.multiplies:
        return Bounds(_aim_product, _product_test(lanes), _product_interval)
    return Bounds(_aim_direct, _direct_test(form, lanes), _direct_interval)


@inlined
def _as_scanned(limit: float, ruler: Ruler) -> float:
    true_sum = limit * limit if ruler.finish.root else limit * ruler.finish.divisor
    return (true_sum + ruler.floor) * (1 + 4 * _DRIFT) / ruler.unit


@inlined
def _as_distances(low: float, high: float, exact: bool, ruler: Ruler) -> tuple[float, float]:
    if not exact:
        low = max(low * ruler.unit * (1 - _DRIFT) - ruler.floor, 0.0)
        high = high * ruler.unit * (1 + _DRIFT) + ruler.floor
    if ruler.finish.root:
        return np.sqrt(low), np.sqrt(high)
    return low / ruler.finish.divisor, high / ruler.finish.divisor


# A direct sum is itself the distance between the copies.


@inlined
def _aim_direct(queries: Queries, query: int, limit: float, ruler: Ruler) -> None:
    reach = (_as_scanned(limit, ruler) + queries.codes.errors[query]) * (1 + 2 * ruler.tolerance)
    margin = _MARGIN if queries.bars.itemsize == 4 else 0.0
    queries.bars[query] = reach * (1 + margin) if limit >= 0 else np.nan


def _direct_test(form: Form, lanes: int) -> Callable[..., Vector]:
    real: Any = np.float64 if form.sums == np.float64 else np.float32
    short: Any = np.int32 if form.sums == np.int64 else form.sums  # AVX2 cannot convert an int64

    def passes(
        sums: Vector, queries: Queries, column: int, codes: Codes, row: int, ruler: Ruler
    ) -> Vector:
        error = codes.errors[row] * np.float32(1 + _MARGIN + 2 * ruler.tolerance)
        return convert(convert(sums, short), real) <= load(queries.bars, column, lanes) + error

    return inlined(named(passes, form.step, form.sums, lanes))


@inlined
def _direct_interval(
    scanned: float, left: Codes, query: int, right: Codes, row: int, ruler: Ruler
) -> tuple[float, float]:
    slack = scanned * ruler.tolerance + left.errors[query] + right.errors[row]
    return _as_distances(scanned - slack, scanned + slack, slack == 0, ruler)


# A product gives the squared distance between the copies as |q|^2 + |r|^2 - 2 q.r. By the triangle
# inequality a pair can be within `limit` only if that is at most (limit + e_q + e_r)^2. With
# reach = limit + e_q, this is
#
#     2 q.r  +  2 reach * e_r  +  (reach^2 - |q|^2)   >=   |r|^2 - e_r^2
#               slope             bar


@inlined
def square(codes: Codes, row: int) -> float:
    return float(np.float64(codes.scales[row]) ** 2 * codes.squares[row])


@inlined
def _aim_product(queries: Queries, query: int, limit: float, ruler: Ruler) -> None:
    reach = np.sqrt(_as_scanned(limit, ruler)) + queries.codes.errors[query]
    reach = min(max(reach * (1 + _MARGIN), 2.0**-50), 2.0**50)  # all copies are shorter than 2^41
    bar = reach**2 - square(queries.codes, query) * (1 - _MARGIN - ruler.tolerance)
    queries.slopes[query], queries.bars[query] = reach, bar / 2 if limit >= 0 else np.nan


def _product_test(lanes: int) -> Callable[..., Vector]:
    def passes(
        sums: Vector, queries: Queries, column: int, codes: Codes, row: int, ruler: Ruler
    ) -> Vector:
        scale, error = codes.scales[row], codes.errors[row]
        hurdle = scale * np.float32(codes.squares[row]) * scale
        hurdle *= np.float32((1 - _MARGIN - ruler.tolerance) / 2)
        hurdle -= error * error * np.float32((1 + _MARGIN) / 2)
        slopes, bars = load(queries.slopes, column, lanes), load(queries.bars, column, lanes)
        products, scales = (
            convert(sums, np.float32) * scale,
            load(queries.codes.scales, column, lanes),
        )
        return multiply_add(products, scales, multiply_add(slopes, error, bars)) >= hurdle

    return inlined(named(passes, lanes))


@inlined
def _product_interval(
    scanned: float, left: Codes, query: int, right: Codes, row: int, ruler: Ruler
) -> tuple[float, float]:
    left_square, right_square = square(left, query), square(right, row)
    product = scanned * np.float64(left.scales[query]) * right.scales[row]
    between = left_square + right_square - 2 * product
    left_error, right_error = np.float64(left.errors[query]), np.float64(right.errors[row])
    error = left_error + right_error
    if error == 0:
        return _as_distances(between, between, True, ruler)
    if error == np.inf:
        return 0.0, np.inf
    # Each error can lie along the gap between the copies. But it is at right angles to its own
    # copy, so only the other copy's part of the gap counts. In many dimensions that is less.
    rounding = ruler.tolerance * (left_square + right_square)
    along_gap = np.sqrt(between + rounding) * error
    along_other = np.sqrt(left_square) * right_error + np.sqrt(right_square) * left_error
    slack = 2 * min(along_gap, along_other) + rounding
    return _as_distances(between - slack, between + slack + error * error, False, ruler)
