"""Maximum likelihood with moments from persistent chains.

The fit goes in stages. Each takes a fixed number of noisy steps with momentum, and ends at their
mean. While noise is what keeps it from the data, the next stage takes more draws a step. A stage
that seems close enough is then checked on fresh chains, which alone can end the fit. Chains that
keep failing to agree there are tempered from then on.
"""

from typing import Any, NamedTuple

import numpy as np

from ..errors import ConvergenceError
from .chains import Chains
from .geometry import Geometry, shrunk
from .problem import Problem
from .rows import Reals
from .sums import ExactSums, entangled_counts

TYPICAL_MISFIT, WORST_MISFIT = 0.5, 3.0
"""What fresh chains may show, in standard errors of the data's moments: the RMS and the largest."""

PATIENCE_SECONDS, PATIENCE_DRAWS, PATIENCE_STAGES = 60.0, 400, 20
"""A fit may take the most of: this long by a fixed estimate, draws a sample, and first stages."""

_STEPS, _SETTLING = 32, 8
_RATE, _MOMENTUM = 0.35, 0.5
_TRUST = 0.5  # the deviation of the energy that a step may add, so that the chains keep up
_FLATTEST = 0.3
_AIM = 0.28  # for the noise of a stage, and again for that of the check
_STEP_SECONDS = 6e-4  # what a step costs in Python, so fewer draws would save nothing
_DRAWS_A_WEIGHT = 10, 40  # of one unit. With fewer, noise alone carries its logit far away.
_MOST_STAGES = 80
_MOST_DISPUTES = 2  # of plain chains, and again of tempered ones. One may be a passing false mode.
_FEW_FREE = 7  # a row's free units are summed exactly up to this many
_EXAMPLES = 256


class _Stage(NamedTuple):
    drift: float  # the RMS misfit of the mean slope
    noise: float  # its standard error


class _Phases:
    """The moments with the data clamped, and without."""

    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        layout, data, driver = problem.layout, problem.data, problem.driver
        self._problem, self._random = problem, random
        counts = entangled_counts(data, layout.entangled)
        simple, few, many = counts == 0, (counts > 0) & (counts <= _FEW_FREE), counts > _FEW_FREE
        self._exact = [
            ExactSums(data[kind], layout.entangled, driver) for kind in (simple, few) if kind.any()
        ]
        self._clamped = [Chains(data[many], layout, random, driver)] if many.any() else []
        self.free = Chains(problem.unclamped, layout, random, driver)
        self.stuck: list[Chains] = []  # at the last restart
        self.fewest_draws = max(chains.fewest_draws for chains in (self.free, *self._clamped))

    def slope(self, point: Reals, draws: float) -> tuple[Reals, Reals]:
        """Of the loss with its ridge, and the mean of the two tables of moments."""
        problem, table = self._problem, self._problem.layout.table(point)
        parts = [sums(table)[1] for sums in self._exact]
        parts += [chains.moments(table, draws) for chains in self._clamped]
        seen, expected = sum(parts[1:], parts[0]), self.free.moments(table, draws)
        return problem.layout.point(expected - seen) + problem.ridge * point, (expected + seen) / 2

    def restart(self, point: Reals) -> str | None:
        """Go on with fresh chains. Returns what they never agreed on, if anything."""
        table, data = self._problem.layout.table(point), self._problem.data
        examples = data.states[self._random.choice(len(data), _EXAMPLES, p=data.weights)]
        disputes = {each: each.restart(table, examples) for each in (self.free, *self._clamped)}
        self.stuck = [chains for chains, dispute in disputes.items() if dispute]
        return next(filter(None, disputes.values()), None)


