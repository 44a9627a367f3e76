"""Components of independent bits.

A row is a list of *events*: j if feature j is 1, and `features + j` if it is missing. Its
log-density is that of a row of zeros, plus a term for each event. The lanes take components.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel, named
from ..lanes import convert, load, lowest_bit, splat, stack_array, store, to_bits
from ..learning.arrays import Reals
from ..pages import Span
from ..shuffles import load_some
from .posterior import BLOCK, Family

_AT_ONCE = 32


class Events(NamedTuple):
    codes: NDArray[np.uint32]
    starts: NDArray[np.int64]  # row i has `codes[starts[i] : starts[i + 1]]`


class Bernoullis(NamedTuple):
    offsets: Reals
    terms: Reals  # (events, components), padded to a multiple of the family's lanes


def lanes_for(components: int) -> int:
    return min(16, -(-components // 4) * 4)


@kernel
def list_events(values: NDArray[Any], coding: tuple[float, ...], events: Events) -> int:
    """`coding` has the value for 0, the threshold and the value for 1.

    Gives 0 unless some value is neither of the two, nor missing.
    """
    (zero, threshold, one), width, found, strays = coding, values.shape[1], ZERO, ZERO
    for row in range(len(values)):
        for first in range(0, width, _AT_ONCE):
            some = load_some(values, row * width + first, width - first, _AT_ONCE)
            some = convert(some, np.float64)
            inside = np.uint32(0xFFFFFFFF >> max(0, first + _AT_ONCE - width))
            strays += to_bits((some != zero) & (some != one)) & inside != 0
            above, present = ~to_bits(some <= threshold) & inside, to_bits(some <= some)
            while above:
                place = lowest_bit(above)
                missing = ~present >> place & 1
                events.codes[np.uint64(found)] = first + place + missing * width
                found, above = found + 1, above & (above - np.uint32(1))
        events.starts[row + 1] = found
    return strays


@functools.cache
def bernoulli_family(lanes: int) -> Family:
    def score(rows: Events, block: Span, bits: Bernoullis, scratch: Reals, table: Reals) -> None:
        padded, logs = bits.terms.shape[1], stack_array(lanes, np.float64)
        for first in range(0, padded, lanes):
            offsets = bits.offsets[first : first + lanes]
            for row in range(block[0], block[1]):
                codes = rows.codes[rows.starts[row] : rows.starts[row + 1]]
                even = odd = splat(0.0, lanes)  # so that no addition waits for the last
                for pair in range(len(codes) // 2):
                    even += load(bits.terms, codes[2 * pair] * padded + first, lanes)
                    odd += load(bits.terms, codes[2 * pair + 1] * padded + first, lanes)
                if len(codes) % 2:
                    even += load(bits.terms, codes[-1] * padded + first, lanes)
                store(logs, 0, even + odd)
                for k, offset in enumerate(offsets):
                    table[np.uint64((first + k) * BLOCK + row - block[0])] = logs[k] + offset

    def add(
        rows: Events, block: Span, bits: Bernoullis, scratch: Reals, table: Reals, sums: Reals
    ) -> None:
        """`sums` is laid out as the terms are."""
        padded, gathered = bits.terms.shape[1], stack_array(lanes, np.float64)
        for first in range(0, padded, lanes):
            store(gathered, 0, splat(0.0, lanes))
            for row in range(block[0], block[1]):
                for k in range(min(lanes, len(bits.offsets) - first)):
                    gathered[k] = table[np.uint64((first + k) * BLOCK + row - block[0])]
                shares = load(gathered, 0, lanes)
                if to_bits(shares != 0.0):
                    for code in rows.codes[rows.starts[row] : rows.starts[row + 1]]:
                        at = code * padded + first
                        store(sums, at, load(sums, at, lanes) + shares)

    name = f"bernoulli_{lanes}"
    return Family(name, inlined(named(score, name)), inlined(named(add, name)))
