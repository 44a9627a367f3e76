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
    matrix = np.diag(objective.penalty)
    matrix[:-1, :-1] += factor * mean_products(samples, objective.scale, objective.shift, farthest)
    matrix[-1, -1] = factor
    return matrix


def eigen(matrix: Reals) -> tuple[Reals, Reals]:
    decompose = partial(np.linalg.eigh, matrix)
    return in_background(decompose) if len(matrix) > 512 else decompose()


def mean_products(
    samples: Samples, scale: Reals, shift: Reals, farthest: float = math.inf
) -> Reals:
    """Standardised values count as no more than `farthest`."""
    if samples.row_size < samples.width / 16:
        return _of_sparse_rows(samples, scale, shift, farthest)
    sums = np.zeros((samples.width, samples.width))
    for _, part in samples.parts(max(samples.width, _VALUES_AT_ONCE // samples.width)):
        rows = part.dense() * scale
        rows += shift
        if farthest < math.inf:
            rows.clip(-farthest, farthest, out=rows)
        if len(part.targets.weights):
            rows *= np.sqrt(part.targets.weights)[:, None]
        sums += rows.T @ rows
    return sums / samples.total_weight


def _of_sparse_rows(samples: Samples, scale: Reals, shift: Reals, farthest: float) -> Reals:
    """Columns that are mostly zero are centred afterwards. In the others that would cancel."""
    later = np.where(np.abs(shift) > 1, 0.0, shift)
    now, total = scipy.sparse.csr_array([shift - later]), samples.total_weight
    mean: Reals = np.outer(later, later)
    for _, part in samples.parts(_VALUES_AT_ONCE // 4):
        ones = np.ones(part.count)
        rows = (
            part.X @ scipy.sparse.diags_array(scale) + scipy.sparse.csr_array(ones[:, None]) @ now
        )
        rows.data.clip(-farthest, farthest, out=rows.data)
        shares = (part.targets.weights if len(part.targets.weights) else ones) / total
        crossed = np.outer(shares @ rows, later)
        mean += (rows.T @ scipy.sparse.diags_array(shares) @ rows).toarray() + crossed + crossed.T
    return mean
