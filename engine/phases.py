"""Shares short phases among threads, for kernels that claim their tasks through tickets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..kernels.tickets import SPACING, Board, Worker
from .driver import CALL_SECONDS, Driver, Job

_WORTH_SHARING = 5e-6  # seconds of a phase for each thread
_LOOK_SECONDS = 5e-10


class Phases(NamedTuple):
    length: int  # how many there are
    tasks: int  # in each
    seconds: float  # for each, on one thread

    def run(
        self, work: Callable[[Board, int, Worker], object], driver: Driver, progress: float
    ) -> None:
        """`work(board, tickets, worker)` does what it can of the first so many tickets."""
        total, task_seconds = self.length * self.tasks, self.seconds / self.tasks
        board = np.zeros((1 + self.tasks) * SPACING, np.int64)
        most = min(self.tasks, int(self.seconds / _WORTH_SHARING))
        threads = driver.threads_for(self.length * self.seconds / 4, most)
        # A thread that waits much longer than a task takes is waiting for one without a core.
        patience = int((4 * task_seconds + 1e-4) / _LOOK_SECONDS)
        workers = [Worker(self._preference(k, threads), patience) for k in range(threads)]

        def job(first: int, last: int, worker: Worker) -> Job:
            work(board, last, worker)
            yield progress * (last - first) / total / threads

        at_once = threads * max(1, int(CALL_SECONDS / task_seconds))
        for first in range(0, total, at_once):
            last = min(first + at_once, total)
            driver.finish([job(first, last, worker) for worker in workers], threads)

    def _preference(self, thread: int, threads: int) -> NDArray[np.int64]:
        """A thread's own tasks, whose weights stay in its cache, then the others' from the end."""
        first, last = thread * self.tasks // threads, (thread + 1) * self.tasks // threads
        others = [*range(last, self.tasks), *range(first)]
        return np.array([*range(first, last), *reversed(others)], np.int64)
