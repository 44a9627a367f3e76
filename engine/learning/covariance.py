"""The mean x x' of standardised rows, by BLAS on a few rows at a time."""

import numpy as np
import scipy.sparse

from ...kernels.learning.arrays import Reals
from .samples import Samples

_VALUES_AT_ONCE = 2**16


def mean_products(samples: Samples, scale: Reals, shift: Reals) -> Reals:
    if samples.row_size < samples.width / 16:
        return _of_sparse_rows(samples, scale, shift)
    sums = np.zeros((samples.width, samples.width))
    for _, part in samples.parts(max(samples.width, _VALUES_AT_ONCE // samples.width)):
        rows = part.dense() * scale
        rows += shift
        if len(part.targets.weights):
            rows *= np.sqrt(part.targets.weights)[:, None]
        sums += rows.T @ rows
    return sums / samples.total_weight


def _of_sparse_rows(samples: Samples, scale: Reals, shift: Reals) -> Reals:
    """Columns that are mostly zero are centred afterwards. In the others that would cancel."""
    later = np.where(np.abs(shift) > 1, 0.0, shift)
    now, total = scipy.sparse.csr_array([shift - later]), samples.total_weight
    mean: Reals = np.outer(later, later)
    for _, part in samples.parts(_VALUES_AT_ONCE // 4):
        ones = np.ones(part.count)
        rows = (
            part.X @ scipy.sparse.diags_array(scale) + scipy.sparse.csr_array(ones[:, None]) @ now
        )
        shares = (part.targets.weights if len(part.targets.weights) else ones) / total
        crossed = np.outer(shares @ rows, later)
        mean += (rows.T @ scipy.sparse.diags_array(shares) @ rows).toarray() + crossed + crossed.T
    return mean
