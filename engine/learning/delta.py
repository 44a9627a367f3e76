"""Function approximation by the delta rule."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import SQUARED
from .. import checks
from .course import Course
from .learner import warn
from .least_squares import least_squares
from .objective import Loss, Objective
from .plan import Past, Plan
from .regressor import Regressor
from .samples import Samples


@dataclass(repr=False, eq=False)
class DeltaRegressor(Regressor):
    """The delta rule (LMS): `coef += learning_rate * (y - prediction) * x`, sample by sample.

    Numbers for `learning_rate` and `epochs` are followed to the letter. The defaults standardise
    the inputs and lower the rate, and end at least squares as far as the samples determine it.
    `basis` is a transformer, applied to a few rows at a time. `l2` adds `l2 / 2 * |coef|^2` to half
    the mean squared error. With `history`, `errors_` holds each error of the last call.
    """

    __module__ = "glauber"

    learning_rate: float | str = "auto"
    epochs: int | str = "auto"
    shuffle: bool = True
    fit_intercept: bool = True
    basis: Any = None
    _: KW_ONLY
    l2: float = 0.0
    history: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn afresh, from `coef_init` or from zero."""
        with self._all_or_nothing(), self._driver() as driver:
            epochs = checks.unless_auto(checks.integer, "epochs", self.epochs, 1, 10**9)
            samples = self._samples(X, y, sample_weight, reset=True)
            plan = self._plan()
            if coef_init is not None:
                self.coef_ = _shaped("coef_init", coef_init, self.coef_.shape)
                loss = Loss(samples.thinned(4096), SQUARED, plan.goals, driver)
                self._past = Past(yardstick=loss(self._weights())[0].sum())
            else:
                self._start_at_mean(samples, plan)
            course = self._begin(samples, plan, driver)
            checked = epochs is None and plan.rate is None
            course.for_epochs(course.first_epochs() if checked else epochs)
            if checked:
                loss = Loss(samples, SQUARED, plan.goals, driver)
                objective = Objective(loss, course.past.moments, plan.units(samples))
                point = least_squares(
                    objective, objective.point_of(course.weights), wary=not plan.l2
                )
                course.weights = objective.weights_at(point)
            self._take_back(course)
        if not course.settled:
            warn(
                f"the error was still falling after {self.n_iter_:,} epochs: "
                "give more, or use learning_rate='auto'"
            )
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Go on from the present weights with one pass over these samples, in their order."""
        if self.__sklearn_is_fitted__():
            samples = self._samples(X, y, sample_weight, reset=False)
            self._carry_on(samples, in_order=True)
            return self
        with self._all_or_nothing():
            samples = self._samples(X, y, sample_weight, reset=True)
            self._start_at_mean(samples, self._plan())
            self._carry_on(samples, in_order=True)
        return self

    def _plan(self) -> Plan:
        checks.flag("history", self.history)
        return Plan(
            SQUARED,
            np.arange(np.size(self.intercept_)),
            checks.flag("fit_intercept", self.fit_intercept),
            checks.unless_auto(checks.positive, "learning_rate", self.learning_rate),
            self._seed(self.shuffle),
            checks.positive("l2", self.l2, or_zero=True),
        )

    def _start_at_mean(self, samples: Samples, plan: Plan) -> None:
        """Or a large mean would first be blamed on the inputs."""
        if plan.rate is None and plan.intercept and samples.total_weight:
            values, _, weights = Samples(samples.X, samples.targets).thinned(1024).targets
            with np.errstate(all="ignore"):
                self.intercept_ = np.average(values, 0, weights if len(weights) else None).astype(
                    float
                )

    def _hand_over(self, course: Course) -> None:
        super()._hand_over(course)
        course.errors = [] if self.history else None

    def _take_back(self, course: Course) -> None:
        super()._take_back(course)
        if course.errors is None:
            self.__dict__.pop("errors_", None)
        else:
            self.errors_ = np.concatenate(course.errors).reshape(-1, *self.coef_.shape[:-1])


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Reals:
    array = checks.finite_array(name, values)
    if array.squeeze().shape != tuple(size for size in shape if size > 1):
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    return array.reshape(shape).copy()
