"""Components of independent bits.

A row is a list of *events*: j if feature j is 1, and `features + j` if it is missing. Its
log-density is that of a row of zeros, plus a term for each event. The lanes take a *group* of
components, whose terms stay in the nearest cache for a whole block.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..lanes import WIDE, Vector, convert, load, lowest_bit, splat, stack_array, store, to_bits
from ..learning.arrays import Reals
from ..pages import Span
from ..shuffles import join, load_rows, load_some, stacked
from .posterior import BLOCK, Family

GROUP = 8 if WIDE else 4
_FOUR_GROUPS = 4 * GROUP
_AT_ONCE = 32


class Events(NamedTuple):
    codes: NDArray[np.uint32]
    starts: NDArray[np.int64]  # row i has `codes[starts[i] : starts[i + 1]]`


class Bernoullis(NamedTuple):
    offsets: Reals
    terms: Reals  # (groups, events, `GROUP`)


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


@inlined
def _score(rows: Events, block: Span, bits: Bernoullis, scratch: Reals, table: Reals) -> None:
    logs = stack_array(GROUP, np.float64)
    for first in range(0, len(bits.offsets), GROUP):
        terms, offsets = bits.terms[first // GROUP], bits.offsets[first : first + GROUP]
        for row in range(block[0], block[1]):
            at, end = rows.starts[row], rows.starts[row + 1]
            fours = splat(0.0, _FOUR_GROUPS)  # so that no addition waits for the last
            while at + 4 <= end:
                a, b = _term(terms, rows, at), _term(terms, rows, at + 1)
                fours += join(a, b, _term(terms, rows, at + 2), _term(terms, rows, at + 3))
                at += 4
            sums = stacked(fours, GROUP)
            for rest in range(at, end):
                sums += _term(terms, rows, rest)
            store(logs, 0, sums)
            for k, offset in enumerate(offsets):
                table[np.uint64((first + k) * BLOCK + row - block[0])] = logs[k] + offset


@inlined
def _term(terms: Reals, rows: Events, at: int) -> Vector:
    return load(terms, rows.codes[np.uint64(at)] * GROUP, GROUP)


@inlined
def _add(
    rows: Events, block: Span, bits: Bernoullis, scratch: Reals, table: Reals, sums: Reals
) -> None:
    """`sums` is laid out as the terms are. Most rows have no share in most groups."""
    for first in range(0, len(bits.offsets), GROUP):
        own = sums[first * bits.terms.shape[1] :]
        for row in range(block[0], block[1]):
            shares = load_rows(table, first * BLOCK + row - block[0], BLOCK, 1, GROUP)
            if to_bits(shares != 0.0):
                for code in rows.codes[rows.starts[row] : rows.starts[row + 1]]:
                    store(own, code * GROUP, load(own, code * GROUP, GROUP) + shares)


BERNOULLI = Family("bernoulli", _score, _add)
