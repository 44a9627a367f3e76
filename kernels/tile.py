"""The heart of a matrix product: four rows of its result, held in registers."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from .compiler import inlined, named
from .lanes import Vector, convert, load, multiply_add, prefetch_far
from .shuffles import join, repeat, stretch

HEIGHT = 4


class Window(NamedTuple):
    """A matrix within a larger one."""

    values: NDArray[Any]
    start: int
    stride: int


@inlined
def window(matrix: NDArray[Any], row: int, column: int) -> Window:
    return Window(matrix, row * matrix.shape[1] + column, matrix.shape[1])


@functools.cache
def tile_product(real: Any, width: int, turned: bool = False) -> Callable[..., Vector]:
    """For a tile `width` columns wide. A `turned` left factor is stored as its transpose."""
    lanes = HEIGHT * width

    def product(sums: Vector, left: Window, right: Window, depth: int, ahead: int) -> Vector:
        """`sums + left[:4, :depth] @ right[:depth, :width]`, with the rows end to end.

        Unless `ahead` is 0, the values of `right` that lie so much further on are fetched.
        """
        gap, step = (1, left.stride) if turned else (left.stride, 1)
        for k in range(depth):
            at = left.start + k * step
            factors = join(
                stretch(load(left.values, at, 1), width),
                stretch(load(left.values, at + gap, 1), width),
                stretch(load(left.values, at + 2 * gap, 1), width),
                stretch(load(left.values, at + 3 * gap, 1), width),
            )
            at = right.start + k * right.stride
            if ahead:
                prefetch_far(right.values, at + ahead)
            terms = convert(load(right.values, at, width), real)
            sums = multiply_add(repeat(terms, lanes), factors, sums)
        return sums

    return inlined(named(product, real, width, turned))
