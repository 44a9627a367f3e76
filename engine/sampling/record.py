"""The draws that a run keeps."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from .. import memory
from .chain_set import Arrays, Batch, ChainSet
from .moments import Moments
from .runner import Watcher

_BYTES_AT_ONCE = 2**28


class Record(Watcher):
    """Counts the moments. A subclass puts the traces and the states somewhere."""

    def __init__(self, kept: frozenset[str], chains: ChainSet, draws: int) -> None:
        self.kept, self.draws, model = kept, draws, chains.target.model
        rungs = range(len(chains.betas)) if "ladder" in kept else [chains.rung]
        self.rungs_with_states = list(rungs) if "states" in kept else []
        self.moments = {rung: Moments(model) for rung in rungs if "moments" in kept}

    def arrays(self) -> Arrays:
        return {f"moments{rung}": moments.counts for rung, moments in self.moments.items()}

    def absorb(self, arrays: Arrays, chain: int, draw: int) -> None:
        for rung, moments in self.moments.items():
            moments.counts += arrays[f"moments{rung}"]

    def _batches(self, chains: ChainSet, count: int, thin: int) -> Iterator[Batch]:
        for batch in chains.record(count, thin, bool(self.rungs_with_states or self.moments)):
            for rung, moments in self.moments.items():
                moments.add(batch.draws(rung), chains.sweeping.driver)
            yield batch


class RecordInMemory(Record):
    def __init__(self, kept: frozenset[str], chains: ChainSet, draws: int) -> None:
        super().__init__(kept, chains, draws)
        rungs, n, shape = len(chains.betas), chains.target.model.n_units, (chains.chains, draws)
        size = chains.chains * (20 * rungs + len(self.rungs_with_states) * n)  # of a draw
        self.most_at_once = max(1, _BYTES_AT_ONCE // size)
        if rungs > 1:
            what = f"{chains.chains:,} chains x {draws:,} draws at {rungs:,} temperatures"
            memory.require(size * draws, what, "keep less, take fewer draws, or pass a store")
        self.energy, self.magnetization = np.empty((rungs, *shape)), np.empty((rungs, *shape))
        self.overlap = np.empty((rungs, chains.chains // 2 * chains.is_tempered, draws))
        self.states = np.empty((len(self.rungs_with_states), *shape, n), np.int8)

    def watch(self, chains: ChainSet, first: int, count: int, thin: int) -> None:
        off, driver = chains.target.off_value, chains.sweeping.driver
        for batch in self._batches(chains, count, thin):
            span = slice(first + batch.span.start, first + batch.span.stop)
            self.energy[..., span], self.magnetization[..., span] = (
                batch.energy,
                batch.magnetization,
            )
            if batch.overlap is not None:
                self.overlap[..., span] = batch.overlap
            for rung, states in zip(self.rungs_with_states, self.states, strict=True):
                batch.draws(rung).write_states(states, span.start, off, driver)

    def arrays(self) -> Arrays:
        return self._by_draw() | super().arrays()

    def twin(self, chain: int, draw: int) -> Callable[[ChainSet, int], Watcher]:
        return partial(RecordInMemory, self.kept)

    def absorb(self, arrays: Arrays, chain: int, draw: int) -> None:
        super().absorb(arrays, chain, draw)
        for name, whole in self._by_draw().items():
            part, row = arrays[name], chain // 2 if name == "overlap" else chain
            whole[:, row : row + part.shape[1], draw : draw + part.shape[2]] = part

    def _by_draw(self) -> Arrays:
        names = "energy", "magnetization", "overlap", "states"
        return {name: getattr(self, name) for name in names}
