"""The arrays that the Gibbs kernels work on."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..pages import Words

FixedPoint: TypeAlias = NDArray[np.signedinteger]
Schedule: TypeAlias = NDArray[np.int16] | None
Chill: TypeAlias = tuple[int, int, int] | None
"""A temperature for `metropolis.flips`, and a row of a schedule. None asks for Gibbs updates."""


class Network(NamedTuple):
    """The model in float64, indexed by unit. It decides what the fixed-point copy cannot."""

    starts: NDArray[np.uint64]  # (units + 1) where each unit's row begins in `weights`
    columns: NDArray[np.uint32]  # the other unit of each weight
    weights: NDArray[np.float64]
    shared_columns: bool  # every row is full, so `columns` holds just one row
    off_value: float  # 0 or -1
    gains: NDArray[np.float64]  # (rungs) logit per unit of input
    biases: NDArray[np.float64]  # (1 or chains, units) infinite where clamped
    unit_at: NDArray[np.uint32]  # (positions) the number of units marks padding
    position_of: NDArray[np.uint32]  # (units)


class Packed(NamedTuple):
    """The model in fixed point, indexed by position: logit = bias + the weights of on units.

    `weights` and `biases` repeat for each rung, along their first axis.
    """

    starts: NDArray[np.uint64]  # where each row, or each slice of 32 rows, begins
    columns: NDArray[np.uint32]  # empty if the rows are full
    weights: FixedPoint  # as narrow as the job allows
    biases: FixedPoint  # (1, positions, 1), or (teams, positions, lanes) if chains differ
    shift: int  # bits to drop to reach `sigmoid.LOGIT_SCALE`
    margin: int  # bound on the error of a screened probability, in 65536ths
    parts: NDArray[np.uint32]  # (parts + 1) where each part begins


class Chains(NamedTuple):
    """Everything that a sweep changes."""

    words: Words  # (blocks, positions)
    streams: NDArray[np.uint64]  # (blocks, parts, STREAM_WORDS)
    logits: FixedPoint  # (blocks * width, positions) for the running kernels, else empty
    total: int  # chains on each rung
    width: int  # chains in a block; the last team's may have fewer
    schedule: Schedule  # (sweeps, 3) when annealing


class Block(NamedTuple):
    """One block's share of the arrays, during one part of a sweep."""

    words: Words  # (positions)
    biases: FixedPoint  # (positions, 1 or lanes)
    logits: FixedPoint  # (size, positions), or empty
    stream: NDArray[np.uint64]
    first_chain: int
    size: int  # its chains
    gain: float
    chill: Chill
