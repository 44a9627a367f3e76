"""Updates that keep every logit of a chain, and correct them when a unit flips.

An update that changes nothing costs almost nothing, so these win where flips are rare, chains are
few, or each chain picks its own units. The logits are integers, so they never drift.
"""

import numpy as np

from ..compiler import inlined, kernel
from ..lanes import (
    LANES,
    Vector,
    convert,
    gather,
    lane,
    load,
    lowest_bit,
    rarely,
    stack_array,
    store,
    to_bits,
    view,
)
from ..pages import Span
from ..streams import close_stream, open_stream, step
from .arrays import Block, Chains, FixedPoint, Network, Packed
from .decision import propose, screen, settle
from .sweeps import share_of, sweeper


@inlined
def _spread_flip(packed: Packed, logits: FixedPoint, position: int, was_on: int) -> bool:
    """Add or take away a unit's row. Returns whether that reached its own run of 32 positions."""
    start, stop = packed.starts[position], packed.starts[position + 1]
    sign = -np.int64(was_on)  # (w ^ sign) - sign is w or -w, without a branch
    if packed.columns.size == 0:
        for other in range(0, logits.size, LANES):
            row = load(packed.weights, np.int64(start) + other, LANES)
            store(logits, other, load(logits, other, LANES) + ((row ^ sign) - sign))
        return True
    reached = False
    for k in range(start, stop):
        logits[packed.columns[k]] += (packed.weights[k] ^ sign) - sign
        reached |= (packed.columns[k] ^ position) < LANES
    return reached


@kernel
def prime(network: Network, rungs: Packed, chains: Chains, blocks: Span, positions: Span) -> None:
    """Start the logits from the biases, and add the rows of the units that are on."""
    for block in range(blocks[0], blocks[1]):
        packed, first, size = share_of(block, network, rungs, chains)
        words = chains.words[block]
        for bit in range(size):
            logits = chains.logits[block * chains.width + bit]
            if positions[0] == 0:
                biases = packed.biases[min(first + bit, len(packed.biases) - 1)]
                for position in range(0, logits.size, LANES):
                    store(logits, position, load(biases, position, LANES))
            for position in range(positions[0], positions[1]):
                if words[position] >> bit & 1:
                    _spread_flip(packed, logits, position, 0)


@sweeper
def in_order(network: Network, packed: Packed, block: Block, start: int, stop: int) -> None:
    """Screens 32 units at once, and jumps from one flip to the next."""
    words = block.words
    generators = open_stream(block.stream)
    for first in range(start, stop, LANES):
        for bit in range(block.size):  # the block shares these 32 rows in the cache
            logits = block.logits[bit]
            generators, bits = step(generators)
            uniforms = view(bits, np.uint16)
            state = to_bits(load(words, first, LANES) & (1 << bit) != 0)
            waiting = (1 << min(LANES, stop - first)) - 1
            stale, on, unsure = True, np.uint32(0), np.uint32(0)
            while True:
                if stale:
                    current = load(logits, first, LANES)
                    on, unsure = propose(current, uniforms, state, packed, block.chill)
                    stale = False
                events = (on ^ state | unsure) & waiting
                if events == 0:
                    break
                k = lowest_bit(events)
                waiting &= -2 << k
                position, was_on = first + k, state >> k & 1
                if rarely(unsure >> k & 1 != 0):
                    uniform = lane(uniforms, k)
                    if settle(network, block, position, bit, uniform) == was_on:
                        continue
                words[position] ^= 1 << bit
                stale = _spread_flip(packed, logits, position, was_on)
    close_stream(block.stream, generators)


@sweeper
def at_random(network: Network, packed: Packed, block: Block, start: int, stop: int) -> None:
    """Makes `stop - start` updates in each chain, each at a unit that the chain picks itself.

    Screens 32 picks ahead of time, and again any whose logit a flip has changed by its turn.
    """
    words = block.words
    picks, uniforms = stack_array(LANES, np.uint32), stack_array(LANES, np.uint16)
    screened = stack_array(LANES, block.logits.dtype)
    generators = open_stream(block.stream)
    for bit in range(block.size):
        logits = block.logits[bit]
        for first in range(start, stop, LANES):
            count = min(LANES, stop - first)
            for k in range(0, LANES, 8):
                generators, bits = step(generators)
                store(picks, k, _below(network.position_of.size, bits))
                store(uniforms, k, convert(bits, np.uint16))
            ahead = gather(logits, load(picks, 0, LANES))
            store(screened, 0, ahead)
            all_on, all_unsure = screen(ahead, load(uniforms, 0, LANES), packed)

            for k in range(count):
                position = picks[k]
                on, unsure = np.uint32(all_on >> k & 1), np.uint32(all_unsure >> k & 1)
                if logits[position] != screened[k]:
                    on, unsure = screen(load(logits, position, 1), load(uniforms, k, 1), packed)
                if rarely(unsure != 0):
                    on = np.uint32(settle(network, block, position, bit, uniforms[k]))
                was_on = words[position] >> bit & 1
                if on != was_on:
                    words[position] ^= 1 << bit
                    _spread_flip(packed, logits, position, was_on)
    close_stream(block.stream, generators)


@inlined
def _below(limit: int, bits: Vector) -> Vector:
    """Uniform integers below a limit, from the top 48 of 64 random bits."""
    scaled = (bits >> 32) * np.uint32(limit) + ((bits >> 16 & 65535) * np.uint32(limit) >> 16)
    return convert(scaled >> 32, np.uint32)
