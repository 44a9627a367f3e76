"""Sweeps in which each lane is a chain, and a block's chains visit the units together."""

import numpy as np

from ..compiler import inlined
from ..lanes import LANES, WIDE, Vector, add_where_set, load, splat, view
from ..streams import close_stream, open_stream, step
from .arrays import Block, FixedPoint, Network, Packed
from .decision import decide
from .sweeps import sweeper

_ONE = np.uint64(1)  # unsigned indices spare Numba's test for negative ones


@inlined
def _bias(biases: FixedPoint, position: int) -> Vector:
    if biases.shape[1] == 1:
        return splat(biases[position, 0], LANES)
    return load(biases, position * LANES, LANES)


@sweeper
def sparse(network: Network, packed: Packed, block: Block, start: int, stop: int) -> None:
    words, biases = block.words, block.biases
    generators = open_stream(block.stream)
    for position in range(np.uint64(start), np.uint64(stop)):
        logits = _bias(biases, position)
        for k in range(packed.starts[position], packed.starts[position + _ONE]):
            logits = add_where_set(words[packed.columns[k]], logits, packed.weights[k])
        generators, bits = step(generators)
        uniforms = view(bits, np.uint16)
        words[position] = decide(network, packed, block, position, logits, uniforms, True)
    close_stream(block.stream, generators)


@sweeper
def dense(network: Network, packed: Packed, block: Block, start: int, stop: int) -> None:
    """Sums four units' inputs in one pass over the state, then decides them in turn."""
    words, biases, starts, weights = block.words, block.biases, packed.starts, packed.weights
    generators = open_stream(block.stream)
    for first in range(start, stop, 4):
        row_a, row_b = weights[starts[first] :], weights[starts[first + 1] :]
        row_c, row_d = weights[starts[first + 2] :], weights[starts[first + 3] :]
        a, b = _bias(biases, first), _bias(biases, first + 1)
        c, d = _bias(biases, first + 2), _bias(biases, first + 3)
        for turn in range(1 if WIDE else 2):  # narrower CPUs have registers for two sums at a time
            for other in range(network.position_of.size):
                word = words[other]
                if WIDE or turn == 0:
                    a = add_where_set(word, a, row_a[other])
                    b = add_where_set(word, b, row_b[other])
                if WIDE or turn == 1:
                    c = add_where_set(word, c, row_c[other])
                    d = add_where_set(word, d, row_d[other])

        for position in range(np.uint64(first), np.uint64(min(first + 4, stop))):
            generators, bits = step(generators)
            uniforms = view(bits, np.uint16)
            old = words[position]
            new = decide(network, packed, block, position, a, uniforms, True)
            words[position] = new
            # The units still waiting move up, and see this one's new state in place of its old.
            row = weights[starts[position] + position :]
            a = add_where_set(new, add_where_set(old, b, -row[1]), row[1])
            b = add_where_set(new, add_where_set(old, c, -row[2]), row[2])
            c = add_where_set(new, add_where_set(old, d, -row[3]), row[3])
    close_stream(block.stream, generators)
