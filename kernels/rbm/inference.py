"""What a trained RBM says of samples. A call takes as many of them as its scratch has rows."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel, named
from ..elementary import exp_minus, log
from ..lanes import (
    Vector,
    absolute,
    convert,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    to_bits,
    total,
    where,
)
from ..pages import Span
from ..shuffles import store_some
from ..streams import Stream
from ..tile import window
from .layers import Layers, Singles, draw, draw_visible, fill, sigmoid, sigmoid_in_float64
from .products import SIDE, STRIP, add_product, add_product_in_float64
from .rows import Rows, read

Doubles: TypeAlias = NDArray[np.float64]

_LANES = 16
_RUN = 32 * _LANES  # units whose factors are multiplied before a logarithm is taken
_MILD = 15.0  # the weights up to which a product of `_gain` neither overflows nor cancels


class Scratch(NamedTuple):
    states: NDArray[Any]  # (samples, STRIP)
    logits: NDArray[Any]  # (samples, hidden and a gap)


def _receiver(real: Any, add: Callable[..., None]) -> Callable[..., None]:
    def receive(layers: Layers, rows: Rows, span: Span, scratch: Scratch) -> None:
        """Set the hidden logits of the samples."""
        count, hidden = span[1] - span[0], layers.hidden.size
        states, logits = window(scratch.states, ZERO, ZERO), window(scratch.logits, ZERO, ZERO)
        fill(logits, count, layers.hidden, ZERO, hidden)
        if rows.starts.size:
            for row in range(count):
                _add_stored(scratch.logits, row, layers, rows, span[0] + row)
            return
        for unit in range(0, rows.width, STRIP):
            _read_strip(scratch.states, rows, span, unit)
            add(logits, states, window(layers.weights, unit, ZERO), count, SIDE, hidden)

    return kernel(named(receive, real))


@inlined
def _read_strip(states: NDArray[Any], rows: Rows, span: Span, unit: int) -> None:
    for row in range(span[0], span[1]):
        read(states, row - span[0], rows, row, unit, row + span[1] - span[0])


@inlined
def _add_stored(logits: NDArray[Any], at: int, layers: Layers, rows: Rows, row: int) -> None:
    """A CSR row may be far too wide to visit each of its strips."""
    for unit in range(0, layers.hidden.size, STRIP):
        sums = load(logits, at * logits.shape[1] + unit, STRIP)
        for k in range(rows.starts[row], rows.starts[row + 1]):
            weights = load(layers.weights, rows.columns[k] * layers.weights.shape[1] + unit, STRIP)
            sums = multiply_add(convert(weights, logits.dtype), rows.doubles[k], sums)
        store(logits, at * logits.shape[1] + unit, sums)


_receive = _receiver(np.float32, add_product)
_receive_in_float64 = _receiver(np.float64, add_product_in_float64)


def _activator(receive: Callable[..., None], squash: Callable[..., Any]) -> Callable[..., None]:
    def activate(
        layers: Layers, rows: Rows, span: Span, scratch: Scratch, out: NDArray[Any]
    ) -> None:
        """The probability that each hidden unit is on."""
        receive(layers, rows, span, scratch)
        hidden = out.shape[1]
        for row in range(span[0], span[1]):
            for unit in range(0, hidden, _LANES):
                logits = load(scratch.logits[row - span[0]], unit, _LANES)
                store_some(out, row * hidden + unit, hidden - unit, squash(logits), _LANES)

    return kernel(named(activate, squash))


activate = _activator(_receive, sigmoid)
activate_in_float64 = _activator(_receive_in_float64, sigmoid_in_float64)


@kernel
def gibbs_step(
    layers: Layers,
    rows: Rows,
    span: Span,
    scratch: Scratch,
    out: NDArray[np.bool_],
    square: Singles,
    stream: Stream,
) -> None:
    _receive(layers, rows, span, scratch)
    count, hidden = span[1] - span[0], window(scratch.logits, ZERO, ZERO)
    draw(hidden, hidden, count, layers.hidden.size, stream)
    for unit in range(0, rows.width, STRIP):
        states = window(scratch.states, ZERO, ZERO)
        draw_visible(states, layers, unit, scratch.logits, count, square, stream)
        for row in range(count):
            source, target = scratch.states[row], out[span[0] + row, unit:]
            for k in range(min(STRIP, target.size)):
                target[k] = source[k] != 0


@inlined
def _softplus_sum(logits: Doubles, count: int, weights: Singles, change: float) -> float:
    """The sum of log(1 + exp(x)) over the first values of `x = logits + change * weights`.

    With no `change`, any `weights` that are long enough will do.
    """
    sums = splat(0.0, _LANES)
    for first in range(0, count, _RUN):
        product = splat(1.0, _LANES)
        for k in range(first, min(count, first + _RUN), _LANES):
            x = multiply_add(_widened(weights, k), change, load(logits, k, _LANES))
            sums += maximum(x, 0.0)
            product = multiply_add(product, exp_minus(absolute(x)), product)
        sums += log(product)
    return np.float64(total(sums))


@inlined
def _widened(values: Singles, index: int) -> Vector:
    return convert(load(values, index, _LANES), np.float64)


@kernel
def log_weights(layers: Layers, rows: Rows, span: Span, scratch: Scratch, out: Doubles) -> None:
    """Minus the free energy of each sample, added to `out`."""
    _receive_in_float64(layers, rows, span, scratch)
    for row in range(span[1] - span[0]):
        logits = scratch.logits[row]
        out[span[0] + row] += _softplus_sum(logits, layers.hidden.size, layers.weights[0], 0.0)
    for unit in range(0, rows.width, STRIP):
        _read_strip(scratch.states, rows, span, unit)
        # The padding's biases must be finite here, to be multiplied by zero.
        biases = maximum(convert(load(layers.visible, unit, STRIP), np.float64), -1e300)
        for row in range(span[1] - span[0]):
            out[span[0] + row] += total(load(scratch.states, row * STRIP, STRIP) * biases)


@kernel
def pseudo_likelihoods(
    layers: Layers, rows: Rows, span: Span, scratch: Scratch, out: Doubles, tables: Doubles
) -> None:
    """The sum over the units of log P(unit | the others), added to `out`.

    `tables` has two rows for `_tabulate`, and one for each sample's hidden probabilities.
    """
    _receive_in_float64(layers, rows, span, scratch)
    count, hidden, states = span[1] - span[0], layers.hidden.size, scratch.states
    for row in range(count):
        logits, chances = scratch.logits[row], tables[2 + row]
        for k in range(0, hidden, _LANES):
            store(chances, k, sigmoid_in_float64(load(logits, k, _LANES)))
        chances[-1] = _softplus_sum(logits, hidden, layers.weights[0], 0.0)
    for first in range(0, rows.width, STRIP):
        _read_strip(states, rows, span, first)
        for k in range(STRIP):
            weights, bias = layers.weights[first + k], layers.visible[first + k]
            mild = _tabulate(tables, weights, hidden)
            for row in range(count):
                # Each state makes way for the gain in log-probability from flipping it.
                change, chances = 1 - 2 * states[row, k], tables[2 + row]
                if mild and abs(change) == 1:
                    gain = _gain(chances, hidden, tables[0 if change > 0 else 1])
                else:
                    gain = _softplus_sum(scratch.logits[row], hidden, weights, change) - chances[-1]
                states[row, k] = gain + change * bias
        for row in range(count):
            out[span[0] + row] -= _softplus_sum(states[row], SIDE, layers.weights[0], 0.0)


@inlined
def _tabulate(tables: Doubles, weights: Singles, count: int) -> bool:
    """Set two rows to exp(weights) - 1 and exp(-weights) - 1. Whether all weights are mild."""
    mild = True
    for k in range(0, count, _LANES):
        x = _widened(weights, k)
        mild &= not to_bits(absolute(x) >= _MILD)
        small = exp_minus(absolute(x))
        store(tables[0], k, where(x >= 0, 1 / small, small) - 1)
        store(tables[1], k, where(x >= 0, small, 1 / small) - 1)
    return mild


@inlined
def _gain(chances: Doubles, count: int, growths: Doubles) -> float:
    """How `_softplus_sum` changes, without an exponential for each hidden unit."""
    sums = splat(0.0, _LANES)
    for first in range(0, count, _RUN):
        product = splat(1.0, _LANES)
        for k in range(first, min(count, first + _RUN), _LANES):
            product = product * multiply_add(load(chances, k, _LANES), load(growths, k, _LANES), 1)
        sums += log(product)
    return np.float64(total(sums))
