"""Copies of rows that hold only two values, at one bit a value."""

from typing import NamedTuple

import numpy as np

from ..compiler import kernel
from ..lanes import LANES, convert, load, to_bits
from .encode import Codes, Reals, Style
from .exact import Points


class TwoValues(NamedTuple):
    low: float
    high: float


@kernel
def to_single_bits(points: Points, two: TwoValues, style: Style, codes: Codes, work: Reals) -> None:
    """An encoder that sets a bit for each value but the high one. Other rows have no copy."""
    width, per_word = points.shape[1], 8 * codes.values.itemsize
    for row in range(len(points)):
        words, others = codes.values[row], np.int64(0)
        words[:] = 0
        for at in range(0, width - LANES + 1, LANES):
            values = convert(load(points, row * width + at, LANES), np.float64)
            bits = np.int64(to_bits(values != two.high))
            others |= bits & np.int64(to_bits(values != two.low))
            words[np.uint64(at) // np.uint64(per_word)] |= bits << (at & per_word - 1)
        for at in range(width - width % LANES, width):
            value = np.float64(points[row, at])
            others |= (value != two.high) & (value != two.low)
            words[at // per_word] |= np.int64(value != two.high) << (at & per_word - 1)
        codes.errors[row] = np.inf if others else 0
