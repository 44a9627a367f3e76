"""A checked coupling matrix, and the views of it that kernels need."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ...kernels import graph
from .. import checks, memory
from .spectrum import leading_signs

Sparse: TypeAlias = "scipy.sparse.csr_array[np.float64, tuple[int, int]]"
Matrix: TypeAlias = "NDArray[np.float64] | Sparse"

MAX_UNITS = 2**30
"""Kernels index units, and the padding between them, with 32 bits."""

_ROUNDING = 1e-12
"""Relative asymmetry up to this is rounding, as `corrcoef` or `inv` leave, and is averaged away."""

_BYTES_PER_UNIT = 64  # at the peak of building a model

_BAND = 256
"""Rows of a dense matrix to work on at once, which keeps temporaries small."""

_UNITS_AT_ONCE = 2**16  # Ctrl-C is noticed between calls


class Rows(NamedTuple):
    """The non-zero couplings in compressed rows."""

    starts: NDArray[np.uint64]
    columns: NDArray[np.uint32]
    weights: NDArray[np.float64]


class Colouring(NamedTuple):
    """Units of one colour share no coupling."""

    order: NDArray[np.uint32]  # the units by colour, then by degree
    sizes: NDArray[np.intp]  # the units of each colour


class RowSums(NamedTuple):
    plain: NDArray[np.float64]
    absolute: NDArray[np.float64]


class Couplings:
    """A symmetric float64 matrix with a zero diagonal. Its arrays are read-only."""

    def __init__(self, matrix: Matrix) -> None:
        """Take over a matrix that is known to be valid. `Couplings.checked` takes a user's."""
        self.n_units: int = matrix.shape[0]
        self.dense: NDArray[np.float64] | None = None
        if isinstance(matrix, np.ndarray):
            self.dense = checks.read_only(matrix)
        else:
            self._sparse = _frozen(matrix)

    @classmethod
    def checked(cls, values: Any) -> "Couplings":
        is_sparse = scipy.sparse.issparse(values)
        shape = values.shape if is_sparse else checks.numeric_array("couplings", values).shape
        if len(shape) != 2 or shape[0] != shape[1]:
            raise ValueError(f"couplings must be a square matrix, but has shape {shape}")
        check_size(shape[0])
        matrix = _sparse_copy(values) if is_sparse else checks.finite_array("couplings", values)
        if (on_diagonal := np.flatnonzero(matrix.diagonal())).size:
            a = on_diagonal[0]
            raise ValueError(
                f"couplings must have a zero diagonal, but couplings[{a}, {a}] is {matrix[a, a]}; "
                "a unit's own term belongs in biases"
            )
        return cls(_symmetric(matrix))

    @classmethod
    def none(cls, n_units: int) -> "Couplings":
        return cls(scipy.sparse.csr_array((n_units, n_units), dtype=np.float64))

    @classmethod
    def from_edges(
        cls, n_units: int, first: NDArray[Any], second: NDArray[Any], weights: NDArray[np.float64]
    ) -> "Couplings":
        """From edges between distinct units. Repeated edges add up."""
        half = scipy.sparse.csr_array((weights, (first, second)), shape=(n_units, n_units))
        return cls(half + half.T)

    @property
    def matrix(self) -> Matrix:
        """A sparse matrix is wrapped anew each time, since SciPy can swap a wrapper's arrays."""
        if self.dense is not None:
            return self.dense
        return scipy.sparse.csr_array(self._sparse)

    @cached_property
    def rows(self) -> Rows:
        if (
            self.dense is not None
        ):  # SciPy's conversion would take longer than a small model's sweep
            is_edge = self.dense != 0
            units = np.broadcast_to(np.arange(self.n_units, dtype=np.uint32), is_edge.shape)
            starts = np.append(0, self.degrees.cumsum()).astype(np.uint64)
            arrays: Any = starts, units[is_edge], self.dense[is_edge]
            return Rows(*map(checks.read_only, arrays))
        sparse = self._sparse
        starts, columns = sparse.indptr.astype(np.uint64), sparse.indices.view(np.uint32)
        if sparse.indices.itemsize > columns.itemsize:
            columns = sparse.indices.astype(np.uint32)
        return Rows(checks.read_only(starts), checks.read_only(columns), sparse.data)

    @cached_property
    def edges(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float64]]:
        """Each coupling once: its higher unit, its lower unit and its weight."""
        starts, columns, weights = self.rows
        count, done = self.entries // 2, 0
        higher, lower, values = (
            np.empty(count, np.uint32),
            np.empty(count, np.uint32),
            np.empty(count),
        )
        for first, last in self._runs_of_units():
            units = np.arange(first, last, dtype=np.uint32).repeat(self.degrees[first:last])
            start = int(starts[first])
            below = np.flatnonzero(columns[start : starts[last]] < units)
            to = slice(done, done + len(below))
            higher[to], lower[to], values[to] = (
                units[below],
                columns[start:][below],
                weights[start:][below],
            )
            done = to.stop
        return higher, lower, values

    @cached_property
    def degrees(self) -> NDArray[np.int64]:
        if self.dense is not None:
            return np.asarray(np.count_nonzero(self.dense, axis=1))
        return np.diff(self._sparse.indptr).astype(np.int64)

    @cached_property
    def entries(self) -> int:
        """How many entries are not zero: twice the number of edges."""
        return int(self.degrees.sum())

    @cached_property
    def colouring(self) -> Colouring:
        starts, columns, _ = self.rows
        most = int(self.degrees.max(initial=0)) + 1
        colours, scratch = np.empty(self.n_units, np.uint32), np.zeros(most, np.uint32)
        for first, last in self._runs_of_units():
            graph.colour(starts, columns, colours, scratch, first, last)
        sizes = np.bincount(colours)
        # Runs of equal degree keep the kernels' branches predictable. Small keys sort by radix.
        keys = (colours * np.int64(most) + self.degrees).astype(
            np.min_scalar_type(len(sizes) * most)
        )
        return Colouring(np.argsort(keys, kind="stable").astype(np.uint32), sizes)

    @cached_property
    def favourite_pattern(self) -> NDArray[np.bool_]:
        """Where the leading eigenvector is positive: the order that sets in first on cooling."""
        return leading_signs(self.matrix, float(self.row_sums.absolute.max(initial=0)))

    @cached_property
    def row_sums(self) -> RowSums:
        plain, absolute = np.zeros(self.n_units), np.zeros(self.n_units)
        with np.errstate(over="ignore", invalid="ignore"):  # the model reports an overflow
            if self.dense is None:
                filled = self.degrees > 0
                starts, weights = self._sparse.indptr[:-1][filled], self._sparse.data
                plain[filled] = np.add.reduceat(weights, starts)
                absolute[filled] = np.add.reduceat(np.abs(weights), starts)
            else:
                for row in range(0, self.n_units, _BAND):
                    band = slice(row, row + _BAND)
                    plain[band] = self.dense[band].sum(axis=1)
                    absolute[band] = np.abs(self.dense[band]).sum(axis=1)
        return RowSums(plain, absolute)

    def _runs_of_units(self) -> Iterator[tuple[int, int]]:
        return pairwise([*range(0, self.n_units, _UNITS_AT_ONCE), self.n_units])


