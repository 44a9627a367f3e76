"""A set of running Gibbs chains."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ...kernels.gibbs import across_chains, across_units, running
from ...kernels.gibbs.arrays import Chains
from ...kernels.lanes import LANES
from ...kernels.pages import Words, padded
from ...kernels.streams import STREAM_WORDS
from ..driver import CALL_SECONDS, Driver, Span
from ..memory import aligned_zeros, require
from .draws import Draws
from .energy import EnergyMeter
from .packing import make_network, make_packed
from .plan import Method, make_plan
from .target import Target

BATCH_BYTES = 2**23
"""Draws are measured in batches of about this size, so memory does not grow with their number."""

_NO_PAGES = np.zeros((0, 0, 0), np.uint32)
_NO_LOGITS = np.zeros((0, 0), np.int32)
_NEVER = 2**62


class Ensemble:
    """Chains that start from `states` (chains, units), which it may change."""

    def __init__(
        self,
        target: Target,
        states: NDArray[np.int8],
        order: str,
        random: np.random.Generator,
        driver: Driver,
    ) -> None:
        self.chains, self._driver = len(states), driver
        self.plan = plan = make_plan(target, self.chains, order)
        self._kernel = {
            Method.ACROSS_CHAINS: across_chains.dense if plan.dense else across_chains.sparse,
            Method.ACROSS_UNITS: across_units.coloured,
            Method.RUNNING: running.in_order,
            Method.RANDOM: running.at_random,
        }[plan.method]

        states[:, target.clamped] = target.clamped_values
        by_unit = Draws.from_states(states, driver, plan.width).all_pages
        self._blocks, positions = len(by_unit), len(plan.unit_at)
        words = aligned_zeros((self._blocks, positions), np.uint32)
        words[:, plan.position_of] = by_unit[:, : states.shape[1]]
        streams = random.bit_generator.random_raw((self._blocks, len(plan.parts) - 1, STREAM_WORDS))
        self._state = Chains(words, streams, _NO_LOGITS, self.chains, plan.width)
        self.retarget(target)

    def retarget(self, target: Target) -> None:
        """Go on from the present states with new weights, biases or beta.

        The graph is not laid out again, so it may lose edges of the first one, but not gain any.
        """
        plan, positions, driver = self.plan, len(self.plan.unit_at), self._driver
        self.target, self._network = target, make_network(target, plan)
        self._packed = packed = make_packed(target, plan, self._network, driver)
        vars(self).pop("meter", None)

        keeps_logits = plan.method in (Method.RUNNING, Method.RANDOM)
        shape, dtype = (self.chains * keeps_logits, positions), packed.weights.dtype
        require(math.prod(shape) * dtype.itemsize, f"{self.chains:,} chains", "run fewer chains")
        self._state = self._state._replace(logits=aligned_zeros(shape, dtype))
        if keeps_logits:
            self._state.logits[:] = packed.biases[:, :, 0]
            prime = partial(running.prime, packed, self._state)
            driver.run(
                prime, self.chains, positions, 1e-9 * len(packed.weights) / max(positions, 1)
            )

        # An update that the screen cannot decide costs a pass over its row in float64.
        unsure = packed.margin / 32768 * plan.width
        self._sweep_seconds = plan.sweep_seconds + unsure * (
            4e-8 * positions + 1e-9 * len(self._network.weights)
        )

    @cached_property
    def meter(self) -> EnergyMeter:
        return EnergyMeter(self.target.model, self.target.biases, self.target.offsets)

    def advance(self, sweeps: int) -> None:
        self._run(sweeps, _NEVER, _NO_PAGES)

    def draw(self, count: int, thin: int) -> Iterator[tuple[int, Draws]]:
        """Batches of draws, each with the index of its first. The next overwrites a batch."""
        per_page, length = LANES // self.plan.width, padded(self.target.model.n_units)
        page_bytes = 4 * length + 16 * LANES  # with the sums that measuring it takes
        most = max(1, min(BATCH_BYTES // (page_bytes * self._blocks), -(-count // per_page)))
        buffer = aligned_zeros((self._blocks * most * length,), np.uint32)
        for first in range(0, count, most * per_page):
            size = min(most * per_page, count - first)
            shape = self._blocks, -(-size // per_page), length
            pages = buffer[: shape[0] * shape[1] * length].reshape(shape)
            self._run(size * thin, thin, pages)
            yield first, Draws(pages, self.plan.width, self.chains, size)

    def states(self) -> NDArray[np.int8]:
        """The current state of each chain."""
        n = self.target.model.n_units
        pages = np.zeros((self._blocks, 1, padded(n)), np.uint32)
        self._record(pages, 0)
        states = np.empty((self.chains, 1, n), np.int8)
        Draws(pages, self.plan.width, self.chains, 1).write_states(
            states, 0, self.target.off_value, self._driver
        )
        return states[:, 0]

    def _run(self, sweeps: int, thin: int, pages: Words) -> None:
        call = partial(self._kernel, self._network, self._packed, self._state, pages)
        stages, seconds = self.plan.stages, self._sweep_seconds
        has_idle_threads = self._blocks < self._driver.threads and any(
            s.independent for s in stages
        )
        if seconds < 3 * CALL_SECONDS and not has_idle_threads:
            every_part = 0, stages[-1].last
            self._driver.run(
                lambda blocks, span: call(blocks, span, every_part, thin),
                self._blocks,
                sweeps,
                seconds,
                sweeps,
            )
            return
        for sweep in range(sweeps):
            self._sweep_by_stages()
            if (sweep + 1) % thin == 0:
                self._record(pages, sweep // thin)

    def _sweep_by_stages(self) -> None:
        """One sweep in short calls, in which threads share the large colours."""
        parts = self.plan.stages[-1].last
        seconds = self._sweep_seconds / parts
        for first, last, independent in self.plan.stages:

            def update(blocks: Span, span: Span, first: int = first) -> None:
                shifted = first + span[0], first + span[1]
                self._kernel(
                    self._network,
                    self._packed,
                    self._state,
                    _NO_PAGES,
                    blocks,
                    (0, 1),
                    shifted,
                    _NEVER,
                )

            size = last - first
            if independent and self._blocks < self._driver.threads:
                self._driver.map(
                    partial(update, (0, self._blocks)), size, seconds * self._blocks, size / parts
                )
            else:
                self._driver.run(update, self._blocks, size, seconds, size / parts)

    def _record(self, pages: Words, draw: int) -> None:
        """A sweep of no parts only records."""
        call = partial(self._kernel, self._network, self._packed, self._state, pages)
        self._driver.map(
            lambda blocks: call(blocks, (draw, draw + 1), (0, 0), 1),
            self._blocks,
            5e-10 * pages.shape[2],
        )