class MonteCarloFit:
    def __init__(self, problem: Problem, point: Reals, random: np.random.Generator) -> None:
        self.point, self._problem, self._phases = point, problem, _Phases(problem, random)
        n = problem.layout.n_units
        draw_seconds = n * (4e-10 + 1.5e-11 * n)
        if problem.layout.inputs or problem.has_missing:  # such draws are added up as floats
            draw_seconds += 1e-8 + 1e-9 * n
        width = problem.layout.shape[1]
        fewest = width * float(np.clip(problem.count / 2 / width, *_DRAWS_A_WEIGHT))
        self._draws = max(fewest, self._phases.fewest_draws, _STEP_SECONDS / draw_seconds)
        by_size = max(PATIENCE_DRAWS * problem.count, PATIENCE_STAGES * _STEPS * self._draws)
        self._draws_left = max(by_size, PATIENCE_SECONDS / draw_seconds)
        self._geometry = Geometry(problem, self._phases.slope(point, self._draws)[1])

    def finish(self) -> Reals:
        """Run stages until fresh chains match the data."""
        budget = self._draws, self._draws_left
        while dispute := self._converge():
            if all(chains.is_tempered for chains in self._phases.stuck):
                raise _stuck(dispute)
            for chains in self._phases.stuck:
                chains.is_tempered = True
            self._phases.restart(self.point)
            self._draws, self._draws_left = budget
        return self.point

    def _converge(self) -> str | None:
        """Returns what fresh chains would not agree on, if they stick."""
        disputes, best = 0, np.inf
        for _ in range(_MOST_STAGES):
            stage = self.run_stage()
            misfit = np.hypot(stage.drift, stage.noise)
            is_close, has_stalled, best = (
                misfit < 1.3 * _AIM,
                misfit > 0.8 * best,
                min(best, misfit),
            )
            if (is_close or has_stalled) and (dispute := self._phases.restart(self.point)):
                if (disputes := disputes + 1) == _MOST_DISPUTES:
                    return dispute
                continue  # any chains that stuck in a false mode now push it down
            if is_close and self._matches_data(stage):
                return None
            if stage.drift < 2 * stage.noise:
                least = 2 if is_close or has_stalled else 1
                self._draws *= np.clip(1.1 * (stage.noise / _AIM) ** 2, least, 16)
            elif is_close or has_stalled:  # the chains may lag behind the weights
                self._draws *= 1.5
            if _STEPS * self._draws > self._draws_left:
                break
        if dispute := self._phases.restart(self.point):
            return dispute
        raise ConvergenceError(
            f"the model's moments were still {misfit:.2g} standard errors from the data's when the "
            "draws ran out, as its chains mix slowly. A larger l2 helps, and "
            "method='pseudolikelihood' needs no chains"
        )

    def _matches_data(self, stage: _Stage) -> bool:
        draws = (_STEPS - _SETTLING) * self._draws * max(stage.noise / _AIM, 0.5) ** 2
        misfits = self._geometry.misfits(self.point, self._phases.slope(self.point, draws)[0])
        return _rms(misfits) <= TYPICAL_MISFIT and bool(np.abs(misfits).max() <= WORST_MISFIT)

    def run_stage(self) -> _Stage:
        problem, geometry = self._problem, self._geometry
        base, move = geometry.split(self.point)
        prices, velocity, curvature = problem.lasso / geometry.scales, np.zeros_like(move), 1.0
        trust = _TRUST * max(1, len(move) / self._draws) ** 0.5  # noise alone may add that much
        totals: list[Any] = [0.0] * 4
        problem.driver.begin("learning", _STEPS, "steps")
        for step in range(_STEPS):
            slope, moments = self._phases.slope(base + geometry.change(move), self._draws)
            if step >= _SETTLING:
                terms = move, slope, moments, _rms(geometry.scores(slope)) ** 2
                totals = [total + term for total, term in zip(totals, terms, strict=True)]
            # The rate follows the curvature along the way down, as the chains show it now.
            push = geometry.slope(slope)
            downhill = shrunk(move - push, prices) - move
            variance = geometry.variance(downhill, self._phases.free.some(_EXAMPLES))
            curvature = (
                curvature + max(variance / float(downhill @ downhill + 1e-300), _FLATTEST)
            ) / 2
            rate = _RATE / curvature
            velocity = shrunk(move - rate * push + _MOMENTUM * velocity, rate * prices) - move
            leap = np.abs(velocity / geometry.scales).max()  # of one weight, for a rare event
            velocity /= max(1, leap, rate * variance**0.5 / trust)
            move = move + velocity
            problem.driver.advance(1)

        kept = _STEPS - _SETTLING
        move, slope, moments, square = (total / kept for total in totals)
        move[np.abs(move - geometry.slope(slope)) < prices] = 0  # a mean of zeros and near misses
        self.point, self._geometry = base + geometry.change(move), Geometry(problem, moments)
        self._draws_left -= _STEPS * self._draws
        noise = np.sqrt(max(square - _rms(geometry.scores(slope)) ** 2, 0) / kept)
        return _Stage(_rms(geometry.misfits(self.point, slope)), noise)


def _rms(values: Reals) -> float:
    return float(np.sqrt(values @ values / len(values)))


def _stuck(dispute: str) -> ConvergenceError:
    return ConvergenceError(
        f"the fitted model has modes that even tempered chains do not cross: they {dispute}, so "
        "what they taught it cannot be trusted. A larger l2 can merge the modes, and "
        "method='exact' (for few units) needs no chains. 'pseudolikelihood' finds the couplings, "
        "but not the modes' weights"
    )
