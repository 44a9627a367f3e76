"""Stratified splits that keep identical items together."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Indices: TypeAlias = NDArray[np.intp]

_TEST_SHARE = 0.2
_SIZES = 6
_SMALLEST = 20
_FOLDS = 4
_MOST_VALIDATED = 1000
_CHEAP_TO_FOLD = 50_000  # values


class Rows(NamedTuple):
    """Identical rows have the same `group`. In the order of `shuffled` they lie side by side."""

    features: NDArray[Any]
    labels: Indices
    groups: Indices

    def take(self, which: slice | NDArray[Any]) -> "Rows":
        return Rows(self.features[which], self.labels[which], self.groups[which])


def groups_of(*features: NDArray[Any]) -> list[Indices]:
    """A number for each row of each array, which is the same for rows with the same values."""
    dtype, seen = np.result_type(*features), dict[bytes, int]()

    def number(row: NDArray[Any]) -> int:
        return seen.setdefault(hashlib.sha256(row.data).digest(), len(seen))

    return [np.fromiter(map(number, np.ascontiguousarray(X, dtype)), np.intp) for X in features]


def shuffled(rows: Rows, random: np.random.Generator) -> Indices:
    """A random order of which every stretch is stratified, and which starts with every class."""
    _, first, group, counts = np.unique(rows.groups, True, True, True)
    order = random.permutation(len(first))
    order = order[np.argsort(rows.labels[first[order]], kind="stable")]
    places = np.empty(len(first))
    for members in np.split(order, np.flatnonzero(np.diff(rows.labels[first[order]])) + 1):
        ends = np.cumsum(counts[members])
        places[members] = (ends - random.random() * counts[members]) / ends[-1]
        places[members[0]] -= 1
    return np.lexsort((group, places[group]))


def held_out(groups: Indices) -> int:
    """Where the test set starts, among shuffled rows of at least two groups."""
    return int(_cuts(groups, [(1 - _TEST_SHARE) * len(groups)])[0])


def folds(rows: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Training and validation parts of shuffled rows: one pair, or four where they cost little."""
    count = len(rows.labels)
    if rows.groups[0] == rows.groups[-1]:
        return
    if rows.features.size > _CHEAP_TO_FOLD:
        cut = _cuts(rows.groups, [count - min(count / _FOLDS, _MOST_VALIDATED)])[0]
        yield rows.take(slice(cut)), rows.take(slice(cut, None))
        return
    cuts = np.unique(_cuts(rows.groups, [count * fold / _FOLDS for fold in range(1, _FOLDS)]))
    fold = cuts.searchsorted(np.arange(count), "right")
    for each in range(len(cuts), -1, -1):
        yield rows.take(fold != each), rows.take(fold == each)


def sizes_up_to(largest: int, classes: int) -> list[int]:
    """Round training sizes below `largest`, evenly spaced on a logarithmic axis."""
    smallest = max(_FOLDS, classes, min(max(_SMALLEST, 2 * classes), largest // 8))
    sizes = {int(float(f"{size:.2g}")) for size in np.geomspace(smallest, largest, _SIZES)[:-1]}
    return sorted(size for size in sizes if size < 0.9 * largest)


def _cuts(groups: Indices, wanted: list[float]) -> Indices:
    """The nearest places between two groups."""
    edges = np.flatnonzero(np.diff(groups)) + 1
    return np.array([edges[np.abs(edges - place).argmin()] for place in wanted])
