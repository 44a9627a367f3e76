"""X as the kernels read it: an array of rows, or a CSR matrix."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ...kernels.learning.arrays import Order
from ...kernels.learning.order import MOST_SAMPLES
from .. import checks
from ..memory import frozen

Table: TypeAlias = Any

_READ_IN_PLACE = frozenset(map(np.dtype, [np.float64, np.float32, np.uint8, np.int8]))
_CHECKED_AT_ONCE = 2**20


def as_table(X: Table) -> Table:
    """`X` itself where the kernels can read it, and otherwise a copy."""
    refuse_too_many_rows(X)
    if isinstance(X, np.ndarray):
        return _readable(X)
    columns = X.indices.view(f"u{X.indices.itemsize}")
    if X.shape[1] >= MOST_SAMPLES:
        raise ValueError(f"X has {X.shape[1]:,} columns, and can have at most {MOST_SAMPLES - 1:,}")
    if (np.diff(X.indptr) < 0).any() or columns.max(initial=0) >= X.shape[1]:
        raise ValueError("X is a malformed CSR matrix: its indices point outside it")
    if not X.has_canonical_format:
        X = X.astype(np.float64, copy=True)
        X.sum_duplicates()
    X = scipy.sparse.csr_array(X)
    X.data, X.indices, X.indptr = _readable(X.data), frozen(X.indices), frozen(X.indptr)
    return X


def refuse_too_many_rows(X: Table) -> None:
    if X.shape[0] > MOST_SAMPLES:
        raise ValueError(f"X has {X.shape[0]:,} rows, and one call takes at most {MOST_SAMPLES:,}")


def _readable(array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype not in _READ_IN_PLACE:
        checks.numeric_array("X", array)
        array = array.view(np.uint8) if array.dtype == bool else array.astype(np.float64, order="C")
    return frozen(array)


def rows_of(table: Table, which: slice | Order) -> Table:
    fast = type(table) is np.ndarray and not isinstance(which, slice)
    return table.take(which, axis=0) if fast else table[which]


def view_of_rows(X: Table, which: slice) -> Table:
    """SciPy's own slice of a CSR matrix would copy the values."""
    starts = X.indptr[which.start : which.stop + 1]
    stored = slice(starts[0], starts[-1])
    view: Table = scipy.sparse.csr_array((len(starts) - 1, X.shape[1]), dtype=X.dtype)
    view.data, view.indices, view.indptr = (
        X.data[stored],
        X.indices[stored],
        frozen(starts - starts[0]),
    )
    return view


def used_columns(X: Table) -> tuple[Table, NDArray[Any]]:
    """A CSR matrix without its empty columns, but for the first, and the columns that are left."""
    used = np.union1d(X.indices, np.zeros(1, X.indices.dtype))
    columns = np.searchsorted(used, X.indices).astype(X.indices.dtype)
    return as_table(
        scipy.sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], len(used)))
    ), used


def refuse_non_finite(name: str, table: Table) -> None:
    is_dense = type(table) is np.ndarray
    values = table.ravel() if is_dense else table.data
    for first in range(0, len(values), _CHECKED_AT_ONCE):
        if len(bad := np.flatnonzero(~np.isfinite(values[first : first + _CHECKED_AT_ONCE]))):
            at = first + int(bad[0])
            if is_dense:
                index = divmod(at, table.shape[1])
            else:
                index = int(np.searchsorted(table.indptr, at, "right")) - 1, int(table.indices[at])
            raise checks.not_finite(
                name, index[:1] if (name, table.shape[1]) == ("y", 1) else index, values[at]
            )