def check_size(n_units: int) -> None:
    if n_units > MAX_UNITS:
        raise ValueError(f"a model can have at most {MAX_UNITS:,} units, not {n_units:,}")
    memory.require(n_units * _BYTES_PER_UNIT, f"a model of {n_units:,} units", "use fewer units")


def _sparse_copy(values: Any) -> Sparse:
    if values.dtype.kind not in "biuf":
        raise TypeError(f"couplings must hold real numbers, not {values.dtype}")
    matrix: Sparse = scipy.sparse.csr_array(values.astype(np.float64, copy=True))
    matrix.check_format(full_check=True)  # kernels trust the indices
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        entries = matrix.tocoo()
        (k,) = checks.first_true(~np.isfinite(entries.data))
        raise checks.not_finite(
            "couplings", (int(entries.row[k]), int(entries.col[k])), entries.data[k]
        )
    return matrix


def _symmetric(matrix: Any) -> Any:
    differs = matrix != matrix.T
    if not differs.sum():
        return matrix
    size = abs(matrix)
    gap = abs(matrix / 2 - matrix.T / 2) - _ROUNDING * size
    # An entry near zero may carry its neighbours' rounding, but a huge penalty excuses nothing.
    if gap.max() > _ROUNDING * min(size.max(), 1.0):
        a, b = sorted(divmod(int(gap.argmax()), matrix.shape[0]))
        raise ValueError(
            f"couplings must be symmetric, but couplings[{a}, {b}] is {matrix[a, b]} and "
            f"couplings[{b}, {a}] is {matrix[b, a]}; for a matrix M that lists each pair once, "
            "pass M + M.T"
        )
    return matrix / 2 + matrix.T / 2


def _frozen(matrix: Sparse) -> Sparse:
    matrix.sum_duplicates()
    if not matrix.data.all():
        matrix.eliminate_zeros()
    for array in (matrix.data, matrix.indices, matrix.indptr):
        checks.read_only(array)
    return matrix
