"""CSR rows against a tile of outputs, with outputs in the lanes. Only stored values cost time.

Values are taken four at a time. Those past a row's end count as zeros, which saves a ragged loop.
"""

import functools
from typing import Any

import numpy as np

from ..compiler import inlined, named
from ..lanes import (
    Vector,
    convert,
    gather,
    lane,
    load,
    multiply_add,
    prefetch_far,
    splat,
    store,
    total,
    where,
)
from ..shuffles import join, load_some, stretch
from .arrays import (
    BLOCK,
    LEAN,
    OVERLAPS,
    PLACES,
    PULL,
    SCALED,
    SHIFT_SQUARED,
    Block,
    Form,
    Layer,
    Sparse,
)
from .blocks import tiling


@inlined
def _four(rows: Sparse, at: int, end: int, layer: Layer) -> tuple[Vector, Vector, Vector]:
    """Four scaled values, their products with the shift, and their columns."""
    x = convert(load_some(rows.values, at, end - at, BLOCK), np.float64)
    x = where(load(PLACES, 0, BLOCK) >= end - at, 0.0, x)
    columns = load_some(rows.columns, at, end - at, BLOCK)
    if layer.numbers[SCALED]:
        x = x * gather(layer.scale, columns)
        return x, x * gather(layer.shift, columns), columns
    return x, splat(0.0, BLOCK), columns


@inlined
def _touch(rows: Sparse, row: int) -> None:
    prefetch_far(rows.values, rows.starts[np.uint64(row)])
    prefetch_far(rows.columns, rows.starts[np.uint64(row)])


@functools.cache
def sparse_form(tile: int) -> Form:
    """The only overlap is a row's own, so the per-sample rule takes these rows one by one."""
    name, pairs, summed = f"sparse_{tile}", BLOCK * tile, tiling(tile)[2]

    def piece(function: Any) -> Any:
        return inlined(named(function, name))

    @piece
    def places(columns: Vector, layer: Layer, output: int) -> tuple[int, ...]:
        step = len(layer.weights) if tile > 1 else 1
        a, b, c, d = lane(columns, 0), lane(columns, 1), lane(columns, 2), lane(columns, 3)
        return a * step + output, b * step + output, c * step + output, d * step + output

    @piece
    def measure_row(
        rows: Sparse, row: int, ahead: int, layer: Layer, output: int
    ) -> tuple[Vector, float]:
        first, end = rows.starts[np.uint64(row)], rows.starts[np.uint64(row + 1)]
        lead, weights = rows.starts[np.uint64(ahead)] - first, layer.weights
        scores, squares, shifts = splat(0.0, pairs), splat(0.0, BLOCK), splat(0.0, BLOCK)
        for at in range(first, end, BLOCK):
            prefetch_far(rows.values, at + lead)
            prefetch_far(rows.columns, at + lead)
            x, shifted, columns = _four(rows, at, end, layer)
            a, b, c, d = places(columns, layer, output)
            found = join(
                load(weights, a, tile),
                load(weights, b, tile),
                load(weights, c, tile),
                load(weights, d, tile),
            )
            scores = multiply_add(found, stretch(x, pairs), scores)
            squares, shifts = multiply_add(x, x, squares), shifts + shifted
        score, length = summed(scores), total(squares)
        if layer.numbers[SCALED]:
            along, own = total(shifts), layer.numbers[SHIFT_SQUARED]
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
    def add(
        rows: Sparse, block: Block, layer: Layer, output: int, steps: tuple[Vector, ...]
    ) -> None:
        weights = layer.weights
        for i in range(block.size):
            row, step, shifts = block.rows[i], steps[i], splat(0.0, BLOCK)
            end = rows.starts[np.uint64(row + 1)]
            for at in range(rows.starts[np.uint64(row)], end, BLOCK):
                x, shifted, columns = _four(rows, at, end, layer)
                shifts += shifted
                for k, place in enumerate(places(columns, layer, output)):
                    store(
                        weights, place, multiply_add(step, lane(x, k), load(weights, place, tile))
                    )
            if layer.numbers[SCALED]:
                pull, lean = layer.state[PULL], layer.state[LEAN]
                store(pull, output, load(pull, output, tile) + step)
                store(lean, output, load(lean, output, tile) + step * total(shifts))

    return Form(name, tile, 1, measure, add, _touch)
