"""What every object that compiled code can call has in common."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ...kernels.backend import handles
from ...kernels.backend.addresses import Held, Linked
from ..memory import aligned_zeros
from .handle_type import HandleType

VERSION = 1
"""Of the interface. It changes whenever code that was compiled for the last one could break."""


class Entered:
    """A job, and its entry."""

    def __init__(self, entry: Callable[..., int], job: Any) -> None:
        self.job, self._held = job, Held(job)
        self._entry = Linked(entry, self._held, handles.NO_BUFFERS, 0, 0.0)
        self.addresses = self._entry._address, self._held._address


class Handle:
    """Its table stays where it is for as long as it lives."""

    _numba_type_ = HandleType(VERSION)

    def _make_seats(self, kind: int, seats: int) -> None:
        self._table = aligned_zeros((1 + seats, handles.COLUMNS), np.int64)
        self._table[0, handles.KIND], self._table[0, handles.SEATS] = kind, seats
        self._seated: dict[int, Entered] = {}
        self._table_address: int = self._table.ctypes.data

    def _seat(self, seat: int, entry: Callable[..., int], job: Any) -> None:
        """The seat, which counts from 1, must be taken or not yet in use."""
        entered = Entered(entry, job)
        self._table[0, handles.DISPATCH] = Linked(handles.dispatch, 0, 0, 0, 0, 0.0).c_address
        self._table[seat, [handles.ENTRY, handles.JOB]] = entered.addresses
        self._seated[seat] = entered  # last: other threads take it to mean that the table is whole

    @property
    def _address(self) -> int:
        return self._table_address

    def __reduce__(self) -> NoReturn:
        name = type(self).__name__
        raise TypeError(
            f"a {name} holds addresses, so it cannot be copied or pickled: make another"
        )
