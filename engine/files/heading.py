"""The top of a table: its titles, its header, and whether its rows have names."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from .cells import Notation

Row = tuple[int, list[str]]
"""A line's number and its cells."""

HEAD_ROWS = 40
_SAMPLED_COLUMNS = 500
_UNNAMED = ("", "Unnamed: 0")  # the second is an index that has been through pandas twice


class Heading:
    """Takes the first rows from `rows`, and keeps those that are `data`."""

    def __init__(self, rows: Iterator[Row], notation: Notation, header: bool | None) -> None:
        self._notation = notation
        self.data, comment = _head(rows)
        sample = [cells for _, cells in self.data[len(self.data) // 2 :]]
        lengths = Counter(map(len, sample))
        self.width = max(lengths, key=lambda length: (lengths[length], length))
        self._least = min(self.width, max(map(_extent, sample)))
        self.notices: list[str] = []
        while self._starts_with_title():
            self.notices.append(f"line {self.data.pop(0)[0]} was passed over as a title")
        self.names = None if header is False else self._take_names(comment, bool(header))
        if not self.data:
            raise ValueError(
                "the file holds a header, but no data; if it is data, pass --no-header"
            )
        self.has_row_names = self.names is not None and _names_rows(self.names[0], self.data)

    def fitted(self, row: Row) -> list[str]:
        """Exactly `width` cells. Delimiters at the end of a line may come and go, but not data."""
        line, cells = row
        if len(cells) == self.width:
            return cells
        if len(cells) < self._least or _extent(cells) > self.width:
            raise ValueError(
                f"line {line}: expected {self.width:,} cells as in other rows, not {len(cells):,}"
            )
        return cells[: self.width] + [""] * (self.width - len(cells))

    def _starts_with_title(self) -> bool:
        """Words that are too few to be the header, or that have the header further down."""
        (_, cells), *below = self.data
        if not (below and self._has_words(cells)) or _names_rows(cells[0], below):
            return False
        filled = sum(map(bool, map(str.strip, cells)))
        if 2 * filled <= self._least and not self._is_data(cells, below):
            return True
        is_table_row = self._least - 1 <= len(cells) and _extent(cells) <= self.width
        if is_table_row and filled >= self._least:
            return False
        return any(
            _extent(row) >= self._least
            and self._has_words(row)
            and self._is_header(row, below[place + 1 :])
            for place, (_, row) in enumerate(below[: len(below) // 2])
        )

    def _is_data(self, cells: list[str], below: list[Row]) -> bool:
        """Whether a row with few values could be one of those below it."""
        return len(cells) == self.width and any(
            isinstance(value, float) and not self._is_header(below[0][1], below[1:])
            for value in self._values(cells)
        )

    def _take_names(self, comment: Row | None, is_certain: bool) -> list[str] | None:
        (line, cells), *below = self.data
        if len(cells) == self._least - 1 and self._has_words(cells) and _names_rows("", below):
            cells = ["", *cells]  # R's write.table gives the row names no heading at all
        if is_certain or self._is_header(cells, below):
            self.data = below
            if not (is_certain or self._has_words(cells)):
                self.notices.append(f"the numbers on line {line} were taken as the header")
        elif comment and len(comment[1]) == self.width and self._is_header(comment[1], self.data):
            line, cells = comment  # as np.savetxt writes its header
        else:
            return None
        return [name.strip() for name in self.fitted((line, cells))]

    def _is_header(self, cells: list[str], below: list[Row]) -> bool:
        if not below:
            return self._has_words(cells)
        top = self._values(cells)
        if len(below) > 2 and _names_rows(cells[0], below) and None not in top[1 : self._least]:
            return True
        columns = zip(*(self._values(row) for _, row in below), strict=False)
        pairs = [(value, set(column) - {None}) for value, column in zip(top, columns, strict=False)]
        numbers = [(value, column) for value, column in pairs if isinstance(value, float)]
        words = [(value, column) for value, column in pairs if isinstance(value, str)]
        if _are_names([value for value, _ in numbers], [column for _, column in numbers]):
            return True
        if any(value in column for value, column in numbers):
            return False  # data, even if a word has strayed into it
        if any(isinstance(value, float) for _, column in words for value in column):
            return True
        return bool(words) and not numbers and not any(value in column for value, column in words)

    def _values(self, cells: list[str]) -> list[float | str | None]:
        """With None where a value is missing."""
        values = map(self._notation.meaning, cells[:_SAMPLED_COLUMNS])
        return [None if isinstance(v, float) and math.isnan(v) else v for v in values]

    def _has_words(self, cells: list[str]) -> bool:
        return any(isinstance(value, str) for value in self._values(cells))


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def _head(rows: Iterator[Row]) -> tuple[list[Row], Row | None]:
    """The first rows, and the last comment above them without its mark."""
    head: list[Row] = []
    comment = None
    for line, cells in rows:
        if not is_comment(cells):
            head.append((line, cells))
        elif not head:
            comment = line, [cells[0][2:], *cells[1:]]
        if len(head) == HEAD_ROWS:
            break
    if not head:
        raise ValueError("the file holds no data")
    return head, comment


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next(n for n in range(len(cells), 0, -1) if cells[n - 1].strip())


def _names_rows(name: str, rows: list[Row]) -> bool:
    """Whether the first column is unnamed, with more than the two values of a binary one."""
    values = {cells[0] for _, cells in rows} - {""}
    return name.strip() in _UNNAMED and len(values) >= min(3, len(rows))


def _are_names(numbers: list[float], columns: list[set[float | str | None]]) -> bool:
    """Numbers name the columns if they count them, or differ where the data below does not."""
    if len(numbers) < 3 or len(set(numbers)) < len(numbers):
        return False
    counts = numbers[0] in (0, 1) and all(b == a + 1 for a, b in pairwise(numbers))
    return counts or len(set().union(*columns)) <= 2
