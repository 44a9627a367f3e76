"""Exact sums over the free units of some rows."""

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
    return np.asarray(np.count_nonzero(is_free, axis=1) * is_free[:, :entangled].any(axis=1))


class ExactSums:
    """Called with a table of weights, it gives the weighted sums of the rows' log Z and moments."""

    def __init__(self, rows: Rows, entangled: int, driver: Driver) -> None:
        self._rows, self._entangled, self._driver = rows, entangled, driver
        self._counts = counts = entangled_counts(rows, entangled)
        self._is_fixed = not (rows.states == FREE).any()
        self._by_boxes = len(rows) == 1 and counts[0] == rows.states.shape[1] >= _BY_BOXES
        self._moments: Reals | None = None
        self.log_zs = np.zeros(len(rows))
        """Of each row, after the first call."""

        each = SECONDS_PER_STATE if self._by_boxes else _SECONDS_PER_COMPLETION
        self.seconds = each * float(np.exp2(np.minimum(counts, 100)).sum())
        """For the enumeration in one call, on one core."""
        if not self._by_boxes and counts.max(initial=0) > MOST_FREE:
            self.seconds = np.inf

    def __call__(self, table: Reals) -> tuple[float, Reals]:
        rows, n = self._rows, len(table)
        if self._moments is not None:
            twice = (table[:, :n] * self._moments[:, :n]).sum() / 2
            return float((table * self._moments).sum() - twice), self._moments
        if self._by_boxes:
            exact = enumerate_states(target_of(table, rows.inputs), self._driver)
            self.log_zs[0], features = exact.log_z, rows.features()[0, n:]
            moments = np.hstack([exact.correlations, np.outer(exact.means, features)])
            return exact.log_z * rows.weights[0], moments * rows.weights[0]

        couplings = table[:, :n].copy()
        log_z, moments = rows.total(
            lambda which: self._stretch(table, couplings, which),
            self._driver,
            self.seconds / max(len(rows), 1),
        )
        self._moments = moments if self._is_fixed else None
        return log_z, moments

    def _stretch(self, table: Reals, couplings: Reals, which: slice) -> tuple[float, Reals]:
        rows, n = self._rows[which], len(table)
        features = rows.features()
        on = features[:, :n]
        recurrent = on @ couplings
        logits = features[:, n:] @ table[:, n:].T + recurrent
        sums = Sums(np.einsum("ra,ra->r", on, logits - recurrent / 2), features, np.zeros((n, n)))
        scratch = np.empty(n + 1, np.intp), np.zeros(2 ** self._counts[which].max() + SPARE)
        sum_free_units(
            rows.states, logits, rows.weights, couplings, self._entangled, *scratch, sums
        )
        self.log_zs[which] = sums.log_z
        moments = moments_of(features, rows.weights, n)
        moments[:, :n] += sums.covariances + sums.covariances.T
        return float(sums.log_z @ rows.weights), moments
