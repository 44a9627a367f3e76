"""What goes with a block of samples: their rows, weights and targets."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiler import inlined, named
from ..lanes import Vector, convert, lane, load, prefetch_far, splat, where
from ..shuffles import join, load_some, part, repeat, stretch
from .arrays import BLOCK, PLACES, Block, Form, Layer, Order, Picks, Targets

SCOUTED = 64


@inlined
def _four(order: Order, first: int) -> Picks:
    a, b, c, d = np.uint64(first), np.uint64(first + 1), np.uint64(first + 2), np.uint64(first + 3)
    return order[a], order[b], order[c], order[d]


@inlined
def block_at(order: Order, first: int, size: int, lead: int, halved: int) -> Block:
    """`size` samples from a position on. Those `lead` positions later are to be fetched."""
    return Block(_four(order, first), size, _four(order, first + lead), halved)


@inlined
def block_from(first: int, count: int, lead: int, halved: int) -> Block:
    """`block_at` for `count` samples in their own order."""
    last, far = count - 1, min(first + lead, count - 1)
    rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    ahead = far, min(far + 1, last), min(far + 2, last), min(far + 3, last)
    return Block(rows, min(BLOCK, count - first), ahead, halved)


@functools.cache
def scouting(form: Form) -> Callable[[Any, Targets, Order, int], None]:
    touch = form.touch

    def scout(rows: Any, targets: Targets, order: Order, first: int) -> None:
        """Touch many shuffled samples at once. Each misses the TLB, and such waits overlap."""
        for position in range(first + SCOUTED, first + 2 * SCOUTED):
            sample = order[np.uint64(position)]
            touch(rows, sample)
            if len(targets.labels):
                prefetch_far(targets.labels, sample)
            else:
                prefetch_far(targets.values, sample * targets.values.shape[1])

    return inlined(named(scout, form.name))


@inlined
def picked(array: Any, picks: Picks) -> Vector:
    a, b, c, d = picks
    return join(load(array, a, 1), load(array, b, 1), load(array, c, 1), load(array, d, 1))


@inlined
def weights_of(targets: Targets, block: Block) -> Vector:
    """The samples' weights, and zeros past the end of a short block."""
    weights = picked(targets.weights, block.rows) if len(targets.weights) else splat(1.0, BLOCK)
    return where(load(PLACES, 0, BLOCK) >= block.size, 0.0, weights)


@functools.cache
def tiling(tile: int) -> tuple[Callable[..., Any], ...]:
    """Pieces for vectors that hold a tile of outputs for each sample of a block."""
    pairs = BLOCK * tile

    def side_by_side(values: Any, row: int, first: int) -> Vector:
        """What the spare outputs of a last tile get does not matter."""
        at, left = row * values.shape[1] + first, values.shape[1] - first
        return load_some(values, at, left, tile) if tile > 1 else load(values, at, tile)

    columns = inlined(named(side_by_side, tile))

    def targets_of(targets: Targets, block: Block, layer: Layer, output: int) -> Vector:
        goals = load(layer.goals, output, tile)
        if len(targets.labels):
            labels = convert(picked(targets.labels, block.rows), np.int64)
            return where(stretch(labels, pairs) != repeat(goals, pairs), -1.0, splat(1.0, pairs))
        (a, b, c, d), values, first = block.rows, targets.values, lane(goals, 0)
        one, two = columns(values, a, first), columns(values, b, first)
        found = join(one, two, columns(values, c, first), columns(values, d, first))
        return convert(found, np.float64)

    def split(four: Vector) -> tuple[Vector, ...]:
        return part(four, 0, tile), part(four, 1, tile), part(four, 2, tile), part(four, 3, tile)

    return inlined(named(targets_of, tile)), inlined(named(split, tile))
