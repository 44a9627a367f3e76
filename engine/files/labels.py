"""Which column or array of a table holds its labels."""

import re
from typing import NamedTuple

import numpy as np

from .arrays import as_column
from .table import Table, listed

_USUAL_NAMES = ("target", "label", "labels", "class", "y")
_FEW = 20
_FRACTION = re.compile(r"-?\d+\.\d+")


class Labels(NamedTuple):
    """`column` is None for an array beside the table. A text is None where it is missing."""

    name: str
    column: int | None
    texts: list[str | None]


def labels_of(table: Table, target: str | None, notices: list[str]) -> Labels:
    if target is None:
        target = _evident_target(table)
        kind = "the array" if target in table.beside else "column"
        notices.append(f"{kind} {target!r} was taken as the labels; --target names another")
    if target in table.beside:
        texts = as_column(f"the array {target!r}", table.beside[target]).texts(0)
        if len(texts) != (rows := len(table.numbers)):
            raise ValueError(f"the array {target!r} has {len(texts):,} values for {rows:,} rows")
        return Labels(target, None, texts)
    if table.beside and not target.lstrip("-").isdigit():
        raise ValueError(f"there is no array {target!r} of labels, only {listed(table.beside)}")
    return Labels(target, column := table.find(target), table.texts(column))


def are_classes(texts: list[str | None]) -> bool:
    """Whether the values repeat as labels do, and measurements and names do not."""
    values = set(filter(None, texts))
    are_measured = len(values) > _FEW and any(map(_FRACTION.fullmatch, values))
    return not are_measured and len(values) <= max(5, len(texts) / 2)


def _evident_target(table: Table) -> str:
    names = [table.name(column) for column in range(table.numbers.shape[1])]
    named = [name for name in (*table.beside, *names) if name.lower() in _USUAL_NAMES]
    ends = {names[at] for at in (0, len(names) - 1) if _could_be_labels(table, at)}
    arrays = [name for name, array in table.beside.items() if len(array) == len(table.numbers)]
    for candidates in (named, arrays, list(ends)):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            break
    raise ValueError(
        f"say with --target which column holds the labels: there are "
        f"{listed([*table.beside, *names])}"
    )


def _could_be_labels(table: Table, column: int) -> bool:
    texts, values = table.texts(column), table.numbers[:, column]
    count = len(set(texts) - {None})
    if column in table.words:
        return count > 1 and are_classes(texts)
    return 1 < count <= _FEW and are_classes(texts) and not np.any(values % 1 > 0)
