"""The rounds of annealing that one call makes, and the best that they have found."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks, memory
from ..driver import Driver
from ..models.couplings import Couplings
from ..models.machine import BoltzmannMachine, check_model
from ..sampling.request import MOST_SWEEPS, generator
from ..sampling.starts import given_states, random_states
from ..sampling.target import Target
from .annealer import Annealer
from .schedule import Schedule

_SCOUTS = 32
_COLD_SHARE = 0.9  # of a schedule: rounding must not matter up to here
_CHUNK_SECONDS, _LONGEST_CHUNK = 0.02, 4096  # the clock is read between chunks of sweeps
_DENSE_SHARE, _MOST_DENSE = 0.2, 8192
_SMALLEST_REACH = 1e-280


@dataclass(frozen=True, eq=False, repr=False)
class Annealed:
    """What `anneal` found.

    Attributes:
        best_state: (n_units,), int8.
        best_energy: Its energy.
        states: (reads, n_units), int8: the best state of each read.
        energies: (reads,), float64.
        sweeps: The sweeps that each read made, in all.
        beta_range: Where the schedule starts and ends.
        seed: The seed that was used.
    """

    best_state: NDArray[np.int8]
    best_energy: float
    states: NDArray[np.int8]
    energies: NDArray[np.float64]
    sweeps: int
    beta_range: tuple[float, float]
    seed: int

    @property
    def hits(self) -> int:
        """The reads that found the best energy, rounding aside."""
        return int(np.isclose(self.energies, self.best_energy, rtol=1e-12, atol=0).sum())

    def __repr__(self) -> str:
        reads = f"{self.hits:,} of {len(self.states):,} reads"
        return f"<Annealed: energy {self.best_energy:.12g} in {reads}>"


class Search:
    """Takes `anneal`'s arguments. After Ctrl-C in `run`, `result` gives the best so far."""

    def __init__(
        self,
        model: BoltzmannMachine,
        driver: Driver,
        reads: int,
        betas: ArrayLike | str = "auto",
        maximize: bool = False,
        inputs: ArrayLike | None = None,
        initial: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
        descends: bool = True,
    ) -> None:
        n, reads = check_model(model).n_units, checks.integer("reads", reads, 1)
        memory.require(reads * (4 * n + 100), f"{reads:,} reads of {n:,} units", "make fewer reads")
        given = checks.betas(betas)
        self._sign = -1 if checks.flag("maximize", maximize) else 1
        self._target = target = _to_minimise(Target.for_one_input(model, 1.0, inputs), self._sign)
        if 0 < target.reach < _SMALLEST_REACH:
            raise ValueError(f"the model's weights are all below {_SMALLEST_REACH}: scale them up")
        self._initial = None if initial is None else given_states(model, initial, reads)
        self._seed, self._driver, self._descends = checks.seed(seed), driver, descends
        self._random = generator(self._seed)
        self._states, self._energies = np.empty((reads, n), np.int8), np.full(reads, np.inf)
        self._sweeps = 0

        driver.begin("scouting", None, "sweeps")
        if given is None:
            scouts = self._start(random_states(model, min(reads, _SCOUTS), self._random), math.inf)
            scouts.descend()
            self._schedule = Schedule.from_minima(target, scouts.states())
        else:
            self._schedule = Schedule.through(given)
        self._running: Annealer | None = self._next_round()

    def run(self, sweeps: int, time_limit: float | None = None) -> None:
        """Within a time limit, each round is twice as long as the last, and the last fills it."""
        sweeps = checks.integer("sweeps", sweeps, 0, MOST_SWEEPS)
        limit = math.inf if time_limit is None else checks.positive("time_limit", time_limit)
        start, overhead = time.monotonic(), 0.0
        deadline = start + limit
        while True:
            self._running = self._running or self._next_round()
            cooling = self._cool(self._running, sweeps, deadline - 2 * overhead)
            self._harvest(self._running)
            self._running, now = None, time.monotonic()
            overhead = min(overhead or math.inf, now - start - cooling)  # the first may compile
            left = deadline - now - 3 * overhead
            if time_limit is None or sweeps == MOST_SWEEPS or left < cooling / 2:
                return
            start, sweeps = now, MOST_SWEEPS if left < 5 * cooling else max(2 * sweeps, 1)

    def result(self) -> Annealed:
        if self._running is not None:  # it may have stopped anywhere, so only its states are sound
            self._harvest(self._start(self._running.states(), math.inf))
            self._running = None
        best, energies = self._energies.argmin(), self._sign * self._energies + 0.0
        first, last = self._schedule.betas[[0, -1]].tolist()
        facts = self._sweeps, (first, last), self._seed
        return Annealed(self._states[best], float(energies[best]), self._states, energies, *facts)

    def _start(self, states: NDArray[np.int8], coldest: float) -> Annealer:
        return Annealer(self._target, states, coldest, self._random, self._driver)

    def _next_round(self) -> Annealer:
        states = self._initial
        if states is None:
            states = random_states(self._target.model, len(self._states), self._random)
        return self._start(states, self._schedule.at(np.linspace(0, _COLD_SHARE, 100)).max())

    def _cool(self, annealer: Annealer, sweeps: int, deadline: float) -> float:
        """Follow the whole schedule, in fewer sweeps if it must. Returns the seconds taken."""
        seconds = annealer.sweeping.seconds * annealer.sweeping.teams
        chunk = int(np.clip(_CHUNK_SECONDS / seconds, 1, _LONGEST_CHUNK))
        self._driver.begin("annealing", sweeps if deadline == math.inf else None, "sweeps")
        start, made, ahead, left = time.monotonic(), 0, 1.0, sweeps
        while left > 0:
            count, step = min(chunk, left), ahead / max(left - 1, 1)
            annealer.cool(self._schedule.at(1 - step * (left - 1 - np.arange(count))))
            made, self._sweeps, now = made + count, self._sweeps + count, time.monotonic()
            ahead, left = step * (left - 1 - count), sweeps - made
            if deadline < math.inf:
                left = min(left, int((deadline - now) * made / (now - start)))
        return time.monotonic() - start

    def _harvest(self, annealer: Annealer) -> None:
        if self._descends:
            annealer.descend()
        draws, target = annealer.snapshot(0), self._target
        energies = annealer.meter.measure(draws, self._driver)[0][:, 0]
        states = draws.states(target.model.n_units, target.off_value, self._driver)
        is_better = energies < self._energies
        self._states, self._energies = (
            states if is_better.all() else np.where(is_better[:, None], states, self._states),
            np.minimum(energies, self._energies),
        )


def _to_minimise(target: Target, sign: int) -> Target:
    """Files and dimod give sparse matrices, however full they are."""
    graph, n = target.graph, target.model.n_units
    matrix = graph.matrix
    if (
        not isinstance(matrix, np.ndarray)
        and n <= _MOST_DENSE
        and graph.entries > _DENSE_SHARE * n**2
    ):
        matrix = matrix.toarray()
    elif sign == 1:
        return target
    parts = Couplings(sign * matrix), sign * target.biases[0]
    model = BoltzmannMachine(*parts, units=target.model.units, offset=sign * target.offsets[0])
    return Target.for_one_input(model, 1.0, None)
