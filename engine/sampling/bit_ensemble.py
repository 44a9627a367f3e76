"""Many chains, one to a bit, on a model with couplings of +-J and no field."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...kernels import graph as graph_kernels
from ...kernels.gibbs import bits
from ...kernels.gibbs.upsets import CHAINS, STOCK, WORDS
from ...kernels.lanes import LANES
from ...kernels.pages import Words, padded
from ...kernels.streams import STREAM_WORDS
from ..driver import Driver
from ..memory import aligned_zeros
from .chain_set import Arrays, Batch, ChainSet, batches
from .draws import Draws
from .ensemble import NO_PAGES
from .plan import BITS, lay_out
from .sweeping import NEVER, Call, Sweeping
from .target import Target
from .upsets import upset_chances

FEWEST_CHAINS = CHAINS // 4
"""With fewer, most bits are wasted, and the general kernel on a few threads is as fast."""


def suits_bits(target: Target, chains: int) -> bool:
    graph = target.graph
    if chains < FEWEST_CHAINS or not 0 < graph.degrees.max(initial=0) <= bits.MOST_NEIGHBOURS:
        return False
    sizes = np.abs(graph.rows.weights)
    return sizes.min() == sizes.max() and not (target.chains_differ or target.fields.any())


class BitEnsemble(ChainSet):
    def __init__(
        self, target: Target, states: NDArray[np.int8], random: np.random.Generator, driver: Driver
    ) -> None:
        self.target, (self.chains, n) = target, states.shape[-2:]
        self.plan = plan = lay_out(target.graph, BITS, CHAINS, 0.0)
        blocks, self._words = -(-self.chains // CHAINS), -(-self.chains // LANES)
        self.sweeping = Sweeping(plan.stages, blocks, 1, plan.sweep_seconds, driver)
        self._size = abs(float(target.graph.rows.weights[0]))
        self._graph = self._signed_graph(driver)

        states[..., target.clamped] = target.clamped_values
        by_unit = Draws.from_states(states.reshape(self.chains, n), driver).all_pages
        words = aligned_zeros((blocks, len(plan.unit_at) + 1, WORDS), np.uint32)
        for block, first in enumerate(range(0, self._words, WORDS)):
            own = by_unit[first : first + WORDS, :n]
            words[block, plan.position_of, : len(own)] = own.T
        in_use = np.packbits(np.arange(blocks * CHAINS) < self.chains, bitorder="little")
        parts = blocks, len(plan.parts) - 1
        self._state = bits.BitChains(
            words,
            in_use.view(np.uint32).reshape(blocks, -1),
            random.bit_generator.random_raw((*parts, STREAM_WORDS)),
            aligned_zeros((*parts, 2, 4, STOCK * WORDS), np.uint32),
            aligned_zeros((*parts, 16), np.int64),  # so that no two threads write to a cache line
        )

    def advance(self, sweeps: int) -> None:
        self.sweeping.run(self._writing_to(NO_PAGES, self._counts(0)), sweeps, NEVER)

    def record(self, count: int, thin: int, with_states: bool = True) -> Iterator[Batch]:
        target, n, edges = self.target, self.target.model.n_units, self.target.graph.entries // 2
        off, bond = target.off_value, self._size * (1 - target.off_value) ** 2 / 4
        # With no field, the energy on spins has only its couplings' terms, and a constant.
        offset = target.offsets[0] - (1 + off) / 4 * target.biases.sum()
        for span, pages in batches(count, self._words, LANES, padded(n) * with_states):
            size = span.stop - span.start
            counts = self._counts(size)
            self.sweeping.run(self._writing_to(pages, counts), size * thin, thin)
            frustrated, on = counts[:, :, : self.chains].transpose(1, 2, 0)[:, None]
            energy, draws = offset - bond * (edges - 2.0 * frustrated), self._draws_on(pages)
            yield Batch(span, energy, (on + off * (n - on)) / n, [draws].__getitem__)

    def snapshot(self, rung: int) -> Draws:
        pages = np.empty((self._words, 1, len(self._graph.position_of)), np.uint32)
        self.sweeping.record(self._writing_to(pages, self._counts(1)), 0)
        return self._draws_on(pages)

    def arrays(self) -> Arrays:
        words, _, streams, stocks, unused = self._state
        return self._by_team(words=words, streams=streams, stocks=stocks, unused=unused)

    def recipe(self) -> Callable[..., ChainSet]:
        return BitEnsemble

    def _counts(self, draws: int) -> NDArray[np.int32]:
        return np.empty((draws, 2, self.sweeping.teams * CHAINS), np.int32)

    def _writing_to(self, pages: Words, counts: NDArray[np.int32]) -> Call:
        return partial(bits.sweep_bits, self._graph, self._state, counts, pages)

    def _draws_on(self, pages: Words) -> Draws:
        return Draws(pages, LANES, self.chains, pages.shape[1])

    def _signed_graph(self, driver: Driver) -> bits.SignedGraph:
        target, plan, graph = self.target, self.plan, self.target.graph
        n, places, always_off = graph.n_units, plan.position_of, len(plan.unit_at)
        starts, others, weights = graph.rows
        columns, signs = np.empty(len(weights), np.uint32), np.empty(len(weights), np.int32)
        rows = starts, others, np.where(weights < 0, -1.0, 0.0), 1.0
        pack = partial(graph_kernels.pack_rows, *rows, places, 1, plan.starts, columns, signs)
        driver.map(lambda units: pack(*units), n, 3e-8)
        is_clamped = np.zeros(always_off, bool)
        is_clamped[places[target.clamped]] = True

        logit = target.gain * (1 - target.off_value) / 2 * self._size
        higher, lower, values = graph.edges
        return bits.SignedGraph(
            plan.starts,
            columns,
            signs,
            is_clamped,
            upset_chances(logit, int(graph.degrees.max())),
            plan.parts,
            np.append(places, np.full(padded(n) - n, always_off, np.uint32)),
            bits.Terms(places[higher], places[lower], -(values < 0).astype(np.int32)),
            bits.Terms(
                np.arange(n, dtype=np.uint32),
                np.full(n, always_off, np.uint32),
                np.zeros(n, np.int32),
            ),
        )
