"""The sums that make up the energy of states on pages, in float64.

Each state's terms are added in one fixed order, whatever the CPU and whatever shares its page.
Results are (pages, 32): a value for each slot.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined, kernel
from .lanes import (
    LANES,
    WIDE,
    Vector,
    add_where,
    add_where_set,
    from_bits,
    load,
    multiply_add,
    splat,
    stack_array,
    store,
    to_bits,
    total,
    where,
)
from .pages import Span, Words, locate

Reals: TypeAlias = NDArray[np.float64]
Planes: TypeAlias = tuple[Vector, Vector, Vector, Vector]

TILE_COLUMNS = 16
"""Dense couplings go by tiles of 32 rows and this many columns, whose tables fit the L1 cache."""


class Edges(NamedTuple):
    first: NDArray[np.uint32]
    second: NDArray[np.uint32]
    weights: Reals


class DenseScratch(NamedTuple):
    tile: Reals  # (32, TILE_COLUMNS)
    tables: Reals  # (8, 16, TILE_COLUMNS)
    states: Words  # (units / 32, states) each word holds 32 units of one state
    sums: Reals  # (states, TILE_COLUMNS), zeros


@inlined
def add_to_planes(planes: Planes, bits: Vector) -> Planes:
    """Count up to 15 in every bit position at once, with a vector for each binary digit."""
    a, b, c, d = planes
    return a ^ bits, b ^ (a & bits), c ^ (b & a & bits), d | c & b & a & bits


@inlined
def count_slots(words: Words, against_next: bool) -> Vector:
    """For each slot, the words in which its bit is set or else differs from the next slot's."""
    counts, digits = splat(np.int32(0), LANES), stack_array(LANES, np.uint32)
    mask, whole = np.uint32(2**32 - 1 if against_next else 0), words.size // 8 * 8
    for first in range(0, whole, 15 * 8):
        none = splat(np.uint32(0), 8)
        planes = none, none, none, none
        for start in range(first, min(first + 15 * 8, whole), 8):
            some = load(words, start, 8)
            planes = add_to_planes(planes, some ^ some >> 1 & mask)
        for digit in range(4):
            store(digits, 8 * digit, planes[digit])
        for k in range(LANES):
            counts = add_where_set(digits[k], counts, 1 << k // 8)
    for word in words[whole:]:
        counts = add_where_set(word ^ word >> 1 & mask, counts, 1)
    return counts


@kernel
def sum_units(
    pages: Words, biases: Reals, units: Span, counts: NDArray[np.int32], sums: Reals
) -> None:
    """Count the units that are on, and add up their biases unless there are none."""
    for index in range(len(pages)):
        page = pages[index]
        bias = splat(0.0, LANES)
        for unit in range(np.uint64(units[0]), np.uint64(min(units[1], biases.size))):
            bias = add_where_set(page[unit], bias, biases[unit])
        store(counts[index], 0, count_slots(page[units[0] : units[1]], False))
        store(sums[index], 0, bias)


@kernel
def sum_edges(pages: Words, edges: Edges, which: Span, spins: bool, sums: Reals) -> None:
    """Add up `weight * v_a * v_b` over some edges, less its value when every unit is off."""
    # A product changes by -2 where spins differ, or by 1 where 0/1 units are both on. Multiplying
    # by that is exact, fused or not, and keeps the adders free for the masks.
    change = -2.0 if spins else 1.0
    for index in range(len(pages)):
        page, weight = pages[index], splat(0.0, LANES)
        for k in range(np.uint64(which[0]), np.uint64(which[1])):
            first, second = page[edges.first[k]], page[edges.second[k]]
            changed = first ^ second if spins else first & second
            if WIDE:
                grown = multiply_add(splat(change, LANES), edges.weights[k], weight)
                weight = where(from_bits(changed, LANES), grown, weight)
            else:
                weight = add_where_set(changed, weight, change * edges.weights[k])
        store(sums[index], 0, weight)


@kernel
def sum_drives(
    pages: Words, width: int, drives: Reals, sums: Reals, chains: Span, draws: Span
) -> None:
    """Add up each chain's own `drives` (chains, padded units) over the units that are on.

    Here `pages` is (blocks, pages, units) and `sums` is (chains, draws).
    """
    for chain in range(chains[0], chains[1]):
        for draw in range(draws[0], draws[1]):
            index, slot = locate(draw, width)
            page, bit = pages[chain // width, index], 1 << (slot + chain % width)
            drive = splat(0.0, LANES)
            for first in range(0, page.size, LANES):
                is_on = load(page, first, LANES) & bit != 0
                drive = add_where(is_on, drive, load(drives[chain], first, LANES))
            sums[chain, draw] = total(drive)


@kernel
def sum_dense(
    pages: Words,
    couplings: Reals,
    row_tiles: Span,
    off_value: float,
    scratch: DenseScratch,
    sums: Reals,
) -> None:
    """Add up `couplings[a, b] * v_a * v_b` for b < a, over the rows a of some tiles.

    Four units have only 16 states, so their rows' 16 sums are tabled once for all the states.
    """
    for index in range(len(pages)):
        for tile in range(row_tiles[1]):
            words = load(pages[index], tile * LANES, LANES)
            for slot in range(LANES):
                scratch.states[tile, index * LANES + slot] = to_bits(words & (1 << slot) != 0)

    for tile in range(row_tiles[0], row_tiles[1]):
        for column in range(0, min((tile + 1) * LANES, len(couplings)), TILE_COLUMNS):
            _fill_tables(couplings, tile * LANES, column, off_value, scratch)
            row_words, column_words = scratch.states[tile], scratch.states[column // LANES]
            for state in range(row_words.size):
                word = row_words[state]
                inputs = load(scratch.tables, (word & 15) * TILE_COLUMNS, TILE_COLUMNS)
                for group in range(1, 8):
                    entry = 16 * group + (word >> 4 * group & 15)
                    inputs += load(scratch.tables, entry * TILE_COLUMNS, TILE_COLUMNS)
                is_on = from_bits(column_words[state] >> column % LANES, TILE_COLUMNS)
                so_far = load(scratch.sums, state * TILE_COLUMNS, TILE_COLUMNS)
                so_far += where(is_on, inputs, inputs * off_value)
                store(scratch.sums, state * TILE_COLUMNS, so_far)

    for state in range(len(scratch.sums)):
        sums[state // LANES, state % LANES] = total(load(scratch.sums[state], 0, TILE_COLUMNS))


@inlined
def _fill_tables(
    couplings: Reals, row: int, column: int, off_value: float, scratch: DenseScratch
) -> None:
    for a in range(LANES):
        store(scratch.tile[a], 0, splat(0.0, TILE_COLUMNS))
        if row + a < len(couplings):
            below_diagonal = couplings[row + a, column : row + a]
            for b in range(min(TILE_COLUMNS, below_diagonal.size)):
                scratch.tile[a, b] = below_diagonal[b]
    for group in range(8):
        for entry in range(16):
            inputs = splat(0.0, TILE_COLUMNS)
            for a in range(4):
                value = 1.0 if entry >> a & 1 else off_value
                inputs += load(scratch.tile[4 * group + a], 0, TILE_COLUMNS) * value
            store(scratch.tables[group, entry], 0, inputs)
