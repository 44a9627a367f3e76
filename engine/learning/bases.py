"""Bases that encode a few values by many features."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin, clone
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from ...kernels.learning.arrays import Reals
from ...kernels.learning.bases import gaussians, harmonics
from .. import checks, memory
from ..driver import Driver, Span
from ..estimator import Estimator
from ..memory import frozen
from .samples import Encoding
from .tables import Table


class _Basis(TransformerMixin, Estimator):
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the number of inputs, and check the parameters against it."""
        with self._all_or_nothing():
            self._points(X, reset=True)
            self.n_features_out_ = self._prepare(self.n_features_in_)
        return self

    def transform(self, X: ArrayLike) -> Reals:
        """The features of each row, in float64."""
        check_is_fitted(self)
        points, width = self._points(X, reset=False), self.n_features_out_
        memory.require(
            8 * len(points) * width,
            f"{len(points):,} x {width:,} features",
            "give the basis to the estimator, as basis=",
        )
        features = np.empty((len(points), width))

        def work(span: Span) -> None:
            for first in range(*span, height := max(1, 2**15 // width)):
                rows = slice(first, min(first + height, span[1]))
                self._encode(frozen(points[rows]), features[rows])

        with Driver() as driver:
            driver.map(work, len(points), 2e-9 * width)
        return features

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array(
            [f"{type(self).__name__.lower()}{k}" for k in range(self.n_features_out_)], object
        )

    def _points(self, X: ArrayLike, reset: bool) -> Reals:
        checks.refuse_masked("X", X)
        return np.asarray(validate_data(self, X, reset=reset, dtype=np.float64))

    def _prepare(self, inputs: int) -> int:
        """Check the parameters, and give the number of features."""
        raise NotImplementedError

    def _encode(self, points: Reals, features: Reals) -> None:
        raise NotImplementedError


@dataclass(repr=False, eq=False)
class TuningCurves(_Basis):
    """Gaussian bumps: `exp(-|x - center|^2 / (2 width^2))`.

    `centers` is a table with a row for each curve and a column for each input, or a flat list,
    which gives every input its own copy of the curves. With a `period`, an input is a point on a
    circle of that length, and distance is measured along the chord. `width` and `period` are
    numbers, or have one for each input; None in `period` marks an input that is not periodic.
    """

    __module__ = "glauber"

    centers: ArrayLike
    width: ArrayLike = 1.0
    period: Any = None

    def _prepare(self, inputs: int) -> int:
        centers = checks.finite_array("centers", self.centers)
        if centers.size == 0 or centers.shape[1:] not in [(), (inputs,)] or centers.ndim == 0:
            raise ValueError(
                f"centers must be a list, or a table of {inputs} columns like X, "
                f"but has the shape {centers.shape}"
            )
        self.centers_, self._widths = centers, _each("width", self.width, inputs)
        periods = np.asarray(self.period, object)
        plain = np.vectorize(lambda period: period is None, [bool])(periods)
        self._periods = _each("period", np.where(plain, 1, periods).tolist(), inputs) * ~plain
        return len(centers) * (inputs if centers.ndim == 1 else 1)

    def _encode(self, points: Reals, features: Reals) -> None:
        if self.centers_.ndim == 2 or points.shape[1] == 1:
            self._bumps(points, slice(None), features)
            return
        own = np.empty((len(points), len(self.centers_)))
        for axis, columns in enumerate(np.split(features, points.shape[1], axis=1)):
            self._bumps(points[:, axis : axis + 1], slice(axis, axis + 1), own)
            columns[:] = own

    def _bumps(self, points: Reals, axes: slice, features: Reals) -> None:
        centers, periods = self.centers_.reshape(len(self.centers_), -1), self._periods[axes]
        factors = math.sqrt(0.5) / self._widths[axes]
        if periods.any():
            round_ = periods > 0
            points, centers = (
                np.hstack([each[:, ~round_], *_on_circle(each[:, round_], periods[round_])])
                for each in (points, centers)
            )
            chords = (factors * periods)[round_] / (2 * math.pi)
            factors = np.concatenate([factors[~round_], chords, chords])
        gaussians(frozen(points), frozen(centers.T), factors, features)


@dataclass(repr=False, eq=False)
class FourierBasis(_Basis):
    """The constant sqrt(1/2), then for each input cos(k a) and sin(k a) for k = 1 to `n_harmonics`.

    The angle a is `2 pi x / period`, and `period` is a number, or has one for each input.
    """

    __module__ = "glauber"

    n_harmonics: int
    period: ArrayLike

    def _prepare(self, inputs: int) -> int:
        self._periods = _each("period", self.period, inputs)
        return 1 + 2 * inputs * checks.integer("n_harmonics", self.n_harmonics, 1, 10**6)

    def _encode(self, points: Reals, features: Reals) -> None:
        harmonics(*_on_circle(points, self._periods), features)


def _each(name: str, values: ArrayLike, inputs: int) -> Reals:
    array = checks.finite_array(name, values)
    if array.shape not in [(), (inputs,)] or (array <= 0).any():
        raise ValueError(f"{name} must be a number above 0, or {inputs} of them, not {values!r}")
    return np.full(inputs, array)


def _on_circle(points: Reals, periods: Reals) -> tuple[Reals, Reals]:
    turns = points / periods
    with np.errstate(invalid="ignore"):  # an infinity becomes NaN, and is reported with those
        angles = (turns - np.rint(turns)) * (2 * math.pi)
    return np.cos(angles), np.sin(angles)


def fitted_basis(basis: Any, X: Table, y: Reals) -> tuple[Any, int]:
    """A fitted copy of a transformer, and the number of its features."""
    if not hasattr(basis, "transform"):
        raise TypeError(f"basis must be a transformer such as TuningCurves, not {basis!r}")
    if isinstance(basis, _Basis):
        X = np.zeros((1, X.shape[1]))
    fitted = clone(basis).fit(X, y)
    return fitted, fitted.transform(X[:1]).shape[1]


def encoding_of(basis: Any, width: int) -> Encoding:
    """For a fitted transformer that gives `width` features."""

    def own(rows: Table) -> Reals:
        features = np.empty((rows.shape[0], width))
        basis._encode(np.asarray(_dense(rows), np.float64), features)
        return features

    def foreign(rows: Table) -> Reals:
        return np.asarray(_dense(basis.transform(rows)), np.float64)

    return (
        Encoding(own, width, True) if isinstance(basis, _Basis) else Encoding(foreign, width, False)
    )


def _dense(table: Table) -> Any:
    return table.toarray() if hasattr(table, "toarray") else table
