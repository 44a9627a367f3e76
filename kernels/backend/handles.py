"""A handle's table: a row about the whole, and then a row for each seat."""

from typing import Any, TypeAlias

import numba
import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from ..compiler import ZERO, callback, kernel
from ..vector_type import I32, Emitter, operation
from .addresses import array_at, emit_call
from .buffers import BUFFER, BUFFERS, NEAREST, Status, first_fault

Table: TypeAlias = NDArray[np.int64]

DISPATCH, KIND, SEATS = range(3)
"""In the first row. C and Numba callers read the first of these."""

TAKEN, ENTRY, JOB = range(3)
"""In a seat's row. The first holds `FREE`, or else the ticket of the call that has the seat."""

FREE, COMPILED_TICKET = 0, -1

COLUMNS = 16  # so that no two locks share a cache line

NO_BUFFERS = np.zeros(BUFFERS, BUFFER)
_ENTRY_TYPES = types.intp, numba.typeof(NO_BUFFERS), types.int64, types.float64
_NAP_MICROSECONDS = 50


@operation(lambda row, old, new: types.boolean)
def _swap(code: Emitter, row: Any, old: Any, new: Any) -> Any:
    """Whether the lock held `old`, and so now holds `new`."""
    lock = code.pointer(row, cgutils.intp_t(TAKEN), 1)
    old, new = code.scalar(1, old, types.int64), code.scalar(2, new, types.int64)
    return code.builder.extract_value(code.builder.cmpxchg(lock, old, new, "acq_rel", "acquire"), 1)


@operation(lambda entry, job, buffers, count, rate: types.int64)
def enter(code: Emitter, entry: Any, *arguments: Any) -> Any:
    """Call an entry with its held job. An exception gives `FAILED`, and so leaves no seat taken."""
    outcome, status = emit_call(code, entry, types.int64, _ENTRY_TYPES, arguments)
    return code.builder.select(outcome.is_error, status.type(Status.FAILED.value), status)


@operation(lambda microseconds: types.none)
def _nap(code: Emitter, microseconds: Any) -> None:
    code.call("usleep", I32, code.scalar(0, microseconds, types.int32))


@kernel
def take_seat(table: Table, ticket: int) -> int:
    """The row of a seat that was free, or 0."""
    for seat in range(1, len(table)):
        if _swap(table[seat], FREE, ticket):
            return seat
    return 0


@kernel
def leave_seat(table: Table, seat: int, ticket: int) -> None:
    """Does nothing unless this ticket has the seat."""
    _swap(table[seat], ticket, FREE)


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
    ticket = ZERO + COMPILED_TICKET
    seat = take_seat(table, ticket)
    while not seat:
        if kind != NEAREST:  # the others have a state, so the order of their calls matters
            return Status.BUSY.value
        _nap(_NAP_MICROSECONDS)
        seat = take_seat(table, ticket)
    status: int = enter(table[seat, ENTRY], table[seat, JOB], buffers, count, rate)
    leave_seat(table, seat, ticket)
    return status
