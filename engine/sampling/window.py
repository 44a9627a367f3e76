"""What the warm-up looks at to judge the chains."""

import numpy as np

from ...kernels.lanes import LANES
from ...kernels.pages import padded
from .chain_set import Arrays, ChainSet
from .runner import Watcher


class Window(Watcher):
    """Energy and magnetisation on every rung, and `Draws.values_seen` on the coldest."""

    def __init__(self, chains: ChainSet, draws: int) -> None:
        self.draws, self.width = draws, min(chains.plan.width, LANES)
        self.traces = np.zeros((2, len(chains.betas), chains.chains, draws))
        blocks = -(-chains.chains // self.width)
        self.seen = np.zeros((2, blocks, padded(chains.target.model.n_units)), np.uint32)

    def watch(self, chains: ChainSet, first: int, count: int, thin: int) -> None:
        for batch in chains.record(count, thin):
            self.traces[..., first:][..., batch.span] = batch.energy, batch.magnetization
            self.seen |= batch.draws(len(chains.betas) - 1).values_seen()

    def arrays(self) -> Arrays:
        return {"traces": self.traces, "seen": self.seen}

    def twin(self, chain: int, draw: int) -> type["Window"]:
        return Window

    def absorb(self, arrays: Arrays, chain: int, draw: int) -> None:
        traces, seen, block = arrays["traces"], arrays["seen"], chain // self.width
        self.traces[:, :, chain:, draw:][:, :, : traces.shape[2], : traces.shape[3]] = traces
        self.seen[:, block : block + seen.shape[1]] |= seen
