"""Dense rows against a tile of outputs, with inputs in the lanes.

Rows are read where they lie. The last vector of a row runs on into the next, and meets zeros there.
"""

import functools
from typing import Any

import numpy as np

from ..compiler import inlined, named
from ..lanes import WIDE, Vector, convert, load, multiply_add, prefetch_far, splat
from ..shuffles import join, load_rows, load_some, part, repeat, store_rows, stretch, totals
from .arrays import BLOCK, PADDING, Block, Dense, Form, Layer


@inlined
def _touch(rows: Dense, row: int) -> None:
    prefetch_far(rows.values, row * rows.width)
    prefetch_far(rows.values, row * rows.width + min(rows.width, PADDING) // 2)
    prefetch_far(rows.values, row * rows.width + min(rows.width, PADDING) - 1)


@functools.cache
def dense_form(stored: type[Any], real: type[Any], outputs: int, scaled: bool, short: bool) -> Form:
    """For rows of type `stored` and weights of type `real`.

    Only `scaled` rows have overlaps. `short` ones fit in `PADDING`, and need no loop.
    """
    name = f"{stored.__name__}_{real.__name__}_{outputs}_{scaled}_{short}"
    lanes = (64 if WIDE else 32) // np.dtype(real).itemsize
    tile, pairs = outputs * lanes, BLOCK * outputs
    block_lanes, pair_lanes = BLOCK * lanes, pairs * lanes

    def piece(function: Any) -> Any:
        return inlined(named(function, name))

    @piece
    def read(rows: Dense, row: int, layer: Layer, at: int) -> Vector:
        x = convert(load_some(rows.values, row * rows.width + at, rows.width - at, lanes), real)
        if scaled:
            x = multiply_add(x, load(layer.scale, at, lanes), load(layer.shift, at, lanes))
        return x

    @piece
    def read_block(
        rows: Dense, block: Block, layer: Layer, at: int, fetched: int
    ) -> tuple[Vector, ...]:
        for k in range(0 if short else BLOCK):
            prefetch_far(rows.values, block.ahead[k] * rows.width + fetched)
        a, b = read(rows, block.rows[0], layer, at), read(rows, block.rows[1], layer, at)
        return a, b, read(rows, block.rows[2], layer, at), read(rows, block.rows[3], layer, at)

    # Memory is kept busy throughout: `measure` fetches half of each row ahead, and `add` the rest.

    @piece
    def measure(rows: Dense, block: Block, layer: Layer, output: int) -> tuple[Vector, Vector]:
        width = layer.weights.shape[1]
        scores = splat(real(0), pair_lanes)
        own = apart_1 = splat(real(0), block_lanes)
        a_c = b_d = splat(real(0), lanes)
        for at in range(0, PADDING if short else rows.width, lanes):
            a, b, c, d = read_block(rows, block, layer, at, at >> block.halved)
            weights = load_rows(layer.weights, output * width + at, width, lanes, tile)
            spread = join(repeat(a, tile), repeat(b, tile), repeat(c, tile), repeat(d, tile))
            scores = multiply_add(spread, repeat(weights, pair_lanes), scores)
            own = multiply_add(join(a, b, c, d), join(a, b, c, d), own)
            apart_1 = multiply_add(join(a, b, c, d), join(b, c, d, a), apart_1)
            a_c, b_d = multiply_add(a, c, a_c), multiply_add(b, d, b_d)
        next_to, apart_2 = totals(apart_1, BLOCK), totals(join(a_c, b_d, a_c, b_d), BLOCK)
        overlaps = join(totals(own, BLOCK), next_to, apart_2, repeat(part(next_to, 3, 1), BLOCK))
        return convert(totals(scores, pairs), np.float64), convert(overlaps, np.float64)

    @piece
    def factors(step: Vector) -> Vector:
        return stretch(convert(step, real), tile)

    @piece
    def add(
        rows: Dense, block: Block, layer: Layer, output: int, steps: tuple[Vector, ...]
    ) -> None:
        width, last = layer.weights.shape[1], rows.width - 1
        for_a, for_b = factors(steps[0]), factors(steps[1])
        for_c, for_d = factors(steps[2]), factors(steps[3])
        end = PADDING if short else rows.width
        for at in range(0, end, lanes):
            a, b, c, d = read_block(rows, block, layer, at, last - (max(end - lanes - at, 0) >> 1))
            weights = load_rows(layer.weights, output * width + at, width, lanes, tile)
            weights = multiply_add(repeat(a, tile), for_a, weights)
            weights = multiply_add(repeat(b, tile), for_b, weights)
            weights = multiply_add(repeat(c, tile), for_c, weights)
            weights = multiply_add(repeat(d, tile), for_d, weights)
            store_rows(layer.weights, output * width + at, width, lanes, weights)

    return Form(name, outputs, BLOCK, measure, add, _touch)
