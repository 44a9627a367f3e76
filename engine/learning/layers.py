"""Linear weights: as users see them, and as the kernels hold them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import BIAS, PADDING, TILE, Layer, Reals
from ...kernels.learning.batch import scorer
from .. import memory
from ..driver import Driver
from .pieces import Pieces
from .samples import Samples, Use, too_large
from .tables import used_columns


class Weights(NamedTuple):
    coef: Reals  # (outputs, inputs)
    intercept: Reals

    @classmethod
    def zeros(cls, outputs: int, inputs: int) -> "Weights":
        memory.require(40 * outputs * inputs, f"{outputs:,} x {inputs:,} weights", "use fewer")
        return cls(np.zeros((outputs, inputs)), np.zeros(outputs))


def new_layer(samples: Samples, goals: NDArray[np.int64], real: type[Any], multiple: int) -> Layer:
    """Zero weights on raw rows. The last output is repeated up to a `multiple` of outputs."""
    outputs = -(-len(goals) // multiple) * multiple
    # An odd number of cache lines keeps the outputs' weights out of each other's cache sets.
    inputs = (-(-samples.width // PADDING) | 1) * PADDING
    if samples.sparse:
        weights = memory.aligned_zeros((inputs, outputs), real).T
    else:
        weights = memory.aligned_zeros((outputs, inputs), real)
    scale, shift = memory.aligned_zeros((2, inputs), real)
    scale[: samples.width] = 1
    goals = goals[np.minimum(np.arange(outputs), len(goals) - 1)]
    return Layer(weights, own_lines((3, outputs)), goals, scale, shift, np.zeros(4))


def own_lines(shape: tuple[int, int]) -> Reals:
    """Zeros that share no cache line with what another thread writes."""
    size = shape[0] * shape[1]
    return np.zeros(size + 32)[16 : 16 + size].reshape(shape)


def batch_layer(samples: Samples, goals: NDArray[np.int64]) -> Layer:
    return new_layer(samples, goals, np.float64, 1 if len(goals) == 1 else TILE)


def put(weights: Weights, layer: Layer) -> None:
    """Write to a layer that sees raw rows."""
    outputs, inputs = weights.coef.shape
    layer.weights[:outputs, :inputs], layer.state[BIAS, :outputs] = weights


def scores_of(samples: Samples, weights: Weights, driver: Driver) -> Reals:
    """(samples, outputs), in float64 whatever the type of the rows."""
    outputs = len(weights.coef)
    memory.require(
        8 * samples.count * outputs, f"{samples.count:,} x {outputs:,} scores", "predict in batches"
    )
    if samples.sparse and 64 * samples.X.nnz < samples.width:  # few of the weights are needed
        narrow, used = used_columns(samples.X)
        try:
            return _scores(Samples(narrow), weights._replace(coef=weights.coef[:, used]), driver)
        except ValueError:
            raise too_large(samples) from None  # which has the true columns
    return _scores(samples, weights, driver)


def _scores(samples: Samples, weights: Weights, driver: Driver) -> Reals:
    outputs = len(weights.coef)
    layer, score = (
        batch_layer(samples, np.arange(outputs)),
        scorer(samples.form(outputs, Use.BATCH)),
    )
    scores = np.empty((samples.count, outputs))
    put(weights, layer)

    def work(_: int, which: slice, part: Samples) -> None:
        if not score(part.rows, part.lead, layer, scores[which]):
            raise too_large(samples)

    Pieces(samples, outputs, driver).visit(work)
    return scores
