"""Gibbs sweeps with one chain to each bit of a vector, for couplings of +-J and no field.

A unit's input is J times a small integer, which is counted in three bit planes. The unit follows
its sign, unless it is *upset*, with a chance that depends on the input's size. `upsets.py` draws
ahead of time, for each size, which chains would be.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..energy import add_to_planes
from ..lanes import (
    LANES,
    Vector,
    add_where_set,
    gather,
    load,
    rarely,
    splat,
    stack_array,
    store,
)
from ..pages import Span, Words
from .upsets import CHAINS, STOCK, WORDS, Chances, restock

MOST_NEIGHBOURS = 6

_ONE = np.uint64(1)

# For each degree, three bit planes from which the votes for "on" reach 4 with a majority, and its
# parity.
_BASES = np.uint32(2**32 - 1) * np.array(
    [[*(4 - (d + 1) // 2 >> k & 1 for k in range(3)), d & 1] for d in range(7)], np.uint32
)

Counts: TypeAlias = NDArray[np.int32]


class Terms(NamedTuple):
    """Things to count: two positions' bits, and whether to count them equal (-1) or unequal (0)."""

    first: NDArray[np.uint32]
    second: NDArray[np.uint32]
    signs: NDArray[np.int32]


class SignedGraph(NamedTuple):
    starts: NDArray[np.uint64]  # (positions + 1)
    columns: NDArray[np.uint32]
    signs: NDArray[np.int32]  # -1 for a negative coupling, else 0
    is_clamped: NDArray[np.bool_]  # (positions)
    chances: Chances
    parts: NDArray[np.uint32]
    position_of: NDArray[np.uint32]  # (padded units) the padding's position stays off
    frustrated: Terms
    on: Terms


class BitChains(NamedTuple):
    words: Words  # (blocks, positions, WORDS)
    in_use: Words  # (blocks, WORDS) the bits that hold a chain; the others stay zero
    streams: NDArray[np.uint64]  # (blocks, parts, STREAM_WORDS)
    stocks: Words  # (blocks, parts, 2, 4, STOCK * WORDS) of upsets, for even and odd degrees
    unused: NDArray[np.int64]  # (blocks, parts, 2) the updates that each stock still serves


@kernel
def sweep_bits(
    graph: SignedGraph,
    chains: BitChains,
    counts: Counts,
    pages: Words,
    blocks: Span,
    sweeps: Span,
    parts: Span,
    thin: int,
) -> None:
    """Run the given sweeps. After every `thin`th, fill in a draw's counts, and any page.

    `counts` is (draws, 2, chains): the frustrated couplings, and the units that are on.
    """
    for block in range(blocks[0], blocks[1]):
        words, draw = chains.words[block], sweeps[0] // thin
        for sweep in range(sweeps[0], sweeps[1]):
            for part in range(parts[0], parts[1]):
                _update(graph, chains, block, part)
            if sweep + 1 == (draw + 1) * thin:
                for kind, terms in enumerate((graph.frustrated, graph.on)):
                    _count(words, terms, counts[draw, kind, block * CHAINS :])
                _record(graph, words, pages[block * WORDS : (block + 1) * WORDS], draw)
                draw += 1


@inlined
def _bits_at(words: Words, position: int) -> Vector:
    return load(words, np.uint64(position) * np.uint64(WORDS), WORDS)


@inlined
def _update(graph: SignedGraph, chains: BitChains, block: int, part: int) -> None:
    words, in_use = chains.words[block], load(chains.in_use[block], 0, WORDS)
    stocks, unused = chains.stocks[block, part], chains.unused[block, part]
    for position in range(np.uint64(graph.parts[part]), np.uint64(graph.parts[part + 1])):
        if graph.is_clamped[position]:
            continue
        start, stop = graph.starts[position], graph.starts[position + _ONE]
        parity = (stop - start) & _ONE
        if rarely(unused[parity] == 0):
            restock(stocks[parity], graph.chances, parity, chains.streams[block, part])
            unused[parity] = STOCK
        unused[parity] -= 1

        favoured, odd, large = _input(graph, words, start, stop)
        stock, slot = stocks[parity], unused[parity]
        if_small = _either(odd, _bits_at(stock, STOCK + slot), _bits_at(stock, slot))
        if_large = _either(
            odd, _bits_at(stock, 3 * STOCK + slot), _bits_at(stock, 2 * STOCK + slot)
        )
        upset = _either(large, if_large, if_small)
        store(words, position * np.uint64(WORDS), (favoured ^ upset) & in_use)


@inlined
def _either(choice: Vector, if_set: Vector, if_clear: Vector) -> Vector:
    return if_clear ^ choice & (if_set ^ if_clear)


@inlined
def _input(graph: SignedGraph, words: Words, start: int, stop: int) -> tuple[Vector, ...]:
    """Where the input is not negative, and the two bits of its size: |input| / 2J, rounded up."""
    base = _BASES[stop - start]
    ones, twos, fours = splat(base[0], WORDS), splat(base[1], WORDS), splat(base[2], WORDS)
    for k in range(start, stop):
        vote = _bits_at(words, graph.columns[k]) ^ graph.signs[k]
        carry = ones & vote
        ones, twos, fours = ones ^ vote, twos ^ carry, fours | twos & carry
    # The size is 4 less the count below 4, and else its excess, plus 1 if the degree is odd.
    raised = fours & base[3]
    return fours, ones ^ raised, twos ^ (ones & (raised | fours ^ -1))


@inlined
def _count(words: Words, terms: Terms, counts: Counts) -> None:
    """Adds 15 terms in four bit planes, and then those to as many planes as the total needs."""
    none, planes, depth = splat(np.uint32(0), WORDS), stack_array(CHAINS, np.uint32), 0
    while terms.signs.size >> depth:
        store(planes, depth * WORDS, none)
        depth += 1
    for first in range(0, terms.signs.size, 15):
        a = b = c = d = carry = none
        for k in range(np.uint64(first), np.uint64(min(first + 15, terms.signs.size))):
            term = _bits_at(words, terms.first[k]) ^ _bits_at(words, terms.second[k])
            a, b, c, d = add_to_planes((a, b, c, d), term ^ terms.signs[k])
        for plane in range(depth):
            old = _bits_at(planes, plane)
            store(planes, plane * WORDS, old ^ a ^ carry)
            a, b, c, d, carry = b, c, d, none, old & a | carry & (old ^ a)
    for word in range(WORDS):
        total = splat(np.int32(0), LANES)
        for plane in range(depth):
            total = add_where_set(planes[plane * WORDS + word], total, 1 << plane)
        store(counts, word * LANES, total)


@inlined
def _record(graph: SignedGraph, words: Words, pages: Words, draw: int) -> None:
    for first in range(0, pages.shape[2], LANES):
        places = load(graph.position_of, first, LANES) * WORDS
        for word in range(len(pages)):
            store(pages[word, draw], first, gather(words, places + word))
