"""The chance that a unit turns off, sigmoid(-logit), in 16-bit lanes and with a known error."""

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined
from ..lanes import WIDE, Vector, look_up, multiply_high, view

LOGIT_LIMIT = 9.0
"""int16 logits span plus and minus this."""

LOGIT_SCALE = 32768 / LOGIT_LIMIT

SIGMOID_ERROR = 11 if WIDE else 18
"""The largest error of `chance_off`, in 65536ths, for any real logit that rounds down (or
saturates) to its argument. A test checks every argument."""


def _fit_parabolas() -> tuple[NDArray[np.uint16], NDArray[np.uint16], NDArray[np.int16]]:
    """For each value of a logit's top 5 bits, a parabola through three points of the sigmoid."""
    left = (np.arange(32, dtype=np.uint16) << 11).view(np.int16).astype(np.float64)
    nodes = np.array([0.067, 0.5, 0.933])  # Chebyshev's, which spread the error evenly
    logits = (left + 2048 * nodes[:, None] + 0.5) / LOGIT_SCALE
    low, middle, high = np.minimum(65536 / (1 + np.exp(logits)), 65531)
    bend = (2 * middle - low - high) / (2 * 0.433**2)
    slope = (low - high) / 0.866 - bend
    height = middle + slope / 2 + bend / 4
    # The kernel multiplies the bend by the whole logit, so the slope makes up for its top bits.
    bend = np.rint(32 * bend)
    slope = np.rint(slope - bend * left / 65536 + 0.5) % 65536
    return np.rint(height - 0.5).astype(np.uint16), slope.astype(np.uint16), bend.astype(np.int16)


_HEIGHT, _SLOPE, _BEND = _fit_parabolas()


@inlined
def _by_table(logits: Vector) -> Vector:
    piece, fraction = view(logits, np.uint16) >> 11, view(logits, np.uint16) << 5
    bend = view(multiply_high(logits, look_up(_BEND, piece)), np.uint16)
    return look_up(_HEIGHT, piece) - multiply_high(fraction, look_up(_SLOPE, piece) + bend)


@inlined
def _by_polynomial(logits: Vector) -> Vector:
    negative = view(logits >> 15, np.uint16)
    size = (view(logits, np.uint16) ^ negative) << 1  # |logit| / LOGIT_LIMIT, in 65536ths

    # A quartic fits the 16th root of sigmoid(-|logit|) far better than it fits the sigmoid.
    root = 61253 - multiply_high(size, 26018)
    root = 42518 - multiply_high(size, root)
    root = 17470 + multiply_high(size, root)
    root = 62756 - multiply_high(size, root)
    root = multiply_high(root, root)
    root = multiply_high(root, root)
    root = multiply_high(root, root)
    return multiply_high(root, root) ^ negative


chance_off = _by_table if WIDE else _by_polynomial
