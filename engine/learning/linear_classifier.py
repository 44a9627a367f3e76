"""The linear classifier, with each way of searching for its weights."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import scipy.optimize
import scipy.special
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import LOGISTIC, SOFTMAX, SQUARED
from .. import checks
from ..driver import Driver
from . import searches
from .classifier import LinearScores, StreamingClassifier, softmax
from .course import Course
from .descent import gradient_descent
from .layers import scores_of
from .lbfgs import Minimiser
from .learner import require_weight, warn
from .least_squares import least_squares
from .moments import moments_of
from .network import NetworkTrainer
from .objective import Loss, Objective
from .plan import Past, Plan
from .samples import Samples

_SOLVERS = ("auto", "analytic", "random", "grid", "gradient", "sgd", "lbfgs")
_TERMS = {"logistic": LOGISTIC, "squared": SQUARED}
_CALIBRATED_ON = 4096


@dataclass(repr=False, eq=False)
class LinearClassifier(LinearScores, StreamingClassifier):
    """A plane between the classes. The defaults are logistic regression on standardised inputs.

    `solver` is "lbfgs", "gradient" or "sgd", which minimise the `loss` ("logistic" or "squared");
    "analytic", which is least squares; or "random" or "grid", which try `n_candidates` planes for
    the fewest errors. `l2` adds `l2 / 2 * |coef|^2` to the mean loss, and its "auto" is 1 / samples
    on the standardised weights. A number as `learning_rate` gives the textbook rule on raw inputs.
    """

    __module__ = "glauber"

    solver: str = "auto"
    loss: str = "logistic"
    _: KW_ONLY
    l2: float | str = "auto"
    learning_rate: float | str = "auto"
    epochs: int | str = "auto"
    tol: float = 1e-4
    n_candidates: int = 20_000
    shuffle: bool = True
    fit_intercept: bool = True
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn afresh. `loss_curve_` gets the loss of each epoch, iteration or candidate."""
        with self._all_or_nothing(), self._driver() as driver:
            solver, settled = checks.choice("solver", self.solver, _SOLVERS), True
            epochs = checks.unless_auto(checks.integer, "epochs", self.epochs, 1, 10**9)
            tol = checks.positive("tol", self.tol)
            samples = self._samples(X, y, sample_weight)
            plan = self._plan()
            if solver == "auto":
                solver = "sgd" if plan.rate else "lbfgs" if plan.term is LOGISTIC else "analytic"
            logistic = plan.term is LOGISTIC and solver in ("sgd", "gradient", "lbfgs")
            self._softmax = logistic and solver != "sgd" and len(plan.goals) > 1
            if solver == "sgd":
                course = self._begin(samples, plan, driver)
                course.for_epochs(epochs, 30 * tol * len(plan.goals))
                self._take_back(course)
                settled = course.settled
            else:
                self._fit_at_once(solver, samples, plan, epochs, tol, driver)
            self._gain = None if logistic else self._best_gain(samples, driver)
        if not settled:
            warn(
                f"the loss was still falling after {self.n_iter_:,} epochs: "
                "give more, or use solver='auto'"
            )
        return self

    def _fit_at_once(
        self,
        solver: str,
        samples: Samples,
        plan: Plan,
        epochs: int | None,
        tol: float,
        driver: Driver,
    ) -> None:
        require_weight(samples.total_weight)
        term = SOFTMAX if self._softmax else SQUARED if solver == "analytic" else plan.term
        loss, raw = Loss(samples, term, plan.goals, driver), solver == "gradient" and plan.rate
        moments = None if raw else moments_of(samples, driver)
        standard_l2 = 0.0 if raw or term is SQUARED else plan.l2_in_all / samples.total_weight
        objective = Objective(loss, moments, plan.units(samples), standard_l2)
        history = list[float]()
        if solver == "analytic":
            point = least_squares(objective, objective.origin)
            history.append(float(objective(point)[0].sum()))
        elif solver == "gradient":
            point = gradient_descent(objective, plan.rate, epochs, 10 * tol, history)
        elif solver == "lbfgs":
            point = Minimiser(objective).run(objective.origin, tol, epochs, history)
        else:
            count = checks.integer("n_candidates", self.n_candidates, 1, 10**8)
            batches = (
                searches.grid_points(objective, count)
                if solver == "grid"
                else searches.random_points(objective, count, self._seed())
            )
            point = searches.search(objective, plan.goals, batches, history)
        self._keep(objective.weights_at(point))
        # A stream that follows should nudge these weights, and not start over.
        self._past = Past(moments, steps=10 * samples.count)
        self.n_iter_, self.loss_curve_ = len(history), history

    partial_fit = available_if(lambda self: self.solver in ("auto", "sgd"))(
        StreamingClassifier.partial_fit
    )

    def predict_proba(self, X: ArrayLike) -> Reals:
        """Each class's probability, in the order of `classes_`."""
        scores = self._scores(X)
        if self._gain is not None:
            scores *= self._gain
        elif scores.shape[1] > 1 and not self._softmax:
            scores = scipy.special.log_expit(scores)
        return softmax(scores)

    def _start(self, samples: Samples) -> None:
        super()._start(samples)
        # What turns scores into log odds, unless they are. A squared loss's score estimates 2p - 1,
        # and sigmoid(2 * score) has the same slope at 0.
        self._gain = 2.0 if self.loss == "squared" else None
        self._softmax = False

    def _course(self, samples: Samples, plan: Plan, past: Past, threads: int) -> Course:
        if not (self._softmax and plan.term is LOGISTIC):
            return super()._course(samples, plan, past, threads)
        # A softmax is a network without hidden layers.
        trainer = NetworkTrainer(samples, [len(plan.goals)], "identity", plan.use)
        return Course(plan._replace(term=SOFTMAX), trainer, past)

    def _plan(self) -> Plan:
        l2 = checks.unless_auto(checks.positive, "l2", self.l2, True)
        term = _TERMS[checks.choice("loss", self.loss, _TERMS)]
        return Plan(
            term,
            self._goals,
            checks.flag("fit_intercept", self.fit_intercept),
            checks.unless_auto(checks.positive, "learning_rate", self.learning_rate),
            self._seed(self.shuffle),
            l2 or 0.0,
            float(l2 is None and term is LOGISTIC),
        )

    def _best_gain(self, samples: Samples, driver: Driver) -> float:
        """The factor that best turns scores into log odds. Hedged labels keep it finite."""
        some = samples.thinned(_CALIBRATED_ON)
        if len(some.targets.weights):
            some = some.part(np.flatnonzero(some.targets.weights))
        scores, (_, labels, weights) = scores_of(some, self._weights(), driver), some.targets
        if scores.shape[1] == 1:
            scores = scores * [0, 1]
        size, doubt = np.abs(scores).max() or 1.0, 1 / (some.total_weight + 2)
        hoped = (1 - doubt) * scores[np.arange(some.count), labels] + doubt * scores.mean(axis=1)

        def loss(log_gain: float) -> float:
            gain = np.exp(log_gain) / size
            each = scipy.special.logsumexp(gain * scores, axis=1) - gain * hoped
            return float(np.average(each, weights=weights if len(weights) else None))

        return float(np.exp(scipy.optimize.minimize_scalar(loss, bounds=(-5, 15)).x) / size)
