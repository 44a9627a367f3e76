"""Matrix products that skip the zeros of their left factor, as most states of a layer are.

Each output adds its terms in order, so no result depends on a panel's width or a skipped zero.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel, named
from ..lanes import (
    WIDE,
    convert,
    count_bits,
    load,
    lowest_bit,
    multiply_add,
    splat,
    stack_array,
    store,
    to_bits,
    total,
)
from ..pages import Span
from ..shuffles import load_rows, store_rows, stretch, transposed
from ..tile import HEIGHT, Window, tile_product

STRIP = 64
"""The most terms in one product. Their zeros fit in a word, and their panel in the L1 cache."""

SIDE = ZERO + STRIP
"""`STRIP` as an argument. A literal would make Numba compile the callee again."""

_ROWS = 256
_FULL = 0.6  # the share of values above which skipping the zeros does not pay
_EDGE = 16 if WIDE else 8  # of a square that is transposed in registers
_SQUARE = _EDGE * _EDGE


class _Pattern(NamedTuple):
    """The rows of a block that hold more than zeros, and a bit for each value that is not one."""

    rows: NDArray[np.int64]
    bits: NDArray[np.uint64]


@inlined
def _find(pattern: _Pattern, left: Window, first: int, last: int, depth: int) -> int:
    """Found ahead and without branches, the zeros cost the products fewer mispredictions."""
    count, in_use = ZERO, ~np.uint64(0) >> np.uint64(STRIP - depth)
    for row in range(first, last):
        bits = to_bits(load(left.values, left.start + row * left.stride, STRIP) != 0) & in_use
        pattern.rows[count], pattern.bits[count] = row, bits
        count += bits != 0
    return count


@inlined
def _full_rows(pattern: _Pattern, count: int, first: int, depth: int) -> int:
    """How many of a block's first rows, in fours, are mostly not zeros."""
    full = ZERO
    while full + 4 <= count and pattern.rows[full + 3] == first + full + 3:
        if total(count_bits(load(pattern.bits, full, 4))) < _FULL * 4 * depth:
            break
        full += 4
    return full


def _panel(real: Any, width: int) -> Callable[..., None]:
    def add(out: Window, left: Window, right: Window, pattern: _Pattern, column: int) -> None:
        for entry in range(pattern.rows.size):
            row, bits, sums = pattern.rows[entry], pattern.bits[entry], splat(real(0), width)
            while True:
                k = lowest_bit(bits)
                factor = load(left.values, left.start + row * left.stride + k, 1)
                terms = load(right.values, right.start + k * right.stride + column, width)
                sums = multiply_add(convert(terms, real), stretch(factor, width), sums)
                if not (bits := bits & (bits - np.uint64(1))):
                    break
            at = out.start + row * out.stride + column
            store(out.values, at, load(out.values, at, width) + sums)

    return inlined(named(add, real, width))


def _tile(real: Any) -> Callable[..., None]:
    width = (256 if WIDE else 64) // np.dtype(real).itemsize
    lanes, product = HEIGHT * width, tile_product(real, width)

    def add(out: Window, left: Window, right: Window, rows: Span, depth: int, columns: int) -> None:
        """Where there is little to skip, each load of `right` serves four rows."""
        for column in range(0, columns, width):
            panel = Window(right.values, right.start + column, right.stride)
            for row in range(rows[0], rows[1], HEIGHT):
                factors = Window(left.values, left.start + row * left.stride, left.stride)
                # The tiles of a panel take turns to fetch the lines of the next strip.
                ahead = STRIP * right.stride + row * HEIGHT % width
                sums = product(splat(real(0), lanes), factors, panel, depth, ahead)
                at = out.start + row * out.stride + column
                sums += load_rows(out.values, at, out.stride, width, lanes)
                store_rows(out.values, at, out.stride, width, sums)

    return inlined(named(add, real, "tile"))


def _product(real: Any) -> Callable[..., None]:
    width = (512 if WIDE else 256) // np.dtype(real).itemsize  # eight registers of sums
    narrow = min(width, STRIP)
    add_tiles, add_wide = _tile(real), _panel(real, width)
    add_narrow = add_wide if narrow == width else _panel(real, narrow)

    def add(out: Window, left: Window, right: Window, rows: int, depth: int, columns: int) -> None:
        """`out[:rows, :columns] += left[:rows, :depth] @ right[:depth, :columns]`.

        `depth` is from 1 to `STRIP`, `columns` is a multiple of that, and `right` is float32.
        """
        pattern = _Pattern(stack_array(_ROWS, np.int64), stack_array(_ROWS, np.uint64))
        for first in range(0, rows, _ROWS):
            count = _find(pattern, left, first, min(first + _ROWS, rows), depth)
            full = _full_rows(pattern, count, first, depth)
            add_tiles(out, left, right, (first, first + full), depth, columns)
            rest = _Pattern(pattern.rows[full:count], pattern.bits[full:count])
            for column in range(0, columns - width + 1, width):
                add_wide(out, left, right, rest, column)
            if columns % width:
                add_narrow(out, left, right, rest, columns - narrow)

    return kernel(named(add, real))


add_product, add_product_in_float64 = _product(np.float32), _product(np.float64)


@kernel
def transpose(out: NDArray[np.float32], source: Window, rows: int) -> None:
    """Turn `rows` rows of `STRIP` values, and up to 15 more, into the first columns of `out`."""
    for row in range(0, rows, _EDGE):
        for column in range(0, STRIP, _EDGE):
            at = source.start + row * source.stride + column
            square = transposed(load_rows(source.values, at, source.stride, _EDGE, _SQUARE))
            store_rows(out, column * STRIP + row, STRIP, _EDGE, square)
