"""Planes that separate one class from the rest: any such plane, and the one of widest margin."""

from functools import partial

import numpy as np
import scipy.optimize
from numpy.typing import ArrayLike

from ...kernels.learning.arrays import BIAS, Reals
from ...kernels.learning.online import Rule
from ...kernels.learning.rules import SHORTFALL
from ..driver import Driver, in_background
from .group import Stretch
from .layers import Weights, scores_of
from .moments import Moments, Units
from .objective import Loss, Objective
from .samples import Samples, Use
from .solvers import WIDEST, Minimiser
from .trainer import Trainer

_ADATRON_SECONDS = 0.02
_STALL_SECONDS = 0.3


def _margins(samples: Samples, goals: ArrayLike, weights: Weights, driver: Driver) -> Reals:
    """The scores, signed so that a positive one is right. A weightless sample's are infinite."""
    (_, labels, given), margins = samples.targets, scores_of(samples, weights, driver)
    margins *= 2 * (labels[:, None] == goals).view(np.int8) - 1
    if len(given):
        margins[given == 0] = np.inf
    return margins


def least_margins(samples: Samples, goals: ArrayLike, weights: Weights, driver: Driver) -> Reals:
    return np.asarray(_margins(samples, goals, weights, driver).min(axis=0))


class Separator:
    """Batch steps on the squared shortfall from a margin of 1, which only separation makes 0."""

    def __init__(self, samples: Samples, moments: Moments, intercept: bool, driver: Driver) -> None:
        self._samples, self._driver = samples, driver
        self._objective = Objective(self._loss(0), moments, Units(intercept, False, 0.0))
        self._minimiser = Minimiser(self._objective)

    def _loss(self, goal: int) -> Loss:
        return Loss(self._samples, SHORTFALL, np.array([goal]), self._driver)

    def __call__(self, goal: int) -> Weights:
        """A separating plane if one is found, and otherwise the plane of least shortfall."""
        samples, objective = self._samples, self._objective.of(self._loss(goal))
        weights = samples.targets.weights
        lightest = weights[weights > 0].min() if len(weights) else 1.0
        # A loss below this leaves every margin above 1/2.
        separated = lightest / (8 * samples.total_weight)
        patience = max(20, _STALL_SECONDS / (1e-4 + samples.count * samples.seconds(1)))

        def done(losses: list[float]) -> bool:
            stalled = len(losses) > patience and losses[-1] > 0.99 * losses[len(losses) // 2]
            return losses[-1] < separated or stalled

        tolerance = 1e-7 * separated**0.5
        return objective.weights_at(
            self._minimiser.run(objective.origin, tolerance, 50_000, [], done, objective)
        )


def adatron(
    samples: Samples,
    goal: int,
    moments: Moments,
    intercept: bool,
    tol: float,
    seed: int,
    driver: Driver,
) -> tuple[Weights, int, bool]:
    """Each sample in turn changes its share of the weights so as to have a margin of 1.

    Gives the weights, the epochs taken, and whether no sample is further off than `tol`.
    """
    samples = Samples(samples.X, samples.targets)
    samples.real = np.float64  # float32 could not resolve the tolerance
    trainer = Trainer(samples, SHORTFALL, np.array([goal]), Use.SCALED, 1)
    trainer.standardise(moments, Units(intercept, True, 0.0), samples)
    (group,), weights = trainer.groups, Weights.zeros(1, samples.width)
    group.ledger, anchor = np.zeros((samples.count, 1)), 0.0
    budget = max(200, int(_ADATRON_SECONDS / (samples.count * samples.seconds(1))))
    trainer.enter(weights)
    epochs, reached = 0, False
    while epochs < budget and not reached:
        count = min(budget - epochs, 1 + 2048 // samples.count)
        # Damping turns this rate into 1 / |x|^2, and spares a row of zeros.
        rule = Rule(slope=0.0, damping=1.0, intercept=float(intercept), margin=0.0, l2=0.0)
        outcome = trainer.run(samples, Stretch(rule, 1e6, count, epochs, seed), driver)
        # The bias is `anchor + sum(sign * share)`, and at the widest margin that sum is 0. Moving
        # the anchor to the bias is the method of multipliers for this condition.
        bias = group.layer.state[BIAS]
        excess, anchor = bias[0] - anchor, bias[0]
        bias += excess
        epochs, reached = epochs + count, 2 * outcome.losses[-1, 0] + excess**2 <= tol**2
    return outcome.weights, epochs, reached


def widest_exactly(
    samples: Samples, goal: int, start: Weights, intercept: bool, driver: Driver
) -> Weights | None:
    """Where the Adatron crawls: solve exactly for the nearest samples, and add those it fails."""
    if samples.width > WIDEST:
        return None
    weights, chosen = start, np.empty(0, np.int64)
    margins = _margins(samples, [goal], weights, driver)[:, 0]
    for _ in range(100):
        chosen = np.union1d(chosen, np.argsort(margins)[: 2 * samples.width + 16])
        part, signs = (
            samples.part(chosen),
            np.where(samples.targets.labels[chosen] == goal, 1.0, -1.0),
        )
        rows = part.dense().astype(np.float64)
        weights = in_background(
            partial(_least_norm, rows, signs, intercept, float(np.linalg.norm(weights.coef)))
        )
        margins = _margins(samples, [goal], weights, driver)[:, 0]
        if margins.min() > 1 - 1e-6:
            return weights
        if margins.argmin() in chosen:
            break
    return None


def _least_norm(rows: Reals, signs: Reals, intercept: bool, size: float) -> Weights:
    """The shortest weights, of roughly this `size`, that give each row a margin of 1 or more."""
    centre = rows.mean(axis=0) * intercept
    rows = (rows - centre) * size
    # Lawson and Hanson's least-distance problem. A huge constant input makes the bias all but free.
    constant = 1e4 * np.abs(rows).max() * intercept
    system = np.vstack([rows.T * signs, constant * signs, np.ones(len(rows))])
    support = (
        scipy.optimize.nnls(
            system, np.eye(1, len(system), len(system) - 1)[0], maxiter=30 * len(rows)
        )[0]
        > 0
    )
    # Those rows have a margin of just 1, which gives the weights without the cancellation in a sum.
    middle, sign = rows[support].mean(axis=0) * intercept, signs[support].mean() * intercept
    coef = np.linalg.lstsq(rows[support] - middle, signs[support] - sign, rcond=1e-13)[0]
    return Weights(coef[None] * size, np.array([sign - coef @ (middle + centre * size)]))
