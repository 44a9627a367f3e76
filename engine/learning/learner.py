"""What the supervised estimators share: checks of input, streams, and scores."""

import contextlib
import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ...kernels.learning.arrays import Reals
from .. import checks
from ..driver import Driver
from ..estimator import Estimator
from ..memory import frozen
from .course import Course
from .group import IN_ORDER
from .layers import Weights, scores_of
from .moments import Moments
from .plan import Past, Plan
from .samples import NO_WEIGHTS, Encoding, Samples
from .tables import Table, as_table
from .trainer import Trainer

_NO_DRIVER = contextlib.nullcontext()
_SMALL_JOB = 2**14  # values


class Learner(Estimator):
    """Subclasses are dataclasses of their parameters."""

    _encoding: Encoding | None = None
    _past = Past()
    _stream: tuple[Any, Course] | None = None  # kept between calls of partial_fit, to save time

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def _table(self, X: Any, reset: bool = False) -> Table:
        return as_table(self._validated(X, reset))

    def _column(self, y: Any, count: int) -> NDArray[Any]:
        """`y` as an array with a row for each sample."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if type(y) is not np.ndarray:
            checks.refuse_masked("y", y)
            y = (
                np.asarray(y)
                if type(y) is list
                else check_array(
                    y, dtype=None, ensure_2d=False, ensure_all_finite=False, input_name="y"
                )
            )
        if y.shape[:1] != (count,):
            raise ValueError(f"X has {count:,} samples, but y has the inconsistent shape {y.shape}")
        return np.asarray(y)

    def _weights(self) -> Weights:
        """Those in `coef_` and `intercept_`, which a user may have set."""
        width = self._encoding.width if self._encoding else self.n_features_in_
        return checked_weights(self.coef_, self.intercept_, width)

    def _keep(self, weights: Weights) -> None:
        self.coef_, self.intercept_ = weights

    def _scores(self, X: Any) -> Reals:
        check_is_fitted(self)
        samples = Samples(self._table(X), encoding=self._encoding)
        with self._driver() as driver:
            return scores_of(samples, self._weights(), driver)

    def _seed(self, shuffle: object = True) -> int:
        return self._own_seed() if checks.flag("shuffle", shuffle) else IN_ORDER

    def _plan(self) -> Plan:
        raise NotImplementedError

    def _course(self, samples: Samples, plan: Plan, past: Past, threads: int) -> Course:
        trainer = Trainer(samples, plan.term, plan.goals, plan.use, threads)
        return Course(plan, trainer, past)

    def _hand_over(self, course: Course) -> None:
        course.weights, outputs = self._weights(), course.trainer.outputs
        if len(course.weights.coef) != outputs:
            raise ValueError(f"coef_ must have {outputs} rows, not {len(course.weights.coef)}")

    def _take_back(self, course: Course) -> None:
        self._keep(course.weights)
        self._past, self.t_ = course.past, course.past.steps
        self.n_iter_, self.loss_curve_ = len(course.history), course.history

    def _begin(self, samples: Samples, plan: Plan, driver: Driver) -> Course:
        require_weight(samples.total_weight)
        self._stream, course = None, self._course(samples, plan, self._past, driver.threads)
        self._hand_over(course)
        course.begin(samples, driver)
        return course

    def _carry_on(self, samples: Samples, in_order: bool = False) -> None:
        """One more pass. On failure nothing has changed."""
        if not samples.total_weight:
            return
        stream, self._stream = self._stream, None
        small = samples.count * samples.row_size < _SMALL_JOB and not samples.encoding
        key = (
            small,
            samples.stored,
            samples.sparse,
            *map(self.__dict__.get, self.__dataclass_fields__),
        )
        with _NO_DRIVER if small else self._driver() as driver:
            if stream and all(map(operator.is_, key, stream[0])):
                course = stream[1]
            else:
                plan = self._plan()._replace(seed=IN_ORDER) if in_order else self._plan()
                course = self._course(samples, plan, self._past, driver.threads if driver else 1)
            self._hand_over(course)
            course.begin(samples, driver)
            course.carry_on()
        course.release()
        self._take_back(course)
        self._stream = key, course

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_stream", None)
        state.pop("_encoding", None)
        if "_past" in state:
            moments = self._past.moments
            state["_past"] = self._past._asdict() | {"moments": moments and moments._asdict()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_past" in state:
            moments = state["_past"]["moments"]
            self._past = Past(**state["_past"] | {"moments": moments and Moments(**moments)})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def checked_weights(coef: ArrayLike, intercept: ArrayLike, width: int) -> Weights:
    coef, intercept = np.asarray(coef, float, "C"), np.asarray(intercept, float).ravel()
    weights = Weights(coef[None] if coef.ndim == 1 else coef, intercept)
    if weights.coef.shape != (len(intercept), width):
        raise ValueError(
            f"weights of shape {coef.shape} do not suit {len(intercept)} outputs of {width} inputs"
        )
    return weights


def sample_weights(given: ArrayLike | None, count: int) -> Reals:
    if given is None:
        return NO_WEIGHTS
    weights = checks.finite_array("sample_weight", given)
    if weights.shape not in [(), (count,)]:
        raise ValueError(f"sample_weight must have the shape ({count},), not {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"sample_weight cannot be negative, but holds {weights.min()}")
    return frozen(np.broadcast_to(weights, count))


def require_weight(total: float) -> None:
    if not total:
        raise ValueError("every sample has a weight of zero, and at least one must not")


def warn(message: str) -> None:
    """From a public method, and after the estimator has its result."""
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
