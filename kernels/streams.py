"""Random streams: SFC64, the generator of `numpy.random.SFC64`, one to a vector lane.

A stream is `STREAM_WORDS` uint64 values. The first 32 are the state of eight generators, which
together give 16 bits to each of 32 lanes in one step. The last 4 are one more generator, for
scalar draws.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined
from .lanes import Vector, lane, load, store

STREAM_WORDS = 36

Stream: TypeAlias = NDArray[np.uint64]
Generators: TypeAlias = tuple[Vector, Vector, Vector, Vector]


@inlined
def step(generators: Generators) -> tuple[Generators, Vector]:
    """The generators' next state, and 64 random bits from each."""
    a, b, c, counter = generators
    bits = a + b + counter
    return (b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + bits, counter + 1), bits


@inlined
def open_stream(stream: Stream) -> Generators:
    """Take the eight generators into registers. `close_stream` puts them back."""
    return load(stream, 0, 8), load(stream, 8, 8), load(stream, 16, 8), load(stream, 24, 8)


@inlined
def close_stream(stream: Stream, generators: Generators) -> None:
    store(stream, 0, generators[0])
    store(stream, 8, generators[1])
    store(stream, 16, generators[2])
    store(stream, 24, generators[3])


@inlined
def draw_word(stream: Stream) -> np.uint64:
    """64 bits from the scalar generator, which may be used while the stream is open."""
    state = load(stream, 32, 1), load(stream, 33, 1), load(stream, 34, 1), load(stream, 35, 1)
    state, bits = step(state)
    store(stream, 32, state[0])
    store(stream, 33, state[1])
    store(stream, 34, state[2])
    store(stream, 35, state[3])
    return np.uint64(lane(bits, 0))
