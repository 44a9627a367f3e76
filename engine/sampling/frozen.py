"""Finds units that are frozen one way in one chain and the other way in another.

A few such units, as hard constraints leave, hardly move the energy or the magnetisation of a
larger model, and yet their means are arbitrary.
"""

import numpy as np
from numpy.typing import NDArray

from ...kernels.pages import Words
from ..driver import Driver
from .draws import Draws
from .target import Target

_VALUES_AT_ONCE = 2**20


def count_conflicts(target: Target, seen: Words, width: int, chains: int, driver: Driver) -> int:
    """How many units never changed in most chains of a group, and not at one value.

    `seen` is `Draws.values_seen` over the whole window.
    """
    flags = np.empty((2, chains, 1, target.model.n_units), np.int8)
    for words, out in zip(seen, flags, strict=True):
        pages = words.reshape(len(words), 1, words.shape[1])
        Draws(pages, width, chains, 1).write_states(out, 0, 0, driver)
    frozen = np.subtract(flags[0], flags[1], out=flags[0])[:, 0]  # +1, -1, or 0 if it changed
    frozen[:, target.clamped] = 0

    # Sort each group together, led by the chain that has the most frozen units.
    groups = np.broadcast_to(target.groups, chains)
    order = np.lexsort((-np.count_nonzero(frozen, axis=1), groups))
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    frozen = frozen[order]
    if target.is_symmetric.any():
        may_mirror = np.broadcast_to(target.is_symmetric, chains)[order]
        sides = _sides(frozen * frozen[starts.repeat(sizes)])
        frozen *= np.where(may_mirror, sides, 1).astype(np.int8)[:, None]
    conflicts = 0
    step = max(1, _VALUES_AT_ONCE // chains)
    for first in range(0, frozen.shape[1], step):
        some = frozen[:, first : first + step]
        on, off = (np.add.reduceat(some == value, starts, dtype=np.int32) for value in (1, -1))
        # Where most chains have seen a unit change, the rest are only slow.
        conflicts += int(np.count_nonzero((on > 0) & (off > 0) & (2 * (on + off) > sizes[:, None])))
    return conflicts


def _sides(matches: NDArray[np.int8]) -> NDArray[np.int64]:
    """Whether each chain follows its leader (+1), mirrors it (-1), or shares no frozen unit (0)."""
    return np.asarray(np.where(matches.sum(axis=1) < 0, -1, matches.any(axis=1)))
