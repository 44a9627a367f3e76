"""The loop over blocks, sweeps and parts that every Gibbs kernel shares."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..compiler import inlined, kernel, named
from ..pages import Span, Words, locate
from .arrays import Block, Chains, Chill, Network, Packed, Schedule

Update: TypeAlias = Callable[[Network, Packed, Block, int, int], None]
Sweeper: TypeAlias = Callable[[Network, Packed, Chains, Words, Span, Span, Span, int], None]


def sweeper(update_part: Update) -> Sweeper:
    """Make a kernel of a function that updates one part of one block."""
    update = inlined(update_part)

    def run(
        network: Network,
        rungs: Packed,
        chains: Chains,
        pages: Words,
        blocks: Span,
        sweeps: Span,
        parts: Span,
        thin: int,
    ) -> None:
        """Run the given sweeps, and copy the state to `pages` after every `thin`th."""
        for block in range(blocks[0], blocks[1]):
            packed, first, size = share_of(block, network, rungs, chains)
            words, logits = chains.words[block], chains.logits[block * chains.width :]
            biases = packed.biases[min(block // network.gains.size, len(packed.biases) - 1)]
            gain, draw = network.gains[block % network.gains.size], sweeps[0] // thin
            for sweep in range(sweeps[0], sweeps[1]):
                chill = _chill_at(chains.schedule, sweep)
                for part in range(parts[0], parts[1]):
                    stream = chains.streams[block, part]
                    view = Block(words, biases, logits, stream, first, size, gain, chill)
                    update(network, packed, view, packed.parts[part], packed.parts[part + 1])
                if sweep + 1 == (draw + 1) * thin:
                    index, slot = locate(draw, chains.width)
                    _record(network, words, pages[block, index], slot)
                    draw += 1

    return kernel(named(run, update_part))


@inlined
def share_of(
    block: int, network: Network, rungs: Packed, chains: Chains
) -> tuple[Packed, int, int]:
    """The packed model at a block's rung, its first chain, and the number of its chains."""
    count = network.gains.size
    rung, first = block % count, block // count * chains.width
    length, rows = rungs.weights.size // count, len(rungs.biases) // count
    weights = rungs.weights[rung * length : (rung + 1) * length]
    biases = rungs.biases[rung * rows : (rung + 1) * rows]
    packed = Packed(
        rungs.starts, rungs.columns, weights, biases, rungs.shift, rungs.margin, rungs.parts
    )
    return packed, first, min(chains.width, chains.total - first)


@inlined
def _chill_at(schedule: Schedule, sweep: int) -> Chill:
    if schedule is None:
        return None
    return schedule[sweep, 0], schedule[sweep, 1], schedule[sweep, 2]


@inlined
def _record(network: Network, words: Words, page: Words, slot: int) -> None:
    kept = np.uint32((1 << slot) - 1)  # the page's earlier draws
    for unit in range(network.position_of.size):
        page[unit] = page[unit] & kept | words[network.position_of[unit]] << slot
