"""Checks what a user hands to `BoltzmannLearner`, and turns it into rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, memory
from ..learning.learner import sample_weights
from ..models.coding import decode, not_binary
from ..models.machine import OFF_VALUES
from .layout import MAX_INPUTS, MAX_UNITS
from .rows import Reals, Rows


class Data(NamedTuple):
    rows: Rows  # of the visible units
    units: str
    labels: Sequence[Hashable] | None
    input_labels: Sequence[Hashable] | None


def take_in(
    learner: Any, X: Any, y: Any, inputs: Any, sample_weight: Any = None, *, is_new: bool = False
) -> Data:
    """Unless the data are new, they must suit the learner's model."""
    if y is not None and inputs is not None:
        raise TypeError("y and inputs are two names for the same thing: pass one of them")
    inputs = y if inputs is None else inputs
    labels, input_labels = _labels(X), _labels(inputs)

    def place(index: tuple[int, ...]) -> str:
        return f"column {labels[index[1]] if labels else index[1]!r}, row {index[0]:,},"

    values = _values(learner, X, is_new, place)
    units = learner.units if is_new else learner.model_.units
    if units is not None:
        checks.choice("units", units, OFF_VALUES)
    if learner.binarize is not None:
        is_on = values > checks.real("binarize", learner.binarize)
        binary = np.where(is_on, 1, np.float32(OFF_VALUES[units or "binary"]))
        values = np.where(np.isnan(values), np.nan, binary)
    states, units = decode(values, units, place)

    drives = _inputs(inputs, len(states))
    if not is_new:
        weights = learner.model_.input_weights
        if drives.shape[1] != (known := 0 if weights is None else weights.shape[1]):
            raise ValueError(f"the model has {known} inputs, but {drives.shape[1]} were given")
        _require_same("columns", labels, learner.model_.labels)
        _require_same("inputs", input_labels, learner._input_labels)
    rows = Rows(states, drives, weights_of(sample_weight, len(states)))
    return Data(rows, units, labels, input_labels)


def _labels(table: Any) -> list[Hashable] | None:
    columns = list(getattr(table, "columns", ()))
    return None if columns == list(range(len(columns))) else columns


def _require_same(
    what: str, given: Sequence[Hashable] | None, known: Sequence[Hashable] | None
) -> None:
    for name, expected in zip(given or (), known or (), strict=False):
        if name != expected:
            raise ValueError(
                f"the {what} must be as in the fit, but {name!r} is where {expected!r} was"
            )


def _without_na(values: Any) -> Any:
    """NumPy cannot turn pandas' mark of a missing value into a number."""
    import pandas as pd

    if isinstance(values, pd.DataFrame):
        return values.where(values.notna(), np.nan)
    cells = np.asarray(values, object)
    return np.where(pd.isna(cells), np.nan, cells)


def _values(learner: Any, X: Any, is_new: bool, place: Callable[[tuple[int, ...]], str]) -> Any:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    try:
        values = learner._validated(X, is_new)
    except TypeError:
        values = learner._validated(_without_na(X), is_new)
    except ValueError:
        cells = np.asarray(X, object)
        for index, cell in np.ndenumerate(cells if cells.ndim == 2 else []):
            if isinstance(cell, str):
                raise not_binary(place(index), cell) from None
        raise
    if (size := values.shape[1] + learner.hidden) > MAX_UNITS:
        raise ValueError(
            f"a fit takes at most {MAX_UNITS:,} units, not {size:,}. Rows must be samples and "
            "columns units: transpose data that are cells by bins"
        )
    memory.require(12 * values.shape[0] * size, "the data", "learn from parts with partial_fit")
    return values if isinstance(values, np.ndarray) else values.toarray()


def _inputs(given: Any, count: int) -> Reals:
    if given is None:
        return np.zeros((count, 0))
    checks.refuse_masked("inputs", given)
    array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    array = _without_na(array).astype(float) if array.dtype == object else array
    inputs = checks.finite_array("inputs", array)
    if inputs.ndim not in (1, 2) or len(inputs) != count:
        raise ValueError(
            f"inputs must have a row for each of {count:,} samples, not the shape {inputs.shape}"
        )
    if (width := inputs.size // count) > MAX_INPUTS:
        raise ValueError(f"a fit takes at most {MAX_INPUTS:,} inputs, not {width:,}")
    return inputs.reshape(count, width)


def weights_of(given: ArrayLike | None, count: int) -> Reals:
    return np.ones(count) if given is None else np.array(sample_weights(given, count))
