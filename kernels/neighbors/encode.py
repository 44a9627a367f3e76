"""Cheap copies of rows, each with a bound on how far it lies from the original."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import (
    Vector,
    absolute,
    add_pairs,
    convert,
    greatest,
    lane,
    load,
    maximum,
    minimum,
    multiply_add,
    rounded,
    splat,
    store,
    to_bits,
    total,
)
from .exact import STEP, Points, length

Reals: TypeAlias = NDArray[np.float64]

_FAR = 2.0**80
"""The squared length past which float32 arithmetic on a row could overflow."""

_TINY = 2.0**-60
"""An error that covers underflow in float32, and marks a copy as inexact."""

_LONGEST_CODE = 39_000.0
"""Rounded codes then stay shorter than 2^15.5, so that their dot products fit an int32."""


class Frame(NamedTuple):
    """Rows are copied as `(row - centre) * gain`, after scaling to length 1 if `unit`.

    With `whole`, the gain is 1 and the centre is whole, so small integers can be copied exactly.
    """

    centre: Reals
    gain: float
    whole: bool
    unit: bool
    order: NDArray[np.int64]


class Style(NamedTuple):
    """What a form asks of scaled bytes: an offset, or that each pair should sum to a byte."""

    bias: int
    paired: bool


class Codes(NamedTuple):
    """Row i of the frame lies within `errors[i]` of `scales[i] * values[i]`.

    An infinite error marks a row that has no useful copy. `squares[i]` is the sum of
    `values[i] ** 2`. Only the forms that multiply have scales and squares.
    """

    values: NDArray[Any]
    errors: NDArray[np.float32]
    scales: NDArray[np.float32]
    squares: NDArray[Any]


def _encoder(copy_row: Callable[..., float]) -> Callable[..., None]:
    """A kernel that copies each row into `work`, zero-padded to whole steps, for `copy_row`."""

    def encode(points: Points, frame: Frame, style: Style, codes: Codes, work: Reals) -> None:
        width = points.shape[1]
        for row in range(len(points)):
            size = length(points, row, frame.order) if frame.unit else 1.0
            if size == 0:  # a row without a direction
                codes.errors[row] = _blank(codes, row)
                continue
            shrink, whole = 1 / size, frame.whole
            for at in range(0, width - STEP + 1, STEP):
                values = convert(load(points, row * width + at, STEP), np.float64)
                whole = whole and to_bits(rounded(values) != values) == 0
                store(work, at, (values * shrink - load(frame.centre, at, STEP)) * frame.gain)
            for at in range(width - width % STEP, width):
                value = np.float64(points[row, at])
                whole = whole and np.rint(value) == value
                work[at] = (value * shrink - frame.centre[at]) * frame.gain
            codes.errors[row] = copy_row(work, whole, style, codes, row)

    return kernel(named(encode, copy_row))


@_encoder
@inlined
def to_scaled_bytes(work: Reals, whole: bool, style: Style, codes: Codes, row: int) -> float:
    """Bytes with a scale of the row's own. The error is a Euclidean distance.

    The scale is a least-squares fit, which leaves the error at right angles to the copy.
    """
    lean = 0.5 if whole else 0.0  # so that -128 fits as well as 127
    peaks, squares = splat(0.0, STEP), splat(0.0, STEP)
    for at in range(0, len(work), STEP):
        values = load(work, at, STEP)
        peaks = maximum(peaks, absolute(values + lean))
        squares = multiply_add(values, values, squares)
    peak, square = lane(greatest(peaks, 1), 0), total(squares)
    for at in range(0, len(work) * style.paired, STEP):
        peak = max(peak, lane(greatest(absolute(add_pairs(load(work, at, STEP)) + lean), 1), 0))
    if not square <= _FAR:
        return _blank(codes, row)
    if whole and peak < 128 and square < 2.0**31:
        for at in range(0, len(work), STEP):
            _put(codes.values, row, at, _as_bytes(load(work, at, STEP), style.bias))
        codes.scales[row], codes.squares[row] = 1, square
        return 0.0
    size = np.sqrt(square)
    step = max((peak + lean) / 127, size / _LONGEST_CODE, _TINY)

    misses, overlaps, squares = splat(0.0, STEP), splat(0.0, STEP), splat(0.0, STEP)
    for at in range(0, len(work), STEP):
        values = load(work, at, STEP) * (1 / step)
        code = rounded(values)
        misses = multiply_add(values - code, values - code, misses)
        overlaps = multiply_add(values - code, code, overlaps)
        squares = multiply_add(code, code, squares)
        _put(codes.values, row, at, _as_bytes(code, style.bias))
    codes.squares[row] = square = total(squares)
    codes.scales[row] = step * (1 + total(overlaps) / max(square, 1.0))
    return float(step * np.sqrt(total(misses)) + size * 2.0**-21 + _TINY)


@_encoder
@inlined
def to_bytes(work: Reals, whole: bool, style: Style, codes: Codes, row: int) -> float:
    """Unsigned bytes on the frame's scale, clipped. The error is a Manhattan distance."""
    misses = splat(0.0, STEP)
    for at in range(0, len(work), STEP):
        values = load(work, at, STEP)
        code = rounded(minimum(maximum(values, -128.0), 127.0))
        misses += absolute(values - code)
        _put(codes.values, row, at, _as_bytes(code, 128))
    miss = total(misses)
    return 0.0 if whole and miss == 0 else float(miss * (1 + 2.0**-22) + len(work) * 2.0**-40)


@_encoder
@inlined
def to_float32(work: Reals, whole: bool, style: Style, codes: Codes, row: int) -> float:
    """The error is a Euclidean distance. The Manhattan one is at most sqrt(width) times that."""
    squares = splat(0.0, STEP)
    for at in range(0, len(work), STEP):
        values = load(work, at, STEP)
        squares = multiply_add(values, values, squares)
        _put(codes.values, row, at, convert(values, np.float32))
    square = total(squares)
    if not square <= _FAR:
        return _blank(codes, row)
    if len(codes.scales):
        codes.scales[row], codes.squares[row] = 1, square
    return float(np.sqrt(square) * 2.0**-23 + _TINY)


@_encoder
@inlined
def to_float64(work: Reals, whole: bool, style: Style, codes: Codes, row: int) -> float:
    for at in range(0, len(work), STEP):
        _put(codes.values, row, at, load(work, at, STEP))
    return 0.0


@inlined
def _as_bytes(codes: Vector, bias: int) -> Vector:
    return convert(convert(codes, np.int32) + bias, np.int8)


@inlined
def _put(values: NDArray[Any], row: int, at: int, step: Vector) -> None:
    """Store as much of a step as lies within the row."""
    if at + STEP <= values.shape[1]:
        store(values, row * values.shape[1] + at, step)
    else:
        for index in range(values.shape[1] - at):
            values[row, at + index] = lane(step, index)


@inlined
def _blank(codes: Codes, row: int) -> float:
    for at in range(codes.values.shape[1]):
        codes.values[row, at] = 0
    if len(codes.scales):
        codes.scales[row] = codes.squares[row] = 0
    return np.inf
