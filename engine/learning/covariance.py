"""The covariance of standardised rows, by BLAS on a few rows at a time."""

import math
from functools import partial

import numpy as np
import scipy.sparse

from ...kernels.learning.arrays import Reals
from ..driver import in_background
from .objective import Objective
from .samples import Samples

WIDEST = 4096
"""The most inputs whose covariance is ever decomposed."""

_VALUES_AT_ONCE = 2**16


def whitening_steps(samples: Samples, rows: int, outputs: int) -> int:
    """How many passes over the samples cost as much as decomposing the covariance of some rows."""
    if samples.width > WIDEST:
        return 2**31
    seconds = samples.width**2 * (2e-11 * rows + 1e-10 * samples.width + 1e-7)
    return int(
        seconds
        / (1e-4 + samples.count * samples.seconds(outputs) / 2 + 5e-8 * outputs * samples.width)
    )


def hessian(
    objective: Objective, samples: Samples, factor: float = 1.0, farthest: float = math.inf
) -> Reals:
    """For one output's weights and bias, where the loss has the curvature `factor`."""
    matrix = factor * mean_products(samples, objective.scale, objective.shift, farthest)
    if not objective.has_bias:
        matrix[-1, :-1] = matrix[:-1, -1] = 0
    return matrix + np.diag(objective.penalty)


def eigen(matrix: Reals) -> tuple[Reals, Reals]:
    decompose = partial(np.linalg.eigh, matrix)
    return in_background(decompose) if len(matrix) > 512 else decompose()


def mean_products(
    samples: Samples, scale: Reals, shift: Reals, farthest: float = math.inf
) -> Reals:
    """The mean x x' of standardised rows, each with a 1 appended and no value past `farthest`."""
    if samples.row_size < samples.width / 16:
        return _of_sparse_rows(samples, scale, shift, farthest)
    sums = np.zeros((samples.width + 1, samples.width + 1))
    for _, part in samples.parts(max(samples.width, _VALUES_AT_ONCE // samples.width)):
        columns = np.ones((samples.width + 1, part.count))
        np.multiply(part.dense().T, scale[:, None], out=columns[:-1])
        columns[:-1] += shift[:, None]
        if farthest < math.inf:
            columns.clip(-farthest, farthest, out=columns)
        if len(part.targets.weights):
            columns *= np.sqrt(part.targets.weights)
        sums += columns @ columns.T
    return sums / samples.total_weight


def _of_sparse_rows(samples: Samples, scale: Reals, shift: Reals, farthest: float) -> Reals:
    """Columns that are mostly zero are centred afterwards. In the others that would cancel."""
    later = np.append(np.where(np.abs(shift) > 1, 0.0, shift), 0.0)
    now, total = scipy.sparse.csr_array([np.append(shift, 1.0) - later]), samples.total_weight
    scaling = scipy.sparse.diags_array(scale, shape=(len(scale), len(later)))
    mean: Reals = np.outer(later, later)
    for _, part in samples.parts(_VALUES_AT_ONCE // 4):
        ones = np.ones(part.count)
        rows = part.X @ scaling + scipy.sparse.csr_array(ones[:, None]) @ now
        rows.data.clip(-farthest, farthest, out=rows.data)
        shares = (part.targets.weights if len(part.targets.weights) else ones) / total
        crossed = np.outer(shares @ rows, later)
        mean += (rows.T @ scipy.sparse.diags_array(shares) @ rows).toarray() + crossed + crossed.T
    return mean
