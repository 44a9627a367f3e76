"""The samples of many epochs, a stretch at a time."""

from collections.abc import Iterator

import numpy as np

from ...kernels.learning.arrays import Order
from ...kernels.learning.order import SPARE, arrange

_AT_ONCE = 2**15


def visits(count: int, seed: int, first: int, last: int) -> Iterator[tuple[int, int, Order]]:
    """For some positions in the epochs laid end to end: the first, how many, and their samples.

    A few more valid samples follow, for a kernel to fetch ahead.
    """
    while first < last:
        (epoch, at), room = divmod(first, count), min(last - first, _AT_ONCE)
        if whole := 0 if at else room // count:
            epochs, positions = (epoch, epoch + whole), (0, count)
        else:
            epochs, positions = (epoch, epoch + 1), (at, min(count, at + room))
        size = (epochs[1] - epochs[0]) * (positions[1] - positions[0])
        order = np.empty(size + SPARE, np.int64)
        arrange(order, count, seed, epochs, positions)
        yield first, size, order
        first += size
