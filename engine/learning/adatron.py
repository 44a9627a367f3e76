"""The Adatron."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.learning.arrays import Reals
from .. import checks
from ..driver import Driver, Job
from .classifier import LinearScores
from .layers import Weights
from .learner import warn
from .margins import Separator, least_margins, not_separated
from .moments import moments_of
from .samples import Samples
from .widest import adatron, widest_exactly


@dataclass(repr=False, eq=False, kw_only=True)
class Adatron(LinearScores):
    """The separating plane of widest margin, as a hard-margin support vector machine finds it.

    The nearest samples score +1 or -1, and `margin_` is their distance from the plane. Inputs are
    not rescaled, since that would change the margin. Where no plane separates the classes it warns,
    sets `converged_` to False, and keeps the plane that falls least short.
    """

    __module__ = "glauber"

    tol: float = 1e-4
    fit_intercept: bool = True
    random_state: Any = 0
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn afresh."""
        with self._all_or_nothing(), self._driver() as driver:
            tol, seed = checks.positive("tol", self.tol), self._seed()
            intercept = checks.flag("fit_intercept", self.fit_intercept)
            samples = self._samples(X, y)
            moments, reached = moments_of(samples, driver), True
            separator, goals = Separator(samples, moments, intercept, driver), self._goals
            planes = [separator(goal) for goal in goals]
            widths = [
                _width(samples, [goal], plane, driver)[0]
                for goal, plane in zip(goals, planes, strict=True)
            ]
            separable, results = [k for k, width in enumerate(widths) if width > 0], {}

            def widen(k: int) -> Job:
                results[k] = yield from adatron(samples, goals[k], moments, intercept, tol, seed)

            driver.begin("learning", None, "samples")
            driver.finish(map(widen, separable), min(driver.threads, len(separable)))
            self.n_iter_ = 0
            for k, (found, epochs, done) in results.items():
                if not done and (
                    exact := widest_exactly(samples, goals[k], planes[k], intercept, tol, driver)
                ):
                    found, done = exact, True
                if done or _width(samples, [goals[k]], found, driver)[0] > widths[k]:
                    planes[k] = found
                self.n_iter_, reached = max(self.n_iter_, epochs), reached and done
            weights = Weights(*map(np.concatenate, zip(*planes, strict=True)))
            self._keep(weights)
            self.margin_ = _width(samples, self._goals, weights, driver)
            failed = np.flatnonzero(self.margin_ <= 0).tolist()
            self.converged_ = reached and not failed
        if failed:
            warn(not_separated("the Adatron", self.classes_, failed))
        elif not reached:
            warn(
                "the Adatron separated the classes, but did not converge to the widest margin: "
                "standardising the inputs helps"
            )
        return self


def _width(samples: Samples, goals: Any, weights: Weights, driver: Driver) -> Reals:
    lengths = np.linalg.norm(weights.coef, axis=1)
    return least_margins(samples, goals, weights, driver) / np.where(lengths > 0, lengths, 1)
