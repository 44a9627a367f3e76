"""The samples of many epochs, a stretch at a time."""

from collections.abc import Iterator

import numpy as np

from ...kernels.learning.arrays import Order
from ...kernels.learning.order import SPARE, arrange
from ..driver import Span

_AT_ONCE = 2**15


def cuts(count: int, first: int, last: int, at_once: int) -> Iterator[tuple[Span, Span]]:
    """The epochs, and the positions in them, that each call covers.

    `first` and `last` are positions in the epochs laid end to end, each of `count` samples.
    """
    while first < last:
        (epoch, at), room = divmod(first, count), min(last - first, at_once)
        whole = 0 if at else room // count
        end = count if whole else min(count, at + room)
        yield (epoch, epoch + max(1, whole)), (at, end)
        first += max(1, whole) * (end - at)


def visits(count: int, seed: int, first: int, last: int) -> Iterator[tuple[int, int, Order]]:
    """For each of the `cuts`: its first position, how many it has, and their samples.

    A few more valid samples follow, for a kernel to fetch ahead.
    """
    for epochs, positions in cuts(count, first, last, _AT_ONCE):
        size = (epochs[1] - epochs[0]) * (positions[1] - positions[0])
        order = np.empty(size + SPARE, np.int64)
        arrange(order, count, seed, epochs, positions)
        yield epochs[0] * count + positions[0], size, order
