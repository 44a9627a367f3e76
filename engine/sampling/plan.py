"""Picks the Gibbs kernel for a job, and lays the job out for it.

The plan depends on the job alone, never on the CPU or the threads, since it fixes which random
numbers each update gets.
"""

from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.gibbs import upsets
from ...kernels.lanes import LANES
from ...kernels.pages import padded
from ..models.couplings import Couplings
from .target import Target

PART_NANOSECONDS = 200_000
"""The length of one part of a long sweep, for one block."""

_THREADED_UNITS = 2**19
"""From this size on, threads can share one chain's colours with profit."""


class Method(Enum):
    """What the lanes hold; see `glauber.kernels.gibbs`."""

    ACROSS_CHAINS = auto()
    ACROSS_UNITS = auto()
    RUNNING = auto()
    RANDOM = auto()
    BITS = auto()


class Choice(NamedTuple):
    method: Method
    dense: bool  # whether the packed rows are full


BITS = Choice(Method.BITS, False)

_BY_COLOUR = (Choice(Method.ACROSS_CHAINS, False), Choice(Method.ACROSS_UNITS, False), BITS)
"""The kernels in which the updates of one colour write nothing in common."""


class Stage(NamedTuple):
    """Consecutive parts of a sweep."""

    first: int
    last: int
    independent: bool  # they hold one colour, so they may run at the same time


@dataclass(frozen=True)
class Plan:
    method: Method
    dense: bool
    width: int  # chains in a block
    unit_at: NDArray[np.uint32]  # for each position; the number of units marks padding
    position_of: NDArray[np.uint32]
    interleave: int  # positions whose rows are stored together
    starts: NDArray[np.uint64]  # where each such run of rows begins
    parts: NDArray[np.uint32]
    stages: list[Stage]
    sweep_seconds: float  # the estimated time of one sweep of one block


def make_plan(
    graph: Couplings, chains: int, order: str, flips: float, in_pairs: bool = False
) -> Plan:
    """`flips` is the share of updates that flip. `in_pairs` keeps chains 2k and 2k + 1 together."""
    options = candidates(graph, chains, order)
    if in_pairs := in_pairs and chains > 1:
        options = [option for option in options if option.method is not Method.ACROSS_UNITS]
    choice = min(options, key=lambda option: _total_cost(option, graph, chains, flips))
    width = _width(choice, chains)
    return lay_out(graph, choice, width + width % 2 * in_pairs, flips)


