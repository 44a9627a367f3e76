"""The running sums from which inputs are standardised."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import PADDING, Reals
from ...kernels.learning.scaling import PIVOT, standardise, sum_dense, sum_sparse
from ..driver import Driver
from .pieces import Pieces
from .samples import Samples, too_large


class Units(NamedTuple):
    """How inputs are standardised. `standardise` says what each field does."""

    centred: bool
    common: bool
    floor: float


class Moments(NamedTuple):
    sums: Reals
    weight: float

    def fill(
        self, units: Units, scale: NDArray[Any], shift: NDArray[Any], samples: Samples
    ) -> float:
        """Write the scale and shift of each input, and give the mean |x|^2 that they leave."""
        energy = standardise(self.sums, self.weight, *units, scale[: samples.width], shift)
        if not math.isfinite(energy):
            raise too_large(samples)
        return energy


def moments_of(samples: Samples, driver: Driver | None, earlier: Moments | None = None) -> Moments:
    """Those of the samples and of any earlier ones. A small job needs no driver."""
    if earlier is None:
        earlier = Moments(np.zeros((4, samples.width + PADDING)), 0.0)
        heaviest = int(samples.targets.weights.argmax()) if len(samples.targets.weights) else 0
        pivot = samples.part(slice(heaviest, heaviest + 1))
        earlier.sums[PIVOT, : samples.width] = pivot.dense()
    add: Any = sum_sparse if samples.sparse else sum_dense
    sums = earlier.sums.copy()
    if driver is None:
        add(samples.rows, samples.count, samples.targets.weights, sums)
    else:
        pieces = Pieces(samples, 1, driver)
        each = np.zeros((pieces.count, *sums.shape))
        each[:, PIVOT] = sums[PIVOT]
        pieces.visit(lambda k, _, part: add(part.rows, part.count, part.targets.weights, each[k]))
        with np.errstate(all="ignore"):
            sums[PIVOT + 1 :] += each[:, PIVOT + 1 :].sum(axis=0)
    return Moments(sums, earlier.weight + samples.total_weight)
