"""Covariances that are never singular, and the factors that whiten by them.

Diagonal covariances are rows of variances, and full ones a stack of matrices.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ...kernels.learning.arrays import Reals
from ..driver import Driver
from ..learning.samples import Samples

_FLOOR = 1e-3  # of a column's deviation
_CONDITION = 1e-12  # of a component's own variance, below which Cholesky's rounding would win
_ROUNDING = 1e-13  # of a column's mean. What varies by less is constant.
_SURVEYED = 1024  # rows
_CROWD = 8  # gaps between distinct values, over which a spacing is measured


def floors_of(samples: Samples, means: Reals, variances: Reals) -> Reals:
    """The least variance for each column. It follows the column's units, and ignores its origin.

    A share of the column's deviation would be too coarse beside an outlier, or for a narrow peak.
    The spacing of its distinct values, where they are densest, is not.
    """
    values = np.sort(samples.thinned(_SURVEYED).dense().T.astype(float, order="C"))
    repeats = np.diff(values, prepend=-np.inf) <= _ROUNDING * np.abs(values)
    if 0 < np.abs(values).max() < 1e-140:
        raise ValueError("X holds values so small that their squares vanish: rescale the data")
    values[repeats] = np.nan
    values.sort()
    spans = values[:, _CROWD:] - values[:, :-_CROWD]
    spacings = np.fmin.reduce(spans, axis=1, initial=np.inf) / _CROWD
    deviations = np.sqrt(variances)
    floors, varies = np.minimum(_FLOOR * deviations, spacings), deviations > _ROUNDING * abs(means)
    usual = np.median(floors[varies]) if varies.any() else _FLOOR * (np.abs(means).max() or 1.0)
    constant = np.maximum(usual, 1e-9 * np.abs(means))  # well above the rounding of a mean
    return np.asarray(np.where(varies, floors, constant).clip(1e-150) ** 2)


class Floor(NamedTuple):
    """Raising what is too narrow is an exact M step under a constraint.

    The covariances of the step `before` always meet the constraint, so the objective cannot fall.
    """

    variances: Reals
    before: Reals | None
    masses: Reals

    def raise_variances(self, variances: Reals) -> None:
        floors = self.variances if self.before is None else np.minimum(self.variances, self.before)
        np.maximum(variances, floors, out=variances)

    def raise_matrix(self, k: int, covariance: Reals) -> None:
        scales = np.sqrt(np.maximum(self.variances, _CONDITION * covariance.diagonal()))
        units = np.outer(scales, scales)
        flat = covariance.diagonal() <= 1e-24 * scales**2  # these need no decomposition
        rest = np.ix_(~flat, ~flat)
        scaled = (covariance / units)[rest] if flat.any() else covariance / units
        values, vectors = np.empty(0), np.empty((len(scaled), 0))
        if not _exceeds(scaled, 1):
            values, vectors = np.linalg.eigh(scaled)
        elif not flat.any():
            return
        level, thin = 1.0, values < 1
        noise, values, vectors = _CONDITION * values.max(initial=0), values[thin], vectors[:, thin]
        if self.before is not None:
            before = self.before[k] / units
            if not _exceeds(before, 0.999):
                level = max(float(np.linalg.eigvalsh(before)[0]), noise)
            # Columns can follow each other closely, as a start and an end time do. That is real if
            # it lasts when the component is already so thin, and if many samples bear it out.
            lasts = (before[rest] @ vectors * vectors).sum(axis=0) < 2 * level
            is_oblique = scaled.diagonal() @ vectors**2 > 100
            if self.masses[k] > 10 + 2 * len(covariance):
                level = values[lasts & is_oblique & (values > noise)].min(initial=level)
        lift = vectors * np.sqrt((level - values).clip(0)) * scales[~flat, None]
        covariance[rest] += lift @ lift.T
        covariance[flat, flat] = level * scales[flat] ** 2


def _exceeds(matrix: Reals, level: float) -> bool:
    """Whether every eigenvalue does."""
    lowered = matrix - level * np.eye(len(matrix))
    return not matrix.size or lapack.dpotrf(lowered.T, clean=False, overwrite_a=True)[1] == 0


def whiteners_of(covariances: Reals, floor: Floor | None, driver: Driver) -> Reals:
    """Raises the covariances to the floor, in place, and gives their inverse square roots."""
    if covariances.ndim == 2:
        if floor:
            floor.raise_variances(covariances)
        if not (covariances > 0).all():
            raise _singular()
        return np.asarray(covariances**-0.5)
    whiteners = np.empty_like(covariances)

    def factorise(span: tuple[int, int]) -> None:
        for k in range(*span):
            if floor:
                floor.raise_matrix(k, covariances[k])
            upper, failure = lapack.dpotrf(covariances[k].T)
            if failure:
                raise _singular()
            whiteners[k] = lapack.dtrtri(upper, overwrite_c=True)[0].T

    driver.map(factorise, len(covariances), 1e-10 * covariances.shape[1] ** 3)
    return whiteners


def whiteners_of_precisions(name: str, precisions: Reals) -> Reals:
    if precisions.ndim == 2:
        if not (precisions > 0).all():
            raise ValueError(f"{name} must be positive")
        return np.sqrt(precisions)
    sizes = np.sqrt(np.abs(np.einsum("kii,kjj->kij", precisions, precisions)))
    if (np.abs(precisions - precisions.mT) > 1e-5 * sizes).any():
        raise ValueError(f"{name} must be symmetric")
    try:  # in reverse order, the factor of a precision is triangular as a covariance's inverse is
        return np.asarray(np.linalg.cholesky(precisions[:, ::-1, ::-1])[:, ::-1, ::-1].mT)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} must be positive definite") from None


def _singular() -> ValueError:
    return ValueError(
        "a component's covariance is singular, from too few distinct samples or from columns that "
        "depend on each other. reg_covar='auto' prevents that"
    )
