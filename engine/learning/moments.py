"""The running sums from which inputs are standardised."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import PADDING, Reals
from ...kernels.learning.scaling import PIVOT, SECOND, WEIGHT, standardise, sum_dense, sum_sparse
from ..driver import Driver
from .pieces import Pieces
from .samples import Samples, too_large

NO_FENCES = np.empty((0, 0))
FEWEST_FENCED = 50  # rows. One in so many, at each end of a column, may be an outlier.


class Units(NamedTuple):
    """How inputs are standardised. `standardise` says what each field does."""

    centred: bool
    common: bool
    floor: float


class Moments(NamedTuple):
    sums: Reals
    weight: float
    rows: int

    def fill(
        self, units: Units, scale: NDArray[Any], shift: NDArray[Any], samples: Samples
    ) -> tuple[float, float]:
        """Write each input's scale and shift, and give what `standardise` does."""
        energy, fall = standardise(self.sums, self.weight, *units, scale[: samples.width], shift)
        if not math.isfinite(energy):
            raise too_large(samples)
        return energy, fall

    def constant(self, width: int) -> NDArray[np.bool_]:
        present, squares = self.sums[WEIGHT, :width] / self.weight, self.sums[SECOND, :width]
        return np.asarray((present == 0) | ((squares == 0) & (present > 1 - 1e-10)))

    def plus(self, samples: Samples, driver: Driver | None, fences: Reals = NO_FENCES) -> "Moments":
        """With more samples. A small job needs no driver."""
        add: Any = sum_sparse if samples.sparse else sum_dense
        sums = self.sums.copy()
        if driver is None:
            add(samples.rows, samples.count, samples.targets.weights, fences, sums)
        else:
            pieces = Pieces(samples, 1, driver)
            each = np.zeros((pieces.count, *sums.shape))
            each[:, PIVOT] = sums[PIVOT]
            pieces.visit(
                lambda k, _, part: add(part.rows, part.count, part.targets.weights, fences, each[k])
            )
            with np.errstate(all="ignore"):
                sums[PIVOT + 1 :] += each[:, PIVOT + 1 :].sum(axis=0)
        return Moments(sums, self.weight + samples.total_weight, self.rows + samples.count)


def moments_of(samples: Samples, driver: Driver | None) -> Moments:
    sums, fences = np.zeros((4, samples.width + PADDING)), fences_of(samples)
    heaviest = int(samples.targets.weights.argmax()) if len(samples.targets.weights) else 0
    sums[PIVOT, : samples.width] = samples.part(slice(heaviest, heaviest + 1)).dense()
    if len(fences):
        sums[PIVOT] = sums[PIVOT].clip(*fences)
    return Moments(sums, 0.0, 0).plus(samples, driver, fences)


def fences_of(samples: Samples) -> Reals:
    """Bounds far outside each column's usual range, lest one wild value crush all its others."""
    if samples.count < FEWEST_FENCED or (samples.encoding and samples.encoding.uniform):
        return NO_FENCES
    some = samples.thinned(256 if samples.width <= 64 else 128)
    some = some.part(slice(0, some.count))
    stored = (
        np.bincount(some.X.indices[some.X.data != 0], minlength=some.width)
        if some.sparse
        else np.count_nonzero(some.X, axis=0)
    )
    columns = np.flatnonzero(stored >= some.count / 4)
    values = np.array(
        some.X[:, columns].toarray().T if some.sparse else some.X.T[columns], np.float64, order="C"
    )
    tail, fences = (
        some.count // FEWEST_FENCED,
        np.full((2, some.width + PADDING), [[-np.inf], [np.inf]]),
    )
    with np.errstate(all="ignore"):
        low, high = np.sort(values)[:, [tail, -1 - tail]].T
        reach = np.where(high > low, 3 * (high - low), np.inf)
        low, high = np.where(reach < np.inf, [low - reach, high + reach], fences[:, columns])
    # Where many rows have such a value, as with narrow tuning curves, it is no outlier.
    if ((values < low[:, None]) | (values > high[:, None])).any(axis=0).mean() > 0.1:
        return NO_FENCES
    fences[:, columns] = low, high
    return fences
