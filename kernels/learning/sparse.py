"""CSR rows against a tile of outputs, with outputs in the lanes. Only stored values cost time."""

import functools
from typing import Any

import numpy as np

from ..compiler import inlined, named
from ..lanes import (
    Vector,
    convert,
    lane,
    load,
    multiply_add,
    prefetch,
    prefetch_far,
    splat,
    store,
    total,
    where,
)
from ..shuffles import join, load_some, stacked, stretch
from .arrays import (
    BLOCK,
    LEAN,
    OVERLAPS,
    PLACES,
    PULL,
    SHIFT_SQUARED,
    Block,
    Form,
    Layer,
    Picks,
    Sparse,
)
from .blocks import picked


@inlined
def _whole_four(rows: Sparse, at: int) -> tuple[Vector, Picks]:
    columns = rows.columns
    a, b = columns[np.uint64(at)], columns[np.uint64(at + 1)]
    c, d = columns[np.uint64(at + 2)], columns[np.uint64(at + 3)]
    return convert(load(rows.values, at, BLOCK), np.float64), (a, b, c, d)


@inlined
def _last_four(rows: Sparse, at: int, end: int) -> tuple[Vector, Picks]:
    """Values past the row's end count as zeros, which saves a ragged loop."""
    x = convert(load_some(rows.values, at, end - at, BLOCK), np.float64)
    some = load_some(rows.columns, at, end - at, BLOCK)
    columns = lane(some, 0), lane(some, 1), lane(some, 2), lane(some, 3)
    return where(load(PLACES, 0, BLOCK) >= end - at, 0.0, x), columns


@inlined
def _bounds(rows: Sparse, row: int) -> tuple[int, int, int]:
    """Where a row starts, where its whole fours end, and where it ends."""
    first, end = rows.starts[np.uint64(row)], rows.starts[np.uint64(row + 1)]
    return first, end - ((end - first) & (BLOCK - 1)), end


@inlined
def _touch(rows: Sparse, row: int) -> None:
    prefetch_far(rows.values, rows.starts[np.uint64(row)])
    prefetch_far(rows.columns, rows.starts[np.uint64(row)])


@functools.cache
def sparse_form(tile: int, scaled: bool) -> Form:
    """The only overlap is a row's own, so the per-sample rule takes these rows one by one."""
    name, pairs = f"sparse_{tile}_{scaled}", BLOCK * tile

    def piece(function: Any) -> Any:
        return inlined(named(function, name))

    @piece
    def place(layer: Layer, column: int, output: int) -> int:
        return column * (len(layer.weights) if tile > 1 else 1) + output

    @piece
    def weights_at(layer: Layer, column: int, output: int) -> Vector:
        return load(layer.weights, place(layer, column, output), tile)

    @piece
    def measure_four(x: Vector, columns: Picks, layer: Layer, output: int, sums: Any) -> Any:
        (scores, squares, shifts), (a, b, c, d) = sums, columns
        if scaled:
            x = x * picked(layer.scale, columns)
            shifts = multiply_add(x, picked(layer.shift, columns), shifts)
        first, second = weights_at(layer, a, output), weights_at(layer, b, output)
        found = join(first, second, weights_at(layer, c, output), weights_at(layer, d, output))
        return multiply_add(found, stretch(x, pairs), scores), multiply_add(x, x, squares), shifts

    @piece
    def measure_row(
        rows: Sparse, row: int, ahead: int, layer: Layer, output: int
    ) -> tuple[Vector, float]:
        first, whole, end = _bounds(rows, row)
        lead = rows.starts[np.uint64(ahead)] - first
        sums = splat(0.0, pairs), splat(0.0, BLOCK), splat(0.0, BLOCK)
        x, columns = _last_four(rows, whole, end)
        sums = measure_four(x, columns, layer, output, sums)
        for at in range(first, whole, BLOCK):
            prefetch(rows.values, at + lead)
            prefetch(rows.columns, at + lead)
            x, columns = _whole_four(rows, at)
            sums = measure_four(x, columns, layer, output, sums)
        score, length = stacked(sums[0], tile), total(sums[1])
        if scaled:
            along, own = total(sums[2]), layer.numbers[SHIFT_SQUARED]
            length += 2 * along + own
            score += load(layer.state[PULL], output, tile) * (along + own)
            score += load(layer.state[LEAN], output, tile)
        return score, length

    @piece
    def measure(rows: Sparse, block: Block, layer: Layer, output: int) -> tuple[Vector, Vector]:
        a = b = c = d = splat(0.0, tile)
        length = 0.0
        for i in range(block.size - 1, -1, -1):
            b, c, d = a, b, c
            a, length = measure_row(rows, block.rows[i], block.ahead[i], layer, output)
        return join(a, b, c, d), splat(length, OVERLAPS)

    @piece
    def add_one(x: float, column: int, layer: Layer, output: int, step: Vector) -> None:
        weights = multiply_add(step, x, weights_at(layer, column, output))
        store(layer.weights, place(layer, column, output), weights)

    @piece
    def add_four(x: Vector, columns: Picks, layer: Layer, output: int, step: Vector) -> Vector:
        """Gives the products with the shift."""
        if scaled:
            x = x * picked(layer.scale, columns)
        add_one(lane(x, 0), columns[0], layer, output, step)
        add_one(lane(x, 1), columns[1], layer, output, step)
        add_one(lane(x, 2), columns[2], layer, output, step)
        add_one(lane(x, 3), columns[3], layer, output, step)
        return x * picked(layer.shift, columns) if scaled else x

    @piece
    def add(
        rows: Sparse, block: Block, layer: Layer, output: int, steps: tuple[Vector, ...]
    ) -> None:
        for i in range(block.size):
            first, whole, end = _bounds(rows, block.rows[i])
            x, columns = _last_four(rows, whole, end)
            shifts = add_four(x, columns, layer, output, steps[i])
            for at in range(first, whole, BLOCK):
                x, columns = _whole_four(rows, at)
                shifts += add_four(x, columns, layer, output, steps[i])
            if scaled:
                pull, lean = layer.state[PULL], layer.state[LEAN]
                store(pull, output, load(pull, output, tile) + steps[i])
                store(lean, output, load(lean, output, tile) + steps[i] * total(shifts))

    return Form(name, tile, 1, measure, add, _touch)
