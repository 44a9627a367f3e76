"""Values encoded by tuning curves or by harmonics."""

import math

from ..compiler import inlined, kernel
from ..elementary import exp_minus
from ..lanes import Vector, lane, multiply_add, splat, store, where
from ..shuffles import load_some
from .arrays import Reals

_LANES = 8


@kernel
def gaussians(points: Reals, centers: Reals, factors: Reals, values: Reals) -> None:
    """`values[i, b] = exp(-|factors * (points[i] - centers[:, b])|^2)`, or NaN for a bad point."""
    count, size = centers.shape[1], values.size
    for i in range(len(points)):
        for first in range(0, count, _LANES):
            square = splat(0.0, _LANES)
            for axis in range(len(centers)):
                gap = (
                    load_some(centers, axis * count + first, count - first, _LANES) - points[i, axis]
                ) * factors[axis]
                square = multiply_add(gap, gap, square + (points[i, axis] - points[i, axis]))
            _store_clipped(values, i * count + first, square)  # the next row mends any overrun
    for at in range(0, size, _LANES):
        square = load_some(values, at, size - at, _LANES)
        _store_clipped(values, at, where(square >= 0.0, exp_minus(square), square))


@inlined
def _store_clipped(values: Reals, at: int, vector: Vector) -> None:
    if at + _LANES <= values.size:
        store(values, at, vector)
    else:
        for k in range(values.size - at):
            store(values, at + k, splat(lane(vector, k), 1))


@kernel
def harmonics(cosines: Reals, sines: Reals, values: Reals) -> None:
    """From the cosines and sines (samples, inputs) of angles, those of their multiples."""
    count = (values.shape[1] - 1) // (2 * cosines.shape[1])
    for i in range(len(values)):
        values[i, 0] = math.sqrt(0.5)
        for axis in range(cosines.shape[1]):
            row, turn = values[i, 1 + 2 * count * axis :], complex(cosines[i, axis], sines[i, axis])
            point = turn
            for k in range(count):
                row[2 * k], row[2 * k + 1] = point.real, point.imag
                point *= turn
