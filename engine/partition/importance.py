"""log Z by annealed importance sampling.

Chains start from independent units and are drawn to the target in small steps, each with one
sweep. The mean of their weights is unbiased for Z, but its spread is an honest error only if no
few chains hold most of the weight. So the steps are made more, and moved to where the weights
scatter, until that is so.
"""

from dataclasses import replace

import numpy as np

from ..driver import Driver
from ..errors import ConvergenceError
from ..sampling.energy import EnergyMeter
from ..sampling.ensemble import Ensemble
from ..sampling.target import Target
from .scouts import Reals, for_each_chain, survey

PATIENCE_SECONDS = 150.0
"""The longest annealing run, for one core and by a fixed estimate, so that a seed stays exact."""

TRUSTED_VARIANCE = 1.0
"""Of the log weights. About a third of the chains then count."""

_FINE_VARIANCE, _CHEAP_SECONDS = 0.05, 1.0  # what to aim for while a run takes no longer
_STRETCHES = 32  # of a schedule, each with its own density of steps
_MOST_RUNS = 24
_START = 1e-100  # stands for 0, where a bias cannot be divided by beta
_SCOUTS = 256
_SLACK = 0.1


class _Path:
    """Targets from independent units (at 0) to the given one (at 1), with some chains a row."""

    def __init__(
        self, target: Target, pins: Reals, random: np.random.Generator, driver: Driver
    ) -> None:
        self._target, self._pins, self._random, self._driver = target, pins, random, driver
        graph, (self.rows, n) = target.graph, pins.shape
        updates = graph.entries + 10 * n
        self.chains = max((1024 if updates < 2**13 else 256) // self.rows // 4 * 4, 16)
        packed = 10 * for_each_chain(pins, self.chains).size + 2 * graph.entries
        self.step_seconds = 3e-4 + 1e-9 * (0.04 * self.rows * self.chains * updates + packed)
        # Even if no unit held up another, each coupling would scatter the weights.
        fewest = (np.minimum(target.beta * np.abs(graph.rows.weights), 1) ** 2).sum() / 256
        if fewest * self.step_seconds > PATIENCE_SECONDS:
            raise _too_slow(fewest)

        fields = target.beta * (graph.row_sums.absolute + np.abs(target.biases))
        self.reach = float(fields.max()) + 1e-9
        self._base, self.least_log_z = survey(
            target, pins, min(self.chains, _SCOUTS), random, driver
        )
        self.base_log_z = np.logaddexp(0, self._base).sum(axis=1, where=pins == 0)

    def walk(self, schedule: Reals) -> Reals:
        """What each stretch of the schedule adds to the log weights: (stretches, rows, chains)."""
        target, steps, chains = self._target, len(schedule) - 1, self.chains
        states = np.zeros((self.rows * chains, target.model.n_units), np.int8)
        each = replace(target, biases=for_each_chain(target.biases, chains))
        ensemble = Ensemble(each, states, "sweep", self._random, self._driver)
        # What a step adds to a log weight is the energy of one more model, times the step.
        difference = for_each_chain(target.biases - self._base / target.beta, chains)
        meter = EnergyMeter(target.model, difference, np.zeros(len(difference)))
        biases, gains = target.biases + self._pins, np.zeros((_STRETCHES, self.rows, chains))
        self._driver.begin("annealing", steps, "sweeps")
        for step, share in enumerate(np.maximum(schedule[:-1], _START)):
            beta = share * target.beta
            mixed = for_each_chain(biases + (1 - share) / beta * self._base, chains)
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
    path = _Path(target, np.zeros_like(target.biases) if pins is None else pins, random, driver)
    log_weights = _refine(path)
    highest = log_weights.max(axis=1)
    weights = np.exp(log_weights - highest[:, None])
    errors = weights.std(axis=1, ddof=1) / weights.mean(axis=1) / np.sqrt(path.chains)
    values = highest + np.log(weights.mean(axis=1)) + errors**2 / 2  # less the log's bias
    values += path.base_log_z
    # Past a sudden transition, every chain can stay in a mode of little weight, and agree.
    if (values + 8 * errors + _SLACK < path.least_log_z).any():
        raise _untrusted("the model has a heavy mode that chains do not find as they cool")
    return values - target.beta * target.offsets, errors


def _refine(path: _Path) -> Reals:
    """The log weights (rows, chains) of a run whose schedule is slow enough."""
    steps = 2 * _STRETCHES
    # Weights of very different sizes each come into play at their own temperature.
    schedule = np.expm1(np.linspace(0, np.log1p(path.reach), steps + 1)) / path.reach
    trusted = TRUSTED_VARIANCE / 4 if path.chains < 256 else TRUSTED_VARIANCE
    for _ in range(_MOST_RUNS):
        gains = path.walk(schedule)
        variance = float(gains.sum(axis=0).var(axis=1, ddof=1).mean())
        is_dear = 2 * steps * path.step_seconds > _CHEAP_SECONDS
        if variance <= (trusted if is_dear else _FINE_VARIANCE):
            return np.asarray(gains.sum(axis=0))
        # A stretch's variance falls as one over its steps, so its spread sets its fair share.
        spreads = np.sqrt(gains.var(axis=2).mean(axis=1))
        spreads += spreads.mean() / 10
        balance = spreads.mean() ** 2 / (spreads**2).mean()
        for_one = variance * balance * steps  # the steps for a variance of 1
        cheap = min(for_one / _FINE_VARIANCE, _CHEAP_SECONDS / path.step_seconds)
        wanted = 1.4 * max(for_one / trusted, cheap)
        more = np.clip(wanted, steps * (1.5 if balance > 0.25 else 1), 8 * steps)
        if (wanted if balance > 0.25 else more) * path.step_seconds > PATIENCE_SECONDS:
            break
        edges, effort = schedule[:: steps // _STRETCHES], np.append(0, spreads.cumsum())
        steps = _STRETCHES * int(np.ceil(more / _STRETCHES))
        schedule = np.interp(np.linspace(0, effort[-1], steps + 1), effort, edges)
    raise _too_slow(wanted)


def _too_slow(sweeps: float) -> ConvergenceError:
    return _untrusted(
        f"it would take some {sweeps:,.0f} sweeps for the chains' weights to agree. The model is "
        "too large, or too rough at this beta"
    )


def _untrusted(reason: str) -> ConvergenceError:
    return ConvergenceError(f"annealing cannot give a log Z that can be trusted: {reason}")
