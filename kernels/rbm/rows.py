"""Samples as the RBM's kernels read them: a strip of one row at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined
from ..lanes import convert, load, prefetch_far, splat, store, where
from .products import STRIP

_PLACES = np.arange(STRIP, dtype=np.int32)


class Rows(NamedTuple):
    """One of the first three holds the values, so that a kernel compiles once for any input."""

    singles: NDArray[np.float32]
    doubles: NDArray[np.float64]
    octets: NDArray[np.uint8]
    starts: NDArray[np.int64]  # of the rows of a CSR matrix, whose values are doubles; else empty
    columns: NDArray[np.uint32]  # in order within a row
    width: int


@inlined
def read(out: NDArray[Any], at: int, rows: Rows, row: int, first: int, later: int) -> None:
    """Copy a strip of a row to `out[at]`, and start to fetch that of the row `later`."""
    source, ahead, wanted = row * rows.width + first, later * rows.width + first, rows.width - first
    if rows.starts.size:
        _scatter(out, at, rows, row, first)
    elif rows.singles.size:
        _copy(out, at, rows.singles, source, ahead, wanted)
    elif rows.doubles.size:
        _copy(out, at, rows.doubles, source, ahead, wanted)
    else:
        _copy(out, at, rows.octets, source, ahead, wanted)


@inlined
def _copy(
    out: NDArray[Any], at: int, values: NDArray[Any], source: int, ahead: int, wanted: int
) -> None:
    for line in range(values.itemsize):
        prefetch_far(values, ahead + line * 64 // values.itemsize)
    if source + STRIP <= values.size:
        strip = convert(load(values, source, STRIP), out.dtype)
        store(out, at * STRIP, where(load(_PLACES, 0, STRIP) >= min(wanted, STRIP), 0, strip))
    else:
        for k in range(STRIP):
            out[at, k] = values[source + k] if k < wanted else 0


@inlined
def _scatter(out: NDArray[Any], at: int, rows: Rows, row: int, first: int) -> None:
    store(out, at * STRIP, convert(splat(np.float32(0), STRIP), out.dtype))
    k, high = rows.starts[row], rows.starts[row + 1]
    while k < high:  # to the strip's first entry
        middle = (k + high) // 2
        k, high = (middle + 1, high) if rows.columns[middle] < first else (k, middle)
    while k < rows.starts[row + 1] and rows.columns[k] < first + STRIP:
        out[at, rows.columns[k] - first] = rows.doubles[k]
        k += 1
