"""Runs kernels in short calls, and so gives every feature threads, a progress bar and Ctrl-C."""

import itertools
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeAlias, TypeVar

from ..kernels.pages import Span as Span
from . import checks

Result = TypeVar("Result")

Job: TypeAlias = Iterator[float]
"""Work that pauses after each short call, and says how far that moved the progress bar."""

CALL_SECONDS = 0.01
"""The planned length of one call. Ctrl-C stays prompt even if the estimate is 30 times too low."""

_WORTH_A_THREAD = 0.00015
_BAR_DELAY = 1.0


class Driver:
    """The threads and the progress bar of one public call. Use it as a context manager.

    The pool lives only as long as the call, so a forked child inherits none, and concurrent
    callers share nothing.
    """

    def __init__(self, threads: int | None = None, progress: bool | None = False) -> None:
        self.threads = _usable_cores() if threads is None else checks.integer("threads", threads, 1)
        self._pool = ThreadPoolExecutor(self.threads, "glauber")  # starts threads on demand
        self._bar = _Bar(progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._bar.close()

    def begin(self, label: str, total: int | None, unit: str) -> None:
        """Start a new phase on the progress bar."""
        self._bar.begin(label, total, unit)

    def advance(self, progress: float) -> None:
        self._bar.advance(progress)

    def map(
        self, work: Callable[[Span], object], items: int, seconds: float, progress: float = 0
    ) -> None:
        """Cover independent items, each of about `seconds`, by calls of `work(span)`."""
        self.run(lambda span, _: work(span), items, 1, seconds, progress)

    def run(
        self,
        work: Callable[[Span, Span], object],
        rows: int,
        steps: int,
        seconds: float,
        progress: float = 0,
    ) -> None:
        """Cover a grid by calls of `work(row_span, step_span)`.

        Rows are independent, and a row's steps come in order. One cell takes about `seconds`, and
        the whole grid moves the bar by `progress`. The spans vary with the thread count, so
        results must not depend on them.
        """
        if rows == 0 or steps == 0:
            return
        threads = self.threads_for(rows * steps * seconds, rows)
        cells = max(1, int(CALL_SECONDS / max(seconds, 1e-9)))
        height = max(1, min(cells // steps, -(-rows // threads)))

        def job(row: int, step: int) -> Job:
            last_row, last_step = min(row + height, rows), min(step + cells, steps)
            work((row, last_row), (step, last_step))
            if last_step < steps:
                queue.append((row, last_step))  # at the back, so that all rows end together
            yield progress * (last_row - row) * (last_step - step) / (rows * steps)

        queue = deque((row, 0) for row in range(0, rows, height))
        self._drain(lambda: job(*queue.popleft()), threads)

    def finish(self, jobs: Iterable[Job], threads: int) -> None:
        """Run independent jobs to their ends, one at a time on each thread."""
        if threads > 1:
            self._drain(deque(jobs).popleft, threads)
        else:
            for progress in itertools.chain.from_iterable(jobs):
                self.advance(progress)

    def threads_for(self, seconds: float, pieces: int) -> int:
        """How many threads are worth starting for work that can be cut into so many pieces."""
        return max(1, min(self.threads, pieces, int(seconds / _WORTH_A_THREAD)))

    def _drain(self, take: Callable[[], Job], threads: int) -> None:
        stop = threading.Event()

        def drain() -> None:
            try:
                while not stop.is_set() and (job := _next_job(take)):
                    for progress in job:
                        self.advance(progress)
                        if stop.is_set():
                            return
            except BaseException:
                stop.set()
                raise

        try:
            helpers = [self._pool.submit(drain) for _ in range(threads - 1)]
            drain()
            for helper in helpers:
                helper.result()
        finally:
            stop.set()


def in_background(call: Callable[[], Result]) -> Result:
    """Wait for a library's call that cannot be cut short. On Ctrl-C it is left to end unseen."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result()


def threads_of_jobs(n_jobs: int | None) -> int | None:
    """scikit-learn's count, in which -1 is every core and -2 all but one, as `threads`."""
    if n_jobs is None:
        return None
    if checks.integer("n_jobs", n_jobs, -(2**62)) == 0:
        raise ValueError("n_jobs cannot be 0: give a number of threads, or None for every core")
    return n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def _next_job(take: Callable[[], Job]) -> Job | None:
    try:
        return take()
    except IndexError:
        return None


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class _Bar:
    """A progress bar on standard error, which costs nothing until it is due."""

    def __init__(self, wanted: bool | None) -> None:
        if wanted not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {wanted!r}")
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._enabled = watched if wanted is None else wanted
        self._due = time.monotonic() + (0 if wanted else _BAR_DELAY)
        self._lock = threading.Lock()
        self._shown: Any = None
        self._phase: dict[str, Any] = {}
        self._done = 0.0

    def begin(self, label: str, total: int | None, unit: str) -> None:
        self.close()
        self._phase, self._done = {"desc": label, "total": total, "unit": f" {unit}"}, 0.0

    def advance(self, amount: float) -> None:
        if not (self._enabled and amount):
            return
        with self._lock:
            self._done += amount
            if self._shown is not None:
                self._shown.update(round(self._done) - self._shown.n)
            elif time.monotonic() >= self._due:
                from tqdm import tqdm

                self._shown = tqdm(initial=round(self._done), leave=False, **self._phase)

    def close(self) -> None:
        if self._shown is not None:
            self._shown.close()
            self._shown = None
