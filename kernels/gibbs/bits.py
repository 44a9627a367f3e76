"""Gibbs sweeps with one chain to each bit of a vector, for couplings of +-J and no field.

A unit's input is J times a small integer, which is counted in three bit planes. The unit follows
its sign, unless it is *upset*, with a chance p that depends on its size. To be upset with exactly
that chance, a chain tosses its own coin until heads: if that takes k tosses, the answer is the
k-th binary digit of p. All 512 chains toss at once, about eleven times. The first digit is 0, and
a chain that tosses tails changes its answer where the next digit differs. With no input, the first
toss decides.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..lanes import (
    LANES,
    Vector,
    add_where_set,
    gather,
    load,
    splat,
    stack_array,
    store,
    to_bits,
    view,
)
from ..pages import Span, Words
from ..streams import Stream, close_stream, open_stream, step

WORDS = 16
"""Of 32 bits, in the state of one position."""

CHAINS = WORDS * LANES
MOST_NEIGHBOURS = 6

_BLIND_TOSSES = np.uint64(10)  # made without looking whether any chain still waits
_SET_WORDS = 8 * WORDS
_ONE = np.uint64(1)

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
    changes: NDArray[np.uint8]  # (parity of the degree, tosses) the sizes whose next digit differs
    parts: NDArray[np.uint32]
    position_of: NDArray[np.uint32]  # (padded units) the padding's position stays off
    frustrated: Terms
    on: Terms


class BitChains(NamedTuple):
    words: Words  # (blocks, positions, WORDS)
    in_use: Words  # (blocks, WORDS) the bits that hold a chain; the others stay zero
    streams: NDArray[np.uint64]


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
                positions = graph.parts[part], graph.parts[part + 1]
                _update(graph, words, chains.in_use[block], chains.streams[block, part], positions)
            if sweep + 1 == (draw + 1) * thin:
                for kind, terms in enumerate((graph.frustrated, graph.on)):
                    _count(words, terms, counts[draw, kind, block * CHAINS :])
                _record(graph, words, pages[block * WORDS : (block + 1) * WORDS], draw)
                draw += 1


@inlined
def _bits_at(words: Words, position: int) -> Vector:
    return load(words, np.uint64(position) * np.uint64(WORDS), WORDS)


@inlined
def _update(
    graph: SignedGraph, words: Words, in_use: Words, stream: Stream, positions: Span
) -> None:
    # For each set of the sizes 1, 2 and 3, the chains whose input has one of them.
    sets = stack_array(_SET_WORDS, np.uint32)
    store(sets, 0, splat(np.uint32(0), WORDS))
    generators = open_stream(stream)
    for position in range(np.uint64(positions[0]), np.uint64(positions[1])):
        if graph.is_clamped[position]:
            continue
        start, stop = graph.starts[position], graph.starts[position + _ONE]
        state, odd, large = _input(graph, words, start, stop)
        three = odd & large
        for index, chains in enumerate(
            (odd ^ three, large ^ three, odd ^ large, three, odd, large, odd | large)
        ):
            store(sets, (index + 1) * WORDS, chains)

        changes, waiting = graph.changes[(stop - start) & _ONE], load(in_use, 0, WORDS)
        generators, bits = step(generators)
        state, waiting = state & waiting, waiting & view(bits, np.uint32)
        state = state ^ waiting & (_bits_at(sets, changes[0]) | (odd | large) ^ -1)
        for toss in range(_ONE, np.uint64(changes.size)):
            if toss >= _BLIND_TOSSES and to_bits(view(waiting, np.uint64) != 0) == 0:
                break
            generators, bits = step(generators)
            waiting = waiting & view(bits, np.uint32)
            state = state ^ waiting & _bits_at(sets, changes[toss])
        store(words, position * np.uint64(WORDS), state)
    close_stream(stream, generators)


@inlined
def _input(graph: SignedGraph, words: Words, start: int, stop: int) -> tuple[Vector, ...]:
    """Where the input is not negative, and the two bits of its size: |input| / 2J, rounded up."""
    degree = np.int64(stop - start)
    base = 4 - (degree + 1) // 2  # so that the count of votes for "on" reaches 4 with a majority
    ones = splat(np.uint32(-(base & 1)), WORDS)
    twos = splat(np.uint32(-(base >> 1 & 1)), WORDS)
    fours = splat(np.uint32(-(base >> 2)), WORDS)
    for k in range(start, stop):
        vote = _bits_at(words, graph.columns[k]) ^ graph.signs[k]
        carry = ones & vote
        ones, twos, fours = ones ^ vote, twos ^ carry, fours | twos & carry
    # The size is 4 less the count below 4, and else its excess, plus 1 if the degree is odd.
    raised = fours & -(degree & 1)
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
            term = term ^ terms.signs[k]
            a, b, c, d = a ^ term, b ^ (a & term), c ^ (b & a & term), d | c & b & a & term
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
