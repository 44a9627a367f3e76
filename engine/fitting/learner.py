"""`BoltzmannLearner`: the estimator that fits a Boltzmann machine to binary data."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import checks, memory
from ..blas import one_blas_thread
from ..estimator import Estimator
from ..learning.learner import require_weight, sample_weights
from ..models.machine import OFF_VALUES
from .coding import decode, not_binary
from .frame import Frame, in_units, table_of, with_hidden
from .layout import MAX_INPUTS, MAX_UNITS
from .methods import METHODS, choose, solve, strength_by_ebic
from .rows import Reals, Rows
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
    sweeps: int = 10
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
            ConvergenceError: The chains stick, or the fit could not match the data.
        """
        method = checks.choice("method", self.method, METHODS)
        hidden, recurrent, l2, l1 = self._settings()
        if l1 is None and hidden:
            raise ValueError("l1='ebic' cannot be used with hidden units: give l1 a number")
        with self._all_or_nothing(), self._driver() as driver, one_blas_thread():
            rows, units, labels = self._rows(X, y, inputs, sample_weight, reset=True)
            require_weight(rows.weights.sum())
            frame, seed = Frame(rows, units, labels), self._own_seed()
            if l2 == 0 and l1 == 0:
                frame.require_finite_optimum(recurrent)
            problem = frame.problem(hidden, recurrent, l2, driver)
            self.method_ = choose(problem, method)
            self.l1_ = strength_by_ebic(problem, self.method_) if l1 is None else l1
            problem = replace(problem, lasso=self.l1_ * problem.lasso)
            table = np.zeros(problem.layout.shape)
            if len(table):
                table = solve(problem, self.method_, np.random.default_rng([seed, 0]))
            self.model_, self._seed = frame.model(table, hidden, recurrent), seed
        return self

    def score_samples(
        self, X: Any, y: ArrayLike | None = None, *, inputs: ArrayLike | None = None
    ) -> Reals:
        """The log-likelihood of each row, in nats. Missing values and hidden units are summed out.

        For a large model this rests on `log_partition`'s estimate.
        """
        check_is_fitted(self)
        model, visible = self.model_, self.n_features_in_
        rows = self._rows(X, y, inputs, None, reset=False)[0]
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
        weights = _weights(sample_weight, len(scores))
        require_weight(weights.sum())
        return float(np.average(scores, weights=weights))

    def _settings(self) -> tuple[int, bool, float | None, float | None]:
        if isinstance(self.l1, str) and self.l1 != "ebic":
            raise ValueError(f"l1 must be a number or 'ebic', not {self.l1!r}")
        return (
            checks.integer("hidden", self.hidden, 0),
            checks.flag("recurrent", self.recurrent),
            checks.unless_auto(checks.positive, "l2", self.l2, True),
            None if isinstance(self.l1, str) else checks.positive("l1", self.l1, or_zero=True),
        )

    def _rows(
        self, X: Any, y: Any, inputs: Any, sample_weight: Any, reset: bool
    ) -> tuple[Rows, str, Sequence[Hashable] | None]:
        """With the kind of unit, and the columns' names."""
        if y is not None and inputs is not None:
            raise TypeError("y and inputs are two names for the same thing: pass one of them")
        columns = list(getattr(X, "columns", ()))
        labels = None if columns == list(range(len(columns))) else columns

        def place(index: tuple[int, ...]) -> str:
            return f"column {labels[index[1]] if labels else index[1]!r}, row {index[0]:,},"

        values = self._values(X, reset, place)
        if (size := values.shape[1] + self.hidden) > MAX_UNITS:
            raise ValueError(
                f"a fit takes at most {MAX_UNITS:,} units, not {size:,}. Rows must be samples and "
                "columns units: transpose data that are cells by bins"
            )
        memory.require(12 * values.shape[0] * size, "the data", "fit a part with partial_fit")
        values = values if isinstance(values, np.ndarray) else values.toarray()
        units = self.units and checks.choice("units", self.units, OFF_VALUES)
        units = units if reset else self.model_.units
        if self.binarize is not None:
            is_on = values > checks.real("binarize", self.binarize)
            values = np.where(
                np.isnan(values), np.nan, np.where(is_on, 1, OFF_VALUES[units or "binary"])
            )
        states, units = decode(values, units, place)

        drives = _inputs(y if inputs is None else inputs, len(states))
        if not reset:
            weights = self.model_.input_weights
            if drives.shape[1] != (known := 0 if weights is None else weights.shape[1]):
                raise ValueError(f"the model has {known} inputs, but {drives.shape[1]} were given")
        return Rows(states, drives, _weights(sample_weight, len(states))), units, labels

    def _values(self, X: Any, reset: bool, place: Any) -> Any:
        if isinstance(X, np.ma.MaskedArray):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        try:
            return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        except ValueError:
            cells = np.asarray(X, object)
            for index, cell in np.ndenumerate(cells if cells.ndim == 2 else []):
                if isinstance(cell, str):
                    raise not_binary(place(index), cell) from None
            raise

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _inputs(given: ArrayLike | None, count: int) -> Reals:
    if given is None:
        return np.zeros((count, 0))
    checks.refuse_masked("inputs", given)
    array = np.asarray(given)
    inputs = checks.finite_array("inputs", array.astype(float) if array.dtype == object else given)
    if inputs.ndim not in (1, 2) or len(inputs) != count:
        raise ValueError(
            f"inputs must have a row for each of {count:,} samples, not the shape {inputs.shape}"
        )
    if (width := inputs.size // count) > MAX_INPUTS:
        raise ValueError(f"a fit takes at most {MAX_INPUTS:,} inputs, not {width:,}")
    return inputs.reshape(count, width)


def _weights(given: ArrayLike | None, count: int) -> Reals:
    return np.ones(count) if given is None else np.array(sample_weights(given, count))
