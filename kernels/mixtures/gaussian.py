"""Gaussian components, in float64.

Every square is of a difference from a component's own centre, so no shift of the data cancels.
The densities have rows in the lanes. The sums have features there, and skip rows with no share.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler import ZERO, inlined, named
from ..lanes import (
    WIDE,
    Vector,
    convert,
    load,
    lowest_bit,
    multiply_add,
    prefetch_far,
    splat,
    stack_array,
    store,
    to_bits,
)
from ..learning.arrays import Dense, Reals
from ..pages import Span
from ..shuffles import load_rows, load_some, stacked, store_rows, transposed
from ..tile import HEIGHT, Window, tile_product, window
from .posterior import BLOCK, Family

_PANEL = 32  # rows that are scored together
_STRIP = 16 if WIDE else 8  # the width of a tile
_TILE = HEIGHT * _STRIP
_SQUARE = 16


class Gaussians(NamedTuple):
    """Features are padded with zeros to a multiple of the family's lanes."""

    offsets: Reals  # the log-density at the mean, with the log of the component's weight
    means: Reals
    # What turns a difference from the mean into unit noise: a row of reciprocal deviations for each
    # component, or a lower triangular matrix.
    whiteners: Reals
    pivots: Reals  # the sums are of differences from these
    # Empty, or an origin and then one matrix that whitens for all components. The means are then
    # whitened too, and each component's own whiteners are ones.
    shared: Reals


def lanes_for(width: int) -> int:
    return 4 if width <= 4 else 8 if width <= 8 else 16


def scratch_size(padded: int) -> int:
    """The block's rows in float64, and two more arrays of that size."""
    return 3 * BLOCK * padded


@inlined
def _turn_panel(scratch: Reals, first: int, padded: int) -> int:
    """Lay some rows out as (features, `_PANEL`), and say where they are."""
    turned = BLOCK * padded
    for row in range(0, _PANEL, 4):
        for j in range(0, padded, 4):
            square = load_rows(scratch, (first + row) * padded + j, padded, 4, _SQUARE)
            store_rows(scratch, turned + j * _PANEL + row, _PANEL, 4, transposed(square))
    return turned


@inlined
def _diagonal_squares(
    gaussians: Gaussians, k: int, width: int, scratch: Reals, turned: int, out: Reals
) -> None:
    means, whiteners, squares = gaussians.means[k], gaussians.whiteners[k], splat(0.0, _PANEL)
    for j in range(width):
        noise = (load(scratch, turned + j * _PANEL, _PANEL) - means[j]) * whiteners[j]
        squares = multiply_add(noise, noise, squares)
    store(out, 0, squares)


_whiten = tile_product(np.float64, _STRIP)


@inlined
def _gaps_from(origin: Reals, width: int, scratch: Reals, turned: int) -> int:
    gaps = turned + BLOCK * len(origin)
    for j in range(width):
        store(scratch, gaps + j * _PANEL, load(scratch, turned + j * _PANEL, _PANEL) - origin[j])
    return gaps


@inlined
def _noise(whitener: Window, i: int, width: int, scratch: Reals, gaps: int) -> Vector:
    """Four whitened features, from the i-th on, of a strip of rows."""
    rows = Window(whitener.values, whitener.start + i * whitener.stride, whitener.stride)
    depth = min(i + HEIGHT, width)
    return _whiten(splat(0.0, _TILE), rows, Window(scratch, gaps, _PANEL), depth, ZERO)


@inlined
def _whiten_panel(shared: Reals, width: int, scratch: Reals, turned: int) -> None:
    gaps = _gaps_from(shared[0], width, scratch, turned)
    for i in range(0, width, HEIGHT):
        for row in range(0, _PANEL, _STRIP):
            noise = _noise(window(shared, 1, 0), i, width, scratch, gaps + row)
            store_rows(scratch, turned + i * _PANEL + row, _PANEL, _STRIP, noise)


@inlined
def _full_squares(
    gaussians: Gaussians, k: int, width: int, scratch: Reals, turned: int, out: Reals
) -> None:
    padded = gaussians.means.shape[1]
    gaps = _gaps_from(gaussians.means[k], width, scratch, turned)
    store(out, 0, splat(0.0, _PANEL))
    whitener = Window(gaussians.whiteners[k], ZERO, padded)
    for i in range(0, width, HEIGHT):
        for row in range(0, _PANEL, _STRIP):
            noise = _noise(whitener, i, width, scratch, gaps + row)
            store(out, row, load(out, row, _STRIP) + stacked(noise * noise, _STRIP))


@inlined
def _list_sharers(shares: Reals, count: int, rows: Any) -> int:
    """List the rows of a block that have a share, and count them."""
    found = ZERO
    for first in range(0, count, 64):
        bits = to_bits(load(shares, first, 64) != 0.0)
        bits &= ~np.uint64(0) >> np.uint64(max(0, first + 64 - count))
        while bits:
            rows[np.uint64(found)] = first + lowest_bit(bits)
            found, bits = found + 1, bits & (bits - np.uint64(1))
    return found


