"""Columns that only say which row it is.

In a file sorted by label they give the label away, and in any file they make copies look different.
"""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from .table import Table

_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|uuid|index|(patient|subject|participant)"
    r"|(patient|subject|participant|sample|record|serial|row)[ _.-]?(id|index|no\.?|nr|number))"
    r"|.*[a-z]I[dD]"
)
_ENOUGH_TO_TELL = 20  # values
_MOSTLY = 0.9


def is_sorted(labels: Sequence[str | None]) -> bool:
    """Whether the classes lie in a few long stretches."""
    stretches = [label for label, _ in groupby(filter(None, labels))]
    return len(stretches) <= 2 * len(set(stretches))


def why_identifies(table: Table, at: int, is_sorted_by_label: bool) -> str | None:
    """None for a column that may be a measurement."""
    values = table.numbers[:, at].astype(np.float64)
    values = values[np.isfinite(values)]
    if (values != values.round()).any():
        return None
    if _NAME.fullmatch(table.name(at)) and len(set(table.texts(at)) - {None}) > 2:
        return "its name marks it as an identifier"
    if len(values) < 3 or np.ptp(values) + 1 < _MOSTLY * len(values):
        return None
    steps = np.diff(values)
    if (steps == 1).all() and len(values) == len(table.numbers):
        return "it only counts the rows"
    distinct = np.unique(values)
    if len(distinct) < max(_ENOUGH_TO_TELL, _MOSTLY * len(values)):
        return None
    # Measurements that lay so close together would often coincide.
    if np.mean(np.diff(distinct) == 1) > 0.6:
        return "it only numbers the rows"
    if is_sorted_by_label and max(np.mean(steps >= 0), np.mean(steps <= 0)) > _MOSTLY:
        return "it follows the order of the rows, which are sorted by label"
    return None
