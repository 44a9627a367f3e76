"""The self-organising map, as a scikit-learn transformer."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ...kernels.learning.arrays import Order, Reals
from ...kernels.neighbors.exact import Points
from .. import checks, memory
from ..driver import Driver
from ..estimator import Estimator
from ..learning.group import IN_ORDER
from ..learning.tables import refuse_too_many_rows
from ..neighbors.pairwise import pairwise_distances
from ..neighbors.points import as_points, refuse_vanishing, survey
from .grid import Grid
from .starts import on_principal_plane
from .training import Fall, train_in_batches, train_online
from .winners import EUCLIDEAN, winners_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_SIDE = 2**14
_STEPS_FOR_A_UNIT = 500
_BATCH_EPOCHS = 50


@dataclass(repr=False, eq=False)
class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A grid of units whose weights come to cover the data, with neighbours alike.

    Each sample moves each unit by `learning_rate * exp(-d^2 / (2 sigma^2))` of the way to it, where
    d is the unit's distance on the grid from the nearest unit. Both fall geometrically to their
    final values. `method="batch"` puts each unit at the mean that those shares weigh instead.
    """

    __module__ = "glauber"

    shape: int | tuple[int, int] = (10, 10)
    _: KW_ONLY
    topology: str = "rectangular"
    method: str = "online"
    epochs: int | str = "auto"
    sigma: float | str = "auto"
    final_sigma: float = 0.2
    learning_rate: float = 0.5
    final_learning_rate: float = 0.05
    init: ArrayLike | str = "pca"
    shuffle: bool = True
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        with self._all_or_nothing(), self._driver() as driver:
            grid, points, seed = self._new_grid(), self._points(X, reset=True), self._own_seed()
            count, width = points.shape
            refuse_too_many_rows(points)
            what = f"a map of {grid.units:,} units and {width:,} features"
            memory.require(48 * grid.units * (width + 16), what, "use a smaller shape")
            refuse_vanishing("X", survey("X", points, EUCLIDEAN, driver))
            weights, sigma = self._start(grid, points, seed, driver), self._sigma(grid)
            epochs = checks.unless_auto(checks.integer, "epochs", self.epochs, 0, 2**31)
            if checks.choice("method", self.method, ("online", "batch")) == "batch":
                epochs = _BATCH_EPOCHS if epochs is None else epochs
                weights = train_in_batches(points, grid, weights, epochs, sigma, driver)
            else:
                if epochs is None:
                    epochs = -(-_STEPS_FOR_A_UNIT * grid.units // count)
                seed = seed if checks.flag("shuffle", self.shuffle) else IN_ORDER
                schedule = epochs * count, sigma, self._rate(), seed
                weights = train_online(points, grid, weights, *schedule, driver)
            self.weights_ = weights.reshape(grid.rows, grid.columns, width)
            self.n_iter_, self._hexagonal = epochs, grid.hexagonal
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each sample's nearest unit, numbered row by row."""
        return self._nearest(X, 1)[0].ravel()

    def fit_predict(self, X: ArrayLike, y: object = None) -> NDArray[np.int64]:
        return self.fit(X).predict(X)

    def transform(self, X: ArrayLike) -> Reals:
        """Each sample's distance from each unit: (samples, units)."""
        weights, points = self._weights(), self._points(X, reset=False)
        return pairwise_distances(points, weights, n_jobs=self.n_jobs, progress=self.progress)

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance from a sample to its nearest unit."""
        return float(self._nearest(X, 1)[1].mean())

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Minus the quantisation error."""
        return -self.quantization_error(X)

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of samples whose two nearest units are not neighbours on the grid."""
        units = self._nearest(X, min(2, self._grid.units))[0]
        return float(np.mean(~self._grid.touch(units[:, 0], units[:, -1])))

    def u_matrix(self) -> Reals:
        """Each unit's mean distance from its neighbours' weights. Ridges part the clusters."""
        return self._grid.u_matrix(self._weights())

    def plot(self) -> "Figure":
        """A matplotlib figure of the U-matrix."""
        from matplotlib import pyplot

        from ..plots import draw_u_matrix

        return draw_u_matrix(self._grid, self.u_matrix(), pyplot.figure())

    @property
    def positions_(self) -> Reals:
        """Where each unit lies on the grid: (rows, columns, 2), down and across."""
        return self._grid.positions

    @property
    def _grid(self) -> Grid:
        check_is_fitted(self)
        rows, columns, _ = np.shape(self.weights_)
        return Grid(rows, columns, self._hexagonal)

    def _weights(self) -> Reals:
        """Those in the attribute, which a user may have changed, as a row for each unit."""
        shape = (*self._grid[:2], self.n_features_in_)
        return checks.shaped("weights_", self.weights_, shape).reshape(-1, shape[2])

    def _nearest(self, X: Any, count: int) -> tuple[Order, Reals]:
        weights, points = self._weights(), self._points(X, reset=False)
        with self._driver() as driver:
            for name, values in ("weights_", weights), ("X", points):
                survey(name, values, EUCLIDEAN, driver)
            return winners_of(points, self._grid, weights, count, driver)

    def _points(self, X: Any, reset: bool) -> Points:
        return as_points("X", self._validated_dense(X, reset))

    def _new_grid(self) -> Grid:
        sides = np.atleast_1d(np.array(self.shape, object)).tolist()
        if len(sides) not in (1, 2):
            raise ValueError(f"shape must be (rows, columns) or one length, not {self.shape!r}")
        *_, rows, columns = 1, *(checks.integer("shape", n, 1, _LONGEST_SIDE) for n in sides)
        topology = checks.choice("topology", self.topology, ("rectangular", "hexagonal"))
        return Grid(rows, columns, topology == "hexagonal")

    def _start(self, grid: Grid, points: Points, seed: int, driver: Driver) -> Reals:
        if not isinstance(self.init, str):
            shape = grid.rows, grid.columns, points.shape[1]
            weights = checks.shaped("init", self.init, shape).reshape(grid.units, -1)
            survey("init", weights, EUCLIDEAN, driver)
            return weights
        random = np.random.default_rng(seed)
        if checks.choice("init", self.init, ("pca", "random")) == "pca":
            return on_principal_plane(grid, points, random)
        return points[random.choice(len(points), grid.units, len(points) < grid.units)].astype(
            float
        )

    def _sigma(self, grid: Grid) -> Fall:
        end = _within("final_sigma", self.final_sigma, 1e-3, 1e9)
        start = checks.unless_auto(_within, "sigma", self.sigma, 1e-3, 1e9)
        start = max(max(grid[:2]) / 4, 1, end) if start is None else start
        return Fall(start, min(start, end))

    def _rate(self) -> Fall:
        start = _within("learning_rate", self.learning_rate, 1e-12, 1)
        return Fall(
            start, min(start, _within("final_learning_rate", self.final_learning_rate, 1e-12, 1))
        )

    @property
    def _n_features_out(self) -> int:
        return math.prod(self.weights_.shape[:2])

    def __sklearn_is_fitted__(self) -> bool:
        return "_hexagonal" in vars(self)


def _within(name: str, value: object, least: float, most: float) -> float:
    if not least <= (number := checks.real(name, value)) <= most:
        raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
    return number
