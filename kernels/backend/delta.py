"""The entry for the delta rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..compiler import ZERO, inlined, kernel
from ..learning.arrays import LONGEST, TARGETS_SQUARED, Dense, Layer, Order, Reals, Targets
from ..learning.online import Lesson, Rule
from ..learning.order import MOST_SAMPLES
from .addresses import Held, Linked, array_at, call, contents, read_only
from .buffers import FLOAT64, Buffers, Status, all_finite, copy, has_shape, overlaps

AT_ONCE = 4096
"""The samples that are listed at a time, in whole blocks."""


class DeltaJob(NamedTuple):
    layer: Layer
    rule: Rule
    targets: Targets  # an example
    type_code: int  # of the rows and the targets
    lead: int
    order: Order
    losses: Reals  # (1, padded outputs)
    no_ledger: Reals
    coef: Reals  # the new weights wait here until they are known to be sound
    intercept: Reals
    yardstick: Reals  # (1) the greatest loss that zero weights would have met in any call
    blown_up: float  # times that
    arrange: Linked
    enter: Linked
    learn: Linked
    leave: Linked


@inlined
def _mean_loss(job: DeltaJob, x: Any, y: Any, count: int, seed: int, rate: float) -> float:
    """Learn from the first `count` samples of an order."""
    rows = Dense(read_only(x), job.coef.shape[1])
    targets = Targets(read_only(y), job.targets.labels, job.targets.weights)
    job.losses[0, :] = 0
    for first in range(0, count, AT_ONCE):
        last = min(first + AT_ONCE, count)
        call(job.arrange, (job.order, len(y), seed, (0, 1), (first, last)))
        size, shuffled = last - first, seed >= 0
        lesson = Lesson(job.order, size, shuffled, job.lead, rate, job.losses, job.no_ledger)
        call(job.learn, (rows, targets, job.layer, job.rule, lesson))
    loss = 0.0
    for output in range(len(job.coef)):
        loss += job.losses[0, output]
    return loss / count


@kernel
def delta(held: Held, buffers: Buffers, _: int, rate: float) -> int:
    """The buffers are x, y, and the coefficients and intercepts, which change only on success."""
    job, count = contents(held), buffers[0].rows
    (outputs, inputs), numbers, dtype = job.coef.shape, job.layer.numbers, job.targets.values.dtype
    if inputs == 1:
        count *= buffers[0].columns
    shapes = (count, inputs), (count, outputs), (outputs, inputs), (ZERO + 1, outputs)
    for k in range(4):
        if buffers[k].type != (job.type_code if k < 2 else FLOAT64):
            return Status.WRONG_TYPE.value
        if count > MOST_SAMPLES or not has_shape(buffers[k], shapes[k][0], shapes[k][1]):
            return Status.WRONG_SIZE.value
    if overlaps(buffers, ZERO + 2):
        return Status.WRONG_LAYOUT.value
    if not 0 < rate < np.inf:
        return Status.OUT_OF_RANGE.value if math.isfinite(rate) else Status.NOT_FINITE.value
    if count == 0:
        return Status.OK.value

    x = array_at(buffers[0].data, (count * inputs,), dtype)
    y = array_at(buffers[1].data, shapes[1], dtype)
    coef = array_at(buffers[2].data, shapes[2], np.float64)
    intercept = array_at(buffers[3].data, (outputs,), np.float64)
    call(job.enter, (coef, intercept, job.layer))
    loss = _mean_loss(job, x, y, count, ZERO - 1, rate)
    finite = call(job.leave, (job.layer, job.coef, job.intercept)) and math.isfinite(loss)
    overshoots = 2 < rate * numbers[LONGEST] < np.inf
    if not finite:
        job.layer.weights[:] = 0  # the next call would find NaN in their padding
        if not (all_finite(x) and all_finite(y) and all_finite(coef) and all_finite(intercept)):
            return Status.NOT_FINITE.value
        return Status.DIVERGED.value if overshoots else Status.OUT_OF_RANGE.value
    yardstick = max(job.yardstick[0], 0.5 * numbers[TARGETS_SQUARED] / count)
    if overshoots:  # it is the last weights that count: the rule often recovers from an outlier
        loss = _mean_loss(job, x, y, min(count, AT_ONCE), ZERO, 0.0)
        if not loss <= job.blown_up * yardstick:
            return Status.DIVERGED.value
    job.yardstick[0] = yardstick
    for output in range(outputs):
        copy(job.coef[output], coef[output])
    copy(job.intercept, intercept)
    return Status.OK.value
