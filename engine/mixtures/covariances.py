"""Covariances that are never singular, and the factors that whiten by them.

Diagonal covariances are rows of variances, and full ones a stack of matrices.
"""

import numpy as np
from scipy.linalg import lapack

from ...kernels.learning.arrays import Reals
from ..driver import Driver
from ..learning.samples import Samples

_FLOOR = 1e-6  # of a column's squared scale
_CONDITION = 1e-12  # of a component's own variance, below which Cholesky's rounding would win
_ROUNDING = 1e-13  # of a column's mean. What varies by less is constant.
_SURVEYED = 1024  # rows


def floors_of(samples: Samples, means: Reals, variances: Reals) -> Reals:
    """The least variance for each column. It follows the column's units, and ignores its origin.

    A column's variance would be too coarse a scale beside an outlier, or for clusters that lie far
    apart. The width that its distinct values would fill at their usual spacing is not.
    """
    values = np.sort(samples.thinned(_SURVEYED).dense().T.astype(float, order="C"))
    gaps = np.diff(values, append=np.inf)
    gaps[gaps <= _ROUNDING * np.abs(values)] = np.inf
    gaps.sort()
    distinct = np.isfinite(gaps).sum(axis=1)
    widths = gaps[np.arange(len(gaps)), distinct // 2] * np.maximum(distinct, 1)
    if (widths < 1e-140).any():
        raise ValueError(
            f"column {widths.argmin()} of X varies so little that its squares vanish: rescale it"
        )
    scales = np.minimum(np.sqrt(variances), widths / 2)
    varies = scales > np.maximum(_ROUNDING * np.abs(means), 1e-145)
    usual = np.median(scales[varies]) if varies.any() else np.abs(means).max() or 1.0
    constant = np.maximum(usual, 1e-6 * np.abs(means))  # well above the rounding of a mean
    return np.asarray(_FLOOR * np.maximum(np.where(varies, scales, constant), 1e-145) ** 2)


def raised_to(floors: Reals, covariance: Reals) -> Reals:
    """The likeliest matrix that has at least the floors' variance in every direction.

    That is an exact M step under a fixed constraint, so EM's objective still never falls.
    """
    floors = np.maximum(floors, _CONDITION * covariance.diagonal())
    if lapack.dpotrf(covariance - np.diag(floors), lower=True, clean=False)[1] == 0:
        return covariance
    scales = np.sqrt(floors)
    values, vectors = np.linalg.eigh(covariance / np.outer(scales, scales))
    lift = vectors[:, values < 1] * np.sqrt(1 - values[values < 1]) * scales[:, None]
    return np.asarray(covariance + lift @ lift.T)


def whiteners_of(covariances: Reals, floors: Reals | None, driver: Driver) -> Reals:
    """Raises the covariances to the floors, in place, and gives their inverse square roots."""
    if covariances.ndim == 2:
        if floors is not None:
            np.maximum(covariances, floors, out=covariances)
        if not (covariances > 0).all():
            raise _singular()
        return np.asarray(covariances**-0.5)
    whiteners = np.empty_like(covariances)

    def factorise(span: tuple[int, int]) -> None:
        for k in range(*span):
            if floors is not None:
                covariances[k] = raised_to(floors, covariances[k])
            lower, failure = lapack.dpotrf(covariances[k], lower=True)
            if failure:
                raise _singular()
            whiteners[k] = lapack.dtrtri(lower, lower=True)[0]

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
