"""What a caller hands over and gets back. `bindings/glauber.h` has the same numbers."""

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined

GIBBS, DELTA, NEAREST = 1, 2, 3
"""The kinds of call."""


class Status(IntEnum):
    FAILED = 0  # what Numba gives for an exception
    OK = 1
    NULL_POINTER = 2
    WRONG_HANDLE = 3
    WRONG_TYPE = 4
    WRONG_SIZE = 5
    WRONG_LAYOUT = 6
    NOT_FINITE = 7
    OUT_OF_RANGE = 8
    BUSY = 9
    DIVERGED = 10
    CHANGED = 11


NOTHING, INT8, UINT8, INT64, FLOAT32, FLOAT64 = range(1, 7)
TYPE_CODES = {"int8": INT8, "uint8": UINT8, "int64": INT64, "float32": FLOAT32, "float64": FLOAT64}

BUFFER = np.dtype([(name, np.int64) for name in ("data", "rows", "columns", "type")])
BUFFERS = 4
"""In a call. Those that it does not use are `NOTHING`."""

Buffer: TypeAlias = Any
Buffers: TypeAlias = NDArray[np.void]

_ITEM_BYTES = (0, 0, 1, 1, 8, 4, 8)
_MOST_VALUES = 2.0**56


@inlined
def _end(buffer: Buffer) -> int:
    return int(buffer.data + buffer.rows * buffer.columns * _ITEM_BYTES[buffer.type])


@inlined
def first_fault(buffers: Buffers) -> int:
    """What can be told without knowing the call."""
    for buffer in buffers:
        if not NOTHING <= buffer.type <= FLOAT64:
            return Status.WRONG_TYPE.value
        if buffer.type == NOTHING:
            continue
        size = float(buffer.rows) * buffer.columns
        if min(buffer.rows, buffer.columns) < 0 or size > _MOST_VALUES:
            return Status.WRONG_SIZE.value
        if size and not buffer.data:
            return Status.NULL_POINTER.value
        if buffer.data & _ITEM_BYTES[buffer.type] - 1:
            return Status.WRONG_LAYOUT.value
    return Status.OK.value


@inlined
def overlaps(buffers: Buffers, first_written: int) -> bool:
    """Whether a buffer that is written shares memory with another."""
    found = False
    for k in range(first_written, len(buffers)):
        for other in buffers[:k]:
            found |= max(other.data, buffers[k].data) < min(_end(other), _end(buffers[k]))
    return found


@inlined
def has_shape(buffer: Buffer, rows: int, columns: int) -> bool:
    """One row may stand for one column, as they lie alike in memory."""
    is_turned = (rows == 1 or columns == 1) and buffer.rows == columns and buffer.columns == rows
    return bool(is_turned or (buffer.rows == rows and buffer.columns == columns))


@inlined
def all_within(values: NDArray[Any], largest: float) -> bool:
    """False for a NaN too."""
    within: Any = True
    for value in values.flat:
        within &= abs(np.float64(value)) <= largest
    return bool(within)


@inlined
def all_finite(values: NDArray[Any]) -> bool:
    return all_within(values, float(np.finfo(np.float64).max))


@inlined
def copy(source: NDArray[Any], target: NDArray[Any]) -> None:
    """Numba's own assignment would allocate, in case the two overlap."""
    for k in range(len(source)):
        target[k] = source[k]
