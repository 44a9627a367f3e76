"""The separating plane of widest margin."""

from collections.abc import Generator
from functools import partial

import numpy as np
import scipy.optimize

from ...kernels.learning.arrays import BIAS, Reals
from ...kernels.learning.online import Rule
from ...kernels.learning.rules import SHORTFALL
from ..driver import Driver, in_background
from .group import Stretch
from .layers import Weights
from .margins import signed_scores
from .moments import Moments, Units
from .samples import Samples, Use
from .trainer import Trainer

_WIDEST_SOLVED = 1024
_SECONDS_BEFORE_SOLVING = 0.02
_SECONDS_ALONE = 20.0


def adatron(
    samples: Samples,
    goal: int,
    moments: Moments,
    intercept: bool,
    tol: float,
    seed: int,
) -> Generator[float, None, tuple[Weights, int, bool]]:
    """Each sample in turn changes its share of the weights so as to have a margin of 1.

    A job, which gives the weights, the epochs taken, and whether all samples are within `tol`.
    """
    samples = Samples(samples.X, samples.targets)
    samples.real = np.float64  # float32 could not resolve the tolerance
    trainer = Trainer(samples, SHORTFALL, np.array([goal]), Use.SCALED, 1)
    trainer.standardise(moments, Units(intercept, True, 0.0), samples)
    (group,) = trainer.groups
    group.ledger, anchor = np.zeros((samples.count, 1)), 0.0
    seconds = _SECONDS_BEFORE_SOLVING if samples.width <= _WIDEST_SOLVED else _SECONDS_ALONE
    budget = max(200, int(seconds / (samples.count * samples.seconds(1))))
    trainer.enter(Weights.zeros(1, samples.width))
    epochs, reached = 0, False
    while epochs < budget and not reached:
        count = min(budget - epochs, 1 + 2048 // samples.count)
        # Damping turns this rate into 1 / |x|^2, and spares a row of zeros.
        rule = Rule(slope=0.0, damping=1.0, intercept=float(intercept), margin=0.0, l2=0.0)
        yield from trainer.jobs(samples, Stretch(rule, 1e6, count, epochs, seed))[0]
        weights = trainer.leave(samples)[0]
        # The bias is `anchor + sum(sign * share)`, and at the widest margin that sum is 0. Moving
        # the anchor to the bias is the method of multipliers for this condition.
        bias = group.layer.state[BIAS]
        excess, anchor = bias[0] - anchor, bias[0]
        bias += excess
        epochs, reached = epochs + count, 2 * group.losses[-1, 0] + excess**2 <= tol**2
    return weights, epochs, reached


def widest_exactly(
    samples: Samples, goal: int, near: Weights, intercept: bool, tol: float, driver: Driver
) -> Weights | None:
    """Where the Adatron crawls: solve exactly for the nearest samples, and add those it fails.

    `near` must separate the samples.
    """
    if samples.width > _WIDEST_SOLVED:
        return None
    weights, chosen, stalls = near, np.empty(0, np.int64), 0
    margins = signed_scores(samples, [goal], weights, driver)[:, 0]
    while stalls < 3:
        chosen = np.union1d(chosen, np.argsort(margins)[: 2 * samples.width + 16])
        signs = np.where(samples.targets.labels[chosen] == goal, 1.0, -1.0)
        if intercept and signs.min() == signs.max():  # the bias alone would do
            others = np.flatnonzero((samples.targets.labels == goal) == (signs[0] < 0))
            chosen, signs = (
                np.append(chosen, others[margins[others].argmin()]),
                np.append(signs, -signs[0]),
            )
        rows = samples.part(chosen).dense().astype(np.float64)
        weights = in_background(partial(_least_norm, rows, signs, intercept, weights))
        margins = signed_scores(samples, [goal], weights, driver)[:, 0]
        if margins.min() > 1 - tol:
            return weights
        stalls += margins.argmin() in chosen  # rounding, which a nearer start may mend
    return None


def _least_norm(rows: Reals, signs: Reals, intercept: bool, near: Weights) -> Weights:
    """The shortest weights that give each row a margin of 1 or more."""
    size = float(np.linalg.norm(near.coef))
    centre = rows.mean(axis=0) * intercept
    centre -= intercept * (centre @ near.coef[0] + near.intercept[0]) * near.coef[0] / size / size
    rows = (rows - centre) * size
    # Lawson and Hanson's least-distance problem. From a centre near the plane, a large constant
    # input makes the bias all but free.
    constant = 1e3 * np.abs(rows).max() ** 0.5 * intercept
    system = np.vstack([rows.T * signs, constant * signs, np.ones(len(rows))])
    wanted = np.append(np.zeros(len(system) - 1), 1.0)
    support = scipy.optimize.nnls(system, wanted, maxiter=30 * len(rows))[0] > 0
    # Those rows have a margin of just 1, which gives the weights without the cancellation in a sum.
    middle, sign = rows[support].mean(axis=0) * intercept, signs[support].mean() * intercept
    coef = np.linalg.lstsq(rows[support] - middle, signs[support] - sign, rcond=1e-13)[0]
    return Weights(coef[None] * size, np.array([sign - coef @ (middle + centre * size)]))
