"""Reads that are cooled once, or again and again until a time limit."""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..sampling.draws import Draws
from ..sampling.request import MOST_SWEEPS
from ..sampling.starts import random_states
from .annealer import Annealer, descend_one_by_one
from .schedule import Schedule

_CHUNK_SECONDS, _LONGEST_CHUNK = 0.02, 4096  # the clock is read between chunks of sweeps
_SALVAGED = 16


class Best(NamedTuple):
    """What each read has found, and the sweeps that it made."""

    states: NDArray[np.int8]
    energies: NDArray[np.float64]
    sweeps: int


@dataclass
class Rounds:
    schedule: Schedule
    descends: bool
    repeats_start: bool  # or else later rounds start at random
    random: np.random.Generator

    def __post_init__(self) -> None:
        self._running: Annealer | None = None
        self._best: Best | None = None
        self._sweeps = 0

    def run(self, annealer: Annealer, sweeps: int, limit: float) -> Best:
        """Within a time limit, each round is twice as long as the last, and the last fills it."""
        target, driver, reads = annealer.target, annealer.sweeping.driver, annealer.chains
        initial = annealer.states() if self.repeats_start and limit < math.inf else None
        start, overhead = time.monotonic(), 0.0
        deadline = start + limit
        while True:
            self._running = annealer
            cooling = self._cool(annealer, sweeps, deadline - 2 * overhead)
            states = annealer.minima() if self.descends else annealer.states()
            best = self._keep(states, _energies(annealer, states))
            self._running, now = None, time.monotonic()
            overhead = min(overhead or math.inf, now - start - cooling)  # the first may compile
            left = deadline - now - 3 * overhead
            if limit == math.inf or sweeps == MOST_SWEEPS or left < cooling / 2:
                return best
            start, sweeps = now, MOST_SWEEPS if left < 5 * cooling else max(2 * sweeps, 1)
            states = random_states(target.model, reads, self.random) if initial is None else initial
            annealer = Annealer(target, states, self.schedule.coldest, self.random, driver)

    def salvage(self, first: Annealer) -> Best:
        """After Ctrl-C. To be quick, only the most promising of the running reads descend."""
        if self._running is None and self._best is not None:
            return self._best
        annealer = self._running or first
        energies = _energies(annealer, states := annealer.states())
        some, driver = np.argsort(energies)[:_SALVAGED], annealer.sweeping.driver
        states[some] = descend_one_by_one(annealer.target, states[some], driver)
        energies[some] = _energies(annealer, states[some])
        return self._keep(states, energies)

    def _cool(self, annealer: Annealer, sweeps: int, deadline: float) -> float:
        """Follow the whole schedule, in fewer sweeps if it must. Returns the seconds taken."""
        sweeping = annealer.sweeping
        chunk = int(np.clip(_CHUNK_SECONDS / sweeping.seconds / sweeping.teams, 1, _LONGEST_CHUNK))
        sweeping.driver.begin("annealing", sweeps if deadline == math.inf else None, "sweeps")
        start, made, left, step = time.monotonic(), 0, sweeps, 1 / max(sweeps - 1, 1)
        while left > 0:
            count = min(chunk, left)
            annealer.cool(self.schedule.at(1 - step * (left - 1 - np.arange(count))))
            made, left, self._sweeps = made + count, left - count, self._sweeps + count
            if deadline < math.inf:
                now, ahead = time.monotonic(), step * (left - 1)
                left = min(sweeps - made, int((deadline - now) * made / (now - start)))
                step = ahead / max(left - 1, 1)
        return time.monotonic() - start

    def _keep(self, states: NDArray[np.int8], energies: NDArray[np.float64]) -> Best:
        if (best := self._best) is not None:
            states = np.where((energies < best.energies)[:, None], states, best.states)
            energies = np.minimum(energies, best.energies)
        self._best = Best(states, energies, self._sweeps)
        return self._best


def _energies(annealer: Annealer, states: NDArray[np.int8]) -> NDArray[np.float64]:
    driver = annealer.sweeping.driver
    return annealer.meter.measure(Draws.from_states(states, driver), driver)[0][:, 0]
