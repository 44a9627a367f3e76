"""The order of the samples.

A shuffle is a Feistel network on the positions. Any stretch of any epoch can be had without the
rest, and 100 million samples need no table.
"""

import numpy as np

from ..compiler import ZERO, inlined, kernel
from ..lanes import Vector, convert, load, splat, store, to_bits, where
from ..pages import Span
from .arrays import Order

SPARE = 128
_LANES = 16
_COUNTING = np.arange(_LANES, dtype=np.uint32)
_GOLDEN = 0x9E3779B9

MOST_SAMPLES = 2**31


@inlined
def _scrambled(x: Vector) -> Vector:
    x = (x ^ (x >> 16)) * 0x7FEB352D
    return (x ^ (x >> 15)) * 0x846CA68B


@inlined
def _permuted(x: Vector, key: Vector, low_bits: int, highs: int) -> Vector:
    """A one-to-one map of the numbers below `highs << low_bits`. Few bits mix slowly."""
    high, low, mask = x >> low_bits, x, (1 << low_bits) - 1
    for _ in range(4 if low_bits > 4 else 12):
        key += _GOLDEN
        low = (low + (_scrambled(high + key) >> 16)) & mask
        high += ((_scrambled(low - key) >> 16) * highs) >> 16
        high = where(high >= highs, high - highs, high)
    return (high << low_bits) | low


@kernel
def arrange(order: Order, samples: int, seed: int, epochs: Span, positions: Span) -> None:
    """List the samples at these positions of each epoch, in their own order if `seed` is negative.

    `SPARE` zeros follow them, for the kernels to look ahead into.
    """
    low_bits = ZERO
    while 1 << 2 * low_bits < samples:
        low_bits += 1
    highs, count = ((samples - 1) >> low_bits) + 1, positions[1] - positions[0]
    for epoch in range(epochs[0], epochs[1]):
        key = _scrambled(_scrambled(splat(np.uint32(seed), _LANES)) + epoch) ^ (seed >> 32)
        for start in range(0, count, _LANES):
            x = load(_COUNTING, 0, _LANES) + (positions[0] + start)
            x = where(x >= samples, 0, x)
            if seed >= 0:
                x = _permuted(x, key, low_bits, highs)
                while to_bits(x >= samples):  # going on round its cycle leads back inside
                    x = where(x >= samples, _permuted(x, key, low_bits, highs), x)
            store(order, (epoch - epochs[0]) * count + start, convert(x, np.int64))
    store(order, (epochs[1] - epochs[0]) * count, splat(np.int64(0), SPARE))
