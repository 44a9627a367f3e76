"""Runs chains in legs of some seconds, between which their whole state is in this process.

Where the legs end depends on the clock, and never changes a draw.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ..sampling.chain_set import Arrays, ChainSet
from ..sampling.runner import Runner, Watcher
from ..sampling.sweeping import NEVER

if TYPE_CHECKING:
    from .crew import Crew

SHORTEST_LEG, LONGEST_LEG = 0.5, 60.0
"""Seconds. Between them, a leg takes an eighth of the time that the call has run."""

OVERHEADS_A_LEG = 20  # where starting and ending a leg is slow, it is made this much longer


class Leg(NamedTuple):
    sweeps: int
    first: int  # draw
    draws: int  # at equal intervals, with the last after the last sweep

    @classmethod
    def starting_at(cls, swept: int, most: int, thin: int) -> "Leg":
        first, lag = divmod(swept, thin)
        if most < thin - lag:
            return cls(most, first, 0)
        return cls(thin - lag, first, 1) if lag else cls(most - most % thin, first, most // thin)

    def run(self, chains: ChainSet, watcher: Watcher | None) -> None:
        if watcher is None or not self.draws:
            chains.advance(self.sweeps)
        else:
            watcher.watch(chains, self.first, self.draws, self.sweeps // self.draws)


class Relay(Runner):
    """With a crew, its workers run the legs."""

    def __init__(self, crew: "Crew | None") -> None:
        self._crew, self._began = crew, time.monotonic()
        self._overheads = 0.0, 0.0  # of the last two legs, since any one may have waited

    def advance(self, chains: ChainSet, sweeps: int) -> None:
        self.once(partial(self._run, chains, None, sweeps, NEVER))

    def watch(self, chains: ChainSet, watcher: Watcher, thin: int) -> None:
        self._run(chains, watcher, watcher.draws * thin, thin)

    @property
    def _leg_seconds(self) -> float:
        usual = min(max((time.monotonic() - self._began) / 8, SHORTEST_LEG), LONGEST_LEG)
        return max(usual, OVERHEADS_A_LEG * min(self._overheads))

    def _take_up(self, chains: ChainSet, watcher: Watcher | None) -> int:
        """The sweeps of this stretch that were made before."""
        return 0

    def _after_leg(self, chains: ChainSet, watcher: Watcher | None, swept: int) -> None:
        pass

    def _run(self, chains: ChainSet, watcher: Watcher | None, sweeps: int, thin: int) -> None:
        swept, sweeping = self._take_up(chains, watcher), chains.sweeping
        sweeping.driver.advance(swept)
        threads = sweeping.driver.threads if self._crew is None else self._crew.threads()
        most = int(SHORTEST_LEG / 2 / sweeping.seconds / -(-sweeping.teams // threads))
        while swept < sweeps:
            if watcher is not None:
                most = min(most, watcher.most_at_once * thin)
            leg = Leg.starting_at(swept, max(1, min(most, sweeps - swept)), thin)
            start = time.perf_counter()
            busy = self._run_leg(chains, watcher, leg)
            swept += leg.sweeps
            self._after_leg(chains, watcher, swept)
            self._overheads = self._overheads[1], time.perf_counter() - start - busy
            most = int(leg.sweeps * self._leg_seconds / busy)

    def _run_leg(self, chains: ChainSet, watcher: Watcher | None, leg: Leg) -> float:
        """Returns the seconds that the sweeps themselves took."""
        if self._crew is None:
            return _timed(leg, chains, watcher)

        def work(chain: int) -> Callable[[ChainSet], tuple[Arrays, Arrays, float]]:
            twin = watcher.twin(chain, leg.first) if watcher is not None and leg.draws else None
            return partial(_on_a_worker, leg._replace(first=0), twin)

        longest, own = 0.0, chains.arrays()
        grain = 1 if watcher is None else watcher.grain
        for chain, (moved, gathered, busy) in self._crew.share(chains, work, grain):
            for name, rows in moved.items():
                own[name][chain // chains.plan.width :][: len(rows)] = rows
            if watcher is not None and leg.draws:
                watcher.absorb(gathered, chain, leg.first)
            longest = max(longest, busy)
        chains.sweeping.driver.advance(leg.sweeps)
        return longest


def _timed(leg: Leg, chains: ChainSet, watcher: Watcher | None) -> float:
    start = time.perf_counter()
    leg.run(chains, watcher)
    closing = watcher.closing_seconds if watcher is not None and leg.draws else 0
    return time.perf_counter() - start - closing


def _on_a_worker(
    leg: Leg, twin: Callable[[ChainSet, int], Watcher] | None, chains: ChainSet
) -> tuple[Arrays, Arrays, float]:
    watcher = None if twin is None else twin(chains, leg.draws)
    busy = _timed(leg, chains, watcher)
    return chains.arrays(), {} if watcher is None else watcher.arrays(), busy
