"""log Z by annealed importance sampling.

Chains start from independent units and are drawn to the target in small steps, each with one
sweep. The mean of their weights is unbiased for Z, but its spread is an honest error only if no
few chains hold most of the weight. So the steps are made more, and moved to where the weights
scatter, until that is so.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver
from ..errors import ConvergenceError
from ..sampling.energy import EnergyMeter
from ..sampling.ensemble import Ensemble
from ..sampling.target import Target
from .scouts import Reals, Survey, for_each_chain, nearest

PATIENCE_SECONDS = 150.0
"""The longest annealing run, for one core and by a fixed estimate, so that a seed stays exact."""

TRUSTED_VARIANCE = 1.0
"""Of the log weights. About a third of the chains then count."""

_FINE_VARIANCE, _CHEAP_SECONDS = 0.05, 1.0  # what to aim for while a run takes no longer
_STRETCHES = 32  # of a schedule, each with its own density of steps
_MOST_RUNS = 24
_START = 1e-100  # stands for 0, where a bias cannot be divided by beta
_SCOUTS = 256
_HARDLY_ANY = 0.02
_SLACK = 0.1


class _Run(NamedTuple):
    gains: Reals  # (stretches, rows, chains) what each stretch added to the log weights
    states: NDArray[np.int8]  # (rows * chains, units) at the end


class _Annealer:
    """Draws some chains for each row of biases from independent units to the target."""

    def __init__(
        self, target: Target, pins: Reals, random: np.random.Generator, driver: Driver
    ) -> None:
        self._target, self._pins, self._random, self._driver = target, pins, random, driver
        graph, (self.rows, n) = target.graph, pins.shape
        updates = graph.entries + 10 * n
        self.chains = max((1024 if updates < 2**13 else 256) // self.rows, 16)
        packed = 10 * for_each_chain(pins, self.chains).size + 2 * graph.entries
        self.step_seconds = 3e-4 + 1e-9 * (0.04 * self.rows * self.chains * updates + packed)
        # Even if no unit held up another, each coupling would scatter the weights.
        fewest = (np.minimum(target.beta * np.abs(graph.rows.weights), 1) ** 2).sum() / 256
        if fewest * self.step_seconds > PATIENCE_SECONDS:
            raise _too_slow(fewest)
        fields = target.beta * (graph.row_sums.absolute + np.abs(target.biases))
        self.reach = float(fields.max()) + 1e-9

    def log_weights(self, leanings: Reals) -> tuple[Reals, NDArray[np.int8]]:
        """(rows, chains) from units with these logits, each unbiased for Z, and the last states."""
        is_free = self._pins == 0
        base = np.where(is_free, leanings, 0.0)
        run, base_log_z = _refine(self, base), np.logaddexp(0, base).sum(axis=1, where=is_free)
        return run.gains.sum(axis=0) + base_log_z[:, None], run.states

    def walk(self, base: Reals, schedule: Reals) -> _Run:
        """The schedule runs from 0, at the base, to 1."""
        target, steps, chains = self._target, len(schedule) - 1, self.chains
        states = np.zeros((self.rows * chains, target.model.n_units), np.int8)
        each = replace(target, biases=for_each_chain(target.biases, chains))
        ensemble = Ensemble(each, states, "sweep", self._random, self._driver)
        # What a step adds to a log weight is the energy of one more model, times the step.
        difference = for_each_chain(target.biases - base / target.beta, chains)
        meter = EnergyMeter(target.model, difference, np.zeros(len(difference)))
        biases, gains = target.biases + self._pins, np.zeros((_STRETCHES, self.rows, chains))
        self._driver.begin("annealing", steps, "sweeps")
        for step, share in enumerate(np.maximum(schedule[:-1], _START)):
            beta = share * target.beta
            mixed = for_each_chain(biases + (1 - share) / beta * base, chains)
            ensemble.retarget(replace(target, beta=beta, biases=mixed))
            ((_, draw),) = ensemble.draw(1, 1)
            energy = meter.measure(draw, self._driver)[0].reshape(gains.shape[1:])
            change = target.beta * (schedule[step + 1] - schedule[step])
            gains[step * _STRETCHES // steps] -= change * energy
        return _Run(gains, ensemble.states())


def estimate(
    target: Target, pins: Reals | None, random: np.random.Generator, driver: Driver
) -> tuple[Reals, Reals]:
    """log Z and its standard error, for each row of biases of a target of 0/1 units.

    `pins` is +inf or -inf for the units of a row that stay on or off, and 0 for the others.
    """
    pins = np.zeros_like(target.biases) if pins is None else pins
    annealer = _Annealer(target, pins, random, driver)
    survey = Survey.of(target, pins, min(annealer.chains, _SCOUTS), random, driver)
    log_weights, states = annealer.log_weights(survey.leanings(survey.is_heavy))
    if len(pins) == 1:
        values, errors = _log_of_sum(_by_mode(annealer, survey, log_weights, states))
    else:
        values, errors = _log_of_sum([log_weights])
        for row in range(len(pins)):  # a few chains cannot weigh several modes
            if len(survey.modes(row)) > 1:
                alone = replace(target, biases=target.biases[[row]], offsets=np.zeros(1))
                (values[row],), (errors[row],) = estimate(alone, pins[[row]], random, driver)
    if (values + 8 * errors + _SLACK < survey.bounds.max(axis=1)).any():
        raise _untrusted("the model has a heavy mode that chains do not find as they cool")
    return values - target.beta * target.offsets, errors


def _by_mode(
    annealer: _Annealer, survey: Survey, log_weights: Reals, states: NDArray[np.int8]
) -> list[Reals]:
    """Runs of log weights whose means add up to Z.

    Past a sudden transition every chain can end in one mode, and agree. So each state belongs to
    the nearest mode, and a mode that hardly any chain reached gets a run of its own.
    """
    modes, runs = survey.modes(0), [log_weights]
    reached, found = nearest(states, modes), nearest(survey.means[0], modes)
    shares = np.bincount(reached, minlength=len(modes)) / len(states)
    for mode in np.flatnonzero(shares < _HARDLY_ANY):
        own, ends = annealer.log_weights(survey.leanings(survey.is_heavy & (found == mode)))
        runs[0] = np.where(reached == mode, -np.inf, runs[0])
        runs.append(np.where(nearest(ends, modes) == mode, own, -np.inf))
    return runs


def _log_of_sum(runs: list[Reals]) -> tuple[Reals, Reals]:
    """Of the mean weights of some runs, each (rows, chains), with its standard error."""
    highest = np.max(runs, axis=(0, 2))
    weights = np.exp(np.array(runs) - highest[:, None])
    total = weights.mean(axis=2).sum(axis=0)
    errors = np.sqrt(weights.var(axis=2, ddof=1).sum(axis=0) / weights.shape[2]) / total
    return highest + np.log(total) + errors**2 / 2, errors  # the last term is the log's bias


def _refine(annealer: _Annealer, base: Reals) -> _Run:
    """A run whose schedule is slow enough."""
    steps = 2 * _STRETCHES
    # Weights of very different sizes each come into play at their own temperature.
    schedule = np.expm1(np.linspace(0, np.log1p(annealer.reach), steps + 1)) / annealer.reach
    trusted = TRUSTED_VARIANCE / 4 if annealer.chains < 256 else TRUSTED_VARIANCE
    for _ in range(_MOST_RUNS):
        gains = (run := annealer.walk(base, schedule)).gains
        variance = float(gains.sum(axis=0).var(axis=1, ddof=1).mean())
        is_dear = 2 * steps * annealer.step_seconds > _CHEAP_SECONDS
        if variance <= (trusted if is_dear else _FINE_VARIANCE):
            return run
        # A stretch's variance falls as one over its steps, so its spread sets its fair share.
        spreads = np.sqrt(gains.var(axis=2).mean(axis=1))
        spreads += spreads.mean() / 10
        balance = spreads.mean() ** 2 / (spreads**2).mean()
        for_one = variance * balance * steps  # the steps for a variance of 1
        cheap = min(for_one / _FINE_VARIANCE, _CHEAP_SECONDS / annealer.step_seconds)
        wanted = 1.4 * max(for_one / trusted, cheap)
        more = np.clip(wanted, steps * (1.5 if balance > 0.25 else 1), 8 * steps)
        if (wanted if balance > 0.25 else more) * annealer.step_seconds > PATIENCE_SECONDS:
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
