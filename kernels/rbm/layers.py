"""A restricted Boltzmann machine, and the draws of one layer given the other.

Each layer is padded to whole strips with units whose bias is minus infinity, which never turn on.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..elementary import exp_minus, exp_minus_single
from ..gibbs.decision import decide_reals
from ..lanes import LANES, Vector, absolute, convert, from_bits, load, splat, store, view, where
from ..streams import Stream, close_stream, open_stream, step
from ..tile import Window, window
from .products import SIDE, STRIP, add_product, transpose

Singles: TypeAlias = NDArray[np.float32]


class Layers(NamedTuple):
    weights: Singles  # (visible, hidden and a gap)
    visible: Singles  # the biases
    hidden: Singles


@inlined
def sigmoid(logits: Vector) -> Vector:
    odds = exp_minus_single(absolute(logits))
    return where(logits >= 0, 1, odds) / (odds + 1)


@inlined
def sigmoid_in_float64(logits: Vector) -> Vector:
    odds = exp_minus(absolute(logits))
    return where(logits >= 0, 1, odds) / (odds + 1)


@inlined
def fill(out: Window, rows: int, biases: NDArray[Any], first: int, columns: int) -> None:
    """Set each row to `biases[first : first + columns]`."""
    for row in range(rows):
        for k in range(0, columns, LANES):
            values = convert(load(biases, first + k, LANES), out.values.dtype)
            store(out.values, out.start + row * out.stride + k, values)


@kernel
def draw(states: Window, logits: Window, rows: int, columns: int, stream: Stream) -> None:
    """Draw units from their logits, which the states may overwrite."""
    generators = open_stream(stream)
    for row in range(rows):
        for k in range(0, columns, LANES):
            generators, bits = step(generators)
            given = load(logits.values, logits.start + row * logits.stride + k, LANES)
            on = from_bits(decide_reals(given, view(bits, np.uint16), stream), LANES)
            at = states.start + row * states.stride + k
            store(states.values, at, where(on, 1, splat(np.float32(0), LANES)))
    close_stream(stream, generators)


@inlined
def draw_visible(
    states: Window,
    layers: Layers,
    first: int,
    hidden: Singles,
    chains: int,
    square: Singles,
    stream: Stream,
) -> None:
    """Draw the strip of visible units from `first` on, for each chain's `hidden` states."""
    fill(states, chains, layers.visible, first, SIDE)
    for unit in range(0, layers.hidden.size, STRIP):
        transpose(square, window(layers.weights, first, unit), SIDE)
        add_product(
            states, window(hidden, ZERO, unit), window(square, ZERO, ZERO), chains, SIDE, SIDE
        )
    draw(states, states, chains, SIDE, stream)
