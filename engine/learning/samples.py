"""Rows and their targets, in the forms that the kernels take."""

import enum
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import BLOCK, PADDING, TILE, Dense, Form, Order, Sparse, Targets
from ...kernels.learning.dense import dense_form
from ...kernels.learning.sparse import sparse_form
from .. import checks
from ..driver import CALL_SECONDS
from ..memory import frozen
from .tables import Table, as_table, refuse_non_finite, rows_of, view_of_rows

NO_VALUES = checks.read_only(np.empty((0, 0)))
NO_LABELS = checks.read_only(np.empty(0, np.uint8))
NO_WEIGHTS = checks.read_only(np.empty(0))
NO_TARGETS = Targets(NO_VALUES, NO_LABELS, NO_WEIGHTS)

_CACHED_VALUES = 2**16


class Use(enum.Enum):
    BATCH = enum.auto()  # sums over raw rows, in float64
    RAW = enum.auto()  # the per-sample rule, which keeps float32
    SCALED = enum.auto()  # the same on standardised rows


class Encoding(NamedTuple):
    encode: Callable[[Table], Table]
    width: int
    uniform: bool  # whether all features share one natural scale


class Samples:
    """With an `encoding`, features exist only for the few rows of a `part` at a time."""

    def __init__(
        self, X: Table, targets: Targets = NO_TARGETS, encoding: Encoding | None = None
    ) -> None:
        self.X, self.targets, self.encoding = X, targets, encoding
        self.count: int = X.shape[0]
        self.width: int = X.shape[1] if encoding is None else encoding.width
        self.sparse = encoding is None and type(X) is not np.ndarray
        self.stored = X.dtype.type if encoding is None else np.float64
        self.real = np.float32 if self.stored is np.float32 and not self.sparse else np.float64
        self.row_size: float = X.nnz / self.count if self.sparse else self.width  # stored values
        self.lead = BLOCK * (8 if self.row_size <= 128 else 2)  # the rows that kernels fetch ahead
        self.total_weight = float(targets.weights.sum() if len(targets.weights) else self.count)

    def with_targets(self, targets: Targets) -> "Samples":
        return Samples(self.X, targets, self.encoding)

    @property
    def rows(self) -> Dense | Sparse:
        X = self.X
        return Sparse(X.data, X.indices, X.indptr) if self.sparse else Dense(X.ravel(), self.width)

    def dense(self) -> NDArray[Any]:
        return np.asarray(self.X.toarray() if self.sparse else self.X)

    def form(self, outputs: int, use: Use) -> Form:
        tile = 1 if outputs == 1 else TILE
        if self.sparse:
            return sparse_form(tile, use is Use.SCALED)
        short, per_sample = self.width <= PADDING, use is not Use.BATCH
        return dense_form(
            self.stored, self.real if per_sample else np.float64, tile, per_sample, short
        )

    def seconds(self, outputs: int) -> float:
        """Roughly, to score one row and add it to the weights."""
        tiles = 1 if outputs == 1 else 0.6 * (outputs + 3)
        encoding = 2e-9 * self.width if self.encoding else 0
        return tiles * (2e-8 + self.row_size * (2e-9 if self.sparse else 2.5e-10)) + encoding

    def at_once(self, outputs: int) -> int:
        """How many rows one call should take, in whole blocks."""
        rows = CALL_SECONDS / self.seconds(outputs)
        if self.encoding:
            rows = min(rows, _CACHED_VALUES / self.width)
        return BLOCK * max(1, int(rows / BLOCK))

    def part(self, which: slice | Order) -> "Samples":
        """Some rows, encoded."""
        if self.encoding:
            X = frozen(self.encoding.encode(rows_of(self.X, which)))
        elif self.sparse and isinstance(which, slice):
            X = view_of_rows(self.X, which)
        else:
            X = as_table(rows_of(self.X, which))
        targets = (frozen(rows_of(each, which)) if len(each) else each for each in self.targets)
        return Samples(X, Targets(*targets))

    def parts(
        self, height: int, first: int = 0, last: int | None = None
    ) -> Iterator[tuple[slice, "Samples"]]:
        last = self.count if last is None else last
        if self.encoding is None and last - first == self.count <= height:
            yield slice(0, last), self
            return
        for start in range(first, last, height):
            which = slice(start, min(start + height, last))
            yield which, self.part(which)

    def thinned(self, count: int) -> "Samples":
        """At most `count` rows, drawn evenly. Weights count as repeats."""
        if self.count <= count:
            return self
        # A fixed jitter keeps a period in the rows from lining up with the picks.
        places = (np.arange(count) + np.random.default_rng(0).random(count)) / count
        if not len(self.targets.weights):
            return self.part((places * self.count).astype(np.int64))
        ends = np.cumsum(self.targets.weights)
        some = self.part(np.searchsorted(ends, places * ends[-1]))
        return some.with_targets(some.targets._replace(weights=NO_WEIGHTS))

    def refuse_non_finite(self) -> None:
        """Name the first bad value, if there is one. Kernels only show that something is amiss."""
        for name, table in ("X", self.X), ("y", self.targets.values):
            refuse_non_finite(name, table)


def too_large(samples: Samples) -> ValueError:
    """The error for sums that overflowed, unless a value that is not finite explains them."""
    samples.refuse_non_finite()
    return ValueError("X or y holds values so large that their squares overflow: rescale the data")
