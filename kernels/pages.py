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
from .lanes import LANES, load, splat, store, where

Words: TypeAlias = NDArray[np.uint32]
Span: TypeAlias = tuple[int, int]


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
