"""What the regressors share: numeric targets, and a basis."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from ...kernels.learning.arrays import Reals, Targets
from .. import checks
from ..memory import frozen
from .bases import encoding_of, fitted_basis
from .layers import Weights
from .learner import Learner, sample_weights
from .plan import Past
from .samples import NO_LABELS, Samples


class Regressor(RegressorMixin, MultiOutputMixin, Learner):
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
        elif values.shape[1:] != (np.asarray(self.intercept_).size,):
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
        self._stream = None
        self._past = Past()
        self._encoding = None
        self.basis_ = None
        width = X.shape[1]
        if self.basis is not None:
            self.basis_, width = fitted_basis(self.basis, X, y)
            self._encoding = encoding_of(self.basis_, width)
        self.coef_ = Weights.zeros(y[0].size, width).coef.reshape(*y.shape[1:], width)
        self.intercept_ = np.zeros(y.shape[1:])

    def _keep(self, weights: Weights) -> None:
        flat = np.asarray(self.coef_).ndim == 1
        self.coef_, self.intercept_ = (weights.coef[0], weights.intercept[0]) if flat else weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if state.get("basis_") is not None:
            self._encoding = encoding_of(self.basis_, np.shape(self.coef_)[-1])
