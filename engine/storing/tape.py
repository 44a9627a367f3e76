"""Streams draws to a store's chunks."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..sampling.chain_set import Batch, ChainSet
from ..sampling.record import Record
from ..sampling.runner import Watcher
from .chunks import opened
from .columns import Column
from .folder import Pen

_MOST_WAITING = 2**25  # bytes of one column


@dataclass(frozen=True)
class Place:
    pen: Pen
    columns: dict[str, Column]
    draws: int  # of the whole run
    first_chain: int = 0
    first_draw: int = 0


class Tape(Record):
    """Everything is on disk when `watch` returns."""

    def __init__(self, place: Place, kept: frozenset[str], chains: ChainSet, draws: int) -> None:
        super().__init__(kept, chains, draws)
        self._place, self.grain = place, place.columns["energy"].chunks[0]

    def watch(self, chains: ChainSet, first: int, count: int, thin: int) -> None:
        with ThreadPoolExecutor(len(self._place.columns), "glauber-store") as writer:
            spools = [_Spool(self._place, name, first, writer) for name in self._place.columns]
            for batch in self._batches(chains, count, thin):
                for spool in spools:
                    spool.add(_values(spool.name, batch, chains))
            swept_at = time.perf_counter()
            for spool in spools:
                spool.flush(spool.waiting)
            for spool in spools:
                spool.wait()
        self._place.pen.settle()
        self.closing_seconds = time.perf_counter() - swept_at

    def twin(self, chain: int, draw: int) -> Callable[[ChainSet, int], Watcher]:
        return partial(Tape, replace(self._place, first_chain=chain, first_draw=draw), self.kept)


def _values(name: str, batch: Batch, chains: ChainSet) -> NDArray[Any]:
    def bits(rung: int) -> NDArray[np.uint8]:
        n = chains.target.model.n_units
        rows = batch.draws(rung).bits(n + 1, chains.sweeping.driver)
        rows[..., -1] |= 1 << n % 8  # tells a draw from the zeros that fill the rest of a chunk
        return rows

    if name == "states":
        return bits(chains.rung)
    if name == "ladder_states":
        return np.array([bits(rung) for rung in range(len(chains.betas))])
    rungs: NDArray[Any] = getattr(batch, name.removeprefix("ladder_"))
    return rungs if name.startswith("ladder_") else rungs[chains.rung]


class _Spool:
    """Holds a column's draws until they fill its chunks, and writes while the chains go on."""

    def __init__(self, place: Place, name: str, first: int, writer: ThreadPoolExecutor) -> None:
        self.name, self.waiting, self._place, self._writer = name, 0, place, writer
        self._column, self._start = place.columns[name], place.first_draw + first
        self._length = self._column.chunks[self._column.along]
        self._pieces: list[NDArray[Any]] = []
        self._writing: Future[None] | None = None

    def add(self, values: NDArray[Any]) -> None:
        count = values.shape[self._column.along]
        self._pieces.append(values)
        self.waiting += count
        if (filled := self.waiting - (self._start + self.waiting) % self._length) > 0:
            self.flush(filled)
        elif self.waiting * values.nbytes // count > _MOST_WAITING:
            self.flush(self.waiting)

    def flush(self, count: int) -> None:
        if not count:
            return
        *pieces, last = self._pieces
        rest = self.waiting - count  # they all lie in the last piece
        head, tail = np.split(last, [last.shape[self._column.along] - rest], self._column.along)
        self.wait()
        self._writing = self._writer.submit(self._write, [*pieces, head], self._start)
        self._start, self.waiting, self._pieces = self._start + count, rest, [tail] if rest else []

    def wait(self) -> None:
        if self._writing is not None:
            self._writing.result()

    def _write(self, pieces: list[NDArray[Any]], start: int) -> None:
        place, pen, column, along = self._place, self._place.pen, self._column, self._column.along
        values = np.concatenate(pieces, along) if len(pieces) > 1 else pieces[0]
        row = place.first_chain // 2 if "pair" in column.axes else place.first_chain
        # Draws that go into a chunk already begun must find it there.
        parts = np.split(values, [-start % self._length], along)
        for part, fresh in zip(parts, (False, True), strict=True):
            rows, count = part.shape[along - 1 : along + 1]
            region = slice(row, row + rows), slice(start, start + count)
            if part.size:
                with opened(pen.root, self.name, column, place.draws, pen, fresh) as array:
                    array[(slice(None),) * (along - 1) + region] = part
            start += count
