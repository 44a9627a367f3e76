"""Maximum likelihood with moments from persistent chains.

The fit goes in stages. Each takes a fixed number of noisy steps with momentum, and ends at their
mean. While noise is what keeps it from the data, the next stage takes more draws a step. A stage
that seems close enough is then checked on fresh chains, which alone can end the fit.
"""

from typing import NamedTuple

import numpy as np

from ..errors import ConvergenceError
from .chains import Chains
from .geometry import Geometry, shrunk
from .problem import Problem
from .rows import Reals
from .sums import ExactSums, entangled_counts

TYPICAL_MISFIT, WORST_MISFIT = 0.5, 3.0
"""What the fresh chains must show, in standard errors of the data: the RMS, and the largest."""

DEBUG = False
_STEPS, _SETTLING = 32, 8
_MOMENTUM, _RATE = 0.6, 0.7
_AIM = 0.28  # for the noise of a stage, and again for that of the check
_FEWEST_DRAWS = 2048
_MOST_STAGES, _MOST_DISPUTES = 60, 3
_MOST_DRAWS_A_SAMPLE, _PATIENCE_SECONDS = 400, 60.0
_FEW_FREE = 7  # a row's free units are summed exactly up to this many


class _Stage(NamedTuple):
    point: Reals
    moments: Reals
    drift: float  # the RMS misfit of the mean slope
    noise: float  # its standard error


class _Phases:
    """The moments with the data clamped, and without."""

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        layout, data, driver = problem.layout, problem.data, problem.driver
        self._problem, self._random = problem, random
        counts = entangled_counts(data, layout.entangled)
        kinds = [counts == 0, (counts > 0) & (counts <= _FEW_FREE)]
        self._exact = [
            ExactSums(data[kind], layout.entangled, driver) for kind in kinds if kind.any()
        ]
        rest = data[counts > _FEW_FREE]
        self._clamped = [Chains(rest, layout, random, driver)] if len(rest) else []
        self.free = Chains(problem.unclamped, layout, random, driver)

    def slope(self, point: Reals, draws: float) -> tuple[Reals, Reals]:
        """Of the loss with its ridge, and the mean of the two tables of moments."""
        problem, table = self._problem, self._problem.layout.table(point)
        seen = np.sum(
            [sums(table)[1] for sums in self._exact]
            + [chains.moments(table, draws) for chains in self._clamped],
            axis=0,
        )
        expected = self.free.moments(table, draws)
        return problem.layout.point(expected - seen) + problem.ridge * point, (expected + seen) / 2

    def restart(self, point: Reals) -> str | None:
        table, data = self._problem.layout.table(point), self._problem.data
        examples = data.states[self._random.choice(len(data), 256, p=data.weights)]
        disputes = [chains.restart(table, examples) for chains in (self.free, *self._clamped)]
        return next(filter(None, disputes), None)


def fit_by_sampling(
    problem: Problem, point: Reals, random: np.random.Generator, stages: int | None = None
) -> Reals:
    """With a number of `stages`, the result is a start for another fit, and is not checked."""
    phases, n = _Phases(problem, random), problem.layout.n_units
    draws = float(max(_FEWEST_DRAWS, len(point)))
    most = max(
        _MOST_DRAWS_A_SAMPLE * problem.count, _PATIENCE_SECONDS / (n * (4e-10 + 1.5e-11 * n))
    )
    geometry = Geometry(problem, phases.slope(point, draws)[1])
    disputes, stalls, best, spent = 0, 0, np.inf, 0.0
    for _ in range(stages or _MOST_STAGES):
        problem.driver.begin("learning", _STEPS, "steps")
        stage = _run_stage(problem, phases, geometry, point, draws)
        point, geometry = stage.point, Geometry(problem, stage.moments)
        misfit, spent = np.hypot(stage.drift, stage.noise), spent + _STEPS * draws
        has_stalled, best = misfit > 0.8 * best, min(best, misfit)
        stalls += has_stalled
        if DEBUG:
            print(f"draws {draws:.0f} drift {stage.drift:.2f} noise {stage.noise:.2f}")
        if not stages and (misfit < 1.3 * _AIM or (has_stalled and stalls % 3 == 0)):
            if dispute := phases.restart(point):
                disputes += 1
                if disputes == _MOST_DISPUTES:
                    raise _stuck(dispute)
            elif misfit < 1.3 * _AIM:
                needed = (_STEPS - _SETTLING) * draws * max(stage.noise / _AIM, 0.5) ** 2
                misfits = geometry.misfits(point, phases.slope(point, needed)[0])
                if DEBUG:
                    print("check", _rms(misfits), np.abs(misfits).max())
                if _rms(misfits) <= TYPICAL_MISFIT and np.abs(misfits).max() <= WORST_MISFIT:
                    return point
                has_stalled = True
        if stage.drift < 2 * stage.noise and not stages:
            draws *= np.clip(1.1 * (stage.noise / _AIM) ** 2, 1 + has_stalled, 16)
        elif has_stalled:
            draws *= 1.5
        if spent + _STEPS * draws > most:
            break
    if stages:
        return point
    if dispute := phases.restart(point):
        raise _stuck(dispute)
    raise ConvergenceError(
        f"after {spent:.1e} draws the model's moments are still {misfit:.2g} standard errors from "
        "the data's. Its chains mix too slowly: a larger l2 helps, and method='pseudolikelihood' "
        "needs no chains"
    )


