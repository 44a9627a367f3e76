"""The small neural network."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import scipy.special
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ...kernels.learning.arrays import Reals
from ...kernels.learning.network import ACTIVATIONS
from ...kernels.learning.rules import SOFTMAX
from .. import checks, memory
from .classifier import Classifier, softmax
from .course import Course, Past, Plan
from .layers import Weights, scores_of
from .learner import checked_weights
from .network import NetworkCourse, NetworkTrainer
from .samples import Samples, too_large

_FUNCTIONS: dict[str, Any] = dict(
    zip(
        ACTIVATIONS,
        [np.positive, lambda x: np.maximum(x, 0), scipy.special.expit, np.tanh],
        strict=True,
    )
)
_ALPHA_SAMPLES = 200  # scikit-learn weighs the penalty against a batch of this many
_MOST_STARTS = 16
_STARTS_SECONDS = 0.2
_VALUES_AT_ONCE = 2**20


@dataclass(repr=False, eq=False)
class MLPClassifier(Classifier):
    """Hidden layers under a softmax, trained sample by sample by the generalised delta rule.

    By default the inputs are standardised and the rate falls, in ever longer runs until one lowers
    the loss by less than `tol`. A number as `learning_rate_init` gives the textbook rule on raw
    inputs, and `tol=None` all `max_iter` epochs. `solver` and `batch_size` have no effect.
    """

    __module__ = "glauber"

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    alpha: float = 1e-4
    learning_rate_init: float | str = "auto"
    max_iter: int | str = "auto"
    tol: float | None = 0.01
    shuffle: bool = True
    solver: str = "sgd"
    batch_size: int | str = "auto"
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn afresh. A tiny network can get stuck, so it keeps the best of several tries."""
        with self._all_or_nothing(), self._driver() as driver:
            most = checks.unless_auto(checks.integer, "max_iter", self.max_iter, 1, 10**9)
            tol = None if self.tol is None else checks.positive("tol", self.tol, or_zero=True)
            samples = self._samples(X, y)
            plan, spent, least = self._plan(), 0.0, math.inf
            for start in range(_MOST_STARTS if plan.rate is None and tol is not None else 1):
                if start:
                    self._start(samples, start)
                course = self._begin(samples, plan, driver)
                if tol is None:
                    course.train(most or course.most_epochs())
                else:
                    course.until_settled(most, tol)
                if course.history[-1] < least:
                    best, least = course, course.history[-1]
                spent += course.past.steps * course.trainer.seconds(samples)
                if least < 0.05 or spent * (1 + 1 / (start + 1)) > _STARTS_SECONDS:
                    break
            self._take_back(best)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """One more pass. The first call must name all `classes`."""
        self._learn_more(X, y, classes)
        return self

    def predict_proba(self, X: ArrayLike) -> Reals:
        """Each class's probability, in the order of `classes_`."""
        return softmax(self._outputs(X))

    def predict_log_proba(self, X: ArrayLike) -> Reals:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _outputs(self, X: ArrayLike) -> Reals:
        check_is_fitted(self)
        samples, first = Samples(self._table(X)), self._weights()
        outputs = np.empty((samples.count, len(self.intercepts_[-1])))
        activate = _FUNCTIONS[self._activation]
        with self._driver() as driver:
            for which, part in samples.parts(
                max(64, _VALUES_AT_ONCE // max(map(len, self.intercepts_)))
            ):
                try:
                    scores = scores_of(part, first, driver)
                except ValueError:
                    raise too_large(samples) from None  # which counts rows from the start
                for coef, intercept in zip(self.coefs_[1:], self.intercepts_[1:], strict=True):
                    scores = activate(scores) @ coef + intercept
                outputs[which] = scores
        return outputs

    def _plan(self) -> Plan:
        rate = checks.unless_auto(checks.positive, "learning_rate_init", self.learning_rate_init)
        alpha = checks.positive("alpha", self.alpha, or_zero=True)
        plan = Plan(SOFTMAX, self._goals, True, rate, self._seed(self.shuffle))
        return (
            plan._replace(l2=alpha / _ALPHA_SAMPLES)
            if rate
            else plan._replace(l2_in_all=alpha, l2_samples=_ALPHA_SAMPLES)
        )

    def _start(self, samples: Samples, attempt: int = 0) -> None:
        """Random weights that keep the variance level from layer to layer."""
        self._activation = checks.choice("activation", self.activation, ACTIVATIONS)
        hidden = [
            checks.integer("each of hidden_layer_sizes", size, 1)
            for size in np.atleast_1d(np.asarray(self.hidden_layer_sizes, object))
        ]
        shapes = list(itertools.pairwise([samples.width, *hidden, len(self._goals)]))
        memory.require(
            40 * sum(map(math.prod, shapes)), "the network's weights", "use smaller layers"
        )
        random = np.random.default_rng([self._seed(), attempt])
        gain = 4 if self._activation == "logistic" else 1
        bounds = [gain * math.sqrt(6 / sum(shape)) for shape in shapes]
        self.coefs_ = [
            random.uniform(-bound, bound, shape)
            for bound, shape in zip(bounds, shapes, strict=True)
        ]
        self.intercepts_ = [
            random.uniform(-bound, bound, shape[1])
            for bound, shape in zip(bounds, shapes, strict=True)
        ]
        self.n_layers_, self.n_outputs_ = len(shapes) + 1, len(self._goals)
        self.out_activation_ = "logistic" if self.n_outputs_ == 1 else "softmax"
        self.loss_curve_, self.best_loss_ = list[float](), math.inf

    def _weights(self) -> Weights:
        return checked_weights(
            np.transpose(self.coefs_[0]), self.intercepts_[0], self.n_features_in_
        )

    def _course(self, samples: Samples, plan: Plan, past: Past, threads: int) -> Course:
        trainer = NetworkTrainer(
            samples, list(map(len, self.intercepts_)), self._activation, plan.use
        )
        return NetworkCourse(plan, trainer, past)

    def _hand_over(self, course: Any) -> None:
        super()._hand_over(course)
        for layer, coef, intercept in zip(
            course.trainer.upper_layers(), self.coefs_[1:], self.intercepts_[1:], strict=True
        ):
            layer.coef[:], layer.intercept[:] = coef.T, intercept

    def _take_back(self, course: Any) -> None:
        layers = [course.weights, *course.trainer.upper_layers()]
        self.coefs_ = [layer.coef.T.copy(order="K") for layer in layers]
        self.intercepts_ = [layer.intercept.copy() for layer in layers]
        self.loss_curve_ += course.history
        self._past, self.t_ = course.past, course.past.steps
        self.n_iter_, self.loss_ = len(course.history), course.history[-1]
        self.best_loss_ = min(self.best_loss_, *course.history)
