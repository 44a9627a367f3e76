"""The chains' present states, to and from an ordinary array."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, kernel
from ..pages import Words, pack, unpack


class Shelf(NamedTuple):
    """Where the states of one rung lie."""

    words: Words  # (blocks, positions)
    position_of: NDArray[np.uint32]
    width: int
    rung: int
    rungs: int
    off_value: int
    page: Words  # (1, 1, padded units) scratch
    pins: NDArray[np.float64]  # (units) positive or negative where a unit is clamped


@kernel
def read_states(shelf: Shelf, states: NDArray[np.int8]) -> None:
    """Fill `states` (chains, 1, units)."""
    page, width = shelf.page[0, 0], shelf.width
    for team in range(len(shelf.words) // shelf.rungs):
        words = shelf.words[team * shelf.rungs + shelf.rung]
        own = states[team * width : (team + 1) * width]
        for unit in range(len(shelf.position_of)):
            page[unit] = words[shelf.position_of[unit]]
        unpack(shelf.page, width, shelf.off_value, own, ZERO, (ZERO, len(own)), (ZERO, ZERO + 1))


@kernel
def write_states(shelf: Shelf, states: NDArray[np.int8]) -> bool:
    """Take `states` (chains, units), but for clamped units. Returns whether any has changed."""
    page, width, changes = shelf.page[0, 0], shelf.width, np.uint32(0)
    for team in range(len(shelf.words) // shelf.rungs):
        words = shelf.words[team * shelf.rungs + shelf.rung]
        page[:] = 0
        pack(states[team * width : (team + 1) * width], width, shelf.page[0], (ZERO, ZERO + 1))
        for unit in range(len(shelf.position_of)):
            if not shelf.pins[unit]:
                position = shelf.position_of[unit]
                changes |= words[position] ^ page[unit]
                words[position] = page[unit]
    return bool(changes)
