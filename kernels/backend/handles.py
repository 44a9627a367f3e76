"""A handle's table: a row about the whole, and then a row for each seat."""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from ..compiler import callback, kernel
from ..vector_type import I32, Emitter, operation
from .addresses import array_at, emit_call
from .buffers import BUFFER, BUFFERS, NEAREST, Status, first_fault

Table: TypeAlias = NDArray[np.int64]

DISPATCH, KIND, SEATS = range(3)
"""In the first row. C and Numba callers read the first of these."""

TAKEN, ENTRY, JOB = range(3)
"""In a seat's row."""

COLUMNS = 16  # so that no two locks share a cache line

NO_BUFFERS = np.zeros(BUFFERS, BUFFER)
_ENTRY_TYPES = types.intp, numba.typeof(NO_BUFFERS), types.int64, types.float64
_NAP_MICROSECONDS = 50


@operation(lambda row, value: types.int64)
def _exchange(code: Emitter, row: Any, value: Any) -> Any:
    lock, value = code.pointer(row, cgutils.intp_t(TAKEN), 1), code.scalar(1, value, types.int64)
    return code.builder.atomic_rmw("xchg", lock, value, "acq_rel")


@operation(lambda entry, job, buffers, count, rate: types.int64)
def enter(code: Emitter, entry: Any, *arguments: Any) -> Any:
    """Call an entry with its held job. An exception gives `FAILED`, and so leaves no seat taken."""
    outcome, status = emit_call(code, entry, types.int64, _ENTRY_TYPES, arguments)
    return code.builder.select(outcome.is_error, status.type(Status.FAILED.value), status)


@operation(lambda microseconds: types.none)
def _nap(code: Emitter, microseconds: Any) -> None:
    code.call("usleep", I32, code.scalar(0, microseconds, types.int32))


@kernel
def take_seat(table: Table) -> int:
    """The row of a seat that was free, or 0."""
    for seat in range(1, len(table)):
        if not _exchange(table[seat], 1):
            return seat
    return 0


@kernel
def leave_seat(table: Table, seat: int) -> None:
    _exchange(table[seat], 0)


@callback
def dispatch(handle: int, kind: int, given: int, count: int, rate: float) -> int:
    """Make a call on the table at `handle`, with the buffers at `given`."""
    first = array_at(handle, (np.int64(COLUMNS),), np.int64)
    table = array_at(handle, (1 + first[SEATS], np.int64(COLUMNS)), np.int64)
    buffers = array_at(given, (np.int64(BUFFERS),), BUFFER)
    if first[KIND] != kind:
        return Status.WRONG_HANDLE.value
    fault = first_fault(buffers)
    if fault != Status.OK.value:
        return fault
    seat = take_seat(table)
    while not seat:
        if kind != NEAREST:  # the others have a state, so the order of their calls matters
            return Status.BUSY.value
        _nap(_NAP_MICROSECONDS)
        seat = take_seat(table)
    status: int = enter(table[seat, ENTRY], table[seat, JOB], buffers, count, rate)
    leave_seat(table, seat)
    return status
