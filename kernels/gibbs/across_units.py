"""Sweeps of one chain on a large sparse graph: each lane is a unit.

Units of one colour share no coupling, so 32 of them can be updated at once, and threads can share
a colour. The rows of such a slice are interleaved, and padded with zeros to the longest.
"""

import numpy as np

from ..lanes import LANES, add_where, from_bits, gather, load, splat, store, view, where
from ..streams import close_stream, open_stream, step
from .arrays import Block, Network, Packed
from .decision import decide
from .sweeps import sweeper


@sweeper
def coloured(network: Network, packed: Packed, block: Block, start: int, stop: int) -> None:
    words, biases = block.words, block.biases
    generators = open_stream(block.stream)
    for first in range(start, stop, LANES):
        logits = load(biases, first, LANES)
        for k in range(packed.starts[first // LANES], packed.starts[first // LANES + 1], LANES):
            is_on = gather(words, load(packed.columns, k, LANES)) != 0
            logits = add_where(is_on, logits, load(packed.weights, k, LANES))
        generators, bits = step(generators)
        uniforms = view(bits, np.uint16)
        on = decide(network, packed, block, first, logits, uniforms, False)
        store(words, first, where(from_bits(on, LANES), 1, splat(np.uint32(0), LANES)))
    close_stream(block.stream, generators)
