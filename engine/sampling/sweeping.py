"""Shares sweeps, and the moves between them, among threads."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from ..driver import CALL_SECONDS, Driver, Job, Span
from .plan import Stage

NEVER = 2**62
"""As `thin`, records nothing."""

_SHORTEST_STEP = 2e-4  # beside which Python's share of a step is small
_WORTH_MEETING = 2e-3  # a step so long that threads may wait for each other in it

Call: TypeAlias = Callable[[Span, Span, Span, int], None]
"""A kernel, which takes blocks, sweeps, parts and `thin`."""


class Move(NamedTuple):
    """Work that goes with each sweep."""

    job: Callable[[Span, int], Job]  # for some rows, at a sweep
    rows: int  # in a team: its blocks, or just one
    seconds: float  # for a row


@dataclass
class Sweeping:
    stages: list[Stage]
    teams: int
    rungs: int
    sweep_seconds: float  # for a block
    driver: Driver
    before: Sequence[Move] = ()
    after: Sequence[Move] = ()

    @property
    def seconds(self) -> float:
        """For a team's sweep with its moves."""
        moves = sum(move.rows * move.seconds for move in (*self.before, *self.after))
        return self.rungs * self.sweep_seconds + moves

    def run(self, call: Call, sweeps: int, thin: int) -> None:
        seconds, rungs = self.seconds, self.rungs
        can_share = any(stage.independent for stage in self.stages) or (
            rungs > 1 and seconds > _WORTH_MEETING
        )
        if seconds >= 3 * CALL_SECONDS or (can_share and self.teams < self.driver.threads):
            for sweep in range(sweeps):
                self._in_short_calls(call, sweep, thin)
        elif self.before or self.after:
            group = min(math.ceil(_SHORTEST_STEP / seconds), self.teams)
            work = partial(self._with_moves, call, thin, group)
            self.driver.run(work, -(-self.teams // group), sweeps, group * seconds + 2e-5, sweeps)
        else:
            parts = 0, self.stages[-1].last
            self.driver.run(
                lambda blocks, span: call(blocks, span, parts, thin),
                self.teams * rungs,
                sweeps,
                self.sweep_seconds,
                sweeps,
            )

    def record(self, call: Call, draw: int) -> None:
        """A sweep of no parts only records."""
        self.driver.map(
            lambda blocks: call(blocks, (draw, draw + 1), (0, 0), 1),
            self.teams * self.rungs,
            self.sweep_seconds / 8,
        )

    def make(self, move: Move, sweep: int = 0) -> None:
        """One move, in every team."""
        rows = self.teams * move.rows
        threads = self.driver.threads_for(rows * move.seconds, rows)
        step = max(1, min(int(CALL_SECONDS / move.seconds), rows // threads))
        spans = ((first, min(first + step, rows)) for first in range(0, rows, step))
        self.driver.finish((move.job(span, sweep) for span in spans), threads)

    def _with_moves(self, call: Call, thin: int, group: int, groups: Span, sweeps: Span) -> None:
        first, last = groups[0] * group, min(groups[1] * group, self.teams)
        blocks, parts = (first * self.rungs, last * self.rungs), (0, self.stages[-1].last)
        for sweep in range(*sweeps):
            for move in self.before:
                sum(move.job((first * move.rows, last * move.rows), sweep))
            call(blocks, (sweep, sweep + 1), parts, thin)
            for move in self.after:
                sum(move.job((first * move.rows, last * move.rows), sweep))

    def _in_short_calls(self, call: Call, sweep: int, thin: int) -> None:
        """One sweep, in which threads share the rungs and the large colours."""
        for move in self.before:
            self.make(move, sweep)
        driver, blocks, parts = self.driver, self.teams * self.rungs, self.stages[-1].last
        seconds = self.sweep_seconds / parts
        for first, last, independent in self.stages:

            def update(some: Span, span: Span, first: int = first) -> None:
                call(some, (sweep, sweep + 1), (first + span[0], first + span[1]), NEVER)

            size = last - first
            if independent and blocks < driver.threads:
                driver.map(partial(update, (0, blocks)), size, seconds * blocks, size / parts)
            else:
                driver.run(update, blocks, size, seconds, size / parts)
        if (sweep + 1) % thin == 0:
            self.record(call, sweep // thin)
        for move in self.after:
            self.make(move, sweep)


def pieces(total: int, seconds: float) -> list[Span]:
    """Spans that cover `total` items of so many seconds each, for one call apiece."""
    step = max(1, int(CALL_SECONDS / seconds))
    return [(first, min(first + step, total)) for first in range(0, total, step)]
