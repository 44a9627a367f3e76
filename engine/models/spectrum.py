"""The signs of a coupling matrix's leading eigenvector, roughly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_STEPS = 16
_MOST_UNITS = 2**20  # the basis takes 128 bytes a unit


def leading_signs(matrix: Any, reach: float) -> NDArray[np.bool_]:
    """By a few steps of Lanczos' method. `reach` bounds the sizes of the eigenvalues.

    It stays clear of anything that rounding could decide, so that every CPU gives the same signs.
    """
    n, is_dense = matrix.shape[0], isinstance(matrix, np.ndarray)
    if n > _MOST_UNITS or (matrix if is_dense else matrix.data).min(initial=0) >= 0:
        return np.ones(n, bool)
    vector = start = np.random.Generator(np.random.PCG64(0)).random(n) - 0.5
    basis, projected, size = np.zeros((_STEPS, n)), np.zeros((_STEPS, _STEPS)), 0
    # `einsum` never starts threads.
    while size < _STEPS and (length := np.einsum("a,a", vector, vector) ** 0.5) > 1e-5:
        basis[size], size = vector / length, size + 1
        last, known = basis[size - 1], basis[:size]
        vector = (np.einsum("ab,b", matrix, last) if is_dense else matrix @ last) / reach
        projected[size - 1, :size] = np.einsum("ka,a", known, vector)
        vector -= np.einsum("ka,k", known, projected[size - 1, :size])
    weights = np.linalg.eigh(projected[:size, :size])[1][:, -1]
    leading = np.einsum("ka,k", basis[:size], weights * np.copysign(1, weights[0]))
    is_clear = np.abs(leading) > 1e-4 * np.abs(leading).max()
    return np.asarray(np.where(is_clear, leading, start) > 0)
