"""A table of data, whatever file it came from."""

import math
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Table:
    """Rows and columns as they lie in the file.

    Attributes:
        numbers: (rows, columns), in a type that holds them exactly. True is 1 and false is 0.
            NaN marks a cell that is missing or holds a word.
        words: For each column that holds any: its words, with None in the other cells.
        names: The header's name for each column, which may be empty. None without a header.
        row_names: The column of names that R and pandas write before the data.
        lines: Where each row is in a text file or a sheet, from 1.
        places: Where each column is in the file, from 1. None if they are simply 1, 2, 3...
        truths: The columns in which a cell says true or false.
        beside: The archive's other arrays that are vectors, such as labels.
        notices: What the reader guessed, for the user to check.
    """

    numbers: NDArray[Any]
    words: dict[int, NDArray[np.object_]] = field(default_factory=dict)
    names: list[str] | None = None
    row_names: list[str] | None = None
    lines: NDArray[np.int64] | None = None
    places: list[int] | None = None
    truths: frozenset[int] = frozenset()
    beside: dict[str, NDArray[Any]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    def name(self, column: int) -> str:
        """A column's own name, or else its place in the file."""
        return (self.names and self.names[column]) or str(self._place(column))

    def find(self, name: str) -> int:
        """The column that a user means by a name, or by a place in the file: -1 is the last."""
        columns = range(self.numbers.shape[1])
        names = [self.name(column) for column in columns]
        places = [str(self._place(column)) for column in columns]
        for known in (names, places, [str(column - len(columns)) for column in columns]):
            if name in known:
                return known.index(name)
        raise ValueError(f"there is no column {name!r}; the columns are {listed(names)}")

    def describe(self, row: int, column: int) -> str:
        """Where a cell is and what it holds, for a message."""
        name = self.name(column)
        title = repr(name) if self.names and self.names[column] else name
        word = self.words[column][row] if column in self.words else None
        value = str(self.numbers[row, column]).removesuffix(".0") if word is None else word
        preposition = "in" if self.lines is None else "on"
        return f"column {title} has the value {value[:40]!r} {preposition} {self.where(row)}"

    def where(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def texts(self, column: int) -> list[str | None]:
        """Each cell as text, with one spelling for each number and word. None is missing."""
        values, which = np.unique(self.numbers[:, column], return_inverse=True)
        known = {0: "false", 1: "true"} if column in self.truths else {}
        spelt = [
            None if math.isnan(value) else known.get(value, str(value).removesuffix(".0"))
            for value in (values + 0).tolist()
        ]
        texts = np.array(spelt, object)[which]
        if column in self.words:
            is_word = self.words[column].astype(bool)
            texts[is_word] = list(map(composed, self.words[column][is_word]))
        return list(texts)

    def without(self, columns: Collection[int]) -> "Table":
        if not columns:
            return self
        kept = sorted(set(range(self.numbers.shape[1])).difference(columns))
        return replace(
            self,
            numbers=self.numbers.take(kept, axis=1),
            words={new: self.words[old] for new, old in enumerate(kept) if old in self.words},
            names=self.names and [self.names[column] for column in kept],
            places=[self._place(column) for column in kept],
            truths=frozenset(new for new, old in enumerate(kept) if old in self.truths),
        )

    def _place(self, column: int) -> int:
        return column + 1 if self.places is None else self.places[column]


def composed(text: str) -> str:
    """macOS writes an accent apart from its letter, and Windows joins the two."""
    return unicodedata.normalize("NFC", text)


def listed(names: Collection[str], most: int = 20) -> str:
    return ", ".join([*map(repr, list(names)[:most]), *["..."] * (len(names) > most)])


def chosen(kind: str, names: Collection[str], key: str | None) -> str:
    """The array or sheet that `key` names, or else the only one."""
    if not names:
        raise ValueError(f"the file holds no {kind} of data")
    if key is None and len(names) > 1:
        raise ValueError(f"choose one {kind} with --key: the file has {listed(names)}")
    if key is not None and key not in names:
        raise ValueError(f"--key {key}: there is no such {kind}; the file has {listed(names)}")
    return next(iter(names)) if key is None else key
