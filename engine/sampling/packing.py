"""Turns a target into the two forms that the Gibbs kernels read: float64 and fixed point."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels import graph as graph_kernels
from ...kernels.gibbs.arrays import FixedPoint, Network, Packed
from ...kernels.gibbs.biases import pack_biases
from ...kernels.gibbs.sigmoid import LOGIT_LIMIT, LOGIT_SCALE, SIGMOID_ERROR
from ...kernels.lanes import LANES
from ...kernels.pages import padded
from .. import checks
from ..driver import Driver, Span
from ..memory import aligned_zeros, require
from .plan import Method, Plan
from .target import Target

INT32_ERROR = 64
"""The largest error from rounding, in 65536ths, at which int32 is faster than int64."""

_ALL_UNSURE = 32768
_LARGEST: list[tuple[Any, int]] = [(np.int32, 2**31 - 1), (np.int64, 2**63 - 1)]


class Precision(NamedTuple):
    dtype: type[np.signedinteger[Any]]
    shift: int
    scale: float  # the integer that stands for a logit of 1
    saturation: float  # a bias beyond this decides its unit alone, as far as the screen can tell
    error: float  # bound on what rounding does to a probability, in 65536ths

    @property
    def margin(self) -> int:
        """The same for a screened probability."""
        return min(SIGMOID_ERROR + math.ceil(self.error), _ALL_UNSURE)


def precision(target: Target, beta: float) -> Precision:
    """The narrowest integers that keep most updates off the slow, exact path, up to this beta."""
    graph = target.graph
    reach = beta * (1 - target.off_value) ** 2 * float(graph.row_sums.absolute.max(initial=0))
    return precision_for(reach, int(graph.degrees.max(initial=0)) + 1)


def precision_for(reach: float, terms: int) -> Precision:
    """For logits of so many terms, to which the couplings add at most `reach`."""
    saturation = reach + LOGIT_LIMIT + 1
    for dtype, largest in _LARGEST:  # noqa: B007
        headroom = largest / LOGIT_SCALE / (1.01 * (saturation + reach))
        shift = math.floor(math.log2(headroom))
        scale = LOGIT_SCALE * 2.0**shift
        # Each term is rounded to an integer, and float64 has rounded the sums on both paths.
        logit_error = terms * (0.5 / scale + 2.0**-50 * (saturation + reach))
        error = 65536 * logit_error / 4  # the sigmoid's slope is at most 1/4
        if error <= INT32_ERROR:
            break
    return Precision(dtype, max(shift, 0), scale, saturation, min(error, _ALL_UNSURE))


def make_network(target: Target, betas: NDArray[np.float64], plan: Plan) -> Network:
    graph = target.graph
    if graph.dense is not None and plan.dense:
        n = graph.n_units
        starts = checks.read_only(np.arange(n + 1, dtype=np.uint64) * np.uint64(n))
        rows = starts, checks.read_only(np.arange(n, dtype=np.uint32)), graph.dense.reshape(-1)
    else:
        rows = graph.rows
    biases = target.biases.copy()
    biases[:, target.clamped] = np.where(target.clamped_values == 1, np.inf, -np.inf)
    return Network(
        *rows,
        plan.dense,
        float(target.off_value),
        betas * (1 - target.off_value),
        biases,
        plan.unit_at,
        plan.position_of,
    )


def make_packed(
    target: Target, plan: Plan, network: Network, fixed: Precision, driver: Driver
) -> Packed:
    graph, rungs = target.graph, len(network.gains)
    n, positions = graph.n_units, len(plan.unit_at)
    # Three entries more, which the dense kernel reads past the last row and does not use.
    length = padded(int(plan.starts[-1]) + 3)
    rows = len(network.biases)
    by_lane = rows > 1 and plan.method is Method.ACROSS_CHAINS
    width, lanes = (plan.width, LANES) if by_lane else (1, 1)
    shape = rungs, -(-rows // width), positions, lanes
    size = (rungs * length + math.prod(shape)) * np.dtype(fixed.dtype).itemsize
    require(size, "packing the model", "use fewer units, inputs or temperatures")
    weights, biases = aligned_zeros((rungs, length), fixed.dtype), aligned_zeros(shape, fixed.dtype)
    columns = aligned_zeros((0 if plan.dense else length,), np.uint32)

    def pack_rows(packed: FixedPoint, scale: float, units: Span) -> None:
        if graph.dense is not None and plan.dense:
            table = packed[: positions**2].reshape(positions, positions)
            table[slice(*units), :n] = np.rint(graph.dense[slice(*units)] * scale)
        else:
            layout = plan.position_of, plan.interleave, plan.starts
            graph_kernels.pack_rows(*graph.rows, scale, *layout, columns, packed, *units)

    # The packed weights count only the units that are on, so start from all being off.
    all_off = target.off_value * graph.row_sums.plain
    for rung, gain in enumerate(network.gains.tolist()):
        scale = gain * (1 - target.off_value) * fixed.scale if graph.entries else 0.0
        driver.map(partial(pack_rows, weights[rung], scale), n, 4e-9 * (1 + length / max(n, 1)))
        rules = gain, all_off, fixed.saturation, fixed.scale
        pack = partial(pack_biases, network, *rules, biases[rung], width)
        driver.map(pack, shape[1], 1e-9 * width * positions)
    flat = weights.reshape(-1), biases.reshape(rungs * shape[1], positions, lanes)
    return Packed(plan.starts, columns, *flat, fixed.shift, fixed.margin, plan.parts)
