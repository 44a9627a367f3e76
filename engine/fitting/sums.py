"""Exact sums over the free units of some rows."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...kernels.fitting.completions import FREE, SPARE, Sums, sum_free_units
from ..driver import Driver
from ..sampling.exact import SECONDS_PER_STATE, enumerate_states
from .layout import target_of
from .rows import Reals, Rows, moments_of

MOST_FREE = 24
"""In one of several rows. A table of all their states takes 128 MB."""

_SECONDS_PER_COMPLETION = 5e-9
_BY_BOXES = 16  # units, from which the plain enumeration repays its set-up


def entangled_counts(rows: Rows, entangled: int) -> NDArray[np.int64]:
    """For each row, how many free units have to be enumerated together."""
    is_free = rows.states == FREE
    counts, which = np.zeros(len(rows), np.int64), is_free[:, :entangled].any(axis=1)
    counts[which] = np.count_nonzero(is_free[which], axis=1)
    return counts


class ExactSums:
    """Called with a table of weights, it gives the weighted sums of the rows' log Z and moments."""

    def __init__(self, rows: Rows, entangled: int, driver: Driver) -> None:
        self._rows, self._entangled, self._driver = rows, entangled, driver
        self._counts = counts = entangled_counts(rows, entangled)
        self._is_complete = not (rows.states == FREE).any()
        self._by_boxes = len(rows) == 1 and counts[0] == rows.states.shape[1] >= _BY_BOXES

        each = SECONDS_PER_STATE if self._by_boxes else _SECONDS_PER_COMPLETION
        self.seconds = each * float(np.exp2(np.minimum(counts[counts > 0], 100)).sum())
        """For the enumeration in one call, on one core."""
        if not self._by_boxes and counts.max(initial=0) > MOST_FREE:
            self.seconds = np.inf

    @cached_property
    def _seen(self) -> Reals:
        return self._rows.moments(self._driver)

    def __call__(self, table: Reals) -> tuple[float, Reals]:
        rows, n = self._rows, len(table)
        if self._is_complete:
            terms = table * self._seen
            return float(terms.sum() - terms[:, :n].sum() / 2), self._seen
        if self._by_boxes:
            exact = enumerate_states(target_of(table, rows.inputs), self._driver)
            with_others = np.outer(exact.means, rows.features()[0, n:])
            moments = np.hstack([exact.correlations, with_others])
            return exact.log_z * rows.weights[0], moments * rows.weights[0]

        def stretch(which: slice) -> tuple[float, Reals]:
            sums, weights = self._sums(table, which), rows.weights[which]
            moments = moments_of(sums.means, weights, n)
            moments[:, :n] += sums.covariances + sums.covariances.T
            return float(sums.log_z @ weights), moments

        return rows.total(stretch, self._driver, self.seconds / len(rows))

    def log_zs(self, table: Reals) -> Reals:
        """Of each row."""
        log_zs = np.empty(len(self._rows))

        def stretch(which: slice) -> tuple[float, float]:
            log_zs[which] = self._sums(table, which).log_z
            return 0.0, 0.0

        self._rows.total(stretch, self._driver, self.seconds / max(len(log_zs), 1))
        return log_zs

    def _sums(self, table: Reals, which: slice) -> Sums:
        rows, n = self._rows[which], len(table)
        features = rows.features()
        logits = features @ table.T
        # The logits count each coupling between units that are on from both ends.
        doubled = logits + features[:, n:] @ table[:, n:].T
        sums = Sums(np.einsum("ra,ra->r", features[:, :n], doubled) / 2, features, np.zeros((n, n)))
        scratch = np.empty(n + 1, np.intp), np.zeros(2 ** self._counts[which].max() + SPARE)
        sum_free_units(rows.states, logits, rows.weights, table, self._entangled, *scratch, sums)
        return sums
