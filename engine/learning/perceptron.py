"""The perceptron."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.learning.rules import PERCEPTRON
from .. import checks
from ..driver import Driver
from .classifier import LinearScores, StreamingClassifier
from .course import Course
from .layers import Weights
from .learner import warn
from .margins import Separator, least_margins, not_separated
from .plan import Plan
from .samples import Samples


@dataclass(repr=False, eq=False)
class Perceptron(LinearScores, StreamingClassifier):
    """`coef += eta0 * y * x` for each sample whose `y * score` is at most `margin`.

    It stops when an epoch needs no update, and otherwise warns and sets `converged_` to False. By
    default the inputs are standardised, and batch steps take over if the rule is slow. A number as
    `eta0` gives the textbook rule on raw inputs.
    """

    __module__ = "glauber"

    margin: float = 0.0
    _: KW_ONLY
    eta0: float | str = "auto"
    max_iter: int | str = "auto"
    tol: float | None = None
    penalty: str | None = None
    alpha: float = 1e-4
    shuffle: bool = True
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
    warm_start: bool = False
    verbose: int = 0
    random_state: Any = 0
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn afresh. `loss_curve_` gets the share of samples that each epoch updated on."""
        with self._all_or_nothing(), self._driver() as driver:
            most = checks.unless_auto(checks.integer, "max_iter", self.max_iter, 1, 10**9)
            tol = None if self.tol is None else checks.real("tol", self.tol)
            samples = self._samples(X, y, reset=self._starts_afresh())
            plan = self._plan()
            course = self._begin(samples, plan, driver)
            budget, patience = most or course.most_epochs(), min(16 * course.first_epochs(), 256)
            helped = plan.rate is None and not plan.l2 and budget > patience
            failed = restless = _until_clean(
                course, patience if helped else budget, None if helped else tol
            )
            if helped or not restless:
                failed = self._short_of_margin(samples, course.weights, driver)
            if helped and failed:
                _separate(failed, samples, course, driver)
                failed = self._short_of_margin(samples, course.weights, driver)
            self._take_back(course)
            self.converged_ = not failed
        if failed:
            cause = "" if helped else f"either {self.n_iter_:,} epochs were too few, or "
            warn(not_separated("the perceptron", self.classes_, failed, cause))
        return self

    def _plan(self) -> Plan:
        if self.penalty not in (None, "l2"):
            raise ValueError(f"penalty must be None or 'l2', not {self.penalty!r}")
        return Plan(
            PERCEPTRON,
            self._goals,
            checks.flag("fit_intercept", self.fit_intercept),
            checks.unless_auto(checks.positive, "eta0", self.eta0),
            self._seed(self.shuffle),
            checks.positive("alpha", self.alpha, or_zero=True) if self.penalty else 0.0,
            margin=checks.positive("margin", self.margin, or_zero=True),
        )

    def _short_of_margin(self, samples: Samples, weights: Weights, driver: Driver) -> list[int]:
        """The outputs that some sample would still update, judged as `predict` would score it."""
        least = least_margins(samples, self._goals, weights, driver)
        return np.flatnonzero(least <= self.margin).tolist()


def _until_clean(course: Course, budget: int, tol: float | None) -> list[int]:
    """Train, and give the outputs that the last epoch updated.

    Epochs after a clean one change nothing, so they can be run in batches.
    """
    epochs, history, share = 1, course.history, math.inf
    while len(history) < budget:
        updates = course.train(min(epochs, budget - len(history)), 1.0, 1.0)[-1]
        if not updates.any():
            del history[len(history) if course.plan.l2 else history.index(0) + 1 :]
            break
        before, share = share, float(np.mean(history[-epochs:]))
        if tol is not None and epochs >= 8 and before - share < max(tol, 0.1 * share):
            break
        epochs = min(2 * epochs, 1024)
    return np.flatnonzero(updates).tolist()


def _separate(outputs: list[int], samples: Samples, course: Course, driver: Driver) -> None:
    plan, (coef, intercept) = course.plan, course.weights
    assert course.past.moments is not None
    separator = Separator(samples, course.past.moments, plan.intercept, driver)
    for k in outputs:
        found, factor = separator(plan.goals[k]), max(1.0, 2 * plan.margin)
        coef[k], intercept[k] = factor * found.coef[0], factor * found.intercept[0]
