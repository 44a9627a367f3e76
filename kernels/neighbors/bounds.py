"""From a scanned sum to an interval that surely holds the exact distance.

Each kind of sum has four pieces. `aim` turns a query's limit into a *bar*, and `prepare` gives each
reference of a strip a *hurdle*. With the bars, `score` rates a line of sums, so that every pair
within the limit reaches its hurdle. `interval` bounds those *hits*, tightly, in float64.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, named
from ..lanes import (
    Vector,
    convert,
    gather,
    load,
    maximum,
    minimum,
    multiply_add,
    square_root,
    to_bits,
    where,
)
from .encode import Codes
from .exact import Finish
from .forms import Form

_DRIFT = 2.0**-30
"""Covers the relative rounding of all float64 arithmetic, the exact distance's own included."""

_LOWEST = np.finfo(np.float32).min
"""The hurdle of a row without a copy. A bar of -infinity, which silences a lane, stays below it."""

_MARGIN = 2.0**-19
"""Covers the relative rounding of a test in float32."""


class Ruler(NamedTuple):
    """What a scanned sum says of the true one, apart from the errors of the copies."""

    finish: Finish
    squared: bool
    """Whether the sums are of squares."""
    stretch: float
    """The factor that puts the copies' errors in the norm of the sums."""
    unit: float
    """The true sum for a scanned sum of 1."""
    tolerance: float
    """The relative rounding of the scan."""
    floor: float
    """The absolute rounding of the exact distance, as a sum."""
    exact: bool = False
    """Whether every reference's copy is exact, and has whole numbers as its sums."""


class Queries(NamedTuple):
    """A block of queries: their panels, the sums to start from, their codes, and their bars.

    The codes keep their values only if the queries are too few to be worth a panel.
    """

    panels: NDArray[Any]
    starts: NDArray[Any]
    codes: Codes
    bars: NDArray[Any]
    per_grain: NDArray[np.float32]
    per_span: NDArray[np.float32]


Spread: TypeAlias = tuple[Any, Any]
"""The largest error and the largest length in a strip, in units of each row's scale."""


class Bounds(NamedTuple):
    aim: Callable[..., None]
    prepare: Callable[[Codes, int, int, Ruler, NDArray[np.float32]], Spread]
    score: Callable[..., Vector]
    interval: Callable[..., tuple[Vector, Vector]]


def bounds(form: Form, lanes: int) -> Bounds:
    if form.multiplies:
        return Bounds(_aim_product, _prepare_product, _product_score(lanes), product_interval)
    return Bounds(_aim_direct, _prepare_direct, _direct_score(form, lanes), _direct_interval)


@inlined
def just_below(queries: Queries, query: int, limit: float, ruler: Ruler) -> float:
    """A limit that still lets in every distance below `limit` and, if it can, none equal to it."""
    if limit == 0:
        return -1.0
    if not ruler.exact or queries.codes.errors[query] > 0:
        return limit
    if ruler.finish.root:
        return float(np.sqrt(max(limit * limit - 0.75, 0.0)))
    return max(limit - 0.75 / ruler.finish.divisor, 0.0)


@inlined
def _as_scanned(limit: float, ruler: Ruler) -> float:
    limit = max(limit, 0.0)  # a NaN from here would hide the other lanes' hits
    true_sum = limit * limit if ruler.finish.root else limit * ruler.finish.divisor
    return (true_sum + ruler.floor) * ((1 + 4 * _DRIFT) / ruler.unit)


@inlined
def _as_distances(
    low: Vector, high: Vector, inexact: Vector, ruler: Ruler
) -> tuple[Vector, Vector]:
    # `maximum` and `minimum` also replace the NaN that an infinite error can lead to.
    low = where(inexact, maximum(low * (ruler.unit * (1 - _DRIFT)) - ruler.floor, 0.0), low)
    high = where(inexact, minimum(high * (ruler.unit * (1 + _DRIFT)) + ruler.floor, np.inf), high)
    if ruler.finish.root:
        return square_root(low), square_root(high)
    return low / ruler.finish.divisor, high / ruler.finish.divisor


@inlined
def _picked(array: NDArray[Any], indices: Vector) -> Vector:
    return convert(gather(array, indices), np.float64)


# A direct sum is itself the distance between the copies. A pair passes if that is at most
# limit + e_q + e_r, so bar - sum >= hurdle = -e_r.


@inlined
def _aim_direct(queries: Queries, query: int, limit: float, ruler: Ruler) -> None:
    reach, error = _as_scanned(limit, ruler), queries.codes.errors[query] * ruler.stretch
    # Rounding errors grow with a row's length, so a reference within reach has about the query's.
    reach = (np.sqrt(reach) + 2 * error) ** 2 if ruler.squared else reach + error
    reach *= 1 + 2 * ruler.tolerance
    margin = _MARGIN if queries.bars.itemsize == 4 else 0.0
    queries.bars[query] = reach * (1 + margin) if limit >= 0 else -np.inf


@inlined
def _prepare_direct(
    codes: Codes, first: int, lines: int, ruler: Ruler, hurdles: NDArray[np.float32]
) -> Spread:
    errors, grown = codes.errors[first:], ruler.stretch * (1 + _MARGIN + 2 * ruler.tolerance)
    for line in range(lines):
        hurdles[line] = max(errors[line] * np.float32(-grown), _LOWEST)
    return 0.0, 0.0


