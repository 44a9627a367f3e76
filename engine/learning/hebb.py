"""Function approximation by the Hebbian rule."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import SQUARED
from .. import checks, memory
from .covariance import mean_products
from .layers import Weights
from .learner import require_weight
from .objective import Loss, squared_scores
from .regressor import Regressor
from .samples import too_large


@dataclass(repr=False, eq=False)
class HebbRegressor(Regressor):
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
        with self._all_or_nothing(), self._driver() as driver, np.errstate(all="ignore"):
            alpha = checks.unless_auto(checks.positive, "alpha", self.alpha)
            l2 = checks.positive("l2", self.l2, or_zero=True)
            samples = self._samples(X, y, sample_weight, reset)
            if not samples.total_weight and not reset:
                return self
            require_weight(samples.total_weight)
            blank = Weights.zeros(np.size(self.intercept_), samples.width)
            if reset:
                # Sums over the samples: of their weights and of y x. Then of x x' for those that
                # came in a stream, and for the others of what they add to each output's alpha.
                self._total, self._products = 0.0, blank.coef
                self._squares: Reals | None = None
                self._power = blank.intercept
            loss = Loss(samples, SQUARED, np.arange(len(blank.coef)), driver)
            self._total += samples.total_weight
            self._products = self._products + samples.total_weight * loss(blank)[1].coef
            if alpha is None:
                alphas = self._best_alphas(loss, streaming)
            else:
                alphas = np.full(len(blank.coef), alpha)
                self._power = self._power + samples.total_weight * alphas
            coef = self._products / (self._total * (alphas + l2)[:, None])
            if not (np.isfinite(coef).all() and np.isfinite(alphas).all()):
                raise too_large(samples)
            self._keep(Weights(coef, np.zeros(len(coef))))
            self.alpha_ = alphas[0] if np.ndim(self.coef_) == 1 else alphas
        return self

    def _best_alphas(self, loss: Loss, streaming: bool) -> Reals:
        """The features' mean power along each output's weights."""
        samples, peaks = loss.samples, np.abs(self._products).max(axis=1, keepdims=True)
        directions = self._products / np.where(peaks > 0, peaks, 1)
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1)
        if streaming:  # the weights will turn, so every direction's power is needed
            memory.require(24 * samples.width**2, "alpha='auto' on a stream", "give alpha a number")
            products = mean_products(samples, np.ones(samples.width), np.zeros(samples.width))
            squares = samples.total_weight * products[:-1, :-1]
            self._squares = squares if self._squares is None else self._squares + squares
        else:
            zeros = np.zeros(len(directions))
            silent = squared_scores(samples, len(directions), loss.driver)
            self._power = 2 * samples.total_weight * silent(Weights(directions, zeros))[0]
        power = self._power
        if self._squares is not None:
            power = power + (directions @ self._squares * directions).sum(axis=1)
        return np.where(power == 0, 1.0, power / self._total)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags
