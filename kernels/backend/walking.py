"""The way that walks a k-d tree. SciPy builds it, but its own search needs Python."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import absolute, convert, load, lowest_bit, splat, to_bits
from ..neighbors import patience
from ..neighbors.encode import Reals
from ..neighbors.exact import STEP, Distance, Points
from ..neighbors.order import Indices, before
from ..neighbors.shortlist import NO_ROW
from .addresses import Held, contents
from .buffers import Buffers, Status, copy
from .nearest import arrays_of

NODE = np.dtype([("split", np.float64), ("axis", np.int64), ("low", np.int64), ("high", np.int64)])
"""Its two children or, if the axis is negative, its stretch of the points."""

CELLS = 8192

_WORTH_ARRANGING = 2048
_MOST_CREDIT = 8  # queries' worth
_widened = inlined(patience.widened)


class TreeJob(NamedTuple):
    points: Points  # leaf by leaf
    panels: Points  # the same, with each `STEP` points transposed
    rows: Indices  # their own indices
    nodes: NDArray[np.void]
    order: Indices
    k: int
    squares: bool  # whether the gaps along the axes are squared
    root: bool  # and whether the distance is the root of their sum
    budgets: Reals  # for each size of call, the steps that a query can take in a scan's time
    waiting: Indices  # (depth) a stack of nodes
    gaps: Reals  # (depth, axes + 1) from the query to each one's cell, and their sum
    turns: Indices  # a batch of queries, in the order in which they are taken
    cells: Indices  # each one's node near the root
    starts: Indices  # (CELLS + 1)


@inlined
def _insert(distances: Reals, rows: Indices, distance: float, row: int) -> int:
    """In order, in place of the last. Returns how many it moved."""
    hole = len(rows) - 1
    while hole and before(distance, row, distances[hole - 1], rows[hole - 1]):
        distances[hole], rows[hole] = distances[hole - 1], rows[hole - 1]
        hole -= 1
    distances[hole], rows[hole] = distance, row
    return len(rows) - 1 - hole


@inlined
def _within(job: TreeJob, query: Points, first: int, reach: float) -> int:
    """Bits for those of `STEP` points whose rough sum of gaps is within reach."""
    sums = splat(0.0, STEP)
    for axis in range(len(query)):
        values = convert(load(job.panels, first * len(query) + axis * STEP, STEP), np.float64)
        gaps = values - np.float64(query[axis])
        sums += gaps * gaps if job.squares else absolute(gaps)
    return int(np.int64(to_bits(sums <= reach)))


@inlined
def _arrange(job: TreeJob, queries: Points, first: int, count: int) -> None:
    """Put `job.turns` in the order of the queries' cells, so that a walk finds more in cache."""
    for turn in range(count):
        job.turns[turn] = turn
    if count < _WORTH_ARRANGING:
        return
    job.starts[:] = 0
    for turn in range(count):
        at = 0
        while job.nodes[at]["axis"] >= 0 and job.nodes[at]["high"] < CELLS:
            node = job.nodes[at]
            at = node["low"] + (queries[first + turn, node["axis"]] >= node["split"])
        job.cells[turn] = at
        job.starts[at + 1] += 1
    for cell in range(CELLS):
        job.starts[cell + 1] += job.starts[cell]
    for turn in range(count):
        job.turns[job.starts[job.cells[turn]]] = turn
        job.starts[job.cells[turn]] += 1


@functools.cache
def walker(distance: Distance) -> Callable[[Held, Buffers, int, float], int]:
    def search(
        job: TreeJob, queries: Points, query: int, found: Reals, rows: Indices, credit: float
    ) -> float:
        """Returns the credit that is left, which is negative if it gave up."""
        top, reach, last, gaps = 0, np.inf, job.k - 1, job.gaps
        found[:], rows[:], gaps[0, :], job.waiting[0] = np.inf, NO_ROW, 0, 0
        while top >= 0 and credit >= 0:
            if gaps[top, -1] <= reach:
                node = job.nodes[job.waiting[top]]
                while node["axis"] >= 0:  # the far child waits here, and the near one goes on
                    axis, low, high = node["axis"], node["low"], node["high"]
                    gap = np.float64(queries[query, axis]) - node["split"]
                    nearer, job.waiting[top] = (low, high) if gap < 0 else (high, low)
                    copy(gaps[top], gaps[top + 1])
                    gap = gap * gap if job.squares else abs(gap)
                    gaps[top, -1] += gap - gaps[top, axis]
                    gaps[top, axis], node, top = gap, job.nodes[nearer], top + 1
                    credit -= 1
                for first in range(node["low"] // STEP * STEP, node["high"], STEP):
                    if credit < 0:  # a leaf of identical points can be of any size
                        break
                    near = _within(job, queries[query], first, reach)
                    near &= -1 << max(node["low"] - first, 0)
                    near &= (1 << min(node["high"] - first, STEP)) - 1
                    credit -= 1
                    while near:
                        place, near = first + lowest_bit(near), near & near - 1
                        exact = distance(queries, query, job.points, place, job.order)
                        credit -= 1
                        if before(exact, job.rows[place], found[last], rows[last]):
                            credit -= _insert(found, rows, exact, job.rows[place]) / 8
                limit = np.sqrt(found[last]) if job.squares and not job.root else found[last]
                reach = _widened(limit) ** 2 if job.squares else _widened(limit)
            top -= 1
        return credit

    search_one = inlined(named(search, distance))

    def walk(held: Held, buffers: Buffers, total: int, _: float) -> int:
        """Each query earns a scan's time. When that is spent, the rest stay open."""
        job = contents(held)
        queries, distances, indices = arrays_of(buffers, job.points, total, job.k)
        budget = job.budgets[min(total, len(job.budgets) - 1)]
        saved = budget * min(total / 16, _MOST_CREDIT)
        for done in range(total):
            turn = done % len(job.turns)
            if turn == 0:
                _arrange(job, queries, done, min(len(job.turns), total - done))
            query = done - turn + job.turns[turn]
            credit = min(saved, _MOST_CREDIT * budget)
            left = search_one(
                job, queries, query, distances[query], indices[query], credit + budget
            )
            saved += left - credit
            if left < 0:
                indices[query, 0] = NO_ROW
            if saved < 0:
                break
        return Status.OK.value

    return kernel(named(walk, distance))
