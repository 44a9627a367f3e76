"""What the learning kernels are given."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..lanes import WIDE

BLOCK = 4
"""The rows that are scored together."""

OVERLAPS = BLOCK * BLOCK
PLACES = np.arange(BLOCK)

TILE = 4 if WIDE else 2
"""The outputs that are scored together, where there are several."""

PADDING = 16
"""A layer's inputs are padded with zeros to a multiple of this."""

Reals: TypeAlias = NDArray[np.float64]
Order: TypeAlias = NDArray[np.int64]
Picks: TypeAlias = tuple[int, int, int, int]


class Dense(NamedTuple):
    values: NDArray[Any]  # the rows, end to end
    width: int


class Sparse(NamedTuple):
    values: NDArray[Any]
    columns: NDArray[Any]
    starts: NDArray[Any]


class Targets(NamedTuple):
    """Either `values` or `labels` is empty. So is `weights` where all are 1."""

    values: NDArray[Any]  # (samples, columns)
    labels: NDArray[Any]
    weights: Reals


class Block(NamedTuple):
    rows: Picks  # all are valid rows, but only the first `size` count
    size: int
    ahead: Picks  # rows to bring into the cache meanwhile
    halved: int  # 1 if `add` will follow `measure` and can fetch half of each, and otherwise 0


class Layer(NamedTuple):
    """Linear units that see each row as `x * scale + shift`."""

    weights: NDArray[Any]  # (outputs, inputs), padded; in Fortran order for sparse rows
    state: Reals  # the rows named below, by outputs
    goals: NDArray[np.int64]  # each output's column of values, or the label that it is +1 for
    scale: NDArray[Any]
    shift: NDArray[Any]
    numbers: Reals  # named below


# An output's true weights are `fade * (weights + pull * shift)`. So a penalty need not touch every
# weight, and neither need a sparse row that is shifted. `lean` is `weights @ shift`.
BIAS, PULL, LEAN = range(3)
# The last two are reports: the greatest weighted |x|^2, and the weighted sum of squared targets.
FADE, SHIFT_SQUARED, LONGEST, TARGETS_SQUARED = range(4)


class Form(NamedTuple):
    """How one kind of rows meets a tile of outputs.

    `measure(rows, block, layer, first_output)` gives the scores, row after row, and the overlaps:
    lane `BLOCK * k + i` is the dot product of rows i and i + k. LLVM drops whichever goes unused.
    `add(rows, block, layer, first_output, steps)` adds each row times its vector of steps.
    `touch(rows, row)` starts to fetch a row's first bytes.
    """

    name: str
    outputs: int  # in a tile
    stride: int  # the rows that the per-sample rule can take at once
    measure: Callable[..., Any]
    add: Callable[..., Any]
    touch: Callable[..., Any]
