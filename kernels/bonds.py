"""The random half of a Swendsen-Wang update, for a block's 32 chains at once.

A coupling that a chain satisfies becomes a *bond* with chance 1 - exp(-beta * the energy it would
take to break it). A field is a coupling to a unit that never flips, and a clamp an infinite field.
`clusters.pyx` then flips whatever the bonds join.
"""

import math

import numpy as np
from numpy.typing import NDArray

from .compiler import kernel
from .energy import Edges, Reals
from .gibbs.decision import each_happens, leading_bits, logit_of
from .lanes import LANES, load, splat, stack_array, view
from .pages import Span, Words
from .streams import Stream, close_stream, draw_word, open_stream, step


@kernel
def bind_edges(
    edges: Edges, gain: float, words: Words, stream: Stream, bonds: Words, which: Span
) -> None:
    """`edges` joins positions, and `gain` times a weight is the cost of breaking its edge."""
    generators = open_stream(stream)
    size, breaks = 0.0, splat(1.0, LANES)
    leading = leading_bits(breaks)
    for k in range(np.uint64(which[0]), np.uint64(which[1])):
        if abs(edges.weights[k]) != size:
            size = abs(edges.weights[k])
            breaks = splat(math.exp(-gain * size), LANES)
            leading = leading_bits(breaks)
        differ = words[edges.first[k]] ^ words[edges.second[k]]
        generators, bits = step(generators)
        broken = each_happens(breaks, leading, view(bits, np.uint16), stream)
        bonds[k] = (differ if edges.weights[k] < 0 else ~differ) & ~broken
    close_stream(stream, generators)


@kernel
def bind_units(
    fields: Reals,
    gain: float,
    position_of: NDArray[np.uint32],
    words: Words,
    stream: Stream,
    anchors: Words,
    coins: Words,
    units: Span,
) -> None:
    """Bind units to their fields, and toss the coin of any cluster that a unit may lead.

    `fields` is (1 or the block's chains, units): a unit's input with all others halfway on.
    """
    generators = open_stream(stream)
    breaks = stack_array(LANES, np.float64)
    for unit in range(units[0], units[1]):
        coins[unit], anchors[unit] = draw_word(stream) >> np.uint64(32), 0
        if len(fields) == 1 and fields[0, unit] == 0:
            continue
        is_up = 0
        for chain in range(LANES):
            field = fields[min(chain, len(fields) - 1), unit]
            is_up |= (field > 0) << chain
            is_new = chain < len(fields)
            breaks[chain] = math.exp(-logit_of(gain, abs(field))) if is_new else breaks[chain - 1]
        generators, bits = step(generators)
        chances = load(breaks, 0, LANES)
        broken = each_happens(chances, leading_bits(chances), view(bits, np.uint16), stream)
        anchors[unit] = ~(words[position_of[unit]] ^ is_up | broken)
    close_stream(stream, generators)
