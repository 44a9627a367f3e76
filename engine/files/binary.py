"""`read_binary`: a data file as samples of two-valued units."""

import os
import shlex
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import checks
from ..fitting.layout import MAX_UNITS
from .read_table import naming, read_table
from .table import Table


@dataclass(frozen=True, eq=False)
class BinaryData:
    """`states` is (samples, units), in 0/1 or -1/+1: int8, or float32 with NaN where missing."""

    states: NDArray[Any]
    labels: list[str] | None
    notices: tuple[str, ...]


def read_binary(
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    header: bool | None = None,
    transpose: bool | None = None,
    exclude: Iterable[str] = (),
) -> BinaryData:
    """Read a table coded 0/1, -1/+1 or true/false.

    Args:
        path, key, header: As in `read_table`.
        transpose: Whether the file has a row for each unit. None refuses to guess where in doubt.
        exclude: Columns of the file to leave out.
    """
    table = read_table(path, key=key, header=header)
    with naming(path):
        table = table.without({table.find(name) for name in exclude})
        if not table.numbers.size:
            raise ValueError("--exclude leaves no columns")
        notices = table.notices
        if transpose is None and (transpose := _has_units_in_rows(*table.numbers.shape)):
            notices += (f"each of the {len(table.numbers):,} rows was taken as a unit",)
        if transpose:
            table = _with_row_names(table)
            labels = table.row_names
        else:
            labels = table.names and list(map(table.name, range(len(table.names))))
        _check_values(table)
        states = table.numbers.T if transpose else table.numbers
        _check_units(states, labels, "row" if transpose else "column")
    dtype = np.float32 if states.dtype.kind == "f" and np.isnan(states).any() else np.int8
    return BinaryData(np.ascontiguousarray(states, dtype), labels, notices)


def _has_units_in_rows(rows: int, columns: int) -> bool:
    if columns <= rows or rows > MAX_UNITS:
        return False
    if columns > MAX_UNITS:
        return True
    raise ValueError(
        f"there are more columns ({columns:,}) than rows ({rows:,}): pass --transpose if each row "
        "is a unit, as in a cells-by-bins file, or --no-transpose if each column is"
    )


def _with_row_names(table: Table) -> Table:
    if table.row_names is None and 0 in table.words and all(table.words[0]):
        return replace(table.without({0}), row_names=list(table.words[0]))
    return table


def _check_values(table: Table) -> None:
    numbers = table.numbers
    wrong = (numbers != 0) & (numbers != 1) & (numbers != -1) & ~np.isnan(numbers)
    for column, words in table.words.items():
        wrong[:, column] |= words.astype(bool)
    if wrong.any():
        row, column = checks.first_true(wrong)
        raise ValueError(
            f"{table.describe(row, column)}, but the data must be 0/1, -1/+1 or true/false"
            + _way_out(table, wrong, row, column)
        )
    # Where both occur, one of them may well stand for "missing".
    rare, common = sorted((0, -1), key=lambda off: np.count_nonzero(numbers == off))
    if (mixed := numbers == rare).any():
        raise ValueError(
            f"{table.describe(*checks.first_true(mixed))}, but elsewhere the data is coded "
            f"{common}/1; write a missing value as NA or NaN"
        )


def _way_out(table: Table, wrong: NDArray[np.bool_], row: int, column: int) -> str:
    rows, columns = wrong.any(axis=1), wrong.any(axis=0)
    if rows.sum() == 1 and columns.sum() > 1:
        if row == 0 and table.lines is not None and not table.names:
            return "; if that line holds the columns' names, pass --header"
        return "; delete that row if it is not data"
    if columns.mean() <= 1 / 2:
        return f"; to leave the column out, pass --exclude {shlex.quote(table.name(column))}"
    return ""


def _check_units(states: NDArray[Any], labels: list[str] | None, kind: str) -> None:
    if (units := states.shape[1]) > MAX_UNITS:
        raise ValueError(
            f"that makes {units:,} units, and a fit takes at most {MAX_UNITS:,}: each column is "
            "a unit, or with --transpose each row"
        )
    for label, uses in Counter(labels).items():
        if uses > 1:
            raise ValueError(f"{uses} units are named {label!r}: give each its own name")
    for unit in np.flatnonzero(np.isnan(states).all(axis=0)):
        name = repr(labels[unit]) if labels else unit + 1
        raise ValueError(f"{kind} {name} has only missing values: leave it out")
