"""What all estimators share: threads, fits that fail whole, and versioned pickles."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .driver import Driver, threads_of_jobs

PICKLE_FORMAT = 1


class Estimator(BaseEstimator):
    """A public subclass sets `__module__ = "glauber"`, so that its pickles survive a move."""

    def _driver(self) -> Driver:
        return Driver(threads_of_jobs(self.n_jobs), self.progress)

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A failure inside leaves every attribute as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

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
