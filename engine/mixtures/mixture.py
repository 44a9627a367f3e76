"""What the mixtures share: the EM loop, its restarts, and the uses of a fitted model."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from ...kernels.learning.arrays import Reals
from ...kernels.mixtures.posterior import RAW, SOFT, Answers
from .. import checks, memory
from ..blas import one_blas_thread
from ..driver import Driver
from ..estimator import Estimator
from ..learning.learner import require_weight, sample_weights, warn
from ..learning.samples import NO_TARGETS, Samples
from ..learning.tables import Table, as_table
from .starts import METHODS, starting_centres
from .steps import Steps


class _Climb(NamedTuple):
    parameters: Any
    history: list[float]
    converged: bool


@dataclass(repr=False, eq=False)
class Mixture(DensityMixin, Estimator):
    """A subclass has the methods that are left open at the end."""

    n_components: int = 1
    _: KW_ONLY
    tol: float = 1e-3
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    random_state: Any = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Run EM from `n_init` starts, and keep the likeliest result."""
        resumes = checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__()
        with self._all_or_nothing(), self._driver() as driver, one_blas_thread():
            count = checks.integer("n_components", self.n_components, 1, 2**24)
            samples = self._weighted(self._table(X, reset=not resumes), sample_weight)
            if samples.count < count:
                raise ValueError(
                    f"n_components={count} needs at least as many samples with any weight, but "
                    f"n_samples={samples.count}"
                )
            steps = self._steps(samples, driver, learning=not resumes)
            if resumes:
                if len(self.weights_) != count:
                    raise ValueError(f"warm_start needs n_components={len(self.weights_)} still")
                before = getattr(self, "lower_bound_", -math.inf)
                best = self._climb(steps, self._parameters(), driver, before)
            else:
                climbs = (
                    self._climb(steps, start, driver) for start in self._starts(steps, driver)
                )
                best = max(climbs, key=lambda climb: climb.history[-1:])
            self._keep(best.parameters)
            self.lower_bounds_, self.converged_ = best.history, best.converged
            self.n_iter_, self.lower_bound_ = len(best.history), [-math.inf, *best.history][-1]
        if best.history and not best.converged:
            warn(f"EM did not converge to tol={self.tol:g} in max_iter={self.max_iter} steps")
        return self

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        return self.fit(X, y, sample_weight).predict(X)

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each sample's likeliest component."""
        return self._answers(X, RAW, labels=True).labels

    def predict_proba(self, X: ArrayLike) -> Reals:
        """The posterior probability of each component: (samples, components)."""
        return self._answers(X, SOFT, table=True).table

    def score_samples(self, X: ArrayLike) -> Reals:
        """Each sample's log-likelihood."""
        return self._answers(X, SOFT, densities=True).densities

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log-likelihood."""
        total, count = self._log_likelihood(X, sample_weight)
        return total / count

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion. Lower is better, and weights count as repeats."""
        total, count = self._log_likelihood(X, sample_weight)
        return self._n_parameters() * math.log(count) - 2 * total

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion. Lower is better, and weights count as repeats."""
        return 2 * self._n_parameters() - 2 * self._log_likelihood(X, sample_weight)[0]

    def sample(self, n_samples: int = 1) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """New samples, grouped by component, and the component of each."""
        check_is_fitted(self)
        parameters, count = self._parameters(), checks.integer("n_samples", n_samples, 1)
        memory.require(24 * count * parameters.means.shape[1], f"{count:,} samples", "draw fewer")
        random = np.random.default_rng(self._own_seed())
        counts = random.multinomial(count, parameters.weights)
        with one_blas_thread():
            groups = [self._draw(parameters, k, size, random) for k, size in enumerate(counts)]
        return np.concatenate(groups), np.repeat(np.arange(len(counts)), counts)

    def _climb(
        self, steps: Steps[Any], parameters: Any, driver: Driver, before: float = -math.inf
    ) -> _Climb:
        tolerance = checks.positive("tol", self.tol, or_zero=True)
        interval, history = checks.integer("verbose_interval", self.verbose_interval, 1), []
        driver.begin("EM", None, "steps")
        for step in range(1, checks.integer("max_iter", self.max_iter, 0) + 1):
            objective, parameters = steps.step(parameters)
            history.append(objective)
            driver.advance(1)
            converged, before = abs(objective - before) < tolerance, objective
            if self.verbose and (converged or step % interval == 0):
                print(f"step {step}: mean log-likelihood {objective:.6f}")
            if converged:
                return _Climb(parameters, history, True)
        return _Climb(parameters, history, False)

    def _starts(self, steps: Steps[Any], driver: Driver) -> Iterator[Any]:
        method = checks.choice("init_params", self.init_params, METHODS)
        restarts, random = checks.integer("n_init", self.n_init, 1), self._own_seed()
        given = self._given(self.n_components, steps.samples.width)
        if "means" in given:  # nothing is left to chance
            yield self._start(steps, given["means"], given)
            return
        for restart in range(restarts):
            driver.begin("starting", None, "steps")
            stream = np.random.default_rng([random, restart])
            yield self._start(
                steps, starting_centres(steps, self.n_components, method, stream), given
            )

    def _given(self, count: int, width: int) -> dict[str, Reals]:
        """The parameters whose start the user has fixed."""
        given = {}
        if self.weights_init is not None:
            given["weights"] = checked_weights("weights_init", self.weights_init, count)
        if self.means_init is not None:
            given["means"] = checks.shaped("means_init", self.means_init, (count, width))
        return given

    def _table(self, X: Any, reset: bool) -> Table:
        return as_table(self._validated_dense(X, reset))

    def _weighted(self, X: Table, sample_weight: ArrayLike | None) -> Samples:
        """Without the rows of no weight, and with a mean weight of 1."""
        if not len(weights := sample_weights(sample_weight, X.shape[0])):
            return Samples(X)
        require_weight(weights.max())
        if not (weights := weights / weights.max()).all():
            self._refuse_bad_values(Samples(X))
            X, weights = as_table(X[weights > 0]), weights[weights > 0]
        return Samples(X, NO_TARGETS._replace(weights=memory.frozen(weights / weights.mean())))

    def _answers(self, X: Any, mode: int, **wanted: bool) -> Answers:
        check_is_fitted(self)
        parameters = self._parameters()
        with self._driver() as driver:
            steps = self._steps(Samples(self._table(X, reset=False)), driver, learning=False)
            return steps.answers(parameters, mode, **wanted)

    def _log_likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """Its sum, and the samples' total weight."""
        densities = self.score_samples(X)
        if not len(weights := sample_weights(sample_weight, len(densities))):
            return float(densities.sum()), len(densities)
        require_weight(weights.max())
        return float((densities * weights).sum()), float(weights.sum())

    def _weights_and_means(self) -> tuple[Reals, Reals]:
        """Those in the attributes, which a user may have set, even without a fit."""
        count = len(self.weights_)
        width = self.__dict__.setdefault("n_features_in_", np.shape(self.means_)[-1])
        weights = checked_weights("weights_", self.weights_, count)
        return weights, checks.shaped("means_", self.means_, (count, width))

    def __sklearn_is_fitted__(self) -> bool:
        return "means_" in vars(self)

    def _steps(self, samples: Samples, driver: Driver, learning: bool) -> Steps[Any]:
        raise NotImplementedError

    def _start(self, steps: Any, centres: Reals, given: dict[str, Reals]) -> Any:
        raise NotImplementedError

    def _refuse_bad_values(self, samples: Samples) -> None:
        raise NotImplementedError

    def _keep(self, parameters: Any) -> None:
        raise NotImplementedError

    def _parameters(self) -> Any:
        raise NotImplementedError

    def _n_parameters(self) -> int:
        raise NotImplementedError

    def _draw(self, parameters: Any, k: int, count: int, random: np.random.Generator) -> Any:
        raise NotImplementedError


def checked_weights(name: str, values: ArrayLike, count: int) -> Reals:
    weights = checks.shaped(name, values, (count,))
    if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"{name} must be probabilities that sum to 1, not {weights}")
    return np.asarray(weights / weights.sum())
