"""How often pairs of units are on together, counted exactly from pages."""

import numpy as np
from numpy.typing import NDArray

from .compiler import kernel
from .lanes import LANES, count_bits, lane, load, splat
from .pages import Span, Words


@kernel
def count_pairs(
    pages: Words,
    first: NDArray[np.uint32],
    second: NDArray[np.uint32],
    counts: NDArray[np.int64],
    pairs: Span,
) -> None:
    """Add to `counts[k]` the states in which units `first[k]` and `second[k]` are both on."""
    for index in range(len(pages)):
        page = pages[index]
        for k in range(np.uint64(pairs[0]), np.uint64(pairs[1])):
            counts[k] += lane(count_bits(load(page, first[k], 1) & page[second[k]]), 0)


@kernel
def count_all_pairs(pages: Words, counts: NDArray[np.int64], rows: Span) -> None:
    """Add to `counts[a, b]`, for b <= a, the states in which both are on (under 2**32 a call)."""
    for start in range(0, rows[1], LANES):
        for a in range(max(start, rows[0]), rows[1]):
            together = splat(np.uint32(0), LANES)
            for index in range(len(pages)):
                together += count_bits(load(pages[index], start, LANES) & pages[index, a])
            for k in range(min(LANES, a + 1 - start)):
                counts[a, start + k] += lane(together, k)
