"""Schedules the epochs of an RBM."""

import numpy as np
from numpy.typing import NDArray

from ...kernels.rbm.layers import Singles
from ...kernels.rbm.products import STRIP
from ...kernels.rbm.rows import Rows
from ...kernels.rbm.tickets import SPACING
from ...kernels.rbm.training import Rule, Work, Worker, train
from .. import memory
from ..driver import CALL_SECONDS, Driver, Job
from .arrays import Parameters, new_streams, padded, strips, table

_MOST_TASKS = 16
_STRIPS_IN_A_TASK = 3  # with fewer, adding up the tasks' shares costs more than threads gain
_WORTH_SHARING = 1e-5  # seconds of a round for each thread
_LOOK_SECONDS = 5e-10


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
        total, task_seconds = (2 * rounds + 1) * self.tasks, self.round_seconds / self.tasks
        board = np.zeros((1 + self.tasks) * SPACING, np.int64)
        most = min(self.tasks, int(self.round_seconds / _WORTH_SHARING))
        threads = self.driver.threads_for(rounds * self.round_seconds / 4, most)
        # A thread that waits much longer than a task takes is waiting for one without a core.
        patience = int((2 * task_seconds + 1e-4) / _LOOK_SECONDS)
        workers = [
            Worker(strips(STRIP), self._preference(thread, threads), patience)
            for thread in range(threads)
        ]

        def job(first: int, last: int, worker: Worker) -> Job:
            train(self.layers, rows, order, self.rule, self.work, board, last, worker)
            yield len(order) * (last - first) / total / threads

        at_once = threads * max(1, int(2 * CALL_SECONDS / task_seconds))
        for first in range(0, total, at_once):
            last = min(first + at_once, total)
            self.driver.finish([job(first, last, worker) for worker in workers], threads)

    def _preference(self, thread: int, threads: int) -> NDArray[np.int64]:
        """A thread's own tasks, whose weights stay in its cache, then the others' from the end."""
        first, last = thread * self.tasks // threads, (thread + 1) * self.tasks // threads
        others = [*range(last, self.tasks), *range(first)]
        return np.array([*range(first, last), *reversed(others)], np.int64)


def _tasks(visible_strips: int) -> int:
    """A power of two. It fixes the sums and the streams, so it must not depend on the threads."""
    most = max(min(visible_strips, 2), visible_strips // _STRIPS_IN_A_TASK)
    return min(_MOST_TASKS, 1 << (most.bit_length() - 1))
