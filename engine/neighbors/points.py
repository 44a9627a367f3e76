"""Rows of numbers in the form that the kernels take, and the check of their values."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.neighbors.exact import Points
from .. import checks
from ..driver import Driver, Span
from ..memory import frozen
from .metrics import Metric

ARRAY_RULES: dict[str, Any] = {"ensure_all_finite": False}
"""For scikit-learn's `check_array`. `survey` finds bad values faster, and says where they are."""

LARGEST = 1e150
"""Past this, or below its reciprocal, squares leave the range of float64."""

_SAMPLED_ROWS = 256
_SAMPLED_VALUES = 2**18
_SURVEYED_AT_ONCE = 2**17


class Extent(NamedTuple):
    low: float
    high: float


def is_dask_array(values: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(values, sys.modules["dask.array"].Array)


def as_points(name: str, array: NDArray[Any]) -> Points:
    """A read-only view where the kernels can take the array as it is, and otherwise a copy."""
    array = checks.numeric_array(name, array)
    if array.dtype == bool:
        array = array.view(np.uint8)
    dtype = array.dtype
    if dtype.itemsize > 1:
        dtype = np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)
    return frozen(array.astype(dtype, order="C", copy=False))


def sample_of(points: Points) -> Points:
    """Some evenly spaced rows."""
    count = min(len(points), _SAMPLED_ROWS, max(8, _SAMPLED_VALUES // points.shape[1]))
    return np.asarray(points[np.arange(count) * len(points) // count])


def survey(name: str, points: Points, metric: Metric, driver: Driver) -> Extent:
    """The least and greatest value. Refuses values whose distances float64 cannot hold."""
    extents, largest = [], LARGEST if metric.power else float(np.finfo(float).max)
    height = max(1, _SURVEYED_AT_ONCE // points.shape[1])

    def look(span: Span) -> None:
        for first in range(span[0] * height, span[1] * height, height):
            rows = points[first : first + height]
            low, high = float(rows.min()), float(rows.max())
            if not -largest <= low <= high <= largest:
                row, column = checks.first_true(~(np.abs(rows, dtype=np.float64) <= largest))
                raise _out_of_range(name, (first + row, column), rows[row, column])
            if metric.name == "cosine" and points.dtype == np.float64:
                _refuse_short_rows(name, rows, first)
            extents.append((low, high))

    driver.map(look, -(-len(points) // height), min(points.size, _SURVEYED_AT_ONCE) * 3e-10)
    return Extent(min(low for low, _ in extents), max(high for _, high in extents))


def refuse_vanishing(name: str, extent: Extent) -> None:
    if 0 < (largest := max(-extent.low, extent.high)) < 1 / LARGEST:
        raise ValueError(
            f"the largest value in {name} is {largest:.3g}, and below {1 / LARGEST:g} squared "
            "differences vanish in float64: rescale the data"
        )


def _out_of_range(name: str, index: tuple[int, int], value: float) -> ValueError:
    if not np.isfinite(value):
        return checks.not_finite(name, index, value)
    return ValueError(
        f"{checks.entry(name, index)} is {value:.3g}, and past {LARGEST:g} distances overflow "
        "float64: rescale the data"
    )


def _refuse_short_rows(name: str, rows: Points, first: int) -> None:
    for row in np.flatnonzero(np.einsum("ij,ij->i", rows, rows) < LARGEST**-2):
        refuse_vanishing(
            checks.entry(name, (first + int(row),)), Extent(*np.sort(rows[row])[[0, -1]])
        )
