"""EM's steps for Gaussian components."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ...kernels.learning.arrays import Order, Reals
from ...kernels.mixtures.gaussian import Gaussians, gaussian_family, lanes_for, scratch_size
from ...kernels.mixtures.posterior import HARD, RAW, SOFT, Answers
from ..driver import Driver
from ..learning.samples import Samples, too_large
from ..memory import rounded_up
from .covariances import Floor, floors_of, whiteners_of
from .passes import Passes, Shape
from .steps import Steps

KINDS = "full", "tied", "diag", "spherical"

_NOT_SHARED = np.empty((0, 0))
_CANCELS = 1e4  # a squared step of the mean, in variances, past which the sums lose digits


class Normals(NamedTuple):
    """Spherical covariances are spelt out as diagonal ones, and a tied one is a stack of one."""

    weights: Reals
    means: Reals
    covariances: Reals
    whiteners: Reals


class _Moments(NamedTuple):
    objective: float
    masses: Reals
    means: Reals
    scatters: Reals  # the covariances, before any floor


class GaussianSteps(Steps[Normals]):
    """`added` goes on every variance. With None, variances have a floor instead."""

    def __init__(self, samples: Samples, kind: str, added: float | None, driver: Driver) -> None:
        super().__init__(samples, samples.rows, driver)
        self._kind, self._added, self._full = kind, added, kind in ("full", "tied")
        self._lanes = lanes_for(samples.width)
        self._padded = rounded_up(samples.width, self._lanes)

    def centres_at(self, rows: Order) -> Reals:
        return np.asarray(self.samples.X[rows], np.float64)

    def squared_distances(self, centres: Reals) -> Reals:
        passes = self._passes_for(len(centres), False)
        table = passes.answers(self._spheres(centres), RAW, table=True).table
        return np.multiply(table, -2, out=table)

    def recentred(self, centres: Reals) -> tuple[float, Reals]:
        moments, _ = self._moments(self._spheres(centres), HARD, False)
        return -2 * moments.objective, moments.means

    def around(self, centres: Reals) -> Normals:
        moments = self._careful_moments(self._spheres(centres), HARD, self._full)
        pooled = np.tensordot(moments.masses / moments.masses.sum(), moments.scatters, 1)
        moments.scatters[moments.masses == 0] = pooled
        return self._maximised(moments)

    def step(self, parameters: Normals) -> tuple[float, Normals]:
        moments = self._careful_moments(self._packed(parameters), SOFT, self._full)
        following = self._maximised(moments, parameters.covariances)
        return moments.objective, following

    def answers(self, parameters: Normals, mode: int, **wanted: bool) -> Answers:
        passes = self._passes_for(len(parameters.weights), self._full)
        return passes.answers(self._packed(parameters), mode, **wanted)

    def _passes_for(self, components: int, full: bool) -> Passes:
        padded, family = self._padded, gaussian_family(full, self._lanes)
        sums = components * padded * (1 + padded if full else 2)
        seconds = 5e-9 + components * (2e-9 + padded * (1.2e-10 + 3e-11 * padded * full))
        return self._passes(Shape(family, components, scratch_size(padded), sums, seconds))

    def _pad(self, values: Reals) -> Reals:
        padded = np.zeros((len(values), *[self._padded] * (values.ndim - 1)))
        padded[tuple(map(slice, values.shape))] = values
        return padded.reshape(len(values), -1)

    def _spheres(self, centres: Reals) -> Gaussians:
        """Components whose log-density is minus half the squared distance.

        Whole numbers tie often. A slight handicap decides those, or the data's units would.
        """
        means, handicaps = self._pad(centres), 1 + 1e-10 * np.arange(len(centres))
        whiteners = np.outer(handicaps, np.ones(self._padded))
        return Gaussians(np.zeros(len(centres)), means, whiteners, means, _NOT_SHARED)

    def _packed(self, parameters: Normals) -> Gaussians:
        weights, means, _, whiteners = parameters
        diagonals = whiteners.diagonal(0, 1, 2) if self._full else whiteners
        with np.errstate(divide="ignore"):  # an empty component is never the likeliest
            offsets = np.log(weights) + np.log(diagonals).sum(axis=1)
        offsets -= means.shape[1] * math.log(2 * math.pi) / 2
        means, whiteners = self._pad(means), self._pad(whiteners)
        if self._kind != "tied":
            return Gaussians(offsets, means, whiteners, means, _NOT_SHARED)
        origin, matrix = means[weights.argmax()], whiteners.reshape(self._padded, -1)
        whitened, shared = (means - origin) @ matrix.T, np.vstack([origin, matrix])
        return Gaussians(offsets, whitened, np.ones_like(means), means, shared)

    def _moments(self, gaussians: Gaussians, mode: int, full: bool) -> tuple[_Moments, bool]:
        """And whether some mean has moved too far for its variance to be trusted."""
        count, width = len(gaussians.offsets), self.samples.width
        with np.errstate(all="ignore"):
            objective, masses, sums = self._passes_for(count, full).totals(gaussians, mode)
            sums = sums.reshape(count, -1, self._padded)[:, : 1 + width, :width]
            sums = sums / np.where(masses > 0, masses, 1)[:, None, None]
            moves = sums[:, 0]
            if full:
                products = np.where(np.tri(width, dtype=bool), sums[:, 1:], sums[:, 1:].mT)
                scatters = products - moves[:, :, None] * moves[:, None]
            else:
                scatters = sums[:, 1] - moves**2
            variances = scatters.diagonal(0, 1, 2) if full else scatters
            cancels = bool((moves**2 > _CANCELS * variances).any())
        if not np.isfinite(variances).all():
            raise too_large(self.samples)
        return _Moments(objective, masses, gaussians.pivots[:, :width] + moves, scatters), cancels

    def _careful_moments(self, gaussians: Gaussians, mode: int, full: bool) -> _Moments:
        moments, cancels = self._moments(gaussians, mode, full)
        if cancels:
            about_the_means = gaussians._replace(pivots=self._pad(moments.means))
            moments, _ = self._moments(about_the_means, mode, full)
        return moments

    @functools.cached_property
    def _floors(self) -> Reals:
        first = self._spheres(self.centres_at(np.zeros(1, np.int64)))
        whole = self._careful_moments(first, HARD, False)
        floors = floors_of(self.samples, whole.means[0], whole.scatters[0].clip(0))
        return np.full_like(floors, floors.mean()) if self._kind == "spherical" else floors

    def _maximised(self, moments: _Moments, before: Reals | None = None) -> Normals:
        _, masses, means, covariances = moments
        weights, width = masses / masses.sum(), means.shape[1]
        if self._added:
            covariances += self._added * (np.eye(width) if self._full else 1)
        if self._kind == "tied":
            covariances, masses = np.tensordot(weights, covariances, 1)[None], masses.sum()[None]
        elif before is not None:  # an empty component stays as it is
            covariances[masses == 0] = before[masses == 0]
        if self._kind == "spherical":
            covariances[:] = covariances.mean(axis=1, keepdims=True)
        floor = Floor(self._floors, before, masses) if self._added is None else None
        return Normals(weights, means, covariances, whiteners_of(covariances, floor, self._driver))
