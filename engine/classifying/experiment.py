"""The items of a comparison, checked: their classes, their copies, and any fixed test set."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..files.table import listed
from .items import Coding, Items, Label
from .splits import Indices, Rows, groups_of

LEAST_ITEMS = 6
MOST_CLASSES = 10_000
_CONFLICTS_TOLD = 10
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True, eq=False)
class Experiment:
    """No row of `pool` has a copy in `test`."""

    pool: Rows
    test: Rows | None
    classes: list[Label]
    coding: Coding
    duplicates: int
    conflicts: list[dict[str, Label]]


def experiment_of(pool: Items, test: Items | None, notify: Callable[[str], object]) -> Experiment:
    classes = _classes(pool, test, notify)
    codes = {str(label): code for code, label in enumerate(classes)}
    classes = [pool.given.get(text, classes[code]) for text, code in codes.items()]
    parts = [pool] if test is None else [pool, test]
    rows = [
        Rows(items.features, np.array([codes[label] for label in items.labels]), groups)
        for items, groups in zip(parts, groups_of(*(each.features for each in parts)), strict=True)
    ]
    groups = np.concatenate([each.groups for each in rows])
    labels = np.concatenate([each.labels for each in rows])
    if duplicates := len(groups) - int(groups.max()) - 1:
        notify(f"copies of another item, kept on its side of every split: {duplicates:,}")

    def name(row: int) -> str:
        return pool.name(row) if row < len(pool.labels) else parts[1].name(row - len(pool.labels))

    conflicts = [
        {name(row): classes[labels[row]] for row in copies} for copies in _disputed(groups, labels)
    ]
    for conflict in conflicts[:_CONFLICTS_TOLD]:
        examples = {label: name for name, label in reversed(conflict.items())}
        filings = "; ".join(f"{name} as {label!r}" for label, name in reversed(examples.items()))
        notify(f"one item is filed under {len(examples)} labels: {filings}")
    if len(conflicts) > _CONFLICTS_TOLD:
        notify(f"{len(conflicts):,} items in all are filed under several labels")
    training = rows[0] if test is None else _unseen(rows[0], rows[1], notify)
    _check_enough(training, classes, notify)
    fixed = None if test is None else rows[1]
    return Experiment(training, fixed, classes, pool.coding, duplicates, conflicts)


def _classes(pool: Items, test: Items | None, notify: Callable[[str], object]) -> list[Label]:
    """The labels in order. Those of a table are numbers if all are whole numbers."""
    texts = sorted(set(pool.labels))
    if len(texts) < 2:
        raise ValueError(f"every item has the label {texts[0]!r}, and it takes two classes")
    if len(texts) > MOST_CLASSES:
        raise ValueError(f"there are {len(texts):,} classes, and the most is {MOST_CLASSES:,}")
    if test is not None and (unknown := sorted(set(test.labels).difference(texts))):
        raise ValueError(
            f"the test set has the labels {listed(unknown, 5)}, which are not among the training "
            f"set's: {listed(texts)}"
        )
    folded = Counter(map(str.casefold, texts))
    if alike := [text for text in texts if folded[text.casefold()] > 1]:
        notify(f"these labels differ only in case, and count as different: {listed(alike)}")
    if not isinstance(pool.coding, int) and all(map(_WHOLE_NUMBER.fullmatch, texts)):
        return [*sorted(map(int, texts))]
    return [*texts]


def _disputed(groups: Indices, labels: Indices) -> list[list[int]]:
    """The rows of each group that has more than one label."""
    some_label = np.empty(groups.max() + 1, np.intp)
    some_label[groups] = labels
    members: dict[int, list[int]] = {}
    for row in np.flatnonzero(np.isin(groups, groups[labels != some_label[groups]])).tolist():
        members.setdefault(groups[row], []).append(row)
    return list(members.values())


def _unseen(pool: Rows, test: Rows, notify: Callable[[str], object]) -> Rows:
    if not (leaks := np.isin(pool.groups, test.groups)).any():
        return pool
    if leaks.all():
        raise ValueError("every training item is also in the test set, so none would be unseen")
    notify(f"training items left out, as they are also in the test set: {leaks.sum():,}")
    return pool.take(~leaks)


def _check_enough(pool: Rows, classes: list[Label], notify: Callable[[str], object]) -> None:
    if (distinct := len(np.unique(pool.groups))) < LEAST_ITEMS:
        raise ValueError(
            f"a learning curve needs at least {LEAST_ITEMS} different items to train on, and "
            f"there are {distinct}: identical ones count once"
        )
    pairs = np.unique(pool.groups * len(classes) + pool.labels)
    counts = np.bincount(pairs % len(classes), minlength=len(classes))
    if rare := [str(classes[code]) for code in np.flatnonzero(counts < 2)]:
        if len(classes) - len(rare) < 2:
            raise ValueError(
                "a learning curve needs two classes with at least 2 different items each, and "
                f"these have fewer: {listed(rare)}"
            )
        notify(f"these classes have too few different items to train and test: {listed(rare)}")
