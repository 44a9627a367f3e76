"""Binary data, however it is coded."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.fitting.completions import FREE
from .. import checks
from .machine import OFF_VALUES


def decode(
    values: NDArray[Any], units: str | None, place: Callable[[tuple[int, ...]], str]
) -> tuple[NDArray[np.int8], str]:
    """States that are 1, 0 or FREE (for NaN), and the kind of unit that the values show.

    `units` is the kind that they must be, if that is known. `place` names an index in an error.
    """
    if units is None:
        has_signs = values.dtype.kind in "if" and (negative := np.count_nonzero(values == -1))
        units = "spin" if has_signs and negative > np.count_nonzero(values == 0) else "binary"
    is_on = np.equal(values, 1, order="C")
    is_odd = ~is_on & (values != OFF_VALUES[units])
    states = is_on.view(np.int8)
    if is_odd.any():
        is_missing = np.isnan(values)
        if (is_wrong := is_odd & ~is_missing).any():
            index = checks.first_true(is_wrong)
            raise not_binary(place(index), values[index].item(), units)
        states[is_missing] = FREE
    return states, units


def not_binary(place: str, value: object, units: str = "binary") -> ValueError:
    shown = int(value) if isinstance(value, float) and value.is_integer() else value
    if shown in (0, -1):
        coding = "0/1" if units == "binary" else "-1/+1"
        return ValueError(
            f"{place} holds {shown}, but the data are coded {coding}; a missing value is NaN"
        )
    return ValueError(f"{place} holds {shown!r}, but data must be 0/1, -1/+1 or true/false")
