"""Weights for raw rows, to and from a layer that scales them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from .arrays import BIAS, FADE, LONGEST, PULL, SHIFT_SQUARED, TARGETS_SQUARED, Layer, Reals

_AT_ONCE = 512  # inputs, so that weights in either order are read from the cache


@inlined
def _dot(left: NDArray[Any], right: NDArray[Any]) -> float:
    """In float64. The length is a multiple of 4."""
    a = b = c = d = 0.0
    for j in range(len(left) // 4):
        a += np.float64(left[4 * j]) * right[4 * j]
        b += np.float64(left[4 * j + 1]) * right[4 * j + 1]
        c += np.float64(left[4 * j + 2]) * right[4 * j + 2]
        d += np.float64(left[4 * j + 3]) * right[4 * j + 3]
    return (a + b) + (c + d)


@kernel
def enter(coef: Reals, intercept: Reals, layer: Layer) -> None:
    """Give a layer the weights that score raw rows as `coef` and `intercept` do."""
    layer.numbers[FADE], layer.numbers[LONGEST], layer.numbers[TARGETS_SQUARED] = 1, 0, 0
    for k in range(len(layer.weights)):
        layer.state[BIAS, k], layer.state[PULL, k] = intercept[min(k, len(coef) - 1)], 0
    for first in range(0, coef.shape[1], _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        scale, shift = layer.scale[some], layer.shift[some]
        for k in range(len(layer.weights)):
            weights, given = layer.weights[k][some], coef[min(k, len(coef) - 1)][some]
            for j in range(len(given)):
                weights[j] = given[j] / scale[j]
            layer.state[BIAS, k] -= _dot(weights, shift)


@kernel
def leave(layer: Layer, coef: Reals, intercept: Reals) -> bool:
    """The inverse of `enter`. Returns whether all is finite."""
    finite, fade = True, layer.numbers[FADE]
    for k in range(len(coef)):
        pulled = fade * layer.state[PULL, k] * layer.numbers[SHIFT_SQUARED]
        intercept[k] = layer.state[BIAS, k] + pulled
    for first in range(0, coef.shape[1], _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        scale, shift = layer.scale[some], layer.shift[some]
        for k in range(len(coef)):
            weights, pull, raw = layer.weights[k][some], layer.state[PULL, k], coef[k][some]
            for j in range(len(raw)):
                raw[j] = fade * (weights[j] + pull * shift[j]) * scale[j]
            intercept[k] += fade * _dot(weights, shift)
            finite &= math.isfinite(intercept[k])
    return finite
