"""Binary rows as lists of their ones and their missing values."""

from typing import NamedTuple

import numpy as np

from ...kernels.mixtures.bernoulli import Events, list_events
from .. import checks
from ..driver import Driver, Span
from ..learning.samples import Samples
from ..memory import frozen

_VALUES_AT_ONCE = 2**18


class Coding(NamedTuple):
    """What lies above the threshold is a 1. Only the other two values are sure to mean that."""

    zero: float
    threshold: float
    one: float


BITS = Coding(0.0, 0.5, 1.0)


def events_of(samples: Samples, coding: Coding, driver: Driver) -> tuple[Events, bool]:
    """And whether every value is one of the coding's two, or missing."""
    if samples.sparse and coding.threshold >= 0:
        return _of_stored_values(samples, coding)
    height = max(1, _VALUES_AT_ONCE // samples.width)
    lists: dict[int, tuple[Events, int]] = {}

    def list_some(span: Span) -> None:
        room = np.empty(min(height, samples.count) * samples.width, np.uint32)
        for first in range(span[0] * height, span[1] * height, height):
            values = frozen(samples.part(slice(first, min(first + height, samples.count))).dense())
            starts = np.zeros(len(values) + 1, np.int64)
            strays = list_events(values, tuple(coding), Events(room, starts))
            lists[first] = Events(room[: starts[-1]].copy(), starts), strays

    size = min(_VALUES_AT_ONCE, samples.count * samples.width)
    driver.map(list_some, -(-samples.count // height), 1e-9 * size)
    parts, strays = zip(*(lists[first] for first in sorted(lists)), strict=True)
    lengths = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
    return Events(np.concatenate([part.codes for part in parts]), lengths.cumsum()), not any(strays)


def _of_stored_values(samples: Samples, coding: Coding) -> tuple[Events, bool]:
    X = samples.X
    missing, ones = np.isnan(X.data), X.data > np.float64(coding.threshold)
    codes = X.indices.astype(np.uint32) + missing * np.uint32(samples.width)
    listed = np.concatenate([[0], np.cumsum(missing | ones)])
    plain = (missing | (X.data == coding.zero) | (X.data == coding.one)).all()
    is_full = X.nnz == samples.count * samples.width
    return Events(codes[missing | ones], listed[X.indptr]), plain and (is_full or coding.zero == 0)


def range_of(samples: Samples) -> Coding:
    """The least and the greatest value, and their midpoint. Refuses an infinite one."""
    values = samples.X.data if samples.sparse else samples.X.ravel()
    unstored = 0.0 if len(values) < samples.count * samples.width else np.nan
    low, high = (
        float(end(end.reduce(values), unstored)) if len(values) else 0.0
        for end in (np.fmin, np.fmax)
    )
    if np.isinf([low, high]).any():
        rows, columns = (abs(samples.X) == np.inf).nonzero()
        raise checks.not_finite("X", (int(rows[0]), int(columns[0])), np.inf)
    return Coding(low, low / 2 + high / 2, high)
