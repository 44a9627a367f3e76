"""Data as distinct, weighted rows in which some units may be free."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kernels.fitting.completions import FREE
from ..driver import CALL_SECONDS, Driver, Span

Reals: TypeAlias = NDArray[np.float64]

_VALUES_AT_ONCE = 2**15
_ROWS_FOR_A_TABLE = 512  # enough to repay adding it to the sum
_MOST_PIECES, _VALUES_IN_PIECES = 16, 2**24


@dataclass(frozen=True)
class Rows:
    states: NDArray[np.int8]  # (rows, units) 1, 0 or FREE
    inputs: Reals  # (rows, inputs)
    weights: Reals

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, which: Any) -> Self:
        return type(self)(self.states[which], self.inputs[which], self.weights[which])

    def merged(self) -> tuple[Self, NDArray[np.intp]]:
        """Each distinct row once, with the sum of its weights, and where every row went."""
        bits = np.packbits(self.states == 1, axis=1)
        if (is_free := self.states == FREE).any():
            bits = np.hstack([bits, np.packbits(is_free, axis=1)])
        keys = np.hstack([bits, self.inputs.view(np.uint8)])
        length = max(keys.shape[1], 8)
        keys = np.pad(keys, ((0, 0), (0, length - keys.shape[1])))
        as_one = keys.view(np.uint64 if length == 8 else f"V{length}").ravel()
        places = np.unique(as_one, return_inverse=True)[1]
        examples = np.empty(places.max() + 1, np.intp)
        examples[places] = np.arange(len(self))
        weights = np.bincount(places, self.weights).astype(np.float64, copy=False)
        return type(self)(self.states[examples], self.inputs[examples], weights), places

    def unclamped(self) -> tuple[Self, NDArray[np.intp]]:
        """A row for each distinct input, with every unit free, and where every row went."""
        if self.inputs.shape[1]:
            rows, places = type(self)(self.states[:, :0], self.inputs, self.weights).merged()
            inputs, weights = rows.inputs, rows.weights
        else:
            inputs, weights = self.inputs[:1], self.weights.sum(keepdims=True)
            places = np.zeros(len(self), np.intp)
        states = np.full((len(weights), self.states.shape[1]), FREE, np.int8)
        return type(self)(states, inputs, weights), places

    def features(self, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """What a row of weights multiplies: the units that are on, the inputs, and a 1."""
        n = self.states.shape[1]
        features = np.empty((len(self), n + self.inputs.shape[1] + 1), dtype)
        features[:, :n], features[:, n:-1], features[:, -1] = self.states == 1, self.inputs, 1
        return features

    def moments(self, driver: Driver, dtype: DTypeLike = np.float64) -> Reals:
        """Of rows that leave no unit free."""

        def stretch(which: slice) -> tuple[float, Reals]:
            return 0.0, moments_of(self[which].features(dtype), self.weights[which], n)

        n = self.states.shape[1]
        return self.total(stretch, driver)[1]

    def total(
        self, work: Callable[[slice], tuple[float, Any]], driver: Driver, seconds: float = 0
    ) -> tuple[float, Reals]:
        """Add up a number and a table over stretches of rows, alike on any number of threads.

        A row takes `seconds` beyond two products with a table.
        """
        n = self.states.shape[1]
        width = n + self.inputs.shape[1] + 1
        height = max(_VALUES_AT_ONCE // width, _ROWS_FOR_A_TABLE)
        height = min(height, 1 + int(CALL_SECONDS / (seconds + 1e-9)))
        seconds += width * (4e-9 + 8e-11 * n)
        stretches = -(-len(self) // height)
        pieces = max(1, min(stretches, _MOST_PIECES, _VALUES_IN_PIECES // (n * width + 1)))
        numbers, tables = np.zeros(pieces), np.zeros((pieces, n, width))

        def add(some: Span, turns: Span) -> None:
            for piece in range(*some):
                for stretch in range(stretches)[piece::pieces][slice(*turns)]:
                    number, table = work(slice(stretch * height, (stretch + 1) * height))
                    numbers[piece] += number
                    tables[piece] += table

        driver.run(add, pieces, -(-stretches // pieces), seconds * min(height, len(self)))
        return float(numbers.sum()), tables.sum(axis=0)


def moments_of(features: NDArray[Any], weights: NDArray[Any], n_units: int) -> Reals:
    """The weighted sum of each unit times each feature."""
    if features.shape[1] > 2 * n_units:
        weighted = features[:, :n_units] * weights.astype(features.dtype)[:, None]
        return np.asarray(weighted.T @ features, np.float64)
    scaled = features * np.sqrt(weights, dtype=features.dtype)[:, None]
    return np.asarray((scaled.T @ scaled)[:n_units], np.float64)  # BLAS halves a symmetric product
