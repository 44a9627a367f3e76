"""log Z by annealed importance sampling.

Chains start from independent units and are drawn to the target in small steps, each with one
sweep. The mean of their weights is unbiased for Z, but its spread is an honest error only if no
few chains hold most of the weight. So the steps are made more, and moved to where the weights
scatter, until that is so.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ..driver import Driver
from ..errors import ConvergenceError
from ..sampling.energy import EnergyMeter
from ..sampling.ensemble import Ensemble
from ..sampling.starts import scattered_states
from ..sampling.target import Target

Reals = NDArray[np.float64]

PATIENCE_SECONDS = 300.0
"""The longest annealing run, for one core and by a fixed estimate, so that a seed stays exact."""

TRUSTED_VARIANCE = 1.0
"""Of the log weights. About a third of the chains then count."""

_FINE_VARIANCE, _CHEAP_SECONDS = 0.05, 1.0  # what to aim for while a run takes no longer
_STRETCHES = 32  # of a schedule, each with its own density of steps
_MOST_RUNS = 24
_START = 1e-100  # stands for 0, where a bias cannot be divided by beta
_SCOUTS, _SCOUT_SWEEPS = 32, 64


class _Path:
    """Targets from independent units (at 0) to the given one (at 1), with some chains a row."""

    def __init__(
        self,
        target: Target,
        pins: Reals | None,
        chains: int,
        random: np.random.Generator,
        driver: Driver,
    ) -> None:
        self.rows, self._random, self._driver = len(target.biases), random, driver
        self._pins = np.zeros_like(target.biases) if pins is None else pins
        self._target, self.chains = target, chains
        self._base = self._base_logits()
        self.base_log_z = np.logaddexp(0, self._base).sum(axis=1, where=self._pins == 0)
        fields = target.beta * (target.graph.row_sums.absolute + np.abs(target.biases))
        self.reach = float(fields.max()) + 1e-9
        updates = target.graph.entries + 10 * target.model.n_units
        own_biases = 10 * self._each(target.biases, chains).size + 2 * target.graph.entries
        self.step_seconds = 3e-4 + 1e-9 * (0.04 * self.rows * chains * updates + own_biases)

    def _each(self, rows: Reals, chains: int) -> Reals:
        return rows if self.rows == 1 else rows.repeat(chains, axis=0)

    def _scattered(self, chains: int) -> Ensemble:
        target = self._target
        pinned = replace(target, biases=self._each(target.biases + self._pins, chains))
        states = scattered_states(target.model, self.rows * chains, self._random)
        ensemble = Ensemble(pinned, states, "sweep", self._random, self._driver)
        ensemble.advance(_SCOUT_SWEEPS)
        return ensemble

    def _base_logits(self) -> Reals:
        """Units lean the way they do in the target, but only as far as all starts agree.

        That shortens the path, and favours no mode over another.
        """
        states = self._scattered(_SCOUTS).states().reshape(self.rows, _SCOUTS // 4, 4, -1)
        logits = logit((states.sum(axis=1) + 0.25) / (_SCOUTS // 4 + 0.5))
        agreed = np.maximum(logits.min(axis=1), 0) + np.minimum(logits.max(axis=1), 0)
        return np.where(self._pins == 0, agreed, 0.0)

    def walk(self, schedule: Reals, chains: int) -> Reals:
        """What each stretch of the schedule adds to the log weights: (stretches, rows, chains)."""
        ensemble, target = self._scattered(chains), self._target
        # What a step adds to a log weight is the energy of one more model, times the step.
        difference = self._each(target.biases - self._base / target.beta, chains)
        meter = EnergyMeter(target.model, difference, np.zeros(len(difference)))
        steps, biases = len(schedule) - 1, target.biases + self._pins
        gains = np.zeros((_STRETCHES, self.rows, chains))
        self._driver.begin("annealing", steps, "sweeps")
        for step, share in enumerate(np.maximum(schedule[:-1], _START)):
            beta = share * target.beta
            mixed = self._each(biases + (1 - share) / beta * self._base, chains)
            ensemble.retarget(replace(target, beta=beta, biases=mixed))
            ((_, draw),) = ensemble.draw(1, 1)
            energy = meter.measure(draw, self._driver)[0].reshape(gains.shape[1:])
            change = target.beta * (schedule[step + 1] - schedule[step])
            gains[step * _STRETCHES // steps] -= change * energy
        return gains


def estimate(
    target: Target, pins: Reals | None, random: np.random.Generator, driver: Driver
) -> tuple[Reals, Reals]:
    """log Z and its standard error, for each row of biases of a target of 0/1 units.

    `pins` is +inf or -inf for the units of a row that stay on or off, and 0 for the others.
    """
    chains = 1024 if target.graph.entries + 10 * target.model.n_units < 2**15 else 256
    chains = max(chains // len(target.biases) // 4 * 4, 16)
    path = _Path(target, pins, chains, random, driver)
    schedule, log_weights = _refine(path)
    highest = log_weights.max(axis=1)
    weights = np.exp(log_weights - highest[:, None])
    errors = weights.std(axis=1, ddof=1) / weights.mean(axis=1) / np.sqrt(chains)
    values = highest + np.log(weights.mean(axis=1)) + errors**2 / 2  # less the log's bias
    _check_way_back(path, schedule, values)
    return values + path.base_log_z - target.beta * target.offsets, errors


def _refine(path: _Path) -> tuple[Reals, Reals]:
    """A schedule that is slow enough, and the log weights (rows, chains) of a run along it."""
    steps = 2 * _STRETCHES
    # Weights of very different sizes each come into play at their own temperature.
    schedule = np.expm1(np.linspace(0, np.log1p(path.reach), steps + 1)) / path.reach
    trusted = TRUSTED_VARIANCE / 4 if path.chains < 256 else TRUSTED_VARIANCE
    for _ in range(_MOST_RUNS):
        gains = path.walk(schedule, path.chains)
        variance = float(gains.sum(axis=0).var(axis=1, ddof=1).mean())
        if variance <= _FINE_VARIANCE or (
            variance <= trusted and 2 * steps * path.step_seconds > _CHEAP_SECONDS
        ):
            return schedule, gains.sum(axis=0)
        # A stretch's variance falls as one over its steps, so its spread sets its fair share.
        spreads = np.sqrt(gains.var(axis=2).mean(axis=1))
        spreads += spreads.mean() / 10
        expected = variance * spreads.mean() ** 2 / (spreads**2).mean() * steps
        cheap = min(expected / _FINE_VARIANCE, _CHEAP_SECONDS / path.step_seconds)
        wanted = 1.4 * max(expected / trusted, cheap)
        if wanted * path.step_seconds > PATIENCE_SECONDS and 4 * expected > variance * steps:
            break
        edges = schedule[:: steps // _STRETCHES]
        steps = _STRETCHES * int(np.clip(wanted, steps, 8 * steps) / _STRETCHES + 1)
        effort = np.append(0, spreads.cumsum())
        schedule = np.interp(np.linspace(0, effort[-1], steps + 1), effort, edges)
    raise ConvergenceError(
        f"annealing cannot give a log Z that can be trusted: it would take over {wanted:,.0f} "
        "sweeps for the chains' weights to agree. The model is too large, or too rough at this beta"
    )


def _check_way_back(path: _Path, schedule: Reals, log_ratios: Reals) -> None:
    """Past a sudden transition, every chain can stay in a mode of little weight, and agree.

    Chains that start with all units on or all off, and go backwards, then find a larger Z.
    """
    back = -path.walk(schedule[::-1], min(path.chains, _SCOUTS)).sum(axis=0)
    by_start = back.reshape(path.rows, -1, 4).mean(axis=1)
    if ((by_start.max(axis=1) - log_ratios) > 3 * TRUSTED_VARIANCE).any():
        raise ConvergenceError(
            "annealing cannot give a log Z that can be trusted: the model has a heavy mode that "
            "chains do not find as they cool"
        )
