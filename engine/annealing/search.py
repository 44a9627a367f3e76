"""One call of `anneal`: its checks, its schedule, and the best that it has found."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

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
from .rounds import Best, Rounds
from .schedule import Schedule

_SCOUTS = 32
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
        hits: The reads that found the best energy, rounding aside.
        sweeps: The sweeps that each read made, in all.
        beta_range: Where the schedule starts and ends.
        seed: The seed that was used.
    """

    best_state: NDArray[np.int8]
    best_energy: float
    states: NDArray[np.int8]
    energies: NDArray[np.float64]
    hits: int
    sweeps: int
    beta_range: tuple[float, float]
    seed: int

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
        start = None if initial is None else given_states(model, initial, reads)
        self._seed = checks.seed(seed)
        random = generator(self._seed)

        driver.begin("scouting", None, "sweeps")
        if given is None:
            scouts = random_states(model, min(reads, _SCOUTS), random)
            minima = Annealer(target, scouts, math.inf, random, driver).minima()
            schedule = Schedule.from_minima(target, minima)
        else:
            schedule = Schedule.through(given)
        states = random_states(model, reads, random) if start is None else start.copy()
        self._first = Annealer(target, states, schedule.coldest, random, driver)
        self._rounds = Rounds(schedule, descends, start is not None, random)
        self._best: Best | None = None

    def run(self, sweeps: int, time_limit: float | None = None, client: Any = None) -> None:
        sweeps = checks.integer("sweeps", sweeps, 0, MOST_SWEEPS)
        limit = math.inf if time_limit is None else checks.positive("time_limit", time_limit)
        if client is None:
            self._best = self._rounds.run(self._first, sweeps, limit)
            return
        from ..runs.crew import Crew

        def work(first_read: int) -> partial[Best]:
            rounds = replace(self._rounds, random=self._rounds.random.spawn(1)[0])
            return partial(rounds.run, sweeps=sweeps, limit=limit)

        with Crew(client, self._target) as crew:
            blocks = dict(crew.share(self._first, work))
        states, energies, made = zip(*(blocks[first] for first in sorted(blocks)), strict=True)
        self._best = Best(np.concatenate(states), np.concatenate(energies), min(made))

    def result(self) -> Annealed:
        states, lowest, sweeps = self._best or self._rounds.salvage(self._first)
        best, energies = lowest.argmin(), self._sign * lowest + 0.0
        hits = int((lowest - lowest[best] <= 2**-50 * self._target.energy_scale).sum())
        first, last = self._rounds.schedule.betas[[0, -1]].tolist()
        facts = hits, sweeps, (first, last), self._seed
        return Annealed(states[best], float(energies[best]), states, energies, *facts)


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
