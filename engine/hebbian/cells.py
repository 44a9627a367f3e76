"""A network's cells as the kernel takes them, and the calls that teach them."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ...kernels import hebbian as rules
from ...kernels.hebbian import BAND, Cells, Lateral, Rule, hebbian_learner, lanes_for
from ...kernels.learning.arrays import Order, Reals
from .. import checks, memory
from ..driver import Driver, Span
from ..learning.samples import Samples
from ..memory import rounded_up

NO_LATERAL = Lateral(np.empty(0), np.empty(0, np.int64), np.empty(0, np.int64))

_TOGETHER = 8  # outputs that stay on one thread
_UNFELT = 1e-18  # of an output's strongest interaction


class Wiring(NamedTuple):
    """What stays fixed while a network learns."""

    rule: Rule
    low: float
    high: float
    lateral: Any  # a CSR matrix, or None

    @property
    def finds_axes(self) -> bool:
        """Whether the weights should end at eigenvectors."""
        is_plain = not self.rule.bounded and self.lateral is None
        return is_plain and self.rule.kind in (rules.OJA, rules.SANGER)


def checked_lateral(given: Any, outputs: int) -> Any:
    if given is None:
        return None
    if not scipy.sparse.issparse(given):
        given = checks.shaped("lateral", given, (outputs, outputs))
    if (matrix := scipy.sparse.csr_array(given, copy=True)).shape != (outputs, outputs):
        raise ValueError(f"lateral must have the shape {outputs, outputs}, not {matrix.shape}")
    matrix.data = checks.finite_array("lateral's stored values", matrix.data).copy()
    strongest = np.repeat(abs(matrix).max(axis=1).toarray(), np.diff(matrix.indptr))
    matrix.data[np.abs(matrix.data) < _UNFELT * strongest] = 0  # a Gaussian's far tails
    matrix.eliminate_zeros()
    return matrix


class Population:
    """Starts from copies of the weights and thresholds. `mean` is taken off each sample."""

    def __init__(
        self, samples: Samples, wiring: Wiring, weights: Reals, thresholds: Reals, mean: Reals
    ) -> None:
        self._samples, self._wiring, (outputs, width) = samples, wiring, weights.shape
        lanes = lanes_for(width)
        padded = rounded_up(width, lanes)
        shapes = (outputs, padded), (outputs, 8), (4, padded)
        self._cells = cells = Cells(*(memory.aligned_zeros(shape, float) for shape in shapes))
        self.weights, self.state = cells.weights[:, :width], cells.state
        self.weights[:], self.state[:, rules.THRESHOLD] = weights, thresholds
        self.state[:, rules.TOTAL] = weights.sum(axis=1)
        cells.inputs[:, :width] = np.broadcast_arrays(1, -mean, wiring.low, wiring.high)
        self._lateral, self._learn = _banded(wiring.lateral), hebbian_learner(lanes)
        self._scratch = 4, rounded_up(max(padded, outputs), BAND)
        are_apart = wiring.lateral is None and wiring.rule.kind != rules.SANGER
        self._group = min(outputs, _TOGETHER) if are_apart else outputs
        passes = 5 if wiring.rule.kind == rules.SUBTRACTIVE else 1
        self._seconds = passes * self._group * (1.5e-8 + 2e-10 * padded)
        self._seconds += 2e-10 * len(self._lateral.blocks)

    def learn(self, order: Order, gains: Reals, driver: Driver) -> Reals:
        """Gives each output's sum of squares."""
        rows, outputs, rule = self._samples.rows, len(self.weights), self._wiring.rule

        def work(groups: Span, steps: Span) -> None:
            own = groups[0] * self._group, min(groups[1] * self._group, outputs)
            lesson = order[steps[0] :], gains[steps[0] : steps[1]]
            scratch = memory.aligned_zeros(self._scratch, float)
            self._learn(rows, *lesson, self._cells, self._lateral, rule, scratch, own)

        self.state[:, rules.SQUARES] = 0
        driver.run(work, math.ceil(outputs / self._group), len(gains), self._seconds, len(gains))
        return self.state[:, rules.SQUARES].copy()


def _banded(matrix: Any) -> Lateral:
    if matrix is None:
        return NO_LATERAL
    padded = matrix.copy()
    padded.resize(rounded_up(matrix.shape[0], BAND), matrix.shape[1])
    blocks = padded.tobsr((BAND, 1))
    return Lateral(
        blocks.data.ravel(), blocks.indices.astype(np.int64), blocks.indptr.astype(np.int64)
    )
