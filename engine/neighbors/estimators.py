"""The estimators, with scikit-learn's names and parameters."""

import contextlib
import itertools
import numbers
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse
import sklearn
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points
from .. import checks, memory
from ..estimator import Estimator
from . import votes
from .answers import Indices, Nearest, Within
from .index import Index
from .metrics import Metric, metric_named
from .points import ARRAY_RULES, as_points, is_dask_array

_VOTES_AT_ONCE = 2**17


@dataclass(repr=False, eq=False)
class _Neighbors(MultiOutputMixin, Estimator):
    n_neighbors: int = 5
    _: KW_ONLY
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = 2
    metric: str = "minkowski"
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    progress: bool | None = None

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """The distances and indices of each query's nearest neighbours, by (distance, index).

        Without `X`, the queries are the fitted points, and none is its own neighbour.
        """
        found = self._nearest(X, n_neighbors)
        return (found.distances, found.rows) if return_distance else found.rows

    def kneighbors_graph(
        self, X: ArrayLike | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a CSR matrix (queries, fitted points) of ones, or of distances."""
        checks.choice("mode", mode, ["connectivity", "distance"])
        found = self._nearest(X, n_neighbors)
        edges = np.arange(0, found.rows.size + 1, found.rows.shape[1])
        return self._graph(found.distances.ravel(), found.rows.ravel(), edges, mode)

    @contextlib.contextmanager
    def _fitting(self, X: ArrayLike, y: Any = "no_validation", **rules: Any) -> Iterator[Any]:
        """Checks the input and gives `y`, then indexes `X`. A failure leaves the last fit whole."""
        with self._all_or_nothing():
            metric = self._checked_metric()
            checks.refuse_sparse_or_masked("X", X)
            sharded = None
            if is_dask_array(X):
                from .shards import stand_in, with_known_shape

                X = stand_in(sharded := with_known_shape(X))
            checked = validate_data(self, X, y, **ARRAY_RULES, **rules)
            points, targets = checked if isinstance(checked, tuple) else (checked, None)
            yield targets
            self.effective_metric_, self.n_samples_fit_ = metric.name, len(points)
            self.effective_metric_params_: dict[str, Any] = {}
            self._build(points if sharded is None else sharded)

    def _checked_metric(self) -> Metric:
        if self.n_neighbors is not None:
            checks.integer("n_neighbors", self.n_neighbors, 1)
        checks.choice("algorithm", self.algorithm, ["auto", "brute", "kd_tree", "ball_tree"])
        options = {
            key: value for key, value in (self.metric_params or {}).items() if value is not None
        }
        p = options.pop("p", self.p)
        if options:
            raise ValueError(
                f"metric_params can hold only 'p', but has {', '.join(map(repr, options))}"
            )
        return metric_named(self.metric, p)

    def _build(self, points: Any) -> None:
        metric = metric_named(self.effective_metric_)
        if is_dask_array(points):
            from .shards import Shards

            self._index: Index | Shards = Shards(points, metric)
        else:
            with self._driver() as driver:
                self._index = Index(as_points("X", points), metric, driver)

    def _queries(self, X: Any) -> Points | None:
        check_is_fitted(self, "_index")
        if X is None:
            return None
        if self._is_plain(X):
            return as_points("X", X)
        checks.refuse_sparse_or_masked("X", X)
        return as_points("X", validate_data(self, X, reset=False, **ARRAY_RULES))

    def _nearest(self, X: ArrayLike | None, n_neighbors: int | None = None) -> Nearest:
        queries = self._queries(X)
        k = checks.integer(
            "n_neighbors", self.n_neighbors if n_neighbors is None else n_neighbors, 1
        )
        if k > (available := self.n_samples_fit_ - (X is None)):
            but = " besides the query itself" if X is None else ""
            raise ValueError(
                f"n_neighbors = {k}, but n_samples_fit = {self.n_samples_fit_}, so there can be "
                f"only {available} neighbours{but}"
            )
        with self._driver() as driver:
            return self._index.nearest(queries, k, driver)

    def _graph(self, distances: Reals, rows: Indices, edges: Indices, mode: str) -> Any:
        if mode == "connectivity":
            distances[:] = 1
        as_array = sklearn.get_config().get("sparse_interface") == "sparray"
        kind = scipy.sparse.csr_array if as_array else scipy.sparse.csr_matrix
        return kind((distances, rows, edges), shape=(len(edges) - 1, self.n_samples_fit_))

    def __getstate__(self) -> dict[str, Any]:
        """The index suits only this CPU and this release, so a pickle holds just the points."""
        state = super().__getstate__()
        if "_index" in state:
            state["_points"] = state.pop("_index").references
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_points" in state:
            self._build(self.__dict__.pop("_points"))


@dataclass(repr=False, eq=False, kw_only=True)
class NearestNeighbors(_Neighbors):
    """Exact nearest neighbours, ordered by (distance, index).

    `metric` is "euclidean", "sqeuclidean", "cosine", "manhattan" or "hamming", or "minkowski" with
    `p` 1 or 2. `n_jobs=None` uses every core. `algorithm` and `leaf_size` have no effect.
    """

    __module__ = "glauber"

    radius: float = 1.0

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Index the rows of `X`. The array is not copied, so do not change it afterwards."""
        with self._fitting(X):
            pass
        return self

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, an array of the distances and one of the indices within `radius`.

        The boundary counts as within. Results are always sorted by (distance, index).
        """
        found = self._within(X, radius)
        rows = _ragged(found.rows, found.edges)
        return (_ragged(found.distances, found.edges), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """`radius_neighbors` as a CSR matrix (queries, fitted points) of ones, or of distances."""
        checks.choice("mode", mode, ["connectivity", "distance"])
        found = self._within(X, radius)
        return self._graph(found.distances, found.rows, found.edges, mode)

    def _within(self, X: ArrayLike | None, radius: float | None) -> Within:
        queries, radius = self._queries(X), self.radius if radius is None else radius
        radius = radius[()] if isinstance(radius, np.ndarray) else radius
        if not (isinstance(radius, numbers.Real) and float(radius) >= 0):
            raise ValueError(f"radius must be one number, and at least 0, not {radius!r}")
        with self._driver() as driver:
            return self._index.within(queries, float(radius), driver)


@dataclass(repr=False, eq=False, kw_only=True)
class _Predictor(_Neighbors):
    weights: votes.Weights = "uniform"

    def _voted(
        self, found: Nearest, vote: Callable[[Indices, Reals], NDArray[Any]], width: int = 1
    ) -> NDArray[Any]:
        """`vote(rows, weights)` for every query, a few at a time to keep its scratch small."""
        weigh, count = votes.weighting(self.weights), len(found.rows)
        memory.require(
            8 * count * width, f"{count:,} x {width:,} predictions", "predict in batches"
        )
        height = max(1, _VOTES_AT_ONCE // max(width, found.rows.shape[1]))
        for first in range(0, count, height):
            some = slice(first, first + height)
            votes_cast = vote(found.rows[some], weigh(found.distances[some]))
            if first == 0:
                result = np.empty((count, *votes_cast.shape[1:]), votes_cast.dtype)
            result[some] = votes_cast
        return result

    def _fitting_targets(
        self, X: ArrayLike, y: ArrayLike
    ) -> contextlib.AbstractContextManager[Any]:
        votes.weighting(self.weights)
        checks.refuse_sparse_or_masked("y", y)
        return self._fitting(X, y, multi_output=True)


class KNeighborsClassifier(ClassifierMixin, _Predictor):
    """A vote among the exact nearest neighbours. A tie goes to the class with the nearest member.

    `weights` is "uniform", "distance" or a function of the distances. The other parameters are
    those of `NearestNeighbors`.
    """

    __module__ = "glauber"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Index `X`, which is not copied. `y` has a label, or a row of labels, for each row."""
        with self._fitting_targets(X, y) as labels:
            if labels.ndim == 2 and labels.shape[1] == 1:
                labels = sklearn.utils.column_or_1d(labels, warn=True)
            check_classification_targets(labels)
            columns = labels.reshape(len(labels), -1).T
            classes, codes = zip(*(np.unique(c, return_inverse=True) for c in columns), strict=True)
            self.outputs_2d_, self._labels = labels.ndim == 2, np.array(codes)
            self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """The winning labels. With None, those of the fitted points, each left out of its vote."""
        found = self._nearest(X)
        columns = [
            classes[self._voted(found, partial(votes.winners, labels, len(classes)))]
            for classes, labels in self._outputs()
        ]
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: ArrayLike | None) -> Reals | list[Reals]:
        """Each class's share of the vote, in the order of `classes_`: a list for many outputs."""
        found = self._nearest(X)
        shares = [
            self._voted(found, partial(votes.shares, labels, len(classes)), len(classes))
            for classes, labels in self._outputs()
        ]
        return shares if self.outputs_2d_ else shares[0]

    def _outputs(self) -> Iterator[tuple[NDArray[Any], Indices]]:
        classes: Any = self.classes_ if self.outputs_2d_ else [self.classes_]
        return zip(classes, self._labels, strict=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsRegressor(RegressorMixin, _Predictor):
    """The weighted mean target of the exact nearest neighbours.

    The parameters are those of `KNeighborsClassifier`.
    """

    __module__ = "glauber"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Index `X`, which is not copied. `y` has a number, or a row of numbers, for each row."""
        with self._fitting_targets(X, y) as targets:
            self._targets = checks.finite_array("y", targets.astype(np.float64))
        return self

    def predict(self, X: ArrayLike | None) -> Reals:
        """The means. With None, those for the fitted points, each left out of its own."""
        found = self._nearest(X)
        return self._voted(found, partial(votes.means, self._targets), self._targets[0].size)


def _ragged(values: NDArray[Any], edges: Indices) -> NDArray[np.object_]:
    pieces = (values[start:end] for start, end in itertools.pairwise(edges.tolist()))
    return np.fromiter(pieces, object, len(edges) - 1)
