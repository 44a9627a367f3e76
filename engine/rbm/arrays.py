"""An RBM's samples and weights, in the forms that its kernels take."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ...kernels.rbm.layers import Layers, Singles
from ...kernels.rbm.products import STRIP
from ...kernels.rbm.rows import Rows
from ...kernels.streams import STREAM_WORDS
from .. import checks, memory
from ..learning.tables import Table, refuse_non_finite

_KINDS: list[DTypeLike] = [np.float32, np.float64, np.uint8, np.int64, np.uint32]
_NO_ROWS = Rows._make([*(checks.read_only(np.empty(0, kind)) for kind in _KINDS), 0])
_GAP = 16  # after each row, so that a column does not fall on a few sets of the cache


class Parameters(NamedTuple):
    """The estimator's attributes, and the padded arrays that they are views of."""

    components: Singles  # (hidden, visible)
    visible: Singles
    hidden: Singles
    layers: Layers

    @classmethod
    def zeros(cls, hidden: int, visible: int) -> Self:
        size = 4 * padded(visible) * padded(hidden)
        memory.require(size, "the weights", "use fewer components or features")
        biases = (np.full(padded(units), -np.inf, np.float32) for units in (visible, hidden))
        layers = Layers(table(padded(visible), units=hidden), *biases)
        layers.visible[:visible] = layers.hidden[:hidden] = 0
        weights = layers.weights[:visible, :hidden]
        return cls(weights.T, layers.visible[:visible], layers.hidden[:hidden], layers)

    @classmethod
    def copied(cls, components: ArrayLike, visible: ArrayLike, hidden: ArrayLike) -> Self:
        given = [np.asarray(each) for each in (components, visible, hidden)]
        shapes = [each.shape for each in given]
        if shapes != [(given[2].size, given[1].size), (given[1].size,), (given[2].size,)]:
            raise ValueError(
                "components_, intercept_visible_ and intercept_hidden_ have shapes that do not "
                f"go together: {', '.join(map(str, shapes))}"
            )
        copy = cls.zeros(*shapes[0])
        copy.components[:], copy.visible[:], copy.hidden[:] = given
        return copy

    def are_finite(self) -> bool:
        return all(
            np.isfinite(each).all() for each in (self.layers.weights, self.visible, self.hidden)
        )


def padded(count: int, step: int = STRIP) -> int:
    return -(-count // step) * step


def table(*rows: int, units: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros with a row for a whole layer."""
    return memory.aligned_zeros((*rows, padded(units) + _GAP), dtype)


def strips(*rows: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    return memory.aligned_zeros((*rows, STRIP), dtype)


def new_streams(count: int, random: np.random.Generator) -> NDArray[np.uint64]:
    return random.bit_generator.random_raw((count, STREAM_WORDS))


def rows_of(X: Table) -> Rows:
    """From a result of `as_table`."""
    rows = _NO_ROWS._replace(width=X.shape[1])
    if type(X) is not np.ndarray:
        return rows._replace(
            doubles=memory.frozen(X.data.astype(np.float64, copy=False)),
            starts=memory.frozen(X.indptr.astype(np.int64, copy=False)),
            columns=memory.frozen(X.indices.astype(np.uint32)),
        )
    if X.dtype == np.int8:
        X = X.view(np.uint8) if X.min() >= 0 else memory.frozen(X.astype(np.float32))
    if X.dtype == np.uint8:
        return rows._replace(octets=X.ravel())
    return rows._replace(singles=X.ravel()) if X.itemsize == 4 else rows._replace(doubles=X.ravel())


def check_range(X: Table) -> None:
    """Refuse what is not finite, and warn of what cannot be a probability."""
    values = X.ravel() if type(X) is np.ndarray else X.data
    # Read as unsigned integers, negative numbers and NaN are above 1 too, so one pass finds all.
    bits = f"u{values.itemsize}"
    if values.view(bits).max(initial=0) <= np.ones((), values.dtype).view(bits):
        return
    refuse_non_finite("X", X)
    low, high = float(X.min()), float(X.max())
    if max(-low, high) > 1e15:
        raise ValueError(f"X must lie between 0 and 1, but runs from {low:g} to {high:g}")
    if low < -1e-6 or high > 1 + 1e-6:  # a scaler's rounding is harmless
        warnings.warn(
            f"X runs from {low:g} to {high:g}, but a BernoulliRBM's units are 0 or 1, or a "
            "probability between, so the result means little. Divide pixels by 255, or put a "
            "Binarizer or MinMaxScaler(clip=True) first",
            stacklevel=4,
        )
