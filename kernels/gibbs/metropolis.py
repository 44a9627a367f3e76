"""The annealer's rule: flip a unit if that costs less than T times an exponential variable.

It is approximate, and never used to sample. Only the threshold depends on T, so the weights are
packed once.
"""

import math
from typing import Any

import numpy as np

from ..compiler import inlined
from ..lanes import Vector, convert, maximum, minimum, multiply_high, to_bits, view

LONGEST_THRESHOLD = 16 * math.log(2)
"""-log(U) at the smallest 16-bit uniform."""


@inlined
def flips(logits: Vector, uniforms: Vector, state: Any, chill: tuple[int, int, int]) -> Any:
    """Bits for the lanes that flip.

    `chill` holds the bits to drop from a logit, and then on that scale T * LONGEST_THRESHOLD and a
    toll that each flip pays.
    """
    shift, longest, toll = chill
    # A float's bits are its logarithm, to within 0.06.
    bits = view(convert(convert(uniforms | 1, np.int32), np.float32), np.int32)
    exponential = 0xEFFF - convert(bits >> 11, np.uint16)
    threshold = view(multiply_high(exponential, longest), np.int16) - toll
    logit = convert(minimum(maximum(logits >> shift, -32768), 32767), np.int16)
    stays_on, stays_off = to_bits(logit >= threshold), to_bits(logit <= 0 - threshold)
    return np.uint32(~(state & stays_on | ~state & stays_off))
