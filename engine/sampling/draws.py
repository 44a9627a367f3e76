"""States held as bits, and their way to and from ordinary arrays."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.lanes import LANES
from ...kernels.pages import Words, pack, padded, transpose, unpack
from .. import checks
from ..driver import Driver


def from_bits(bits: NDArray[np.uint8], n_units: int, off_value: int) -> NDArray[np.int8]:
    """The states that `Draws.bits` stand for."""
    states = np.unpackbits(bits, axis=-1, count=n_units, bitorder="little").view(np.int8)
    if off_value:
        states += states
        states -= 1
    return states


@dataclass(frozen=True)
class Draws:
    """Some successive draws of every chain, laid out as `glauber.kernels.pages` describes."""

    pages: Words  # (blocks, pages, padded units)
    width: int
    chains: int
    count: int

    @classmethod
    def from_states(cls, states: NDArray[np.int8], driver: Driver, width: int = LANES) -> "Draws":
        """One draw of each row of a contiguous array (chains, units)."""
        chains, n = states.shape
        pages = np.zeros((-(-chains // width), padded(n)), np.uint32)
        source = checks.read_only(states.view())  # one signature, so one compilation
        driver.map(
            lambda blocks: pack(source, width, pages, blocks), len(pages), 3e-10 * width * (n + 10)
        )
        return cls(pages.reshape(len(pages), 1, padded(n)), width, chains, 1)

    @property
    def all_pages(self) -> Words:
        blocks, pages, units = self.pages.shape
        return self.pages.reshape(blocks * pages, units)

    def states(self, n_units: int, off_value: int, driver: Driver) -> NDArray[np.int8]:
        """Of the one draw."""
        states = np.empty((self.chains, 1, n_units), np.int8)
        self.write_states(states, 0, off_value, driver)
        return states[:, 0]

    def bits(self, n_bits: int, driver: Driver) -> NDArray[np.uint8]:
        """(chains, draws, bytes), with unit a in bit a % 8 of byte a // 8, and then any zeros."""
        blocks, pages, length = self.pages.shape
        rows = np.empty((self.chains, self.count, -(-n_bits // LANES)), np.uint32)
        rows[..., length // LANES :] = 0
        work = partial(transpose, self.pages, self.width, rows)
        driver.run(work, blocks, pages, 1e-9 * (length + 100))
        return rows.view(np.uint8)[..., : -(-n_bits // 8)]

    def by_chain(self, slots: NDArray[Any]) -> NDArray[Any]:
        """Rearrange a value for each slot of `all_pages` as (chains, draws)."""
        blocks, used = len(self.pages), LANES // self.width * self.width
        by_draw = slots[:, :used].reshape(blocks, -1, self.width)[:, : self.count]
        return by_draw.transpose(0, 2, 1).reshape(-1, self.count)[: self.chains]

    def values_seen(self) -> Words:
        """(2, blocks, units) with a bit for each chain: was the unit ever on, and ever off?"""
        per_page = LANES // self.width
        filled = np.minimum(self.count - per_page * np.arange(self.pages.shape[1]), per_page)
        in_use = ((1 << filled.astype(np.int64) * self.width) - 1).astype(np.uint32)[:, None]
        slots = np.bitwise_or.reduce([self.pages, self.pages ^ in_use], axis=2)
        seen: Words = slots.copy()
        for draw in range(1, per_page):
            seen |= slots >> draw * self.width
        return seen

    def write_states(
        self, states: NDArray[np.int8], first_draw: int, off_value: int, driver: Driver
    ) -> None:
        """Write to `states` (chains, draws, units), from `first_draw` on."""
        driver.run(
            lambda chains, draws: unpack(
                self.pages, self.width, off_value, states, first_draw, chains, draws
            ),
            self.chains,
            self.count,
            1e-10 * (states.shape[2] + 100),
        )
