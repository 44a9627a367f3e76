"""Binary rows as lists of their ones and their missing values."""

from typing import NamedTuple

import numpy as np

from ...kernels.mixtures.bernoulli import Events, list_events
from .. import checks
from ..driver import Driver, Span
from ..learning.samples import Samples

_VALUES_AT_ONCE = 2**18


class Coding(NamedTuple):
    """What lies above the threshold is a 1. Only the other two values are sure to mean that."""

    zero: float
    threshold: float
    one: float


BITS = Coding(0.0, 0.5, 1.0)


def events_of(samples: Samples, coding: Coding, driver: Driver) -> tuple[Events, bool]:
    """And whether every value is one of the coding's two, or missing."""
    height = max(1, _VALUES_AT_ONCE // samples.width)
    lists: dict[int, tuple[Events, int]] = {}

    def list_some(span: Span) -> None:
        room = np.empty(min(height, samples.count) * samples.width, np.uint32)
        for first in range(span[0] * height, span[1] * height, height):
            values = samples.X[first : first + height]
            starts = np.zeros(len(values) + 1, np.int64)
            strays = list_events(values, tuple(coding), Events(room, starts))
            lists[first] = Events(room[: starts[-1]].copy(), starts), strays

    size = min(_VALUES_AT_ONCE, samples.count * samples.width)
    driver.map(list_some, -(-samples.count // height), 1e-9 * size)
    parts, strays = zip(*(lists[first] for first in sorted(lists)), strict=True)
    lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    return Events(np.concatenate([part.codes for part in parts]), lengths.cumsum()), not any(strays)


def range_of(samples: Samples) -> tuple[float, float]:
    """The least and the greatest value. Refuses an infinite one."""
    low, high = (float(end.reduce(samples.X, None)) for end in (np.fmin, np.fmax))
    if np.isinf([low, high]).any():
        raise checks.not_finite("X", checks.first_true(np.isinf(samples.X)), np.inf)
    return low, high
