"""Sums over the units that a row of data leaves free: its missing values and the hidden units."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..elementary import exp_minus
from ..lanes import load, maximum, store

Reals: TypeAlias = NDArray[np.float64]

FREE = -1
"""In a row of states, a unit that is neither on (1) nor off (0)."""

SPARE = 8
"""The scratch table is a whole vector longer than the states that it holds."""


class Sums(NamedTuple):
    log_z: Reals  # (rows) to add to
    means: Reals  # (rows, units) of which the free ones are written
    covariances: Reals  # (units, units) to add to, below the diagonal and by the rows' weights


@kernel
def sum_free_units(
    states: NDArray[np.int8],
    logits: Reals,
    weights: Reals,
    couplings: Reals,
    entangled: int,
    free: NDArray[np.intp],
    table: Reals,
    sums: Sums,
) -> None:
    """`logits` (rows, units) count the units that are on. `free` and `table` are scratch.

    A row's free units share no coupling unless one of them is among the first `entangled`.
    """
    for row in range(len(states)):
        count = 0
        for unit in range(states.shape[1]):
            free[count] = unit
            count += states[row, unit] == FREE
        if count and free[0] < entangled:
            _weigh_states(logits[row], couplings, free[:count], table)
            _take_moments(table, free[:count], row, weights[row], sums)
            continue
        for unit in free[:count]:
            logit = logits[row, unit]
            odds = math.exp(-abs(logit))
            sums.log_z[row] += max(logit, 0.0) + math.log1p(odds)
            sums.means[row, unit] = (odds if logit < 0 else 1.0) / (1.0 + odds)


@inlined
def _weigh_states(logits: Reals, couplings: Reals, free: NDArray[np.intp], table: Reals) -> None:
    """The log weight of every state. Each unit doubles the table: first off, then on."""
    table[0] = 0.0
    for a in range(free.size):
        with_a = table[1 << a :]
        with_a[0] = logits[free[a]]
        for b in range(a):
            with_both, coupling = with_a[1 << b :], couplings[free[a], free[b]]
            for state in range(1 << b):
                with_both[state] = with_a[state] + coupling
        for state in range(1 << a):
            with_a[state] += table[state]


@inlined
def _take_moments(
    table: Reals, free: NDArray[np.intp], row: int, weight: float, sums: Sums
) -> None:
    highest = 0.0
    for state in range(1 << free.size):
        highest = max(highest, table[state])
    for state in range(0, 1 << free.size, SPARE):
        store(table, state, exp_minus(maximum(highest - load(table, state, SPARE), 0.0)))

    # Sum the units out, last first. Entry s then holds the states in which the units of s are on.
    for a in range(free.size - 1, -1, -1):
        with_a = table[1 << a :]
        _fold(table, a)
        for b in range(a - 1, -1, -1):
            _fold(with_a, b)
            for c in range(b - 1, -1, -1):
                _fold(with_a[1 << b :], c)
    sums.log_z[row] += highest + math.log(table[0])
    means, share = sums.means[row], 1.0 / table[0]
    for a in range(free.size):
        means[free[a]] = table[1 << a] * share
        for b in range(a):
            covariance = table[1 << a | 1 << b] * share - means[free[a]] * means[free[b]]
            sums.covariances[free[a], free[b]] += weight * covariance


@inlined
def _fold(table: Reals, bit: int) -> None:
    upper = table[1 << bit :]
    for state in range(1 << bit):
        table[state] += upper[state]