def _run_stage(
    problem: Problem, phases: _Phases, geometry: Geometry, point: Reals, draws: float
) -> _Stage:
    base, move = geometry.split(point)
    prices, velocity = problem.lasso / geometry.scales, np.zeros_like(move)
    kept = _STEPS - _SETTLING
    moves, slopes, squares, moments = 0.0, 0.0, 0.0, 0.0
    curvature = 0.0
    for step in range(_STEPS):
        slope, table = phases.slope(base + geometry.change(move), draws)
        if step >= _SETTLING:
            moves, slopes, moments = moves + move, slopes + slope, moments + table
            squares += _rms(geometry.scores(slope)) ** 2
        push = geometry.slope(slope)
        direction = move - shrunk(move - push, prices)
        change = geometry.change(direction)
        now = _curvature(problem, phases, change) / (direction @ direction + 1e-300)
        curvature = max(now, 1.0) if step == 0 else 0.8 * curvature + 0.2 * max(now, 1.0)
        rate = _RATE / max(curvature, now / 2)
        velocity = shrunk(move - rate * push + _MOMENTUM * velocity, rate * prices) - move
        # A step must leave the chains near the new distribution, and no weight may leap.
        velocity /= max(
            1.0,
            np.abs(velocity / geometry.scales).max(),
            rate * np.sqrt(now * (direction @ direction)),
        )
        move = move + velocity
        problem.driver.advance(1)

    move, slope = moves / kept, slopes / kept
    move[np.abs(move - geometry.slope(slope)) < prices] = 0  # a mean of zeros and near misses
    point = base + geometry.change(move)
    scatter = max(squares / kept - _rms(geometry.scores(slope)) ** 2, 0)
    if DEBUG:
        print(f"  curvature {curvature:.1f}", end=" ")
    return _Stage(
        point, moments / kept, _rms(geometry.misfits(point, slope)), np.sqrt(scatter / kept)
    )


def _curvature(problem: Problem, phases: _Phases, change: Reals) -> float:
    """Of the loss along a change: the variance of what it adds to the energy, and the ridge."""
    features, table = phases.free.some(256).features(), problem.layout.table(change)
    n = len(table)
    units = features[:, :n]
    table[:, -1] += table[:, :n] @ (means := units.mean(axis=0))
    units -= means
    table[:, :n] /= 2
    return float(np.einsum("ra,ra->r", features @ table.T, units).var() + problem.ridge @ change**2)


def _rms(values: Reals) -> float:
    return float(np.sqrt(values @ values / len(values)))


def _stuck(dispute: str) -> ConvergenceError:
    return ConvergenceError(
        f"the fitted model has modes that plain chains do not cross: fresh chains {dispute}. Its "
        "moments cannot be trusted, so nothing was learned. A larger l2 can merge the modes, and "
        "method='exact' (for few units) or 'pseudolikelihood' needs no chains"
    )
