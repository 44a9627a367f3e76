"""What there is to classify, as rows of features, whether from images, a table or arrays."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..driver import Driver
from ..files.features import Column, columns_of, features_of, matched
from ..files.folders import Listing, images_under, is_clutter, is_image, passed_over, read_layout
from ..files.images import read_images
from ..files.labels import are_classes, labels_of
from ..files.read_table import naming, read_table
from ..files.table import Table, composed, listed

Label: TypeAlias = str | int | float
Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Path | tuple[ArrayLike, ArrayLike]

Coding: TypeAlias = int | list[Column]
"""How a file becomes features: the side of the images, or the role of each column."""


@dataclass(frozen=True, eq=False)
class Items:
    """`labels` is empty for new items. `name(row)` is a file, or a place in one.

    `given` has the caller's own value for each label that came from an array.
    """

    features: NDArray[Any]
    labels: list[str]
    name: Callable[[int], str]
    coding: Coding
    given: dict[str, Label] = field(default_factory=dict)


@dataclass(eq=False)
class Reader:
    """Tells `notify` of all that it guesses or leaves out. `skipped` has each file's reason."""

    driver: Driver
    notify: Callable[[str], object]
    key: str | None = None
    header: bool | None = None
    skipped: dict[str, str] = field(default_factory=dict)

    def labelled(
        self, data: Data, test: Data | None, size: int, target: str | None, exclude: Iterable[str]
    ) -> tuple[Items, Items | None]:
        """The items to train on, and any fixed test set."""
        if test is not None and _is_folder(test) != _is_folder(data):
            _check_exist(data, test)
            raise ValueError("the data and the test set must both be folders of images, or tables")
        if isinstance(data, tuple) or not _is_folder(data):
            return self._tables(data, test, target, exclude)
        if target is not None or exclude or self.key is not None:
            raise ValueError(f"{data} is a folder: --target, --exclude and --key are for tables")
        pool, fixed = self._layout(data)
        if test is not None and not isinstance(test, tuple):
            if fixed is not None:
                self.notify(f"{data}: its own test set was passed over for {test}")
            fixed = next(filter(None, reversed(self._layout(test))))
        return self._images(pool, size), fixed and self._images(fixed, size)

    def unlabelled(self, data: Any, coding: Coding, classes: list[Label]) -> Items:
        if not isinstance(coding, int):
            if _is_folder(data):
                raise ValueError(f"{data} is a folder, but this classifier was trained on a table")
            if isinstance(data, list) and any(isinstance(each, os.PathLike) for each in data):
                raise ValueError("this classifier takes one table at a time")
            source, table = self._table(data)
            with naming(source):
                features = features_of(table, coding, matched(table, coding, classes))
            return Items(features, [], lambda row: _row_name(table, row), coding)
        paths, others, notices = list[str](), list[str](), list[str]()
        for path in [data] if isinstance(data, str | os.PathLike) else data:
            if not isinstance(path, str | os.PathLike):
                raise TypeError("this classifier was trained on images: give files or folders")
            if os.path.isdir(path := os.fspath(path)):
                paths += images_under(path, notices)
            else:
                _check_exist(path)
                (paths if is_image(path) else others).append(path)
        if not paths:
            fault = f"{others[0]} is not an image" if others else "no file was given"
            raise ValueError(f"{fault}, but this classifier takes images")
        # The shell's * brings along whatever else lies among the images.
        if others := [path for path in others if not is_clutter(os.path.basename(path))]:
            notices.append(passed_over(others))
        self._tell(notices)
        return replace(self._images(Listing(dict.fromkeys(paths, ""), []), coding), labels=[])

    def _layout(self, folder: Path) -> tuple[Listing, Listing | None]:
        listings = read_layout(os.fspath(folder), notices := list[str]())
        self._tell(notices)
        return listings

    def _images(self, listing: Listing, size: int) -> Items:
        pixels, faults = read_images(list(listing.labels), size, self.driver)
        self.driver.begin("", None, "")  # so that no bar is in the way of the notices
        faults |= dict.fromkeys(listing.strays, "neither its folder nor its name gives it a label")
        self._tell(f"skipped {path}: {reason}" for path, reason in faults.items())
        self.skipped |= faults
        if not (paths := [path for path in listing.labels if path not in faults]):
            raise ValueError(f"none of the {len(listing.labels):,} images could be read")
        labels = [composed(listing.labels[path]) for path in paths]
        return Items(pixels, labels, paths.__getitem__, size)

    def _tables(
        self, data: Data, test: Data | None, target: str | None, exclude: Iterable[str]
    ) -> tuple[Items, Items | None]:
        (source, table), notices = self._table(data), list[str]()
        first_words = [words[0] for words in table.words.values()]
        if target and target in first_words and table.names is None and self.header is None:
            self.header = True  # one of numbers, such as wavelengths, but for the target's name
            source, table = self._table(data)
        with naming(source):
            target = "y" if isinstance(data, tuple) else target
            target, label, texts = labels = labels_of(table, target, notices)
            if not are_classes(texts):
                raise ValueError(
                    f"the labels take {len(set(texts)):,} values in {len(texts):,} rows, so they "
                    "are not classes: name the column of classes with --target"
                )
            columns = columns_of(table, labels, set(map(table.find, exclude)), notices)
            self._tell(notices, source)
            places = {at: at for at in range(len(columns))}
            pool = self._rows(source, table, columns, places, texts)
        if isinstance(data, tuple):
            pairs = zip(texts, np.asarray(data[1]).tolist(), strict=True)
            pool.given.update((text, y) for text, y in pairs if text and isinstance(y, Label))
        if test is None:
            return pool, None
        source, table = self._table(test)
        with naming(source):
            places = matched(table, columns)
            if isinstance(test, tuple) or label is None:
                texts = labels_of(table, "y" if isinstance(test, tuple) else target, []).texts
            elif label in places:
                texts = table.texts(places[label])
            else:
                raise ValueError("a test set needs the column of labels too")
            return pool, self._rows(source, table, columns, places, texts)

    def _rows(
        self,
        source: str,
        table: Table,
        columns: list[Column],
        places: dict[int, int],
        texts: list[str | None],
    ) -> Items:
        features = features_of(table, columns, places)
        kept = [row for row, text in enumerate(texts) if text is not None]
        if not kept:
            raise ValueError("no row has a label")
        if bare := [table.where(row) for row, text in enumerate(texts) if text is None]:
            self.notify(
                f"{source}: left out {len(bare):,} rows without a label (empty, NA, null or the "
                f"like): {listed(bare, 5)}"
            )
            features = features[kept]
        labels = list(filter(None, texts))
        return Items(features, labels, lambda row: f"{source}, {table.where(kept[row])}", columns)

    def _table(self, data: Any) -> tuple[str, Table]:
        if isinstance(data, str | os.PathLike):
            if os.path.splitext(data)[1] and is_image(os.fspath(data)) and os.path.isfile(data):
                raise ValueError(f"{data} is one image, where a table or a folder belongs")
            table = read_table(data, key=self.key, header=self.header, flatten=True)
            self._tell(table.notices, source := os.fspath(data))
            return source, table
        X, y = data if isinstance(data, tuple) else (data, None)
        if (numbers := checks.numeric_array("X", X)).ndim != 2 or not numbers.size:
            raise ValueError(f"X must have the shape (samples, features), not {numbers.shape}")
        names = list(map(str, X.columns)) if hasattr(X, "columns") else None
        table = Table(numbers, names=names)
        if y is not None:
            if (y := np.asarray(y)).shape != numbers.shape[:1]:
                raise ValueError(f"X has {len(numbers):,} rows, but y has the shape {y.shape}")
            if y.dtype == object:
                y = np.array(["" if each is None or each != each else str(each) for each in y])
            table.beside["y"] = y
        return "X", table

    def _tell(self, notices: Iterable[str], source: str | None = None) -> None:
        for notice in notices:
            self.notify(f"{source}: {notice}" if source else notice)


def _is_folder(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and os.path.isdir(data)


def _check_exist(*sources: Data) -> None:
    for source in sources:
        if not isinstance(source, tuple):
            os.stat(source)


def _row_name(table: Table, row: int) -> str:
    return table.row_names[row] if table.row_names else table.where(row)
