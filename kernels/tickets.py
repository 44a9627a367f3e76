"""Lets threads share phases that are too short for a return to Python between them.

Every phase has the same number of tasks, and a task's *ticket* counts all the tasks before it. A
thread claims a ticket, does the task, and reports it. A phase opens when all before it is reported.
A thread waits only for tasks that are under way, and whoever ends a phase goes on to the next. So
any thread may come late or give up waiting, and the work is still done, with the same result.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from .compiler import inlined
from .vector_type import Emitter, operation

Board: TypeAlias = NDArray[np.int64]
"""The count of reported tasks, then each task's claims: zeros at first, each `SPACING` apart."""

SPACING = 16  # so that no two share a cache line


class Worker(NamedTuple):
    preference: NDArray[np.int64]  # a phase's tasks, in the order that this thread tries them
    patience: int


def _atomic(name: str) -> Any:
    def emit(code: Emitter, board: Any, index: Any, value: Any) -> Any:
        pointer = code.pointer(board, code.scalar(1, index, types.intp), 1)
        return code.builder.atomic_rmw(name, pointer, code.scalar(2, value, types.int64), "acq_rel")

    return operation(lambda board, index, value: types.int64)(emit)


_add, _raise_to = _atomic("add"), _atomic("max")  # each gives the value that was there


@operation(lambda board: types.int64)
def reported(code: Emitter, board: Any) -> Any:
    return code.builder.load_atomic(code.pointer(board, cgutils.intp_t(0), 1), "acquire", 8)


@inlined
def opens(board: Board, ticket: int, patience: int) -> bool:
    """Whether all tasks before this ticket are reported within so many looks."""
    while patience and reported(board) < ticket:
        patience -= 1
    return patience > 0


@inlined
def claim(board: Board, task: int, ticket: int) -> Any:
    return _raise_to(board, (1 + task) * SPACING, ticket + 1) <= ticket


@inlined
def report(board: Board) -> None:
    _add(board, 0, 1)
