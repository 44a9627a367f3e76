"""Random bits that are set with exactly a given chance p, for `bits.py`. There are two sources:

- A bit tosses a coin until heads, a few times at most. If that takes k tosses, its value is the
  k-th binary digit of p. 512 bits toss at once: all start from the first digit, which is 0, and
  tails change a bit where the next digit differs.
- What those digits leave of p is small, and is made up by *sparks*: the points of a Poisson
  process, which set the bits that they fall on.

The four sizes of input share their tosses, since an update uses only one of them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined
from ..lanes import LANES, load, lowest_bit, splat, stack_array, store, view
from ..pages import Words
from ..streams import Stream, close_stream, draw_word, open_stream, step

WORDS = 16
"""Of 32 bits, in one position's state."""

CHAINS = WORDS * LANES

STOCK = 64
"""The updates that are drawn for at once. A spark's 16 random bits must be able to span them."""

MOST_TOSSES = 12

_RUN = 2 * WORDS
_WAITING_WORDS = MOST_TOSSES * _RUN


class Chances(NamedTuple):
    """For the parity of a unit's degree, and for the sizes 1, 2 and 3. At size 0, p is a half."""

    tosses: int
    changes: NDArray[np.uint32]  # (2, sizes) a bit for each toss after which the digit differs
    tails: NDArray[np.uint64]  # (2, sizes, counts) the chance of more sparks than this, times 2**64


@inlined
def restock(stock: Words, chances: Chances, parity: int, stream: Stream) -> None:
    """Fill `stock` (4, STOCK * WORDS)."""
    generators, waiting = open_stream(stream), stack_array(_WAITING_WORDS, np.uint32)
    for first in range(0, STOCK * WORDS, _RUN):
        for place in range(0, _RUN, WORDS):
            tails = splat(np.uint32(2**32 - 1), WORDS)
            for toss in range(chances.tosses):
                generators, bits = step(generators)
                tails = tails & view(bits, np.uint32)
                store(waiting, toss * _RUN + place, tails)
        store(stock[0], first, load(waiting, 0, _RUN))
        for size in range(chances.changes.shape[1]):
            changes, chosen = chances.changes[parity, size], splat(np.uint32(0), _RUN)
            while changes:
                chosen = chosen ^ load(waiting, lowest_bit(changes) * _RUN, _RUN)
                changes = np.uint32(changes & changes - 1)
            store(stock[size + 1], first, chosen)

    places = stack_array(LANES, np.uint16)
    for size in range(chances.tails.shape[1]):
        words, count = stock[size + 1], _count_sparks(chances.tails[parity, size], stream)
        for first in range(0, count, LANES):
            generators, bits = step(generators)
            store(places, 0, view(bits, np.uint16))
            for k in range(min(LANES, count - first)):
                words[np.uint64(places[k] >> 6)] |= np.uint32(1 << (places[k] & 31))
    close_stream(stream, generators)


@inlined
def _count_sparks(tails: NDArray[np.uint64], stream: Stream) -> int:
    """By a binary search, for which the counts are a power of two."""
    uniform, count, leap = draw_word(stream), 0, tails.size // 2
    while leap:
        count, leap = count + leap * (uniform < tails[count + leap - 1]), leap // 2
    return count
