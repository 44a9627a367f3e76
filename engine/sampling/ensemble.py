"""A set of running Gibbs chains."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.gibbs import across_chains, across_units, running
from ...kernels.gibbs.arrays import Chains, Network, Packed, Schedule
from ...kernels.pages import Words, padded
from ...kernels.streams import STREAM_WORDS
from ..driver import Driver, Job, Span
from ..memory import aligned_zeros, require
from .chain_set import Arrays, Batch, ChainSet, batches
from .clusters import cluster_move
from .draws import Draws
from .energy import EnergyMeter
from .packing import Precision, make_network, make_packed, precision
from .plan import Method, Plan, flip_rate, make_plan
from .sweeping import NEVER, Call, Move, Sweeping, pieces
from .target import Target

NO_PAGES = np.zeros((0, 0, 0), np.uint32)

PRIMING_FLIPS = 0.3
"""Renewing the kept logits, after another move, costs as much as this share of flips."""

_NO_LOGITS = np.zeros((0, 0), np.int32)


class Ensemble(ChainSet):
    """Chains that start from `states`, (chains, units) or one such for each rung.

    It may change that array. If they are some of a job's chains, `crowd` counts them all.
    """

    _schedule: Schedule = None

    def __init__(
        self,
        target: Target,
        states: NDArray[np.int8],
        order: str,
        random: np.random.Generator,
        driver: Driver,
        clusters: bool = False,
        crowd: int | None = None,
    ) -> None:
        self.target, self._driver, (self.chains, n) = target, driver, states.shape[-2:]
        self.crowd = crowd or self.chains
        self._options: dict[str, Any] = {"order": order, "clusters": clusters}
        self.plan = plan = self._plan(order, PRIMING_FLIPS * clusters)
        self.kernel = {
            Method.ACROSS_CHAINS: across_chains.dense if plan.dense else across_chains.sparse,
            Method.ACROSS_UNITS: across_units.coloured,
            Method.RUNNING: running.in_order,
            Method.RANDOM: running.at_random,
        }[plan.method]

        states[..., target.clamped] = target.clamped_values
        self._teams, rungs = -(-self.chains // plan.width), len(self.betas)
        blocks, positions = self._teams * rungs, len(plan.unit_at)
        words = aligned_zeros((blocks, positions), np.uint32)
        starts = states if states.ndim == 3 else states[None]
        for rung, start in enumerate(starts):  # a single start goes to every rung
            by_unit = Draws.from_states(np.ascontiguousarray(start), driver, plan.width).all_pages
            copies = by_unit[:, :n].repeat(rungs // len(starts), axis=0)
            words[rung :: len(starts), plan.position_of] = copies
        draw_streams = random.bit_generator.random_raw
        streams = draw_streams((blocks, len(plan.parts) - 1, STREAM_WORDS))
        self._cluster_streams = draw_streams((blocks, STREAM_WORDS)) if clusters else None
        self._state = Chains(words, streams, _NO_LOGITS, self.chains, plan.width, self._schedule)
        self.retarget(target)

    def retarget(self, target: Target) -> None:
        """Go on from the present states with new weights, biases or beta.

        The graph is not laid out again, so it may lose edges of the first one, but not gain any.
        """
        self.target = target
        vars(self).pop("meter", None)
        network = make_network(target, self.betas, self.plan)
        packed = make_packed(target, self.plan, network, self._precision(), self._driver)
        self.install(network, packed)

    def install(self, network: Network, packed: Packed) -> None:
        """Go on with these forms of the model, which follow the plan."""
        plan, driver, (blocks, positions) = self.plan, self._driver, self._state.words.shape
        keeps_logits = plan.method in (Method.RUNNING, Method.RANDOM)
        shape, dtype = (blocks * plan.width * keeps_logits, positions), packed.weights.dtype
        require(math.prod(shape) * dtype.itemsize, f"{self.chains:,} chains", "run fewer chains")
        self._state = self._state._replace(logits=aligned_zeros(shape, dtype))
        self._network, self._packed = network, packed

        # An update that the screen cannot decide costs a pass over its row in float64.
        unsure = packed.margin / 32768 * plan.width
        seconds = plan.sweep_seconds + unsure * (4e-8 * positions + 1e-9 * len(network.weights))
        self.sweeping = Sweeping(plan.stages, self._teams, len(network.gains), seconds, driver)
        self.sweeping.before = moves = self._moves()
        if keeps_logits:
            self.sweeping.make(priming := self._priming())
            self.sweeping.before = [*moves, priming] if moves else []

    @property
    def arguments(self) -> tuple[Network, Packed, Chains]:
        """What `kernel` works on, until the next `install`."""
        return self._network, self._packed, self._state

    def prime(self) -> None:
        """Renew any kept logits, after the states or the weights were changed in place."""
        if self._state.logits.size:
            self.sweeping.make(self._priming())

    @cached_property
    def meter(self) -> EnergyMeter:
        return EnergyMeter(self.target.model, self.target.biases, self.target.offsets)

    def advance(self, sweeps: int) -> None:
        self.sweeping.run(self._writing_to(NO_PAGES), sweeps, NEVER)

    def draw(self, count: int, thin: int) -> Iterator[tuple[slice, Draws]]:
        """Batches of draws, unmeasured, and which they are. The next overwrites a batch."""
        for span, pages in self._batches(count, True):
            size = span.stop - span.start
            self.sweeping.run(self._writing_to(pages), size * thin, thin)
            yield span, self._draws_on(pages, size, self.rung)

    def record(self, count: int, thin: int, with_states: bool = True) -> Iterator[Batch]:
        for span, draws in self.draw(count, thin):
            energy, magnetization = self.meter.measure(draws, self._driver)
            yield Batch(span, energy[None], magnetization[None], [draws].__getitem__)

    def snapshot(self, rung: int) -> Draws:
        n, words = self.target.model.n_units, self._state.words[rung :: len(self.betas)]
        pages = np.zeros((self._teams, 1, padded(n)), np.uint32)
        pages[:, 0, :n] = words.take(self.plan.position_of, axis=1)
        return Draws(pages, self.plan.width, self.chains, 1)

    def arrays(self) -> Arrays:
        arrays = self._by_team(words=self._state.words, streams=self._state.streams)
        if self._cluster_streams is not None:
            arrays |= self._by_team(cluster_streams=self._cluster_streams)
        return arrays

    def recipe(self) -> Callable[..., ChainSet]:
        return partial(Ensemble, crowd=self.crowd, **self._options)

    def resume(self, arrays: Arrays) -> None:
        super().resume(arrays)
        self.prime()

    def _plan(self, order: str, extra_flips: float) -> Plan:
        flips = flip_rate(self.target) + extra_flips
        return make_plan(self.target.graph, self.crowd, order, flips)

    def _precision(self) -> Precision:
        return precision(self.target, float(self.betas[-1]))

    def _moves(self) -> list[Move]:
        """What changes the states before each sweep."""
        if self._cluster_streams is None:
            return []
        return [cluster_move(self.target, self._network, self._state, self._cluster_streams)]

    def _priming(self) -> Move:
        prime = partial(running.prime, self._network, self._packed, self._state)
        positions = len(self.plan.unit_at)
        seconds = 1e-9 * self.plan.width * (1 + int(self.plan.starts[-1]) / max(positions, 1))
        spans = pieces(positions, seconds)

        def job(blocks: Span, sweep: int) -> Job:
            for span in spans:
                prime(blocks, span)
                yield 0

        return Move(job, len(self.betas), seconds * (positions + 1))

    def _writing_to(self, pages: Words) -> Call:
        return partial(self.kernel, self._network, self._packed, self._state, pages)

    def _batches(self, count: int, with_states: bool) -> Iterator[tuple[slice, Words]]:
        length = padded(self.target.model.n_units) * with_states
        return batches(count, len(self._state.words), self.plan.width, length)

    def _draws_on(self, pages: Words, count: int, rung: int) -> Draws:
        own = np.ascontiguousarray(pages[rung :: len(self.betas)])
        return Draws(own, self.plan.width, self.chains, count)
