"""Boltzmann weights summed over a box of states.

The units fall in three groups, so a state is a triple (high, middle, low) and its pairwise energy
is the sum of three small tables. Every first and second moment follows from the three matching
tables of summed weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined, kernel
from .elementary import exp_minus, log
from .lanes import (
    LANES,
    Vector,
    absolute,
    lane,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
)

LAYER_LANES = 16

_FACTORS_AT_ONCE = 1000 * LAYER_LANES  # each lane multiplies factors of at most 2


class Tables(NamedTuple):
    """The low axis is a multiple of 32 long."""

    high_middle: NDArray[np.float64]
    high_low: NDArray[np.float64]
    middle_low: NDArray[np.float64]


@inlined
def _energies(tables: Tables, high: int, middle: int, low: int) -> Vector:
    varying = load(tables.high_low[high], low, LANES) + load(tables.middle_low[middle], low, LANES)
    return varying + tables.high_middle[high, middle]


@kernel
def lowest_energy(energies: Tables) -> float:
    lowest = splat(np.inf, LANES)
    for high in range(len(energies.high_low)):
        for middle in range(len(energies.middle_low)):
            for low in range(0, energies.high_low.shape[1], LANES):
                lowest = minimum(lowest, _energies(energies, high, middle, low))
    result = np.inf
    for k in range(LANES):
        result = min(result, lane(lowest, k))
    return result


@kernel
def sum_weights(energies: Tables, lowest: float, beta: float, weights: Tables) -> float:
    """Add exp(-beta * (E - lowest)) to `weights`. Returns the weighted sum of E - lowest."""
    excess = 0.0
    for high in range(len(energies.high_low)):
        weighted = splat(0.0, LANES)
        for middle in range(len(energies.middle_low)):
            by_high, by_middle = weights.high_low[high], weights.middle_low[middle]
            row = splat(0.0, LANES)
            for low in range(0, by_high.size, LANES):
                above = _energies(energies, high, middle, low) - lowest
                weight = exp_minus(above * beta)
                row += weight
                weighted = multiply_add(weight, above, weighted)
                store(by_high, low, load(by_high, low, LANES) + weight)
                store(by_middle, low, load(by_middle, low, LANES) + weight)
            weights.high_middle[high, middle] += total(row)
        excess += total(weighted)
    return excess


@kernel
def sum_out_layer(
    high: NDArray[np.float64], low: NDArray[np.float64], log_weights: NDArray[np.float64]
) -> None:
    """Add to `log_weights[h, k]` the log Z of independent units with logits `high[h] + low[k]`.

    Rows are a multiple of `LAYER_LANES` long.
    """
    units = high.shape[1]
    for h in range(len(high)):
        for k in range(len(low)):
            for first in range(0, units, _FACTORS_AT_ONCE):
                # softplus(x) = max(x, 0) + log(1 + exp(-|x|)), with one log for many units.
                linear, product = splat(0.0, LAYER_LANES), splat(1.0, LAYER_LANES)
                for unit in range(first, min(first + _FACTORS_AT_ONCE, units), LAYER_LANES):
                    logits = load(high[h], unit, LAYER_LANES) + load(low[k], unit, LAYER_LANES)
                    linear += maximum(logits, 0.0)
                    product = multiply_add(product, exp_minus(absolute(logits)), product)
                log_weights[h, k] += total(linear + log(product))
