"""Function approximation by the delta rule and by the Hebbian rule."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ...kernels.learning.arrays import Reals, Targets
from ...kernels.learning.rules import SQUARED
from .. import checks, memory
from .bases import encoding_of, fitted_basis
from .course import Course, Past, Plan
from .layers import Weights
from .learner import Learner, sample_weights, warn
from .moments import Units
from .objective import Loss, Objective
from .samples import NO_LABELS, Samples, frozen, too_large
from .solvers import least_squares


class _Regressor(RegressorMixin, MultiOutputMixin, Learner):
    def predict(self, X: ArrayLike) -> Reals:
        """In float64, and flat if `y` was."""
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores

    def _samples(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Samples:
        """With `reset`, the weights start again from zero."""
        X = self._table(X, reset)
        y = self._column(y, X.shape[0])
        if y.dtype != np.float64 and y.dtype != np.float32:
            y = checks.numeric_array("y", y.astype(float) if y.dtype == object else y).astype(float)
        values = frozen(y[:, None] if y.ndim == 1 else y)
        if reset:
            self._start(X, y)
        elif values.shape[1:] != (np.size(self.intercept_),):
            raise ValueError(
                f"y has the shape {y.shape}, but there are {np.size(self.intercept_)} outputs"
            )
        weights = sample_weights(sample_weight, len(y))
        return Samples(X, Targets(values, NO_LABELS, weights), self._encoding)

    def _start(self, X: Any, y: Reals) -> None:
        if y.ndim > 2 or y.size == 0:
            raise ValueError(
                f"y must have one number, or one row, for each sample, but has the shape {y.shape}"
            )
        self._stream, self._past, self._encoding, self.basis_, width = (
            None,
            Past(),
            None,
            None,
            X.shape[1],
        )
        if self.basis is not None:
            self.basis_, width = fitted_basis(self.basis, X)
            self._encoding = encoding_of(self.basis_, width)
        self.coef_ = Weights.zeros(y[0].size, width).coef.reshape(*y.shape[1:], width)
        self.intercept_ = np.zeros(y.shape[1:])

    def _keep(self, weights: Weights) -> None:
        flat = self.coef_.ndim == 1
        self.coef_, self.intercept_ = (weights.coef[0], weights.intercept[0]) if flat else weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("basis_") is not None:
            self._encoding = encoding_of(self.basis_, np.shape(self.coef_)[-1])


@dataclass(repr=False, eq=False)
class DeltaRegressor(_Regressor):
    """The delta rule (LMS): `coef += learning_rate * (y - prediction) * x`, sample by sample.

    Numbers for `learning_rate` and `epochs` are followed to the letter. The defaults standardise
    the inputs and lower the rate, and end at the least-squares fit or within its noise. `basis` is
    a transformer, applied to a few rows at a time. `l2` adds `l2 / 2 * |coef|^2` to half the mean
    squared error. With `history`, `errors_` holds each error of the last call, before its update.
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
            epochs, settled = (
                checks.unless_auto(checks.integer, "epochs", self.epochs, 1, 10**9),
                True,
            )
            samples = self._samples(X, y, sample_weight, reset=True)
            plan = self._plan()
            if coef_init is not None:
                self.coef_ = _shaped("coef_init", coef_init, self.coef_.shape)
                loss = Loss(samples.thinned(4096), SQUARED, plan.goals, driver)
                self._past = Past(yardstick=loss(self._weights())[0].sum())
            else:
                self._start_at_mean(samples, plan)
            course = self._begin(samples, plan, driver)
            if epochs is None and plan.rate is not None:
                settled = course.until_settled()
            else:
                course.train(epochs or 2 * course.first_epochs())
            if epochs is None and plan.rate is None:
                objective = Objective(
                    Loss(samples, SQUARED, plan.goals, driver), course.moments, plan.units(samples)
                )
                start = objective.point_of(course.weights)
                course.weights = objective.weights_at(
                    least_squares(objective, start, keep_if_close=True)
                )
            self.n_iter_, self.loss_curve_ = len(course.history), course.history
            self._take_back(course)
        if not settled:
            warn(
                f"the error was still falling after {self.n_iter_:,} epochs: give more, or use learning_rate='auto'"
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
        if plan.rate is None and plan.intercept:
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


@dataclass(repr=False, eq=False)
class HebbRegressor(_Regressor):
    """The supervised Hebbian rule: `coef = mean(y * x) / (alpha + l2)`, with no intercept.

    It is optimal only where the features are uncorrelated and of equal power. With "auto", each
    output gets the `alpha_` that makes its training error least.
    """

    __module__ = "glauber"

    alpha: float | str = "auto"
    basis: Any = None
    _: KW_ONLY
    l2: float = 0.0
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn afresh."""
        return self._learn(X, y, sample_weight, reset=True, streaming=False)

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add these samples to the means. With "auto", it keeps a table of features x features."""
        return self._learn(X, y, sample_weight, not self.__sklearn_is_fitted__(), streaming=True)

    def _learn(self, X: Any, y: Any, sample_weight: Any, reset: bool, streaming: bool) -> Self:
        with (
            self._all_or_nothing(),
            self._driver() as driver,
            np.errstate(over="ignore", invalid="ignore"),
        ):
            alpha = checks.unless_auto(checks.positive, "alpha", self.alpha)
            l2 = checks.positive("l2", self.l2, or_zero=True)
            samples = self._samples(X, y, sample_weight, reset)
            outputs, weight = np.size(self.intercept_), samples.total_weight
            if reset:
                # Sums over all samples: of weights, of y x, of x x' where a stream has needed
                # that, and for the other samples, of the power that each output's alpha stands for.
                self._total, self._products, self._squares, self._power = 0.0, 0.0, None, 0.0
            goals, blank = np.arange(outputs), Weights.zeros(outputs, samples.width)
            loss = Loss(samples, SQUARED, goals, driver)
            self._total += weight
            self._products = self._products + weight * loss(blank)[1].coef
            lengths = np.linalg.norm(self._products, axis=1, keepdims=True)
            directions = self._products / np.where(lengths > 0, lengths, 1)
            if alpha is not None:
                self._power = self._power + weight * np.full(outputs, alpha)
            elif streaming:
                memory.require(
                    24 * samples.width**2, "alpha='auto' on a stream", "give alpha a number"
                )
                squares = weight * Objective(loss, None, Units(False, False, 0.0)).curvature(
                    samples
                )
                self._squares = squares if self._squares is None else self._squares + squares
            else:
                silent = Loss(samples.aiming_at_zero(), SQUARED, 0 * goals, driver)
                self._power = 2 * weight * silent(blank._replace(coef=directions))[0]
            power = (
                self._power
                if self._squares is None
                else self._power + ((directions @ self._squares) * directions).sum(axis=1)
            )
            alphas = (
                np.full(outputs, alpha) if alpha else np.where(power > 0, power / self._total, 1.0)
            )
            coef = self._products / (self._total * (alphas + l2)[:, None])
            if not np.isfinite(power + lengths[:, 0]).all():
                raise too_large(samples)
            self._keep(blank._replace(coef=coef))
            self.alpha_ = alphas[0] if self.coef_.ndim == 1 else alphas
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
