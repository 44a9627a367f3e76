"""The log-likelihood of rows of data, with whatever they leave free summed out."""

import numpy as np

from ...kernels.fitting.completions import FREE
from ..driver import Driver
from ..partition.importance import estimate
from ..partition.log_partition import LONGEST_EXACT_SECONDS, log_partition_of
from .chains import pins_of
from .layout import target_of
from .rows import Reals, Rows
from .sums import ExactSums, entangled_counts

_ALWAYS_EXACT = 16  # free units
_ROWS_AT_ONCE = 256


def log_probabilities(
    table: Reals, rows: Rows, entangled: int, random: np.random.Generator, driver: Driver
) -> Reals:
    data, places = rows.merged()
    unclamped, inputs = data.unclamped()
    clamped, free = (_log_zs(table, each, entangled, random, driver) for each in (data, unclamped))
    return np.asarray(np.minimum(clamped - free[inputs], 0)[places])


def _log_zs(
    table: Reals, rows: Rows, entangled: int, random: np.random.Generator, driver: Driver
) -> Reals:
    if len(rows) == 1 and (rows.states == FREE).all():
        return np.array([log_partition_of(target_of(table, rows.inputs), random, driver).value])
    log_zs, is_exact = np.empty(len(rows)), np.ones(len(rows), bool)
    if ExactSums(rows, entangled, driver).seconds > LONGEST_EXACT_SECONDS:
        is_exact = entangled_counts(rows, entangled) <= _ALWAYS_EXACT
    driver.begin("summing", None, "rows")
    log_zs[is_exact] = ExactSums(rows[is_exact], entangled, driver).log_zs(table)
    others = np.flatnonzero(~is_exact)
    for first in range(0, len(others), _ROWS_AT_ONCE):
        some = rows[which := others[first : first + _ROWS_AT_ONCE]]
        target = target_of(table, some.inputs)
        log_zs[which] = estimate(target, pins_of(some.states), random, driver)[0]
    return log_zs
