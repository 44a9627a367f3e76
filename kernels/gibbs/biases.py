"""Biases in fixed point. Chains with their own inputs each have a row, and learning renews them."""

import numpy as np
from numpy.typing import NDArray

from ..compiler import kernel
from ..pages import Span
from .arrays import FixedPoint, Network
from .decision import logit_of


@kernel
def pack_biases(
    network: Network,
    gain: float,
    all_off: NDArray[np.float64],
    saturation: float,
    scale: float,
    packed: FixedPoint,
    width: int,
    blocks: Span,
) -> None:
    """Fill `packed` (blocks, positions, lanes) from `width` rows a block, plus `all_off`."""
    for block in range(blocks[0], blocks[1]):
        rows = network.biases[block * width : (block + 1) * width]
        for position in range(packed.shape[1]):
            unit, lanes = network.unit_at[position], packed[block, position]
            if unit == all_off.size:  # padding stays off
                lanes[:] = np.rint(-saturation * scale)
                continue
            for row in range(len(rows)):
                logit = logit_of(gain, rows[row, unit] + all_off[unit])
                lanes[row] = np.rint(min(max(logit, -saturation), saturation) * scale)
