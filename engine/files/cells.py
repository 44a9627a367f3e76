"""What the text of a cell means: a number, a missing value or a word."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_MISSING = ("", "na", "n/a", "#n/a", "<na>", "null", "?")
_TRUTHS = {"true": 1.0, "false": 0.0}
_KNOWN = _TRUTHS | dict.fromkeys(_MISSING, math.nan)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers."""

    decimal_comma: bool = False

    @classmethod
    def of(cls, cells: Iterable[str], delimiter: str) -> "Notation":
        """1,234 is ambiguous, so it stays a word unless the rest of the file settles it."""
        decimals = [found for cell in set(cells) if (found := _DECIMAL.fullmatch(cell.strip()))]
        if any(found[1] == "," and not _THOUSANDS.fullmatch(found[0]) for found in decimals):
            return cls(decimal_comma=True)
        return cls(delimiter == ";" and all(found[1] == "," for found in decimals))

    def measurements(self, cells: Sequence[str]) -> NDArray[np.float64] | None:
        """A column of plain decimals, far faster than by `meaning`. None for any other."""
        text = "\0".join(cells)
        if "_" in text or (self.decimal_comma and "." in text):
            return None
        plain = text.replace(",", ".").split("\0") if self.decimal_comma else cells
        try:
            return np.array(plain, np.float64) if len(plain) == len(cells) else None
        except ValueError:
            return None

    def meaning(self, cell: str) -> float | str:
        """A number, NaN for a missing value, or else the word."""
        word = cell.strip()
        text = word.lower().replace("\N{MINUS SIGN}", "-")
        if text in _KNOWN:
            return _KNOWN[text]
        if "_" in text or (self.decimal_comma and "." in text and _THOUSANDS.fullmatch(text)):
            return word
        try:
            return float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            return word


class Block(NamedTuple):
    """Some rows of a table. `words` has a column for each of `wordy`."""

    numbers: NDArray[Any]
    wordy: NDArray[np.intp]
    words: NDArray[np.object_]
    has_truths: NDArray[np.bool_]


def parse_block(rows: list[list[str]], notation: Notation) -> Block:
    decimals = [at for at, cell in enumerate(rows[0]) if _DECIMAL.fullmatch(cell)]
    if not decimals:
        return _parse_repeating(rows, notation)
    columns = list(zip(*rows, strict=True))
    numbers, has_truths = np.empty((len(rows), len(columns))), np.zeros(len(columns), bool)
    is_left = np.ones(len(columns), bool)
    for at in decimals:
        if (values := notation.measurements(columns[at])) is not None:
            numbers[:, at], is_left[at] = values, False
    left = np.flatnonzero(is_left)
    rest = _parse_repeating(
        list(zip(*(columns[at] for at in left), strict=True)) or [()] * len(rows), notation
    )
    numbers[:, left], has_truths[left] = rest.numbers, rest.has_truths
    return Block(_narrowed(numbers), left[rest.wordy], rest.words, has_truths)


def _parse_repeating(rows: Sequence[Sequence[str]], notation: Notation) -> Block:
    """Each distinct text is read once, so that binary data costs one look-up a cell."""
    distinct: defaultdict[str, int] = defaultdict(count().__next__)
    cells = map(distinct.__getitem__, chain.from_iterable(rows))
    codes = np.fromiter(cells, np.intp, len(rows) * len(rows[0])).reshape(len(rows), len(rows[0]))
    meanings = np.array(list(map(notation.meaning, distinct)), object)
    is_word = np.array([isinstance(meaning, str) for meaning in meanings], bool)
    numbers = _narrowed(np.where(is_word, np.nan, meanings).astype(np.float64))
    wordy = np.flatnonzero(is_word[codes].any(axis=0))
    texts, is_truth = list(distinct), (numbers == 0) | (numbers == 1)
    is_truth[is_truth] = [texts[at].strip().lower() in _TRUTHS for at in np.flatnonzero(is_truth)]
    has_truths = is_truth[codes].any(axis=0) if is_truth.any() else np.zeros(len(rows[0]), bool)
    meanings[~is_word] = None
    return Block(numbers[codes], wordy, meanings[codes[:, wordy]], has_truths)


def joined(blocks: list[Block]) -> tuple[NDArray[Any], dict[int, NDArray[np.object_]]]:
    """The numbers and the words of a `Table`."""
    numbers = np.concatenate([block.numbers for block in blocks])
    wordy = np.unique(np.concatenate([block.wordy for block in blocks]))
    words, start = np.empty((len(numbers), len(wordy)), object), 0
    for block in blocks:
        words[start : start + len(block.words), wordy.searchsorted(block.wordy)] = block.words
        start += len(block.words)
    return numbers, dict(zip(wordy.tolist(), words.T, strict=True))


def _narrowed(numbers: NDArray[np.float64]) -> NDArray[Any]:
    """Small whole numbers in a small type."""
    known = numbers[~np.isnan(numbers)]
    if (known == known.round()).all() and (np.abs(known) < 2**24).all():
        is_byte = len(known) == len(numbers) and (np.abs(known) < 2**7).all()
        return numbers.astype(np.int8 if is_byte else np.float32)
    return numbers
