"""Chains that have a state at each of several temperatures, and swap them after every sweep."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels import swaps
from ...kernels.energy import Edges
from ...kernels.lanes import LANES
from ...kernels.streams import STREAM_WORDS
from ..driver import Driver, Job, Span
from ..sampling.chain_set import Arrays, Batch, ChainSet, Traffic
from ..sampling.ensemble import PRIMING_FLIPS, Ensemble
from ..sampling.plan import Plan, flip_rate, make_plan
from ..sampling.sweeping import NEVER, Move
from ..sampling.target import Target


class Replicas(Ensemble):
    """`betas` rise, and include the target's."""

    is_tempered = True

    def __init__(
        self,
        target: Target,
        betas: NDArray[np.float64],
        states: NDArray[np.int8],
        order: str,
        random: np.random.Generator,
        driver: Driver,
        clusters: bool = False,
        crowd: int | None = None,
    ) -> None:
        self._betas, self.rung = np.array(betas), int(np.searchsorted(betas, target.beta))
        super().__init__(target, states, order, random, driver, clusters, crowd)
        teams, width = self._teams, self.plan.width
        sizes = np.minimum(self.chains - width * np.arange(teams), width)
        self._traffic = swaps.Traffic(
            random.bit_generator.random_raw((teams, STREAM_WORDS)),
            ((1 << sizes) - 1).astype(np.uint32),
            np.zeros(teams, np.int64),
            np.zeros((teams, len(betas) - 1), np.int64),
            np.zeros(teams, np.int64),
            np.zeros((teams, len(betas), 2), np.uint32),
        )
        self._counted_from = np.zeros(teams, np.int64)

    @property
    def betas(self) -> NDArray[np.float64]:
        return self._betas

    @property
    def offers(self) -> NDArray[np.int64]:
        """The swaps that each pair of neighbours was offered, over all chains."""
        parity, turns = np.arange(len(self.betas) - 1) % 2, int(self._traffic.turns[0])
        before = int(self._counted_from[0])
        return self.chains * ((turns + 1 - parity) // 2 - (before + 1 - parity) // 2)

    @property
    def swap_rates(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return np.asarray(self._traffic.swaps.sum(axis=0) / self.offers)

    @property
    def traffic(self) -> Traffic:
        return self.swap_rates.tolist(), int(self._traffic.trips.sum())

    def count_afresh(self) -> None:
        traffic = self._traffic
        traffic.swaps[:], traffic.trips[:], self._counted_from[:] = 0, 0, traffic.turns

    def retarget(self, target: Target) -> None:
        super().retarget(target)
        n, places, (blocks, positions) = (
            target.model.n_units,
            self.plan.position_of,
            self._state.words.shape,
        )
        higher, lower, weights = target.graph.edges
        # A unit that an infinite bias holds adds the same energy on every rung.
        biases = np.zeros((len(target.biases), positions))
        biases[:, places] = np.nan_to_num(target.biases, posinf=0, neginf=0)
        differ, off = target.chains_differ, target.off_value
        self._terms = swaps.Terms(
            Edges(places[higher], places[lower], weights),
            biases[0, : positions if biases.any() and not differ else 0],
            biases[: len(biases) * differ],
            off < 0,
        )
        self._all_off = target.offsets - off * biases.sum(axis=1) - off**2 * weights.sum()
        self._energy = np.zeros((blocks, LANES, 1))
        self._measure_seconds = 1.2e-9 * (len(weights) + n * (1 + differ) + 50)
        self._measure_into(self._readings(1), NEVER)
        self.sweeping.make(self.sweeping.after[0])

    def record(self, count: int, thin: int, with_states: bool = True) -> Iterator[Batch]:
        n, off = self.target.model.n_units, self.target.off_value
        for span, pages in self._batches(count, with_states):
            size = span.stop - span.start
            self._measure_into(readings := self._readings(size), thin)
            self.sweeping.run(self._writing_to(pages), size * thin, thin if with_states else NEVER)
            self._measure_into(self._readings(1), NEVER)
            energy, on, differing = (self._by_rung(lanes) for lanes in readings)
            yield Batch(
                span,
                energy + self._all_off[:, None],
                (on + off * (n - on)) / max(n, 1),
                partial(self._draws_on, pages, size),
                1 - 2 * differing[:, : self.chains - 1 : 2] / max(n, 1),
            )

    def arrays(self) -> Arrays:
        traffic = {f"swap_{name}": array for name, array in self._traffic._asdict().items()}
        own = self._by_team(energy=self._energy, counted_from=self._counted_from, **traffic)
        return super().arrays() | own

    def recipe(self) -> Callable[..., ChainSet]:
        return partial(Replicas, betas=self._betas, crowd=self.crowd, **self._options)

    def _plan(self, order: str, extra_flips: float) -> Plan:
        flips = flip_rate(self.target) + PRIMING_FLIPS
        return make_plan(self.target.graph, self.crowd, order, flips, in_pairs=True)

    def _moves(self) -> list[Move]:
        def job(teams: Span, sweep: int) -> Job:
            swaps.swap(self._betas, self._energy, self._state.words, self._traffic, teams)
            yield 0

        seconds = len(self.betas) * (5e-8 + 1e-10 * len(self.plan.unit_at))
        return [Move(job, 1, seconds), *super()._moves()]

    def _readings(self, draws: int) -> swaps.Readings:
        # With a spare block, a chain's draws do not all compete for one set of the cache.
        shape = draws, len(self._state.words) + 1, LANES
        return swaps.Readings(np.empty(shape), np.empty(shape, np.int32), np.empty(shape, np.int32))

    def _measure_into(self, readings: swaps.Readings, thin: int) -> None:
        """After each sweep. A draw's last sweep overwrites what its earlier ones read."""
        words, rungs = self._state.words, len(self.betas)
        pages = words.reshape(len(words), 1, words.shape[1])
        arrays = self._terms, pages, self.plan.width, rungs, self._energy, readings

        def job(blocks: Span, sweep: int) -> Job:
            swaps.measure(*arrays, blocks, sweep // thin)
            yield 0

        self.sweeping.after = [Move(job, rungs, self._measure_seconds)]

    def _by_rung(self, lanes: Any) -> NDArray[Any]:
        """A reading as (rungs, chains, draws)."""
        draws, rungs = len(lanes), len(self.betas)
        by_team = lanes[:, :-1, : self.plan.width].reshape(draws, self._teams, rungs, -1)
        return np.reshape(by_team.transpose(2, 1, 3, 0), (rungs, -1, draws))[:, : self.chains]
