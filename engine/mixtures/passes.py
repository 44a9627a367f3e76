"""Passes over the rows on all cores, with the same sums on any number of them."""

from typing import Any, NamedTuple

import numpy as np

from ...kernels.learning.arrays import Reals
from ...kernels.mixtures.posterior import BLOCK, Answers, Family, Work, passer
from .. import memory
from ..driver import Driver
from ..learning.pieces import piece_count
from ..learning.samples import NO_WEIGHTS, Samples, too_large
from ..memory import rounded_up

NO_ANSWERS = Answers(np.empty(0), np.empty(0, np.int64), np.empty((0, 0)))

_MOST_SUMS = 2**25  # in all pieces together, unless two pieces need more
_LINE = 8  # values in a cache line


class Shape(NamedTuple):
    family: Family
    components: int
    scratch: int
    sums: int
    seconds: float  # for one row, roughly


class Totals(NamedTuple):
    objective: float  # the rows' mean log-density
    masses: Reals
    sums: Reals


class Passes:
    """`rows` are the `samples` as the family reads them. Their mean weight must be 1."""

    def __init__(self, samples: Samples, rows: Any, shape: Shape, driver: Driver) -> None:
        self._samples, self._rows, self._shape, self._driver = samples, rows, shape, driver
        seconds, blocks = samples.count * shape.seconds, -(-samples.count // BLOCK)
        affordable = min(blocks, seconds / (2e-8 * shape.sums), max(2, _MOST_SUMS / shape.sums))
        pieces = piece_count(seconds, affordable)
        table = rounded_up(shape.components, _LINE) * BLOCK  # zeros fill up a family's last group
        sizes = table, shape.scratch, shape.components + 1, shape.sums
        what = f"{shape.components:,} components of {samples.width:,} features"
        memory.require(8 * (pieces * sum(sizes) + 6 * shape.sums), what, "use fewer of either")
        arrays = (memory.aligned_zeros((pieces, rounded_up(n, _LINE)), float) for n in sizes)
        self._work = Work(samples.count, -(-blocks // pieces), *arrays)

    def totals(self, components: Any, mode: int) -> Totals:
        work, count = self._work, self._shape.components
        work.sums.fill(0)
        masses = self._run(components, mode, work, self._samples.targets.weights, NO_ANSWERS)
        sums = work.sums[:, : self._shape.sums].sum(axis=0)
        return Totals(float(masses[count]) / work.rows, masses[:count], sums)

    def answers(
        self,
        components: Any,
        mode: int,
        densities: bool = False,
        labels: bool = False,
        table: bool = False,
    ) -> Answers:
        count, columns = self._work.rows, self._shape.components
        what = f"{count:,} x {columns:,} probabilities"
        memory.require(8 * count * columns * table, what, "predict in batches")
        out = Answers(
            np.empty(count * densities),
            np.empty(count * labels, np.int64),
            np.empty((count * table, columns)),
        )
        no_sums = np.empty((len(self._work.sums), 0))
        self._run(components, mode, self._work._replace(sums=no_sums), NO_WEIGHTS, out)
        return out

    def _run(self, components: Any, mode: int, work: Work, weights: Reals, out: Answers) -> Reals:
        make_pass = passer(self._shape.family)
        work.masses.fill(0)
        self._driver.run(
            lambda *spans: make_pass(self._rows, weights, components, mode, work, out, *spans),
            len(work.masses),
            work.blocks,
            BLOCK * self._shape.seconds,
        )
        if not np.isfinite(work.masses).all():
            raise too_large(self._samples)
        return np.asarray(work.masses.sum(axis=0))
