"""The text formats of other tools: lines of `i j value`, under a header that differs by tool."""

import math
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..models.couplings import MAX_UNITS, Couplings, check_size
from ..models.machine import BoltzmannMachine

_VARTYPE = re.compile(r"vartype\s*[:=]\s*(\w*)", re.IGNORECASE)
_COMMENT = re.compile(r"[cC](?![\w,;])|%")
_MISTYPED_ENTRY = re.compile(r"\s*[cC]\s+\d+\s+[-+.\d]\S*\s*")
_COMMA_FIRST = re.compile(r"\s*[^\s,]*\s*,")

Line = tuple[int, list[str]]


@dataclass
class _Header:
    """What a file says of itself. Plain triplets say nothing."""

    line: int = 0
    n_units: int | None = None
    first_index: int | None = None
    entries: int | None = None
    diagonal_entries: int | None = None
    units: str | None = None
    is_edge_list: bool = False


def parse_model(text: Iterable[str], units: str | None) -> BoltzmannMachine:
    header = _Header()
    lines = _content_lines(text, header)
    if (top := next(lines, None)) is None:
        raise ValueError("the file holds no model: it is empty, or all comments")
    if not _read_header(top, header):
        lines = chain([top], lines)

    rows, columns, values = array("i"), array("i"), array("d")
    lowest = header.first_index or 0
    highest = MAX_UNITS - 1 if header.n_units is None else lowest + header.n_units - 1
    number = top[0]
    for number, fields in lines:
        try:
            i, j, value = fields
            a, b, weight = float(i), float(j), float(value)  # `savetxt` writes indices as floats
        except ValueError:
            raise _unreadable(number, fields) from None
        if not (a.is_integer() and b.is_integer()):
            raise _unreadable(number, fields)
        if not (lowest <= a <= highest and lowest <= b <= highest):
            source = f", by the header on line {header.line}" if header.line else ""
            raise ValueError(
                f"line {number}: {i} and {j} must both be from {lowest} to {highest}{source}"
            )
        if not math.isfinite(weight):
            raise ValueError(f"line {number}: the value {value} is not finite")
        if len(values) == header.entries:
            raise ValueError(
                f"line {number}: the header on line {header.line} promises only "
                f"{header.entries} entries"
            )
        rows.append(int(a))
        columns.append(int(b))
        values.append(weight)
    if header.entries is not None and len(values) < header.entries:
        raise ValueError(
            f"line {number}: the file is truncated: it ends after {len(values)} of the "
            f"{header.entries} entries that the header on line {header.line} promises"
        )
    return _build(header, np.asarray(rows), np.asarray(columns), np.asarray(values), units)


def _content_lines(text: Iterable[str], header: _Header) -> Iterator[Line]:
    """The number and fields of each line that is not blank or a comment."""
    has_begun = False
    for number, line in enumerate(text, 1):
        content, _, comment = line.replace("\N{MINUS SIGN}", "-").partition("#")
        fields = content.split()
        if fields and fields[0][0] in "cC%" and _COMMENT.match(fields[0]):
            if fields[0].lower() == "%%matrixmarket":  # its size line would pass for an entry
                raise ValueError(f"line {number}: read a Matrix Market file with scipy.io.mmread")
            # With no count to check, a mistyped entry must not pass for a comment.
            if not (has_begun and header.entries is None and _MISTYPED_ENTRY.fullmatch(content)):
                fields, comment = [], line
        if comment and (declared := _VARTYPE.search(comment)):
            _declare_vartype(number, declared[1].lower(), header)
        # A comma separates fields only from the first on. Later, it is a decimal comma.
        if fields and (";" in content or ("," in content and _COMMA_FIRST.match(content))):
            separator = ";" if ";" in content else ","
            cells = content.rstrip().rstrip(separator).split(separator)
            fields = [cell.strip().strip('"') for cell in cells]
        if any(fields):
            has_begun = True
            yield number, fields


