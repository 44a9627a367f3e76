"""The handle for delta-rule updates."""

import numpy as np
from numpy.typing import DTypeLike

from ...kernels.backend.addresses import Linked
from ...kernels.backend.buffers import DELTA, TYPE_CODES
from ...kernels.backend.delta import AT_ONCE, DeltaJob, delta
from ...kernels.learning.arrays import Targets
from ...kernels.learning.online import Lesson, Rule, learner
from ...kernels.learning.order import SPARE, arrange
from ...kernels.learning.rules import SQUARED
from ...kernels.learning.weights import enter, leave
from .. import checks
from ..learning.course import BLOWN_UP
from ..learning.layers import Weights, new_layer
from ..learning.samples import NO_LABELS, NO_WEIGHTS, Samples, Use
from ..memory import frozen
from .handle import Handle


class DeltaRule(Handle):
    """One learner's stream of calls to `delta`. The caller owns the weights.

    Args:
        inputs, outputs: The lengths of a row of x and of y.
        dtype: Of x and y, float32 or float64. The weights are always float64.
        fit_intercept: Whether the intercepts are learnt, or only added.
    """

    __module__ = "glauber.backend"

    def __init__(
        self,
        inputs: int,
        outputs: int = 1,
        *,
        dtype: DTypeLike = np.float64,
        fit_intercept: bool = True,
    ) -> None:
        inputs, outputs = checks.integer("inputs", inputs, 1), checks.integer("outputs", outputs, 1)
        name = checks.choice("dtype", np.dtype(dtype).name, ("float32", "float64"))
        rule = Rule(0.0, 0.0, float(checks.flag("fit_intercept", fit_intercept)), 0.0, 0.0)
        weights = Weights.zeros(outputs, inputs)
        targets = Targets(frozen(np.zeros((1, outputs), name)), NO_LABELS, NO_WEIGHTS)
        samples = Samples(frozen(np.zeros((1, inputs), name)), targets)
        form = samples.form(outputs, Use.RAW)
        layer = new_layer(samples, np.arange(outputs), samples.real, form.outputs)
        order, losses = np.zeros(AT_ONCE + SPARE, np.int64), np.zeros((1, len(layer.goals)))
        lesson = Lesson(order, 0, False, samples.lead, 0.0, losses, np.zeros((0, 0)))
        job = DeltaJob(
            *(layer, rule, targets, TYPE_CODES[name], samples.lead, order, losses, lesson.ledger),
            coef=weights.coef,
            intercept=weights.intercept,
            yardstick=np.zeros(1),
            blown_up=BLOWN_UP,
            arrange=Linked(arrange, order, 0, 0, (0, 0), (0, 0)),
            enter=Linked(enter, *weights, layer),
            learn=Linked(learner(form, SQUARED), samples.rows, targets, layer, rule, lesson),
            leave=Linked(leave, layer, *weights),
        )
        self._make_seats(DELTA, 1)
        self._seat(1, delta, job)
