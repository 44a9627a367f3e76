"""The Gaussian mixture, as a scikit-learn estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import bandwidth

from ...kernels.learning.arrays import Reals
from .. import checks
from ..driver import Driver
from ..learning.samples import Samples
from .covariances import whiteners_of, whiteners_of_precisions
from .gaussian import KINDS, GaussianSteps, Normals
from .mixture import Mixture


@dataclass(repr=False, eq=False)
class GaussianMixture(Mixture):
    """A weighted sum of Gaussians, fitted by EM in float64.

    `covariance_type` is "full", "tied", "diag" or "spherical". With `reg_covar="auto"`, no variance
    falls below a floor that follows each column's units. A number is added to them instead.
    """

    __module__ = "glauber"

    _: KW_ONLY
    covariance_type: str = "full"
    reg_covar: float | str = "auto"
    precisions_init: ArrayLike | None = None

    @property
    def _kind(self) -> str:
        return checks.choice("covariance_type", self.covariance_type, KINDS)

    def _refuse_bad_values(self, samples: Samples) -> None:
        samples.refuse_non_finite()

    def _steps(self, samples: Samples, driver: Driver, learning: bool) -> GaussianSteps:
        added = checks.unless_auto(checks.positive, "reg_covar", self.reg_covar, True)
        return GaussianSteps(samples, self._kind, added, driver)

    def _given(self, count: int, width: int) -> dict[str, Reals]:
        given = super()._given(count, width)
        if self.precisions_init is not None:
            precisions = self._spelt_out("precisions_init", count, width)
            given["whiteners"] = whiteners_of_precisions("precisions_init", precisions)
            is_full = precisions.ndim == 3
            given["covariances"] = np.asarray(
                np.linalg.inv(precisions) if is_full else 1 / precisions, float
            )
        return given

    def _start(self, steps: GaussianSteps, centres: Reals, given: dict[str, Reals]) -> Normals:
        if len(given) == len(Normals._fields):
            return Normals(**given)
        return steps.around(centres)._replace(**given)

    def _keep(self, parameters: Normals) -> None:
        self.weights_, self.means_, covariances, whiteners = parameters
        is_full = whiteners.ndim == 3
        factors = whiteners.mT if is_full else whiteners
        precisions = factors @ whiteners if is_full else whiteners**2
        distinct: Any = {"tied": np.s_[0], "spherical": np.s_[:, 0]}.get(self._kind, ...)
        self.covariances_, self.precisions_cholesky_, self.precisions_ = (
            each[distinct].copy("K") for each in (covariances, factors, precisions)
        )

    def _parameters(self) -> Normals:
        weights, means = self._weights_and_means()
        covariances = self._spelt_out("covariances_", *means.shape)
        if "precisions_cholesky_" not in vars(self):  # a user has set the others
            with self._driver() as driver:
                return Normals(weights, means, covariances, whiteners_of(covariances, None, driver))
        factors = self._spelt_out("precisions_cholesky_", *means.shape)
        if factors.ndim == 2:
            whiteners = whiteners_of_precisions("precisions_cholesky_", factors**2)
        elif any(bandwidth(each)[0] or (each.diagonal() <= 0).any() for each in factors):
            whiteners = whiteners_of_precisions("precisions_cholesky_", factors @ factors.mT)
        else:
            whiteners = factors.mT
        return Normals(weights, means, covariances, whiteners)

    def _spelt_out(self, name: str, count: int, width: int) -> Reals:
        """An attribute in scikit-learn's shape for this kind, as `Normals` holds it. No copy."""
        matrices, rows = (count, width, width), (count, width)
        given, wanted = {
            "full": (matrices, matrices),
            "tied": (matrices[1:], (1, width, width)),
            "diag": (rows, rows),
            "spherical": (rows[:1], rows),
        }[self._kind]
        array = checks.numeric_array(name, getattr(self, name)).astype(float, copy=False)
        if array.shape != given or not np.isfinite(array.sum()):
            array = checks.shaped(name, array, given)  # which names the fault
        return np.broadcast_to(array[:, None] if array.ndim == 1 else array, wanted)

    def _n_parameters(self) -> int:
        count, width = np.shape(self.means_)
        pairs = width * (width + 1) // 2
        spreads = {"full": count * pairs, "tied": pairs, "diag": count * width, "spherical": count}
        return int(count - 1 + count * width + spreads[self._kind])

    def _draw(self, parameters: Normals, k: int, count: int, random: np.random.Generator) -> Any:
        mean, covariance = parameters.means[k], parameters.covariances[k * (self._kind != "tied")]
        noise = random.standard_normal((count, len(mean)))
        if covariance.ndim == 1:
            return mean + noise * np.sqrt(covariance)
        return mean + noise @ np.linalg.cholesky(covariance).T
