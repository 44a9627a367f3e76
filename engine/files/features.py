"""The columns of a table as features: numbers as they are, and a 0/1 feature for each word."""

import re
import shlex
from collections import Counter
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks, memory
from .identifiers import is_sorted, why_identifies
from .labels import Labels
from .table import Table, listed

MOST_CATEGORIES = 100
_LARGEST = 1e100
_NEARLY_A_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?\d[\d.,'\s]*[%$€£¥)]?")


class Column(NamedTuple):
    """`name` is None in a file without a header."""

    name: str | None
    role: Literal["number", "words", "label", "unused"]
    words: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return 1 if self.role == "number" else len(self.words)


def columns_of(
    table: Table, labels: Labels, excluded: Collection[int], notices: list[str]
) -> list[Column]:
    """What each column of the training file is for."""
    columns, label, is_sorted_by_label = [], labels.column, is_sorted(labels.texts)
    for at in range(table.numbers.shape[1]):
        name = table.name(at) if table.names else None
        if at == label or at in excluded:
            columns.append(Column(name, "label" if at == label else "unused"))
            continue
        reason = why_identifies(table, at, is_sorted_by_label)
        words = () if reason else _categories(table, at)
        if reason := reason or _why_unused(table, at, words):
            notices.append(f"column {table.name(at)!r} was left out, as {reason}")
            columns.append(Column(name, "unused"))
        else:
            columns.append(Column(name, "words" if words else "number", words))
    for name, uses in Counter(each.name for each in columns if each.role != "unused").items():
        if name is not None and uses > 1:
            raise ValueError(f"{uses} columns are named {name!r}: give each its own name")
    if not any(column.width for column in columns):
        raise ValueError("; ".join(["no column is left to learn from", *notices[-3:]]))
    return columns


def matched(
    table: Table, columns: list[Column], classes: Collection[object] = ()
) -> dict[int, int]:
    """Where another file has each of the columns that it has: by name, or else by order."""
    needed = [at for at, column in enumerate(columns) if column.width]
    if table.names and columns[0].name is not None:
        places = {table.name(at): at for at in reversed(range(len(table.names)))}
        if absent := [str(columns[at].name) for at in needed if columns[at].name not in places]:
            raise ValueError(f"it lacks columns that the training data has: {listed(absent)}")
        return {at: places[each.name] for at, each in enumerate(columns) if each.name in places}
    unlabelled = [at for at, column in enumerate(columns) if column.role != "label"]
    used = [at for at, column in enumerate(columns) if column.role != "unused"]
    if len(needed) < len(used) == len(unlabelled) == table.numbers.shape[1]:
        (label,) = set(used).difference(needed)
        if any(used.index(at) != unlabelled.index(at) for at in needed):
            _refuse_labels(table, used.index(label), classes)
    for present in (range(len(columns)), unlabelled, needed):
        if len(present) == table.numbers.shape[1]:
            return {at: place for place, at in enumerate(present)}
    raise ValueError(
        f"it has {table.numbers.shape[1]:,} columns, but the training data has "
        f"{len(unlabelled):,} besides the labels"
    )


def _refuse_labels(table: Table, at: int, classes: Collection[object]) -> None:
    """With the labels but no identifiers, a file is as wide as one that has it the other way."""
    texts = {text.lower() for text in table.texts(at) if text}
    if texts and texts <= {str(label).lower().removesuffix(".0") for label in classes}:
        raise ValueError(
            f"column {table.name(at)} may hold the labels, so it is not clear which column is "
            "which: give all the training data's columns, or only those that were learnt from"
        )


def features_of(table: Table, columns: list[Column], places: dict[int, int]) -> NDArray[Any]:
    """(rows, features), with NaN where a number is missing. An unknown word sets no feature."""
    numeric = [places[at] for at, column in enumerate(columns) if column.role == "number"]
    for place in set(numeric) & table.words.keys():
        raise _stray_word(table, place, int(table.words[place].astype(bool).argmax()))
    rows, width = len(table.numbers), sum(column.width for column in columns)
    parts = [narrowed(table.numbers.take(numeric, axis=1))]
    if parts[0].dtype != np.uint8 and (huge := np.abs(parts[0]) > _LARGEST).any():
        row, at = checks.first_true(huge)
        raise ValueError(f"{table.describe(row, numeric[at])}, which is too large to learn from")
    memory.require(
        3 * rows * width * parts[0].itemsize, f"{rows:,} x {width:,} features", "use fewer"
    )
    for at, column in enumerate(columns):
        if column.words:
            codes = {word: code for code, word in enumerate(column.words)}
            found = np.array([codes.get(text or "", -1) for text in table.texts(places[at])])
            parts.append((found[:, None] == np.arange(len(codes))).view(np.uint8))
    return np.hstack(parts) if len(parts) > 1 else parts[0]


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """In bytes if they hold every value, and otherwise in float64."""
    with np.errstate(invalid="ignore"):
        small = numbers.astype(np.uint8, copy=False)
    if small is numbers or np.array_equal(small, numbers):
        return small
    return np.asarray(np.add(numbers, 0.0, dtype=np.float64))  # which gives -0 the bytes of 0


def _categories(table: Table, at: int) -> tuple[str, ...]:
    """Empty for a column of numbers."""
    if at not in table.words:
        return ()
    words = table.words[at][is_word := table.words[at].astype(bool)]
    numbers = np.count_nonzero(~np.isnan(table.numbers[:, at]))
    if numbers >= len(words) or all(map(_NEARLY_A_NUMBER.fullmatch, set(words))):
        raise _stray_word(table, at, int(is_word.argmax()))
    return tuple(sorted(filter(None, set(table.texts(at)))))


def _stray_word(table: Table, at: int, row: int) -> ValueError:
    return ValueError(
        f"{table.describe(row, at)}, where a plain number belongs: correct it, or pass "
        f"--exclude {shlex.quote(table.name(at))}"
    )


def _why_unused(table: Table, at: int, words: tuple[str, ...]) -> str | None:
    if len(words) > min(MOST_CATEGORIES, max(5, len(table.numbers) / 2)):
        return f"it holds {len(words):,} different texts"
    return None if words or not np.isnan(table.numbers[:, at]).all() else "it is empty"
