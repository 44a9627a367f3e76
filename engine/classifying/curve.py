"""`LearningCurve`: what `classify` found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...kernels.learning.arrays import Reals
from .classifier import Classifier
from .items import Label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class LearningCurve:
    """The error on unseen items against the number trained on.

    Attributes:
        sizes: The training sizes.
        errors: For each classifier, its error in each split: (repeats, sizes).
        chance: The error of always answering with the commonest class of the training set.
        n_samples: The items that were read from the data, not counting a separate `test`.
        n_test: The items that each error is measured on.
        skipped: For each file that could not be used, the reason.
        duplicates: How many items repeat an earlier one.
        conflicts: For each item that is filed under several labels, its copies and their labels.
    """

    name: str
    sizes: list[int]
    errors: dict[str, Reals]
    chance: float
    classes: list[Label]
    n_samples: int
    n_test: int
    fixed_test: bool
    skipped: dict[str, str]
    duplicates: int
    conflicts: list[dict[str, Label]]
    seed: int
    _train: Callable[[str], Classifier]

    def __repr__(self) -> str:
        errors = ", ".join(f"{kind} {error:.3f}" for kind, error in self.error.items())
        return f"<errors after {self.sizes[-1]:,} samples: {errors}, chance {self.chance:.3f}>"

    @property
    def error(self) -> dict[str, float]:
        """Each classifier's mean error at the largest size."""
        return {kind: float(means[-1]) for kind, means in self.means.items()}

    @property
    def means(self) -> dict[str, Reals]:
        return {kind: errors.mean(axis=0) for kind, errors in self.errors.items()}

    @property
    def spreads(self) -> dict[str, Reals]:
        """The standard deviation of one split's error, at each size.

        Splits that share a test set cannot show its own luck, so its binomial variance is added.
        """
        spreads = {}
        for kind, errors in self.errors.items():
            mean, is_single = errors.mean(axis=0), len(errors) == 1
            luck = mean * (1 - mean) / self.n_test * (self.fixed_test or is_single)
            spreads[kind] = np.sqrt(errors.var(axis=0, ddof=int(not is_single)) + luck)
        return spreads

    @property
    def best_kind(self) -> str:
        return min(self.error, key=self.error.__getitem__)

    @cached_property
    def best(self) -> Classifier:
        """The classifier with the least `error`, trained on all items but a fixed test set."""
        return self._train(self.best_kind)

    def plot(self) -> "Figure":
        """Draw the curves with their bands, and the chance level, in a new pyplot figure."""
        from matplotlib import pyplot

        from .figure import draw_curve

        return draw_curve(self, pyplot.figure())
