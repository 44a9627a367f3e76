"""Values encoded by tuning curves or by harmonics."""

import math

from ..compiler import kernel
from ..elementary import exp_minus
from ..lanes import multiply_add, where
from ..shuffles import load_some, store_some
from .arrays import Reals

_LANES = 8


@kernel
def gaussians(points: Reals, centers: Reals, factors: Reals, values: Reals) -> None:
    """`values[i, b] = exp(-|factors * (points[i] - centers[:, b])|^2)`, or NaN for a bad point."""
    count, size = centers.shape[1], values.size
    # Last to first, since a row's last vector runs on into the next row.
    for first in range((count - 1) // _LANES * _LANES, -1, -_LANES):
        leading = load_some(centers, first, count - first, _LANES)
        for i in range(len(points)):
            gap = (leading - points[i, 0]) * factors[0]
            square = multiply_add(gap, gap, points[i, 0] - points[i, 0])
            for axis in range(1, len(centers)):
                gap = load_some(centers, axis * count + first, count - first, _LANES)
                gap = (gap - points[i, axis]) * factors[axis]
                square = multiply_add(gap, gap, square + (points[i, axis] - points[i, axis]))
            at = i * count + first
            store_some(values, at, size - at, square, _LANES)
    for at in range(0, size, _LANES):
        square = load_some(values, at, size - at, _LANES)
        store_some(values, at, size - at, where(square >= 0.0, exp_minus(square), square), _LANES)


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
