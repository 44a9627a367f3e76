"""Bounds far outside each column's usual range, lest one wild value crush all its others."""

import numpy as np

from ...kernels.learning.arrays import PADDING, Order, Reals
from .samples import Samples

NO_FENCES = np.empty((0, 0))
FEWEST_FENCED = 50  # rows. One in so many, at each end of a column, may be an outlier.


def fences_of(samples: Samples) -> Reals:
    """The least and the greatest that each column's values should count as."""
    if samples.count < FEWEST_FENCED or (samples.encoding and samples.encoding.uniform):
        return NO_FENCES
    some = samples.thinned(256 if samples.width <= 64 else 128)
    columns, values = _well_filled(some.part(slice(0, some.count)))
    tail = some.count // FEWEST_FENCED
    with np.errstate(all="ignore"):
        low, high = np.sort(values)[:, [tail, -1 - tail]].T
        reach = 3 * (high - low)
        bounds = np.where(reach > 0, [low - reach, high + reach], [[-np.inf], [np.inf]])
    # Where many rows have such a value, as with narrow tuning curves, it is no outlier.
    if ((values < bounds[0, :, None]) | (values > bounds[1, :, None])).any(axis=0).mean() > 0.1:
        return NO_FENCES
    fences = np.full((2, some.width + PADDING), [[-np.inf], [np.inf]])
    fences[:, columns] = bounds
    return fences


def _well_filled(samples: Samples) -> tuple[Order, Reals]:
    """The columns that are not mostly zero, and their values (columns, rows)."""
    X = samples.X
    if samples.sparse:
        filled = np.bincount(X.indices[X.data != 0], minlength=samples.width)
    else:
        filled = np.count_nonzero(X, axis=0)
    columns = np.flatnonzero(filled >= samples.count / 4)
    values = X[:, columns].toarray().T if samples.sparse else X.T[columns]
    return columns, np.asarray(values, np.float64, order="C")
