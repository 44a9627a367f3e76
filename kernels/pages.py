"""States as bits.

A *page* is one 32-bit word for each unit, padded with zeros to a multiple of 32 units. Each bit
position, or *slot*, holds one whole state, so one vector operation serves 32 states. A block of
`width` chains fills a page with `32 // width` successive draws: draw d of its chain c is in slot
`d % (32 // width) * width + c`. Unused slots are zero.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined, kernel
from .lanes import LANES, convert, load, splat, stack_array, store, to_bits, where

Words: TypeAlias = NDArray[np.uint32]
Span: TypeAlias = tuple[int, int]

_LINE = 16  # words in a cache line
_TILE_WORDS = LANES * _LINE


def padded(units: int) -> int:
    """The length of a page."""
    return -(-units // LANES) * LANES


@inlined
def locate(draw: int, width: int) -> tuple[int, int]:
    """The page of a draw, and the slot of its first chain."""
    per_page = LANES // width
    return draw // per_page, draw % per_page * width


@kernel
def pack(states: NDArray[np.int8], width: int, pages: Words, blocks: Span) -> None:
    """Set the bits of `pages` (blocks, units) where `states` (chains, units) is 1."""
    for block in range(blocks[0], blocks[1]):
        page = pages[block]
        for slot in range(min(width, len(states) - block * width)):
            state, bit = states[block * width + slot], np.uint32(1 << slot)
            for unit in range(state.size):
                page[unit] |= bit if state[unit] == 1 else np.uint32(0)


@kernel
def unpack(
    pages: Words,
    width: int,
    off_value: int,
    states: NDArray[np.int8],
    first_draw: int,
    chains: Span,
    draws: Span,
) -> None:
    """Write `pages` (blocks, pages, units) to `states` (chains, draws, units) from `first_draw`."""
    units = states.shape[2]
    off = splat(np.int8(off_value), LANES)
    for chain in range(chains[0], chains[1]):
        for draw in range(draws[0], draws[1]):
            index, slot = locate(draw, width)
            page, state = pages[chain // width, index], states[chain, first_draw + draw]
            bit = 1 << (slot + chain % width)
            if units < LANES:
                for unit in range(units):
                    state[unit] = 1 if page[unit] & bit else off_value
                continue
            for first in range(0, units, LANES):
                start = min(first, units - LANES)  # the last vector overlaps the one before
                store(state, start, where(load(page, start, LANES) & bit != 0, 1, off))


@kernel
def transpose(pages: Words, width: int, rows: Words, blocks: Span, indices: Span) -> None:
    """Write some of `pages` to `rows` (chains, draws, words), with unit a in bit a of a row."""
    tile, per_page = stack_array(_TILE_WORDS, np.uint32), LANES // width
    length = pages.shape[2] // LANES
    for block in range(blocks[0], blocks[1]):
        own = rows[block * width : (block + 1) * width]
        for index in range(indices[0], indices[1]):
            for first in range(0, length, _LINE):
                words = min(_LINE, length - first)
                _fill_tile(pages[block, index, first * LANES :], words, tile)
                for turn in range(min(per_page, rows.shape[1] - index * per_page)):
                    for chain in range(len(own)):
                        row, at = own[chain, index * per_page + turn], turn * width + chain
                        if words == _LINE:
                            store(row, first, load(tile, at * _LINE, _LINE))
                        else:
                            for k in range(words):
                                row[first + k] = tile[at * _LINE + k]


@inlined
def _fill_tile(page: Words, words: int, tile: Words) -> None:
    """Give each slot a cache line. One instruction takes the sign bits of 32 bytes."""
    for k in range(words):
        units = load(page, k * LANES, LANES)
        for byte in range(4):
            slots = convert(units >> 8 * byte, np.int8)
            for bit in range(7, -1, -1):
                tile[np.uint64((8 * byte + bit) * _LINE + k)] = to_bits(slots <= -1)
                slots = slots + slots