def _diagonal_adder(lanes: int) -> Callable[..., None]:
    def add(
        sharers: Any, shares: Reals, pivots: Reals, width: int, scratch: Reals, sums: Reals
    ) -> None:
        """`sums` is (2, features): the weighted differences, and their squares."""
        padded = len(pivots)
        for j in range(0, padded, lanes):
            pivot, firsts, seconds = load(pivots, j, lanes), splat(0.0, lanes), splat(0.0, lanes)
            for row in sharers:
                gap = load(scratch, row * padded + j, lanes) - pivot
                weighted = gap * shares[row]
                firsts, seconds = firsts + weighted, multiply_add(weighted, gap, seconds)
            store(sums, j, load(sums, j, lanes) + firsts)
            store(sums, padded + j, load(sums, padded + j, lanes) + seconds)

    return inlined(named(add, "diagonal", lanes))


def _full_adder(lanes: int) -> Callable[..., None]:
    strip = min(lanes, _STRIP)
    tile, product = HEIGHT * strip, tile_product(np.float64, strip, turned=True)

    def add(
        sharers: Any, shares: Reals, pivots: Reals, width: int, scratch: Reals, sums: Reals
    ) -> None:
        """`sums` is (1 + features, features): the differences, then their products' triangle."""
        padded, depth = len(pivots), len(sharers)
        # Each strip of features lies on its own, so that a tile reads both factors in order.
        gaps, weighted = BLOCK * padded, 2 * BLOCK * padded
        for j in range(0, width, strip):
            pivot, firsts = load(pivots, j, strip), splat(0.0, strip)
            for place, row in enumerate(sharers):
                gap = load(scratch, row * padded + j, strip) - pivot
                store(scratch, gaps + j * depth + place * strip, gap)
                store(scratch, weighted + j * depth + place * strip, gap * shares[row])
                firsts += gap * shares[row]
            store(sums, j, load(sums, j, strip) + firsts)
        for i in range(0, width, HEIGHT):
            left = Window(scratch, weighted + i // strip * strip * depth + i % strip, strip)
            for j in range(0, i + 1, strip):
                right, at = Window(scratch, gaps + j * depth, strip), (1 + i) * padded + j
                products = product(splat(0.0, tile), left, right, depth, ZERO)
                store_rows(
                    sums, at, padded, strip, products + load_rows(sums, at, padded, strip, tile)
                )

    return inlined(named(add, "full", lanes))


@functools.cache
def gaussian_family(full: bool, lanes: int) -> Family:
    """`full` says which sums it makes, and whether whiteners may be matrices."""
    name = f"gaussian_{'full' if full else 'diagonal'}_{lanes}"
    add_component = (_full_adder if full else _diagonal_adder)(lanes)

    def score(rows: Dense, block: Span, gaussians: Gaussians, scratch: Reals, table: Reals) -> None:
        width, padded, count = rows.width, gaussians.means.shape[1], block[1] - block[0]
        for first in range(0, count, _PANEL):
            for row in range(first, min(first + _PANEL, count)):
                for j in range(0, width, lanes):
                    at = (block[0] + row) * width + j
                    for ahead in range(0, lanes, 8):
                        prefetch_far(rows.values, at + 2 * _PANEL * width + ahead)
                    values = load_some(rows.values, at, width - j, lanes)
                    store(scratch, row * padded + j, convert(values, np.float64))
            turned = _turn_panel(scratch, first, padded)
            if full and len(gaussians.shared):
                _whiten_panel(gaussians.shared, width, scratch, turned)
            for k, offset in enumerate(gaussians.offsets):
                out = table[k * BLOCK + first :]
                if full and gaussians.whiteners.shape[1] > padded:
                    _full_squares(gaussians, k, width, scratch, turned, out)
                else:
                    _diagonal_squares(gaussians, k, width, scratch, turned, out)
                store(out, 0, multiply_add(load(out, 0, _PANEL), -0.5, offset))

    def add(
        rows: Dense, block: Span, gaussians: Gaussians, scratch: Reals, table: Reals, sums: Reals
    ) -> None:
        listed, padded = stack_array(BLOCK, np.uint32), gaussians.means.shape[1]
        size = padded * (1 + padded if full else 2)
        for k in range(len(gaussians.offsets)):
            shares, own = table[k * BLOCK :], sums[k * size :]
            sharers = listed[: _list_sharers(shares, block[1] - block[0], listed)]
            if len(sharers):
                add_component(sharers, shares, gaussians.pivots[k], rows.width, scratch, own)

    return Family(name, inlined(named(score, name)), inlined(named(add, name)))