def _direct_score(form: Form, lanes: int) -> Callable[..., Vector]:
    real: Any = np.float64 if form.sums == np.float64 else np.float32
    short: Any = np.int32 if form.sums == np.int64 else form.sums  # AVX2 cannot convert an int64

    def score(
        sums: Vector,
        queries: Queries,
        column: int,
        codes: Codes,
        row: int,
        _: Spread,
    ) -> Vector:
        return load(queries.bars, column, lanes) - convert(convert(sums, short), real)

    return inlined(named(score, form, lanes))


@inlined
def _direct_interval(
    scanned: Vector, left: Codes, queries: Vector, right: Codes, rows: Vector, ruler: Ruler
) -> tuple[Vector, Vector]:
    error = (_picked(left.errors, queries) + _picked(right.errors, rows)) * ruler.stretch
    if ruler.squared:
        error = error * (square_root(scanned * (1 + ruler.tolerance)) * 2.0 + error)
    slack = scanned * ruler.tolerance + error
    inexact = (scanned + error if ruler.tolerance else error) != 0  # the slack itself can underflow
    return _as_distances(scanned - slack, scanned + slack, inexact, ruler)


# A product gives the squared distance between the copies as |q|^2 + |r|^2 - 2 q.r, where
# q.r = s_q s_r sum. For a pair within the limit, that is at most both
#
#     (limit + e_q + e_r)^2      by the triangle inequality, and
#     limit^2 + 2 |q| e_r + 2 |r| e_q      since each error is at right angles to its own copy.
#
# The second is tighter where neighbours are far apart, as in many dimensions. In a strip e_r is at
# most s_r * grain, and |r| at most s_r * span, so either test takes two multiply-adds a pair:
#
#     (sum * s_q + leeway) * s_r + bar >= hurdle = (|r|^2 - e_r^2) / 2


@inlined
def square(codes: Codes, row: int) -> float:
    return float(np.float64(codes.scales[row]) ** 2 * codes.squares[row])


@inlined
def _aim_product(queries: Queries, query: int, limit: float, ruler: Ruler) -> None:
    own, error = square(queries.codes, query), float(np.float64(queries.codes.errors[query]))
    reach, length = np.sqrt(_as_scanned(limit, ruler)), np.sqrt(own)
    if reach < 0.9 * length or error == np.inf:
        reach, length, error = reach + error, reach + error, 0.0
    reach = min(max(reach * (1 + _MARGIN), 2.0**-50), 2.0**50)  # all copies are shorter than 2^41
    bar = (reach**2 - own * (1 - _MARGIN - ruler.tolerance)) / 2
    queries.bars[query] = bar if limit >= 0 else -np.inf
    queries.per_grain[query] = min(length * (1 + _MARGIN), 2.0**50)
    queries.per_span[query] = error * (1 + _MARGIN)


@inlined
def _prepare_product(
    codes: Codes, first: int, lines: int, ruler: Ruler, hurdles: NDArray[np.float32]
) -> Spread:
    scales, errors, squares = codes.scales[first:], codes.errors[first:], codes.squares[first:]
    shrunk, grown = np.float32((1 - _MARGIN - ruler.tolerance) / 2), np.float32((1 + _MARGIN) / 2)
    grain = span = np.int32(
        0
    )  # as bits, which order positive reals too, and let LLVM vectorise the loop
    for line in range(lines):
        scale, error = scales[line], errors[line]
        hurdle = scale * np.float32(squares[line]) * scale * shrunk - error * error * grown
        hurdles[line] = max(hurdle, _LOWEST)
        grain = max(grain, np.float32(error / scale if scale else 0).view(np.int32))
        span = max(span, np.float32(squares[line]).view(np.int32))
    return np.int32(grain).view(np.float32), np.sqrt(np.int32(span).view(np.float32))


def _product_score(lanes: int) -> Callable[..., Vector]:
    def score(
        sums: Vector,
        queries: Queries,
        column: int,
        codes: Codes,
        row: int,
        spread: Spread,
    ) -> Vector:
        leeway = load(queries.per_grain, column, lanes) * spread[0]
        leeway += load(queries.per_span, column, lanes) * spread[1]
        scales, bars = load(queries.codes.scales, column, lanes), load(queries.bars, column, lanes)
        scaled = multiply_add(convert(sums, np.float32), scales, leeway)
        return multiply_add(scaled, codes.scales[np.uint64(row)], bars)

    return inlined(named(score, lanes))


@inlined
def product_interval(
    scanned: Vector, left: Codes, queries: Vector, right: Codes, rows: Vector, ruler: Ruler
) -> tuple[Vector, Vector]:
    left_scale, right_scale = _picked(left.scales, queries), _picked(right.scales, rows)
    left_error, right_error = _picked(left.errors, queries), _picked(right.errors, rows)
    left_square = left_scale * left_scale * _picked(left.squares, queries)
    right_square = right_scale * right_scale * _picked(right.squares, rows)
    between = left_square + right_square - scanned * left_scale * right_scale * 2.0
    error = left_error + right_error
    if to_bits(error != 0) == 0:
        return _as_distances(between, between, error != 0, ruler)
    rounding = where(error != 0, (left_square + right_square) * ruler.tolerance, error)
    # Each error can lie along the gap between the copies. But it is at right angles to its own
    # copy, so only the other copy's part of the gap counts. In many dimensions that is less.
    along_gap = square_root(between + rounding) * error
    along_other = square_root(left_square) * right_error + square_root(right_square) * left_error
    slack = minimum(along_gap, along_other) * 2.0 + rounding
    return _as_distances(between - slack, between + slack + error * error, error != 0, ruler)