def lay_out(graph: Couplings, choice: Choice, width: int, flips: float) -> Plan:
    n = graph.n_units
    interleave = LANES if choice.method is Method.ACROSS_UNITS else 1

    if choice.dense or choice.method is Method.RANDOM:
        units, sizes = np.arange(n, dtype=np.uint32), np.array([n])
    else:
        units, sizes = graph.colouring
    # Each colour starts on a whole run of rows, and the last position on a whole vector.
    room = -(-sizes // interleave) * interleave
    used = int(room.sum())
    places = np.arange(n) + np.repeat(np.cumsum(room - sizes) - (room - sizes), sizes)
    unit_at, position_of = np.full(padded(used), n, np.uint32), np.empty(n, np.uint32)
    unit_at[places], position_of[units] = units, places

    lengths = np.zeros(len(unit_at), np.int64)
    if choice.dense:
        lengths += len(unit_at)
    else:
        lengths[position_of] = graph.degrees
    lengths = lengths.reshape(-1, interleave).max(axis=1) * interleave
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.uint64)

    def elapsed(positions: Any) -> Any:
        """Nanoseconds from the start of a block's sweep to these positions."""
        entries = starts[positions // interleave]
        if choice.method is Method.RANDOM:  # a position's own row says nothing of the picked one
            entries = positions * (int(starts[-1]) / max(n, 1))
        return _cost(choice, positions, entries, flips) * _passes(choice, width)

    colour_ends = np.cumsum(room) if choice in _BY_COLOUR else np.zeros(0, np.intp)
    parts, stages = _split(elapsed, used, colour_ends)
    return Plan(
        *choice,
        width,
        unit_at,
        position_of,
        interleave,
        starts,
        parts,
        stages,
        1e-9 * (elapsed(used) + 30),
    )


def candidates(graph: Couplings, chains: int, order: str) -> list[Choice]:
    methods = [Method.RANDOM] if order == "random" else [Method.ACROSS_CHAINS, Method.RUNNING]
    choices = [Choice(method, False) for method in methods]
    if graph.dense is not None:
        choices += [Choice(method, True) for method in methods]
    elif order == "sweep" and chains < LANES:
        choices.append(Choice(Method.ACROSS_UNITS, False))
    return choices


def _cost(choice: Choice, updates: Any, entries: Any, flips: float) -> Any:
    """Nanoseconds for one pass over some rows, as measured on one Zen 4 core."""
    match choice:
        case Method.ACROSS_CHAINS, True:
            return 12 * updates + 0.42 * entries
        case Method.ACROSS_CHAINS, False:
            return 5.5 * updates + 0.55 * entries
        case Method.ACROSS_UNITS, _:
            return 0.5 * updates + 0.35 * entries
        case Method.BITS, _:
            return 15 * updates + 1.0 * entries
    per_update = 3.0 if choice.method is Method.RANDOM else 0.6
    per_flip, per_entry = (25, 0.05) if choice.dense else (8, 0.6)
    return (per_update + per_flip * flips) * updates + per_entry * flips * entries


def _passes(choice: Choice, chains: int) -> int:
    together = {Method.ACROSS_CHAINS: LANES, Method.BITS: upsets.CHAINS}.get(choice.method, 1)
    return -(-chains // together)


def _total_cost(choice: Choice, graph: Couplings, chains: int, flips: float) -> float:
    updates, entries = graph.n_units, graph.n_units**2 if choice.dense else graph.entries
    threads = 1
    if choice.method is Method.ACROSS_UNITS:
        # Padding: half a slice to each colour, and rows as long as the longest in their slice.
        units, sizes = graph.colouring
        updates += len(sizes) * LANES // 2
        entries += int(graph.degrees[units[np.cumsum(sizes) - 1]].sum()) * LANES // 2
        threads = 2 if graph.n_units >= _THREADED_UNITS * chains else 1
    return float(_cost(choice, updates, entries, flips)) * _passes(choice, chains) / threads


def _width(choice: Choice, chains: int) -> int:
    """Wide blocks share work among their chains, and many blocks feed many threads."""
    match choice:
        case Method.ACROSS_CHAINS, _:
            return -(-chains // _passes(choice, chains))
        case Method.ACROSS_UNITS, _:
            return 1
        case Method.RUNNING, True:
            return min(16, -(-chains // 4))
    return min(4, -(-chains // 16))


def flip_rate(target: Target) -> float:
    """A rough share of updates that flip, from the typical size of a logit."""
    graph = target.graph
    if graph.n_units == 0:
        return 0.0
    typical_input = graph.row_sums.absolute.mean() / max(graph.entries / graph.n_units, 1) ** 0.5
    logit = min(target.gain * (1 - target.off_value) * 0.6 * float(typical_input), 1e3)
    return 0.5 / (1 + 0.4 * logit + 0.1 * logit**2)


def _split(
    elapsed: Any, positions: int, colour_ends: NDArray[np.intp]
) -> tuple[NDArray[np.uint32], list[Stage]]:
    """Cut a sweep into parts of about equal time. Each large colour is a stage of its own."""
    if elapsed(positions) < 4 * PART_NANOSECONDS:
        return np.array([0, positions], np.uint32), [Stage(0, 1, False)]
    colours = np.concatenate([[0], colour_ends])
    large = np.diff(elapsed(colours)) >= 2 * PART_NANOSECONDS
    large_starts = set(colours[:-1][large].tolist())
    bounds = sorted({0, positions, *large_starts, *colours[1:][large].tolist()})

    parts, stages = [0], []
    for start, stop in pairwise(bounds):
        cuts = np.arange(start, stop, LANES)
        times = elapsed(cuts) - elapsed(start)
        duration = elapsed(stop) - elapsed(start)
        count = 2 * max(1, round(duration / PART_NANOSECONDS / 2))  # even, to share well
        inner = np.unique(np.searchsorted(times, duration * np.arange(1, count) / count))
        first = len(parts) - 1
        parts += [*cuts[inner[inner < len(cuts)]].tolist(), stop]
        stages.append(Stage(first, len(parts) - 1, start in large_starts))
    return np.array(parts, np.uint32), stages
