"""Tables from text: CSV, TSV, and columns between spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from .cells import Notation
from .heading import HEAD_ROWS, Row
from .rows import table_of_rows
from .table import Table

_DELIMITERS = "\t;|,"  # a comma last, since beside any other it is a decimal comma
_SAMPLED_CHARACTERS = 4000
_NOT_TEXT = "the file is not UTF-8 text: save it as CSV UTF-8, or as .xlsx, .npy, .npz or .mat"


def read_delimited(file: Any, header: bool | None) -> Table:
    try:
        with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
            head = list(islice(text, 2 * HEAD_ROWS))
            sample = [line[:_SAMPLED_CHARACTERS] for line in head if line.strip()]
            if any("\0" in line for line in sample):
                raise ValueError(_NOT_TEXT)
            sample = sample[len(sample) // 2 :]  # past any title
            delimiter = _delimiter(sample)
            cells = chain.from_iterable(_split(line, delimiter) for line in sample)
            notation = Notation.of(list(cells), delimiter)
            return table_of_rows(_rows(chain(head, text), delimiter), notation, header)
    except UnicodeDecodeError:
        raise ValueError(_NOT_TEXT) from None


def _delimiter(lines: list[str]) -> str:
    for delimiter in _DELIMITERS:
        if 2 * sum(len(_split(line, delimiter)) > 1 for line in lines) > len(lines):
            return delimiter
    return " "


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = map(_evenly_spaced, lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line}: a quoted cell does not end as it should ({error})"
        ) from None


def _evenly_spaced(line: str) -> str:
    line = line.replace("\t", " ").strip() + "\n"
    # A comment's mark must stay with its first word, as it does before any other delimiter.
    return re.sub(r"^# +([^ \n\"]*)", r'"# \1"', line) if line.startswith("#") else line
