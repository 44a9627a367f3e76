"""The loss of predicting each unit from the others, once its logit is known."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import kernel
from ..elementary import exp_minus, log
from ..lanes import absolute, convert, load, maximum, multiply_add, splat, store, total, where

WIDTH = 16
"""Rows are a multiple of this long, and at most 1,000 times: a lane's product must not overflow."""


@kernel
def to_residuals(
    logits: NDArray[Any], signs: NDArray[np.int8], weights: NDArray[np.float64]
) -> float:
    """Turn `logits` (rows, units) into the slopes of the weighted loss, and return that loss.

    `signs` is 1 where a unit is on, -1 where it is off, and 0 where it does not count.
    """
    losses = splat(0.0, WIDTH)
    for row in range(len(logits)):
        linear, product = splat(0.0, WIDTH), splat(1.0, WIDTH)
        for unit in range(0, logits.shape[1], WIDTH):
            sign = convert(load(signs[row], unit, WIDTH), np.float64)
            margin = convert(load(logits[row], unit, WIDTH), np.float64) * sign
            odds = exp_minus(absolute(margin)) * absolute(sign)
            linear += maximum(0.0 - margin, 0.0)
            product = multiply_add(product, odds, product)
            wrong = where(margin <= 0.0, 1.0, odds) / (odds + 1.0)
            store(logits[row], unit, convert(wrong * sign * -weights[row], logits.dtype))
        losses = multiply_add(linear + log(product), weights[row], losses)
    return float(total(losses))
