"""The unsupervised Hebbian rules, for one sample after another.

All but subtractive normalisation have the form `w += a * u + b * w`, and differ in two scalars.
Rows are read as the delta rule reads them, with inputs in the lanes.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined, kernel, named
from .lanes import (
    Vector,
    absolute,
    add_where,
    convert,
    load,
    maximum,
    minimum,
    multiply_add,
    prefetch_far,
    splat,
    store,
    total,
)
from .learning.arrays import Dense, Order, Reals
from .pages import Span
from .shuffles import load_some

HEBB, COVARIANCE, OJA, SANGER, BCM, SUBTRACTIVE = range(6)

# The rows of `Cells.inputs`, which are zero in the padding. A row is read as `x * MASK + SHIFT`.
MASK, SHIFT, LOW, HIGH = range(4)
# The columns of `Cells.state`: what the rate is divided by, BCM's threshold, the sum of weights
# that subtractive normalisation keeps, and a report of the sum of squared outputs.
DIVISOR, THRESHOLD, TOTAL, SQUARES = range(4)

BAND = 16
"""The outputs in a block of the lateral interactions."""

_LEAD = 6  # samples that are fetched ahead
_MOST_TRIES = 100


class Cells(NamedTuple):
    weights: Reals  # (outputs, padded inputs)
    state: Reals  # a cache line for each output
    inputs: Reals


class Lateral(NamedTuple):
    """A matrix in blocks of `BAND` x 1, as SciPy's BSR format has it. It may have no rows."""

    blocks: Reals
    columns: NDArray[np.int64]
    starts: NDArray[np.int64]


class Rule(NamedTuple):
    kind: int
    bounded: bool
    automatic: bool  # steps are damped, and Sanger's outputs see only what the earlier ones leave
    follow: float  # the share of each squared output that goes into BCM's threshold


def lanes_for(width: int) -> int:
    return 4 if width <= 12 else 16


@inlined
def _interact(lateral: Lateral, drives: Reals, outputs: Reals) -> None:
    for band in range(len(lateral.starts) - 1):
        sums = splat(0.0, BAND)
        for at in range(lateral.starts[band], lateral.starts[band + 1]):
            source = drives[np.uint64(lateral.columns[np.uint64(at)])]
            sums = multiply_add(load(lateral.blocks, at * BAND, BAND), source, sums)
        store(outputs, band * BAND, sums)