def _declare_vartype(number: int, vartype: str, header: _Header) -> None:
    if vartype not in ("spin", "binary"):
        raise ValueError(f"line {number}: vartype must be SPIN or BINARY, not {vartype!r}")
    if header.units not in (None, vartype):
        raise ValueError(
            f"line {number}: the file has already said that its units are {header.units}"
        )
    header.units = vartype


def _read_header(line: Line, header: _Header) -> bool:
    """Fill in `header` from a file's first line of content, if that is a header."""
    number, fields = line
    counts = [int(field) for field in fields if field.isdecimal()]
    if fields[0] == "p":
        if fields[1:2] != ["qubo"] or len(fields) != 6 or not all(map(str.isdecimal, fields[3:])):
            raise ValueError(
                f"line {number}: expected 'p qubo topology units diagonals couplers', "
                f"not {_quoted(fields)}"
            )
        _declare_vartype(number, "binary", header)
        header.n_units, header.diagonal_entries, couplers = counts[-3:]
        header.entries, header.first_index = header.diagonal_entries + couplers, 0
    elif _is_edge_list_header(fields):
        header.n_units, header.entries = counts
        header.first_index, header.is_edge_list = 1, True
    else:
        return False
    header.line = number
    if header.n_units > MAX_UNITS:
        raise ValueError(
            f"line {number}: a model can have at most {MAX_UNITS:,} units, not {header.n_units:,}"
        )
    return True


def _is_edge_list_header(fields: list[str]) -> bool:
    """Two counts, and perhaps a stray word, as in Gset's G1."""
    counts, rest = fields[:2], fields[2:]
    if len(fields) not in (2, 3) or not all(map(str.isdecimal, counts)) or int(counts[0]) == 0:
        return False
    return all(word.isalpha() and word.lower() not in ("nan", "inf", "infinity") for word in rest)


def _build(
    header: _Header,
    rows: NDArray[np.intc],
    columns: NDArray[np.intc],
    values: NDArray[np.float64],
    units: str | None,
) -> BoltzmannMachine:
    linear = rows == columns
    if header.diagonal_entries not in (None, found := np.count_nonzero(linear)):
        raise ValueError(
            f"line {header.line}: the header promises {header.diagonal_entries} diagonal entries, "
            f"but there are {found}"
        )
    # An edge list is a max-cut problem, on spins. With a diagonal it may as well be a QUBO.
    units = header.units or units or ("spin" if header.is_edge_list and not linear.any() else None)
    if units is None:
        raise ValueError(
            "the file does not say whether its variables are spins (-1/+1) or binary (0/1): "
            "pass units='spin' or units='binary' (--units on the command line)"
        )
    first = header.first_index
    if first is None:  # dimod, which declares its vartype, counts from 0
        first = 0 if header.units or min(rows.min(), columns.min()) == 0 else 1
    n = (
        int(max(rows.max(), columns.max())) + 1 - first
        if header.n_units is None
        else header.n_units
    )
    check_size(n)
    rows, columns = rows - first, columns - first
    return BoltzmannMachine(
        Couplings.from_edges(n, rows[~linear], columns[~linear], -values[~linear]),
        np.bincount(rows[linear], -values[linear], n),
        units=units,
        labels=range(first, first + n),
    )


def _unreadable(number: int, fields: list[str]) -> ValueError:
    problem = f"line {number}: expected two whole numbers and a value, not {_quoted(fields)}"
    if any(mark in field for field in fields for mark in "\0\ufffd"):
        problem += "; the file must be plain text in UTF-8"
    elif len(fields) == 3 and "," in fields[2]:
        problem += "; write the value with a decimal point and no commas"
    elif any(field.isalpha() for field in fields):
        problem += "; a comment or a title must start with #"
    return ValueError(problem)


def _quoted(fields: list[str]) -> str:
    line = " ".join(fields)
    return repr(line if len(line) <= 60 else line[:57] + "...")
