"""Traces that may be larger than memory, a piece at a time."""

from collections.abc import Iterator
from typing import Any, Protocol

VALUES_AT_ONCE = 2**20


class Readable(Protocol):
    """An array, which may be on disk."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, key: Any, /) -> Any: ...


def pieces(chains: int, first: int, last: int, batch: int = 1) -> Iterator[tuple[slice, slice]]:
    """Keys that cover every chain's draws from `first` to `last`, and cut no batch in two."""
    height = max(1, min(chains, VALUES_AT_ONCE // batch))
    length = batch * max(1, VALUES_AT_ONCE // (height * batch))
    for row in range(0, chains, height):
        for start in range(first, last, length):
            yield slice(row, row + height), slice(start, min(start + length, last))
