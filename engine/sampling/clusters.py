"""Swendsen-Wang updates, as a move between sweeps."""

import numpy as np
from numpy.typing import NDArray

from ...kernels import bonds, clusters
from ...kernels.energy import Edges
from ...kernels.gibbs.arrays import Chains, Network
from ..driver import Job, Span
from ..memory import require
from .sweeping import Move, pieces
from .target import Target


def cluster_move(
    target: Target, network: Network, chains: Chains, streams: NDArray[np.uint64]
) -> Move:
    n, width, rungs = target.model.n_units, chains.width, len(network.gains)
    require(4 * n * width, "a cluster update", "run fewer chains")
    higher, lower, weights = target.graph.edges
    places = network.position_of
    edges = Edges(places[higher], places[lower], weights)
    fields = np.where(np.isinf(network.biases), network.biases, target.fields)
    seconds = 1e-9 * (10 + width)  # for a unit or an edge
    unit_spans, edge_spans = pieces(n, seconds), pieces(len(weights), seconds)

    def job(blocks: Span, sweep: int) -> Job:
        forest = np.empty((n + 1) * width, np.uint32)
        forest[:width] = 0
        bound, anchors = np.empty(len(weights), np.uint32), np.empty(n, np.uint32)
        coins = np.zeros(n + 1, np.uint32)
        for block in range(*blocks):
            first = block // rungs * width
            size = min(width, chains.total - first)
            parents = forest[: (n + 1) * size].reshape(n + 1, size)
            words, stream, gain = chains.words[block], streams[block], network.gains[block % rungs]
            own = fields[first : first + size] if target.chains_differ else fields
            for span in unit_spans:
                bonds.bind_units(own, gain, places, words, stream, anchors, coins[1:], span)
                clusters.plant(parents, anchors, *span)
                yield 0
            for span in edge_spans:
                bonds.bind_edges(
                    edges, gain * (1 - target.off_value) / 2, words, stream, bound, span
                )
                clusters.join(parents, higher, lower, bound, *span)
                yield 0
            for span in unit_spans:
                clusters.flip(parents, coins, places, words, *span)
                yield 0

    return Move(job, rungs, 1e-5 + (n + len(weights)) * seconds)
