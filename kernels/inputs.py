"""The drive that inputs give to units."""

import numpy as np
from numpy.typing import NDArray

from .compiler import kernel
from .pages import Span


@kernel
def add_drives(
    inputs: NDArray[np.float64], weights: NDArray[np.float64], sums: NDArray[np.float64], rows: Span
) -> None:
    """`sums += inputs @ weights`. Unlike BLAS and `einsum`, it rounds alike on every CPU."""
    for row in range(rows[0], rows[1]):
        for source in range(len(weights)):
            value = inputs[row, source]
            if value != 0:
                for unit in range(weights.shape[1]):
                    sums[row, unit] += value * weights[source, unit]
