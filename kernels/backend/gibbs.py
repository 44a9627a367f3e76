"""The entry for Gibbs sweeps."""

from typing import NamedTuple

import numpy as np

from ..compiler import kernel
from ..gibbs.arrays import Chains, Network, Packed
from ..gibbs.states import Shelf
from ..pages import Words
from .addresses import Held, Linked, array_at, call, contents
from .buffers import INT8, NOTHING, Buffers, Status, has_shape

MOST_SWEEPS = 2**60


class GibbsJob(NamedTuple):
    network: Network
    packed: Packed
    chains: Chains
    no_pages: Words
    shelf: Shelf
    sweep: Linked
    prime: Linked
    read_states: Linked
    write_states: Linked


@kernel
def gibbs(held: Held, buffers: Buffers, sweeps: int, _: float) -> int:
    """The buffers are the states to start from, and room for the last. Either may be `NOTHING`."""
    job, start, end = contents(held), buffers[0], buffers[1]
    network, packed, chains = job.network, job.packed, job.chains
    n, blocks = len(network.position_of), (0, len(chains.words))
    for buffer in buffers[:2]:
        if buffer.type != NOTHING and buffer.type != INT8:
            return Status.WRONG_TYPE.value
        if buffer.type == INT8 and not has_shape(buffer, chains.total, n):
            return Status.WRONG_SIZE.value
    if not 0 <= sweeps <= MOST_SWEEPS:
        return Status.OUT_OF_RANGE.value

    if start.type == INT8:
        values = array_at(start.data, (chains.total * n,), np.int8)
        valid, on, off = True, np.int8(1), np.int8(job.shelf.off_value)
        for k in range(len(values)):
            valid &= (values[k] == on) | (values[k] == off)
        if not valid:
            return Status.OUT_OF_RANGE.value
        states = array_at(start.data, (chains.total, n), np.int8)
        if call(job.write_states, (job.shelf, states)) and chains.logits.size:
            call(job.prime, (network, packed, chains, blocks, (0, len(network.unit_at))))
    parts, never = (0, len(packed.parts) - 1), MOST_SWEEPS + 1
    call(job.sweep, (network, packed, chains, job.no_pages, blocks, (0, sweeps), parts, never))
    if end.type == INT8:
        last = array_at(end.data, (chains.total, np.int64(1), n), np.int8)
        call(job.read_states, (job.shelf, last))
    return Status.OK.value
