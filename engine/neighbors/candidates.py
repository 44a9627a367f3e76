"""The shortlists of a block of queries, and their way to exact answers."""

import math

import numpy as np

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points, summing_order
from ...kernels.neighbors.order import SLACK
from ...kernels.neighbors.scan import OVERSHOOT
from ...kernels.neighbors.settle import by_row, choose, settler
from ...kernels.neighbors.shortlist import DROPPED, ENTRY, NO_ROW, STATE, Shortlists, empty
from .. import checks, driver
from ..driver import Job
from .answers import Indices, Question
from .metrics import Metric

SPARE_ROOM = 64
"""The rows that a list may hold in doubt, where rows are short and k is small."""

OFFER_SECONDS = 15e-9
EXACT_SECONDS = 30e-9, 0.15e-9
"""An exact distance takes the first, and the second for each feature."""

_WORTH_ORDERING = 1024


def changed_since_fit() -> RuntimeError:
    return RuntimeError("the array given to fit has been changed since: call fit again")


def list_length(question: Question, references: int) -> int:
    return 2 * _room(question, references) + OVERSHOOT + 1


def _room(question: Question, references: int) -> int:
    if not question.k:
        return min(16 * SPARE_ROOM, references)
    # The more features, the more alike the distances, and the more rows stay in doubt.
    doubt = min(1 + question.queries.shape[1] / 256, 12)
    return question.k + min(int((SPARE_ROOM + 2 * question.k) * doubt), references)


class Candidates:
    def __init__(
        self, question: Question, block: Indices, references: Points, metric: Metric
    ) -> None:
        """`block` holds the indices of the queries, in ascending order."""
        count, k = len(block), question.k
        unbroken = block[-1] - block[0] == count - 1
        self.points = checks.read_only(
            question.queries[slice(block[0], block[-1] + 1) if unbroken else block]
        )
        self.states = states = np.zeros(count, STATE)
        states["limit"], states["limit_row"] = question.radius, NO_ROW
        states["own"] = block if question.themselves else NO_ROW
        pools = np.empty((count, k + k // 2 + 1 + SLACK))
        entries = np.empty((count, list_length(question, len(references))), ENTRY)
        self.lists = Shortlists(states, k, pools, entries, _room(question, len(references)))
        self._references, self._settle = references, settler(metric.distance, metric.rough)
        self._exact_seconds: float = EXACT_SECONDS[0] + EXACT_SECONDS[1] * references.shape[1]
        # Waste is counted in offers. Any scan would waste the usual amount.
        self.offer_seconds, self.exact_cost = OFFER_SECONDS, self._exact_seconds / OFFER_SECONDS
        self.usual_waste = 2 * OVERSHOOT + k * (8 + self.exact_cost)
        self.fetches_in_order = references[0].nbytes >= _WORTH_ORDERING

    @property
    def dropped(self) -> Indices:
        return np.flatnonzero(self.states["limit"] == DROPPED)

    def settle(self, allowance: float, to_the_end: bool) -> Job:
        """Shorten the long lists, or make every list exact. Give up where that costs too much."""
        states = self.states
        short_enough = 0 if to_the_end else (self.lists.room + self.lists.k) // 2
        # The leaders go first: their exact distances rule out most of the others.
        yield from self._make_exact(self._choose(short_enough, leaders_only=True))
        tasks = self._choose(short_enough, leaders_only=False)
        states["wasted"] += states["chosen"] * self.exact_cost
        if (hopeless := states["wasted"] > allowance).any():
            tasks = tasks[np.repeat(~hopeless, states["chosen"])]
            states[hopeless] = 0
            states["limit"][hopeless] = DROPPED
        if len(tasks):
            yield from self._make_exact(tasks)
            self._choose(short_enough, leaders_only=False)  # prunes what proved too far

    def nearest(self) -> tuple[Reals, Indices]:
        """The settled lists, unsorted. One that has fewer than k rows ends in infinities."""
        entries = self.lists.entries[:, : self.lists.k]
        filled = np.arange(self.lists.k) < self.states["listed"][:, None]
        return np.where(filled, entries["low"], np.inf), np.where(filled, entries["row"], NO_ROW)

    def take(self) -> tuple[Indices, Reals, Indices]:
        """Empty the settled lists: the query, distance and row of each entry."""
        self.states["wasted"] -= self.states["listed"]  # the more are found, the more are in doubt
        count = int(self.states["listed"].sum())
        found = np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)
        empty(self.lists, *found)
        return found

    def _choose(self, longer_than: int, leaders_only: bool) -> Indices:
        tasks = np.empty(int(self.states["listed"].sum()) + 1, np.int64)
        work = np.empty(self.lists.entries.shape[1] + SLACK)
        return tasks[: choose(self.lists, longer_than, leaders_only, tasks, work)]

    def _make_exact(self, tasks: Indices) -> Job:
        references = self._references
        if self.fetches_in_order and len(self.points) > 1 and len(tasks):
            shift = (len(references) // len(tasks)).bit_length()
            starts = np.zeros((len(references) >> shift) + 2, np.int64)
            unordered, tasks = tasks, np.empty_like(tasks)
            by_row(self.lists, unordered, shift, starts, tasks)
        order = summing_order(references.shape[1])
        at_once = math.ceil(driver.CALL_SECONDS / self._exact_seconds)
        for first in range(0, len(tasks), at_once):
            batch = tasks[first : first + at_once]
            if not self._settle(self.points, references, order, self.lists, batch):
                raise changed_since_fit()
            yield 0
