"""`BoltzmannLearner`: the estimator that fits a Boltzmann machine to binary data."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from .. import checks
from ..blas import one_blas_thread
from ..driver import threads_of_jobs
from ..estimator import Estimator
from ..learning.learner import require_weight
from ..models.machine import OFF_VALUES
from .assessment import Assessment, assess
from .ebic import chosen_by_ebic
from .frame import Frame, in_units, machine_of, table_of, with_hidden
from .intake import take_in, weights_of
from .layout import Layout
from .methods import METHODS, choose, solve
from .online import HebbianRule, Progress
from .rows import Reals
from .scores import log_probabilities


@dataclass(repr=False, eq=False)
class BoltzmannLearner(DensityMixin, Estimator):
    """Fits P(v), or P(v | u), to rows of 0/1, -1/+1 or true/false values. NaN is a missing value.

    Args:
        method: "exact" sums over all states. "monte-carlo" learns from persistent chains until
            fresh ones match the data's moments within sampling noise. "auto" takes the first where
            it is cheap, and else the second. "pseudolikelihood" fits each unit given the others.
        hidden: Units that are never seen. They are coupled to the visible units only.
        l2: Adds `l2 / 2` times the sum of the squared couplings and input weights to the mean
            negative log-likelihood. "auto" is a weak prior that keeps every weight finite.
        l1: Adds `l1` times the sum of their sizes. "ebic" chooses the strength.
        recurrent: Whether visible units are coupled to each other.
        units: The data's coding, "binary" or "spin", where the first data may not show it.
        binarize: If given, values above it are on and all others off.
        learning_rate: For `partial_fit`. A number gives the textbook rule.
        sweeps: For `partial_fit`: the Gibbs sweeps that generate a state.
        random_state: The same seed gives the same fit, on any number of threads.
        n_jobs: None means every core that the process may use.
        progress: Whether to show a bar. None shows one after a second, on a terminal or notebook.

    Attributes:
        model_: The `BoltzmannMachine`, in the data's coding, with the visible units first.
        method_: The method that was used.
        l1_: The L1 strength that was used.
    """

    __module__ = "glauber"

    method: str = "auto"
    hidden: int = 0
    l2: float | Literal["auto"] = "auto"
    l1: float | Literal["ebic"] = 0.0
    _: KW_ONLY
    recurrent: bool = True
    units: str | None = None
    binarize: float | None = None
    learning_rate: float | Literal["auto"] = "auto"
    sweeps: int | Literal["auto"] = "auto"
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
    ) -> Self:
        """Fit to `X` (samples, units), given `inputs` (samples, inputs) if there are any.

        `y` is scikit-learn's name for the inputs. A sample's weight counts as so many copies.

        Raises:
            ConvergenceError: Even tempered chains stick, or the fit could not match the data.
        """
        method = checks.choice("method", self.method, METHODS)
        hidden, recurrent, l2, l1 = self._settings()
        if l1 is None and hidden:
            raise ValueError("l1='ebic' cannot be used with hidden units: give l1 a number")
        with self._all_or_nothing(), self._driver() as driver, one_blas_thread():
            data = take_in(self, X, y, inputs, sample_weight, is_new=True)
            require_weight(data.rows.weights.sum())
            frame, seed = Frame(data.rows, data.units, data.labels), self._own_seed()
            if l2 == 0 and l1 == 0:
                frame.require_finite_optimum(recurrent)
            problem = frame.problem(hidden, recurrent, l2, l1, driver)
            if l1 is None:
                l1, problem = chosen_by_ebic(problem, choose(problem, method))
            table, self.method_ = solve(problem, method, np.random.default_rng([seed, 0]))
            self.l1_, self._input_labels = l1, data.input_labels
            self.model_, self._seed = frame.model(table, hidden, recurrent), seed
            self._progress: dict[str, Any] = {"samples": problem.count}
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
    ) -> Self:
        """One pass of the contrastive Hebbian rule over these samples, in order.

        It goes on from `model_`, and nothing checks how near the data it has come.
        """
        hidden, recurrent, l2, l1 = self._settings()
        if l1 is None:
            raise ValueError("l1='ebic' needs all the data: use fit, or give l1 a number")
        rate = checks.unless_auto(checks.positive, "learning_rate", self.learning_rate)
        sweeps = checks.unless_auto(checks.integer, "sweeps", self.sweeps, 1)
        with self._all_or_nothing(), self._driver() as driver:
            is_new = not hasattr(self, "model_")
            rows, units, labels, names = take_in(self, X, y, inputs, sample_weight, is_new=is_new)
            layout = Layout(self.n_features_in_, hidden, rows.inputs.shape[1], recurrent)
            if is_new:
                self._seed, self._input_labels = self._own_seed(), names
                past = Progress.start(layout, None, 0.0, self._seed)
            else:
                past, labels = (
                    self._past(layout),
                    self.model_.labels and self.model_.labels[: layout.visible],
                )
            rule = HebbianRule(layout, OFF_VALUES[units], rate, sweeps, l2 or 0.0, l1)
            now = rule.apply(past, replace(rows, states=with_hidden(rows.states, hidden)), driver)
            self.model_ = machine_of(now.mean, units, labels, hidden, recurrent)
            self.method_, self.l1_, self._progress = "hebbian", l1, vars(now)
        return self

    def _past(self, layout: Layout) -> Progress:
        table = table_of(self.model_)
        if table.shape != layout.shape or (layout.table(layout.point(table)) != table).any():
            raise ValueError(
                "hidden and recurrent cannot change between calls: start again with fit"
            )
        if self.method_ == "hebbian":
            return Progress(**self._progress)
        return Progress.start(layout, table, self._progress["samples"], self._seed)

    def score_samples(
        self, X: Any, y: ArrayLike | None = None, *, inputs: ArrayLike | None = None
    ) -> Reals:
        """The log-likelihood of each row, in nats. Missing values and hidden units are summed out.

        For a large model this rests on `log_partition`'s estimate.
        """
        check_is_fitted(self)
        model, visible = self.model_, self.n_features_in_
        rows = take_in(self, X, y, inputs).rows
        rows = replace(rows, states=with_hidden(rows.states, model.n_units - visible))
        table = in_units(table_of(model), model.units, "binary")
        entangled = 0 if model.couplings is None else visible
        with self._driver() as driver, one_blas_thread():
            random = np.random.default_rng([self._seed, 1])
            return log_probabilities(table, rows, entangled, random, driver)

    def score(
        self,
        X: Any,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        inputs: ArrayLike | None = None,
    ) -> float:
        """The mean of `score_samples`."""
        scores = self.score_samples(X, y, inputs=inputs)
        weights = weights_of(sample_weight, len(scores))
        require_weight(weights.sum())
        return float(np.average(scores, weights=weights))

    def assess(self, X: Any) -> Assessment:
        """The model beside these data: rates, correlations, population counts and entropy."""
        check_is_fitted(self)
        if self.model_.input_weights is not None:
            raise ValueError("assess takes a model of P(v), and this one has inputs: use score")
        states = take_in(self, X, None, None).rows.states
        return assess(self.model_, states, self._seed, threads_of_jobs(self.n_jobs), self.progress)

    def _settings(self) -> tuple[int, bool, float | None, float | None]:
        if isinstance(self.l1, str) and self.l1 != "ebic":
            raise ValueError(f"l1 must be a number or 'ebic', not {self.l1!r}")
        return (
            checks.integer("hidden", self.hidden, 0),
            checks.flag("recurrent", self.recurrent),
            checks.unless_auto(checks.positive, "l2", self.l2, True),
            None if isinstance(self.l1, str) else checks.positive("l1", self.l1, or_zero=True),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
