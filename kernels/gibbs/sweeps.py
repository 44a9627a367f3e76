"""The loop over blocks, sweeps and parts that every Gibbs kernel shares."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..compiler import inlined, kernel, named
from ..pages import Span, Words, locate
from .arrays import Block, Chains, Network, Packed

Update: TypeAlias = Callable[[Network, Packed, Block, int, int], None]
Sweeper: TypeAlias = Callable[[Network, Packed, Chains, Words, Span, Span, Span, int], None]


def sweeper(update_part: Update) -> Sweeper:
    """Make a kernel of a function that updates one part of one block."""
    update = inlined(update_part)

    def run(
        network: Network,
        packed: Packed,
        chains: Chains,
        pages: Words,
        blocks: Span,
        sweeps: Span,
        parts: Span,
        thin: int,
    ) -> None:
        """Run the given sweeps, and copy the state to `pages` after every `thin`th."""
        for block in range(blocks[0], blocks[1]):
            first = block * chains.width
            size = min(chains.width, chains.total - first)
            words, logits = chains.words[block], chains.logits[first : first + size]
            biases = packed.biases[min(block, len(packed.biases) - 1)]
            draw = sweeps[0] // thin
            for sweep in range(sweeps[0], sweeps[1]):
                for part in range(parts[0], parts[1]):
                    view = Block(words, biases, logits, chains.streams[block, part], first, size)
                    update(network, packed, view, packed.parts[part], packed.parts[part + 1])
                if sweep + 1 == (draw + 1) * thin:
                    index, slot = locate(draw, chains.width)
                    _record(network, words, pages[block, index], slot)
                    draw += 1

    return kernel(named(run, update_part))


@inlined
def _record(network: Network, words: Words, page: Words, slot: int) -> None:
    kept = np.uint32((1 << slot) - 1)  # the page's earlier draws
    for unit in range(network.position_of.size):
        page[unit] = page[unit] & kept | words[network.position_of[unit]] << slot
