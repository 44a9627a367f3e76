"""Schedules the epochs of an RBM."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...kernels.rbm.layers import Singles
from ...kernels.rbm.products import STRIP
from ...kernels.rbm.rows import Rows
from ...kernels.rbm.training import Rule, Work, train
from .. import memory
from ..driver import Driver
from ..phases import Phases
from .arrays import Parameters, new_streams, padded, strips, table

_MOST_TASKS = 16
_STRIPS_IN_A_TASK = 3  # with fewer, adding up the tasks' shares costs more than threads gain


class Trainer:
    """Changes the parameters in place. The chains start at the hidden `states`, taken in turn."""

    def __init__(
        self,
        parameters: Parameters,
        states: Singles,
        chains: int,
        rule: Rule,
        random: np.random.Generator,
        driver: Driver,
    ) -> None:
        self.layers, self.rule, self.driver = parameters.layers, rule, driver
        visible, hidden = self.layers.visible.size, self.layers.hidden.size
        self.tasks = tasks = _tasks(visible // STRIP)
        rows = rule.batch + chains
        size = 4 * rows * (visible + (tasks + 2) * hidden)
        memory.require(size, "a batch", "lower batch_size")
        self.work = Work(
            strips(visible // STRIP, padded(rows, 16)),
            table(tasks, rows, units=hidden),
            table(rows, units=hidden),
            table(chains, units=hidden),
            new_streams(tasks, random),
        )
        self.chains = self.work.hidden[:, : parameters.hidden.size]
        self.chains[:] = states[np.arange(chains) % len(states)]
        self.round_seconds = 2e-11 * visible * hidden * (rows + 6)

    def epoch(self, rows: Rows, order: NDArray[np.int64]) -> None:
        rounds = -(-len(order) // self.rule.batch) * self.rule.rounds
        phases = Phases(2 * rounds + 1, self.tasks, self.round_seconds / 2)
        work = partial(train, self.layers, rows, order, self.rule, self.work)
        phases.run(lambda *turn: work(strips(STRIP), *turn), self.driver, len(order))


def _tasks(visible_strips: int) -> int:
    """A power of two. It fixes the sums and the streams, so it must not depend on the threads."""
    most = max(min(visible_strips, 2), visible_strips // _STRIPS_IN_A_TASK)
    return min(_MOST_TASKS, 1 << (most.bit_length() - 1))
