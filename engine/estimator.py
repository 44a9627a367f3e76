"""What all estimators share: threads, fits that fail whole, and versioned pickles."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from . import checks
from .driver import Driver, threads_of_jobs

PICKLE_FORMAT = 1


class Estimator(BaseEstimator):
    """A public subclass sets `__module__ = "glauber"`, so that its pickles survive a move."""

    def _driver(self) -> Driver:
        return Driver(threads_of_jobs(self.n_jobs), self.progress)

    def _own_seed(self) -> int:
        """63 bits from `random_state`, in any of the forms that scikit-learn or NumPy use."""
        state = self.random_state
        if not isinstance(state, int | np.integer | np.random.Generator):
            state = int(check_random_state(state).randint(2**53, dtype=np.int64))
        return int(np.random.SeedSequence(checks.seed(state)).generate_state(1, np.uint64)[0] >> 1)

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A failure inside leaves every attribute as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _validated(self, X: Any, reset: bool) -> Any:
        """An array or a CSR matrix. Values that are not finite are left for the caller to meet."""
        if reset:  # to what a plain array leaves. scikit-learn sets them for anything else.
            self.n_features_in_ = X.shape[-1] if type(X) is np.ndarray and X.ndim else 0
            self.__dict__.pop("feature_names_in_", None)
        if self._is_plain(X):
            return X
        checks.refuse_masked("X", X)
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def _validated_dense(self, X: Any, reset: bool) -> Any:
        checks.refuse_sparse_or_masked("X", X)
        return self._validated(X, reset)

    def _is_plain(self, X: Any) -> bool:
        """Whether `X` can go past scikit-learn's checks, which take longer than a small job."""
        return (
            type(X) is np.ndarray
            and X.shape[1:] == (self.n_features_in_,)
            and X.dtype.kind in "biuf"
            and X.size > 0
            and "feature_names_in_" not in vars(self)
        )

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self), _format=PICKLE_FORMAT)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["_format"] > PICKLE_FORMAT:
            raise ValueError("this estimator was pickled by a later Glauber: upgrade to load it")
        self.__dict__ = {key: value for key, value in state.items() if key != "_format"}
