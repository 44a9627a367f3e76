"""Rows that occur very often. All copies tie, so only the first few can be among the nearest."""

import numpy as np
from numpy.typing import NDArray

from ...kernels.neighbors.exact import Points
from ..driver import Driver, Span
from .points import sample_of

NONE = np.zeros(0, np.uint16)

_FEWEST_ROWS = 1000
_AT_ONCE = 2**16


def earlier_copies(references: Points, driver: Driver) -> NDArray[np.uint16]:
    """For each row, a number of identical rows that surely come before it. `NONE` if all are 0.

    Only rows that a sample holds several times are counted: rarer ones cost a search little.
    """
    if len(references) < _FEWEST_ROWS:
        return NONE
    sample, width = sample_of(references), references.shape[1]
    weights = np.cos(np.arange(width))

    def digests(rows: Points) -> NDArray[np.float64]:
        return np.asarray(np.einsum("ij,j->i", rows, weights))

    with np.errstate(all="ignore"):
        known, places, counts = np.unique(digests(sample), return_index=True, return_counts=True)
    known, common = known[counts > 2], sample[places[counts > 2]]
    if not len(common):
        return NONE
    groups, height = np.empty(len(references), np.int16), max(1, _AT_ONCE // width)

    def match(span: Span) -> None:
        for first in range(*span, height):
            rows = references[first : min(first + height, span[1])]
            group = np.searchsorted(known, digests(rows)).clip(max=len(known) - 1)
            same = (rows == common[group]).all(axis=1)
            groups[first : first + len(rows)] = np.where(same, group, -1)

    driver.map(match, len(references), (width + 16) * 2e-9)
    copies, most = np.zeros(len(references), np.uint16), np.iinfo(np.uint16).max
    for group in range(len(common)):
        members = np.flatnonzero(groups == group)
        copies[members] = np.arange(len(members)).clip(max=most)
    return copies
