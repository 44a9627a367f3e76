"""The pass over the rows, for any family of components."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..elementary import exp_minus, log
from ..lanes import Vector, convert, load, maximum, splat, store, total, where
from ..learning.arrays import Reals
from ..pages import Span
from ..shuffles import load_some, store_some

BLOCK = 128

SOFT, HARD, RAW = range(3)
"""A row is shared by the posterior, or goes whole to its likeliest component, or is only scored."""

_LANES = 16
_PLACES = np.arange(_LANES)
_NEGLIGIBLE = 1e-25  # a share, where the rows' mean weight is 1. Families may skip zeros.


class Family(NamedTuple):
    """`score(rows, block, components, scratch, table)` fills `table` (components, BLOCK) with
    log-densities. `add(rows, block, components, scratch, table, sums)` follows it, with shares
    in the table. `components.offsets` has a value for each component.
    """

    name: str
    score: Callable[..., None]
    add: Callable[..., None]


class Work(NamedTuple):
    """The arrays have a row for each *piece*: a stretch of blocks that has sums of its own."""

    rows: int  # in all
    blocks: int  # in a piece
    table: Reals
    scratch: Reals
    masses: Reals  # each component's total share, then the weighted sum of log-densities
    sums: Reals  # without columns, if no M step will follow


class Answers(NamedTuple):
    """What is wanted for each row. The others are empty."""

    densities: Reals
    labels: NDArray[np.int64]
    table: Reals  # (rows, components)


@inlined
def _likeliest(table: Reals, components: int, at: int) -> tuple[Vector, Vector]:
    top, label = load(table, at, _LANES), splat(0.0, _LANES)
    for k in range(1, components):
        logs = load(table, k * BLOCK + at, _LANES)
        top, label = maximum(top, logs), where(logs <= top, label, splat(float(k), _LANES))
    return top, label


@inlined
def _share_out(
    table: Reals, components: int, at: int, weights: Vector, mode: int, least: float
) -> tuple[Vector, Vector]:
    """Turn some rows' log-densities into shares. Gives the mixture's log-density, and labels."""
    top, label = _likeliest(table, components, at)
    if mode == HARD:
        for k in range(components):
            store(table, k * BLOCK + at, where(label != k, 0.0, weights))
    if mode != SOFT:
        return top, label
    odds = splat(0.0, _LANES)
    for place in range(at, components * BLOCK, BLOCK):
        relative = exp_minus(top - load(table, place, _LANES))
        store(table, place, relative)
        odds += relative
    scale = weights / odds
    for place in range(at, components * BLOCK, BLOCK):
        share = load(table, place, _LANES) * scale
        store(table, place, where(share >= least, share, splat(0.0, _LANES)))
    return top + log(odds), label


@kernel
def _weigh(
    table: Reals, block: Span, weights: Reals, mode: int, masses: Reals, summing: bool, out: Answers
) -> None:
    """A kernel of its own, so that all families share one compilation of it."""
    components, least, objective = len(masses) - 1, _NEGLIGIBLE * summing, splat(0.0, _LANES)
    for at in range(0, BLOCK, _LANES):
        row, left = block[0] + at, block[1] - block[0] - at
        if left <= 0:
            break
        own = load_some(weights, row, left, _LANES) if len(weights) else splat(1.0, _LANES)
        past_the_end = load(_PLACES, 0, _LANES) >= left
        own = where(past_the_end, 0.0, own)
        densities, labels = _share_out(table, components, at, own, mode, least)
        objective += where(past_the_end, 0.0, own * densities)
        if len(out.densities):
            store_some(out.densities, row, left, densities, _LANES)
        if len(out.labels):
            store_some(out.labels, row, left, convert(convert(labels, np.int32), np.int64), _LANES)
    masses[components] += total(objective)
    for k in range(components if summing else 0):
        mass = splat(0.0, _LANES)
        for at in range(0, block[1] - block[0], _LANES):
            mass += load(table, k * BLOCK + at, _LANES)
        masses[k] += total(mass)
    for row in range(block[1] - block[0] if len(out.table) else 0):
        answer = out.table[block[0] + row]
        for k in range(components):
            answer[k] = table[np.uint64(k * BLOCK + row)]


@functools.cache
def passer(family: Family) -> Callable[..., None]:
    score, add = family.score, family.add

    def make_pass(
        rows: Any,
        weights: Reals,
        components: Any,
        mode: int,
        work: Work,
        out: Answers,
        pieces: Span,
        steps: Span,
    ) -> None:
        """Take some of the blocks of some pieces."""
        summing = work.sums.shape[1] > 0
        for piece in range(pieces[0], pieces[1]):
            table, scratch = work.table[piece], work.scratch[piece]
            for step in range(steps[0], steps[1]):
                first = (piece * work.blocks + step) * BLOCK
                if first >= work.rows:
                    break
                block = first, min(first + BLOCK, work.rows)
                score(rows, block, components, scratch, table)
                masses = work.masses[piece, : len(components.offsets) + 1]
                _weigh(table, block, weights, mode, masses, summing, out)
                if summing:
                    add(rows, block, components, scratch, table, work.sums[piece])

    return kernel(named(make_pass, family.name))
