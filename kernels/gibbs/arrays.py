"""The arrays that the Gibbs kernels work on."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..pages import Words

FixedPoint: TypeAlias = NDArray[np.signedinteger]


class Network(NamedTuple):
    """The model in float64, indexed by unit. It decides what the fixed-point copy cannot."""

    starts: NDArray[np.uint64]  # (units + 1) where each unit's row begins in `weights`
    columns: NDArray[np.uint32]  # the other unit of each weight
    weights: NDArray[np.float64]
    shared_columns: bool  # every row is full, so `columns` holds just one row
    off_value: float  # 0 or -1
    gain: float  # logit per unit of input
    biases: NDArray[np.float64]  # (1 or chains, units) in logits; infinite where clamped
    unit_at: NDArray[np.uint32]  # (positions) the number of units marks padding
    position_of: NDArray[np.uint32]  # (units)


class Packed(NamedTuple):
    """The model in fixed point, indexed by position: logit = bias + the weights of on units."""

    starts: NDArray[np.uint64]  # where each row, or each slice of 32 rows, begins
    columns: NDArray[np.uint32]  # empty if the rows are full
    weights: FixedPoint  # int32, or int64 where that is too coarse
    biases: FixedPoint  # (1, positions, 1), or (blocks, positions, lanes) if chains differ
    shift: int  # bits to drop to reach `sigmoid.LOGIT_SCALE`
    margin: int  # bound on the error of a screened probability, in 65536ths
    parts: NDArray[np.uint32]  # (parts + 1) where each part begins


class Chains(NamedTuple):
    """Everything that a sweep changes."""

    words: Words  # (blocks, positions)
    streams: NDArray[np.uint64]  # (blocks, parts, STREAM_WORDS)
    logits: FixedPoint  # (chains, positions) for the running kernels, else empty
    total: int  # chains in all
    width: int  # chains in a block; the last block may have fewer


class Block(NamedTuple):
    """One block's share of the arrays, during one part of a sweep."""

    words: Words  # (positions)
    biases: FixedPoint  # (positions, 1 or lanes)
    logits: FixedPoint  # (size, positions), or empty
    stream: NDArray[np.uint64]
    first_chain: int
    size: int  # its chains