@functools.cache
def hebbian_learner(lanes: int) -> Callable[..., None]:
    def piece(function: Any) -> Any:
        return inlined(named(function, lanes))

    @piece
    def products(w: Reals, u: Reals) -> tuple[float, float]:
        """w.u and u.u."""
        across = own = splat(0.0, lanes)
        for j in range(0, len(w), lanes):
            x = load(u, j, lanes)
            across, own = multiply_add(x, load(w, j, lanes), across), multiply_add(x, x, own)
        return total(across), total(own)

    @piece
    def clipped(w: Vector, inputs: Reals, j: int) -> Vector:
        return minimum(maximum(w, load(inputs[LOW], j, lanes)), load(inputs[HIGH], j, lanes))

    @piece
    def move(
        w: Reals, u: Reals, a: float, b: float, taken: float, inputs: Reals, bounded: bool
    ) -> None:
        """`w += a * u + b * w`, while `u -= taken * w`."""
        for j in range(0, len(w), lanes):
            old, x = load(w, j, lanes), load(u, j, lanes)
            new = multiply_add(x, a, multiply_add(old, b, old))
            store(w, j, clipped(new, inputs, j) if bounded else new)
            if taken:
                store(u, j, multiply_add(old, -taken, x))

    @piece
    def keep_total(w: Reals, wanted: float, reach: float, inputs: Reals) -> None:
        """Take the one amount off all weights that, within their bounds, restores their sum.

        The sum is piecewise linear in that amount, which is at most `reach`. Newton's method is
        exact once it has found the weights that are free, and bisection keeps it from cycling.
        """
        amount, least, most = 0.0, -reach, reach
        for _ in range(_MOST_TRIES):
            sums = sizes = free = splat(0.0, lanes)
            for j in range(0, len(w), lanes):
                wish, mask = load(w, j, lanes) - amount, load(inputs[MASK], j, lanes)
                held = clipped(wish, inputs, j)
                sums, sizes = sums + held, sizes + absolute(held)
                free = add_where(absolute(held - wish) <= 0.0, free, mask)
            excess, slope = total(sums) - wanted, total(free)
            if not abs(excess) > 4e-15 * total(sizes):
                break
            least, most = (amount, most) if excess > 0 else (least, amount)
            amount += excess / slope
            if not least <= amount <= most:
                amount = (least + most) / 2
        for j in range(0, len(w), lanes):
            store(w, j, clipped(load(w, j, lanes) - amount, inputs, j))

    @piece
    def drive(w: Reals, u: Reals, inputs: Reals, rule: Rule) -> tuple[float, float]:
        v, length = products(w, u)
        if rule.kind == COVARIANCE and not rule.automatic:  # the textbook's is of the raw input
            v -= products(w, inputs[SHIFT])[0]
        return v, length

    @piece
    def update(
        w: Reals,
        state: Reals,
        u: Reals,
        v: float,
        length: float,
        rate: float,
        inputs: Reals,
        rule: Rule,
    ) -> None:
        kind = rule.kind
        factor, decay = v, v * v if kind in (OJA, SANGER) else 0.0
        stiffness = 2 * length + decay
        if kind == BCM:
            factor *= v - state[THRESHOLD]
            stiffness *= abs(v) + state[THRESHOLD]
            state[THRESHOLD] += rule.follow * (v * v - state[THRESHOLD])
        if rule.automatic:  # damped, so that no sample can make it overshoot
            rate /= state[DIVISOR] + rate * stiffness
        state[SQUARES] += v * v
        clips = rule.bounded and kind != SUBTRACTIVE
        move(w, u, rate * factor, -rate * decay, v if kind == SANGER else 0.0, inputs, clips)
        if kind == SUBTRACTIVE:
            keep_total(w, state[TOTAL], 2 * abs(rate * v) * np.sqrt(length), inputs)

    def learn(
        rows: Dense,
        order: Order,
        gains: Reals,
        cells: Cells,
        lateral: Lateral,
        rule: Rule,
        scratch: Reals,
        outputs: Span,
    ) -> None:
        """`scratch` has four rows, each long enough for the padded inputs and for the bands."""
        inputs, kind, interacts = cells.inputs, rule.kind, len(lateral.starts) > 1
        whole, left, drives, mixed = scratch[0], scratch[1], scratch[2], scratch[3]
        seen = whole if kind == SANGER and not rule.automatic else left
        for position, gain in enumerate(gains):
            row, ahead = order[position] * rows.width, order[position + _LEAD] * rows.width
            for j in range(0, rows.width, lanes):
                for line in range(0, lanes, 8):
                    prefetch_far(rows.values, ahead + j + line)
                x = convert(load_some(rows.values, row + j, rows.width - j, lanes), np.float64)
                x = multiply_add(x, load(inputs[MASK], j, lanes), load(inputs[SHIFT], j, lanes))
                store(left, j, x)
                if kind == SANGER:
                    store(whole, j, x)

            length = 0.0
            if interacts:
                for k in range(outputs[0], outputs[1]):
                    drives[k], length = drive(cells.weights[k], seen, inputs, rule)
                _interact(lateral, drives, mixed)
            for k in range(outputs[0], outputs[1]):
                w = cells.weights[k]
                v, length = (mixed[k], length) if interacts else drive(w, seen, inputs, rule)
                update(w, cells.state[k], left, v, length, gain, inputs, rule)

    return kernel(named(learn, lanes))
