"""New weights for a model that is already laid out, written over the old."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..lanes import absolute, load, splat, total
from .arrays import FixedPoint, Network
from .biases import pack_biases

Reals = NDArray[np.float64]

_STEP = 8
_TILE = 64  # a dense matrix meets its transpose in squares that stay in the cache


class Slots(NamedTuple):
    """Where new values go."""

    weights: Reals  # the network's, which it sees as read-only
    places: NDArray[np.uint64]  # of each among the packed weights; empty if the rows are full
    packed_weights: FixedPoint
    packed_biases: FixedPoint
    width: int  # the rows of biases in a block of the packed ones
    pins: Reals  # (1 or chains, units) added to the biases: infinite where clamped, or zero
    sums: Reals  # (units) of each row, from `survey`


@inlined
def _sums(values: Reals) -> tuple[float, float]:
    """Of the values, and of their sizes."""
    plain, sizes, whole = splat(0.0, _STEP), splat(0.0, _STEP), len(values) // _STEP * _STEP
    for at in range(0, whole, _STEP):
        some = load(values, at, _STEP)
        plain, sizes = plain + some, sizes + absolute(some)
    both = (total(plain), total(sizes)) if whole else (0.0, 0.0)
    for value in values[whole:]:
        both = both[0] + value, both[1] + abs(value)
    return both


@inlined
def _is_symmetric(weights: Reals, n: int) -> bool:
    """With a zero diagonal."""
    differs = False
    for first in range(0, n, _TILE):
        for a in range(first, n):
            row = weights[a * n + first : a * n + min(first + _TILE, a)]
            for k in range(len(row)):
                differs |= row[k] != weights[np.uint64((first + k) * n + a)]
    for a in range(n):
        differs |= weights[a * n + a] != 0
    return not differs


@kernel
def survey(
    starts: NDArray[np.uint64],
    mirrors: NDArray[np.uint64],
    weights: Reals,
    biases: Reals,
    sums: Reals,
) -> tuple[float, float]:
    """Fill `sums`, and give the largest sum of sizes in a row, and a bound on any energy.

    The bound is NaN unless each weight equals its mirror image. Full rows have no `mirrors`.
    """
    largest = energy = 0.0
    for unit in range(len(sums)):
        sums[unit], size = _sums(weights[starts[unit] : starts[unit + 1]])
        largest, energy = max(largest, size), energy + size
    most = 0.0
    for row in range(len(biases)):
        size = _sums(biases[row])[1]
        most = max(most, size) if size == size else np.inf
    symmetric = len(mirrors) == len(weights) or _is_symmetric(weights, len(sums))
    for k in range(len(mirrors)):
        symmetric &= weights[k] == weights[mirrors[k]]
    return largest, energy + most if symmetric else np.nan


@kernel
def refill(
    network: Network,
    slots: Slots,
    weights: Reals,
    biases: Reals,
    per_weight: float,
    saturation: float,
    scale: float,
) -> None:
    """Take surveyed values. `per_weight` and `scale` turn a weight and a logit into fixed point."""
    n, positions, packed = len(slots.sums), len(network.unit_at), slots.packed_weights
    for k in range(len(weights)):
        slots.weights[k] = weights[k]
    for k in range(len(slots.places)):
        packed[slots.places[k]] = np.rint(weights[k] * per_weight)
    for unit in range(n * network.shared_columns):
        row, packed_row = weights[unit * n : (unit + 1) * n], packed[unit * positions :]
        for k in range(len(row)):
            packed_row[k] = np.rint(row[k] * per_weight)

    for chain in range(len(network.biases)):
        own, pins = biases[min(chain, len(biases) - 1)], slots.pins[min(chain, len(slots.pins) - 1)]
        for unit in range(n):
            network.biases[chain, unit] = own[unit] + pins[unit]
    for unit in range(n):  # the packed weights count only the units that are on
        slots.sums[unit] *= network.off_value
    gain, fixed = network.gains[0], slots.packed_biases
    blocks = ZERO, len(fixed)
    pack_biases(network, gain, slots.sums, saturation, scale, fixed, slots.width, blocks)
