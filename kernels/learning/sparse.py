"""CSR rows against a tile of outputs, with outputs in the lanes. Only stored values cost time."""

import functools
from typing import Any

import numpy as np

from ..compiler import inlined, named
from ..lanes import Vector, load, multiply_add, prefetch_far, splat, stack_array, store
from .arrays import BLOCK, LEAN, OVERLAPS, PULL, SHIFT_SQUARED, Block, Form, Layer, Sparse


@inlined
def stored_in(rows: Sparse, row: int) -> tuple[Any, Any]:
    """Unsigned bounds, which spare each look-up its test for a negative index."""
    return np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])


@functools.cache
def sparse_form(outputs: int, scaled: bool) -> Form:
    """The only overlap is a row's own, so the per-sample rule takes these rows one by one."""
    name, pairs = f"sparse_{outputs}_{scaled}", BLOCK * outputs

    def piece(function: Any) -> Any:
        return inlined(named(function, name))

    @piece
    def entry(rows: Sparse, at: int, layer: Layer, output: int) -> tuple[float, float, int]:
        """A stored value, its product with the shift, and where its weights are."""
        x, column = np.float64(rows.values[at]), np.uint64(rows.columns[at])
        index = np.int64(column) * (len(layer.weights) if outputs > 1 else 1) + output
        if scaled:
            x *= layer.scale[column]
            return x, x * layer.shift[column], index
        return x, -0.0, index

    @piece
    def measure(rows: Sparse, block: Block, layer: Layer, output: int) -> tuple[Vector, Vector]:
        scores, length = stack_array(pairs, np.float64), 0.0
        store(scores, 0, splat(0.0, pairs))
        for i in range(block.size):
            score, length, along = splat(0.0, outputs), 0.0, 0.0
            lead = rows.starts[block.ahead[i]] - rows.starts[block.rows[i]]
            for at in range(*stored_in(rows, block.rows[i])):
                x, shifted, index = entry(rows, at, layer, output)
                prefetch_far(rows.values, np.int64(at) + lead)
                prefetch_far(rows.columns, np.int64(at) + lead)
                score += load(layer.weights, index, outputs) * x
                length += x * x
                along += shifted
            if scaled:
                length += 2 * along + layer.numbers[SHIFT_SQUARED]
                pull = load(layer.state[PULL], output, outputs)
                score += pull * (along + layer.numbers[SHIFT_SQUARED])
                score += load(layer.state[LEAN], output, outputs)
            store(scores, i * outputs, score)
        return load(scores, 0, pairs), splat(length, OVERLAPS)

    @piece
    def add(
        rows: Sparse, block: Block, layer: Layer, output: int, steps: tuple[Vector, ...]
    ) -> None:
        for i in range(block.size):
            step, along = steps[i], 0.0
            for at in range(*stored_in(rows, block.rows[i])):
                x, shifted, index = entry(rows, at, layer, output)
                store(
                    layer.weights, index, multiply_add(step, x, load(layer.weights, index, outputs))
                )
                along += shifted
            if scaled:
                pull, lean = layer.state[PULL], layer.state[LEAN]
                store(pull, output, load(pull, output, outputs) + step)
                store(lean, output, load(lean, output, outputs) + step * along)

    return Form(name, outputs, 1, measure, add)
