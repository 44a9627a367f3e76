"""The small neural network."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import scipy.special
import scipy.stats
from numpy.typing import ArrayLike
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import check_is_fitted

from ...kernels.learning.arrays import Reals
from ...kernels.learning.network import ACTIVATIONS
from ...kernels.learning.rules import SOFTMAX
from .. import checks, memory
from .classifier import StreamingClassifier, softmax
from .course import Course
from .layers import Weights, scores_of
from .learner import checked_weights, warn
from .network import NetworkCourse, NetworkTrainer
from .plan import Past, Plan
from .samples import Samples, too_large

_IN_PLACE: dict[str, Any] = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0, out=x),
    "logistic": lambda x: scipy.special.expit(x, out=x),
    "tanh": lambda x: np.tanh(x, out=x),
}
_USUAL_BATCH = 200
_MOST_STARTS = 16
_STARTS_SECONDS = 0.2
_VALUES_AT_ONCE = 2**17


@dataclass(repr=False, eq=False)
class MLPClassifier(StreamingClassifier):
    """Hidden layers under a softmax, trained sample by sample by the generalised delta rule.

    By default the inputs are standardised and the rate falls, in ever longer runs until one lowers
    the loss by less than `tol`. `solver="sgd"` takes a fixed rate on raw inputs, which is
    `learning_rate_init / (batch_size * (1 - momentum))`. `tol=None` takes all `max_iter` epochs.
    """

    __module__ = "glauber"

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    _: KW_ONLY
    solver: str = "auto"
    alpha: float = 1e-4
    max_iter: int | str = "auto"
    tol: float | None = 0.01
    early_stopping: bool = False
    validation_fraction: float = 0.1
    learning_rate_init: float = 0.001
    batch_size: int | str = "auto"
    momentum: float = 0.9
    shuffle: bool = True
    warm_start: bool = False
    verbose: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """A tiny network can get stuck, so it keeps the best of several tries."""
        with self._all_or_nothing(), self._driver() as driver:
            most = checks.unless_auto(checks.integer, "max_iter", self.max_iter, 1, 10**9)
            tol = None if self.tol is None else checks.positive("tol", self.tol, or_zero=True)
            afresh = self._starts_afresh()
            samples, held_out = self._split(self._samples(X, y, reset=afresh))
            plan, spent, least = self._plan(), 0.0, math.inf
            for attempt in range(_MOST_STARTS if afresh and plan.rate is None and tol else 1):
                if attempt:
                    self._start(samples, attempt)
                course = self._begin(samples, plan, driver)
                self._train(course, most, tol, held_out)
                if self.loss_ < least:
                    best, least, settled = dict(self.__dict__), self.loss_, course.settled
                spent += course.past.steps * course.trainer.seconds(samples)
                if least < 0.05 or spent * (1 + 1 / (attempt + 1)) > _STARTS_SECONDS:
                    break
            self.__dict__ = best
        if plan.rate and least > 0.99 * scipy.stats.entropy(np.bincount(samples.targets.labels)):
            warn(f"the network learnt nothing at a rate of {plan.rate:.3g}: try solver='auto'")
        elif most and not settled and least >= 0.05:
            warn(f"the network's loss had not settled after max_iter = {most:,} epochs")
        return self

    def _split(self, samples: Samples) -> tuple[Samples, Samples | None]:
        if not checks.flag("early_stopping", self.early_stopping):
            return samples, None
        rows = train_test_split(
            np.arange(samples.count),
            test_size=checks.positive("validation_fraction", self.validation_fraction),
            stratify=samples.targets.labels,
            random_state=self._seed() % 2**32,
        )
        return samples.part(np.sort(rows[0])), samples.part(np.sort(rows[1]))

    def _train(
        self, course: Any, most: int | None, tol: float | None, held_out: Samples | None
    ) -> None:
        """Ends with the weights of the last run, or of the last that did better on `held_out`."""
        if held_out is None:
            if tol is None:
                course.for_epochs(most or course.most_epochs())
            for _ in course.runs(most, tol or 0.0):
                pass
            self._take_back(course)
            return
        least = math.inf
        for _ in course.runs(most, tol or 0.0):
            chances = softmax(self._forward(held_out, course.layers()))
            own = chances[np.arange(held_out.count), held_out.targets.labels]
            if (loss := -np.log(own + 1e-15).mean()) < least:
                least, self.loss_curve_ = loss, []
                self._take_back(course)
            else:
                course.settled = True

    def predict_proba(self, X: ArrayLike) -> Reals:
        """Each class's probability, in the order of `classes_`."""
        return softmax(self._outputs(X))

    def predict_log_proba(self, X: ArrayLike) -> Reals:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _outputs(self, X: ArrayLike) -> Reals:
        check_is_fitted(self)
        upper = map(Weights, map(np.transpose, self.coefs_[1:]), self.intercepts_[1:])
        return self._forward(Samples(self._table(X)), [self._weights(), *upper])

    def _forward(self, samples: Samples, layers: list[Weights]) -> Reals:
        sizes, activate = [len(layer.coef) for layer in layers], _IN_PLACE[self._activation]
        outputs = np.empty((samples.count, sizes[-1]))
        with self._driver() as driver:
            for which, part in samples.parts(max(64, _VALUES_AT_ONCE // max(sizes))):
                try:
                    scores = scores_of(part, layers[0], driver)
                except ValueError:
                    raise too_large(samples) from None  # which counts rows from the start
                for coef, intercept in layers[1:]:
                    scores = activate(scores) @ coef.T + intercept
                outputs[which] = scores
        return outputs

    def _plan(self) -> Plan:
        """scikit-learn's rate and penalty are for a batch, so each sample gets its share."""
        solver = checks.choice("solver", self.solver, ["auto", "sgd", "adam", "lbfgs"])
        batch = checks.unless_auto(checks.integer, "batch_size", self.batch_size, 1) or _USUAL_BATCH
        rate = checks.positive("learning_rate_init", self.learning_rate_init)
        alpha = checks.positive("alpha", self.alpha, or_zero=True)
        if checks.positive("momentum", self.momentum, or_zero=True) >= 1:
            raise ValueError(f"momentum must be below 1, not {self.momentum}")
        plan = Plan(SOFTMAX, self._goals, True, None, self._seed(self.shuffle))
        if solver == "sgd":
            return plan._replace(rate=rate / (batch * (1 - self.momentum)), l2=alpha / batch)
        return plan._replace(l2_in_all=alpha, l2_samples=math.inf if solver == "lbfgs" else batch)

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
        self._past = Past()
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
        layers = course.layers()
        self.coefs_ = [layer.coef.T.copy(order="K") for layer in layers]
        self.intercepts_ = [layer.intercept.copy() for layer in layers]
        self.loss_curve_ += course.history
        self._past, self.t_ = course.past, course.past.steps
        self.n_iter_, self.loss_ = len(course.history), course.history[-1]
        self.best_loss_ = min(self.best_loss_, *course.history)
