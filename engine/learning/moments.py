"""The running sums from which inputs are standardised."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import PADDING, Reals
from ...kernels.learning.scaling import PIVOT, SECOND, WEIGHT, standardise, sum_dense, sum_sparse
from ..driver import Driver
from .fences import NO_FENCES, fences_of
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


def moments_of(samples: Samples, driver: Driver | None, fenced: bool = True) -> Moments:
    sums = np.zeros((4, samples.width + PADDING))
    fences = fences_of(samples) if fenced else NO_FENCES
    heaviest = int(samples.targets.weights.argmax()) if len(samples.targets.weights) else 0
    sums[PIVOT, : samples.width] = samples.part(slice(heaviest, heaviest + 1)).dense()
    if len(fences):
        sums[PIVOT] = sums[PIVOT].clip(*fences)
    return Moments(sums, 0.0, 0).plus(samples, driver, fences)
