"""Runs blocks of chains on the workers of a Dask cluster.

A task carries its chains' whole state, and changes nothing but its own chunks of a store. So Dask
can run it anywhere, and again if a worker dies.
"""

import contextlib
import math
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver
from ..sampling.chain_set import Arrays, ChainSet
from ..sampling.target import Target

try:
    import dask
    import distributed
    from distributed.comm.core import CommClosedError
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("a cluster needs Dask: install Glauber's extra 'dask'") from error

Result = TypeVar("Result")

_LOSSES = CommClosedError, distributed.KilledWorker, CancelledError


def connect(address: str) -> distributed.Client:
    """A client of the scheduler at this address."""
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}: {error}") from error


class Crew:
    """The workers of one public call, each of which holds its target. A context manager."""

    def __init__(self, client: Any, target: Target) -> None:
        if not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        if client.asynchronous or client.status != "running":
            raise ValueError("client must be connected, and made without asynchronous=True")
        self._client, self._target, self._name = client, target, f"glauber-{uuid.uuid4().hex}"

    def __enter__(self) -> Self:
        try:
            self._client.register_plugin(_Janitor(self._name, self._client.id), self._name)
            # `replace` leaves out what the target has cached.
            self._client.register_plugin(_Post(replace(self._target)), self._name)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, kind: object = None, error: BaseException | None = None, *_: object) -> None:
        # With the scheduler gone, or nothing registered yet, the first error is the one to show.
        if self._client.status == "running":
            with contextlib.suppress(OSError, ValueError):
                self._client.unregister_worker_plugin(self._name)
                self._client.unregister_scheduler_plugin(self._name)
        if isinstance(error, _LOSSES if self._client.status == "running" else Exception):
            raise ConnectionError(
                f"the Dask cluster was lost ({error}). With a store, the same call resumes"
            ) from error

    def threads(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def share(
        self,
        chains: ChainSet,
        work: Callable[[int], Callable[[Any], Result]],
        grain: int = 1,
    ) -> Iterator[tuple[int, Result]]:
        """Cut the chains into a task for each thread, at multiples of `grain`.

        `work(first chain)` gives what to do with a copy of those chains. Yields each first chain
        with the result, in any order.
        """
        target, width, workers = chains.target, chains.plan.width, self._client.nthreads()
        # One chain alone would have its inputs summed as biases are, and round differently.
        fewest = 2 if target.chains_differ else 1
        grain = math.lcm(width, grain, fewest)
        blocks, threads = (chains.chains - fewest) // grain + 1, sum(workers.values())
        is_wide = blocks < threads  # then a task has a worker to itself, and all of its threads
        count = max(1, min(blocks, len(workers) if is_wide else threads))
        firsts = [task * blocks // count * grain for task in range(count)]
        arrays, layout = chains.arrays(), chains.layout
        tasks = [
            _Task(
                self._name,
                chains.recipe(),
                last - first,
                target.groups[first:last] if target.chains_differ else None,
                {name: rows[first // width : -(-last // width)] for name, rows in arrays.items()},
                layout,
                is_wide,
                work(first),
            )
            for first, last in pairwise([*firsts, chains.chains])
        ]
        # Scattered states would be lost with their worker, so they go in the graph.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            futures = self._client.map(_perform, tasks, key=f"glauber-{uuid.uuid4().hex}")
        first_of = {future.key: first for future, first in zip(futures, firsts, strict=True)}
        try:
            done = distributed.as_completed(futures, self._client.loop, with_results=True)
            for future, result in done:
                if isinstance(result, CancelledError):
                    raise result
                yield first_of[future.key], result
        finally:
            for future in futures:
                future.release()


@dataclass
class _Task:
    post: str
    recipe: Callable[..., ChainSet]
    chains: int
    groups: NDArray[np.intp] | None  # of the chains' inputs
    arrays: Arrays
    layout: str
    is_wide: bool
    work: Callable[[ChainSet], Any]


class _Post(distributed.WorkerPlugin):
    """What a worker holds during a call. Dask sends it once, also to workers that join later."""

    def __init__(self, target: Target) -> None:
        self.target, self.is_dismissed = target, False

    def setup(self, worker: Any) -> None:
        self.all_threads = threading.Lock()

    def teardown(self, worker: Any) -> None:
        self.is_dismissed = True


class _Janitor(distributed.SchedulerPlugin):
    """Dismisses the workers of a call whose process has died."""

    def __init__(self, name: str, client: str) -> None:
        self._name, self._client = name, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self._name)
            if self._name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self._name)


class _PostedDriver(Driver):
    """Dask cannot stop a running task, so this does, between two short calls."""

    def __init__(self, threads: int, post: _Post) -> None:
        super().__init__(threads)
        self._post = post

    def advance(self, progress: float) -> None:
        if self._post.is_dismissed:
            raise _Dismissed


class _Dismissed(Exception):
    pass


def _perform(task: _Task) -> Any:
    worker = distributed.get_worker()
    post = worker.plugins.get(task.post)
    if not isinstance(post, _Post):
        raise ConnectionError(f"worker {worker.address} has no model: it may be out of memory")
    target = post.target
    if task.groups is not None:
        target = target.for_chains(target.leaders[task.groups])
    threads = worker.state.nthreads if task.is_wide else 1
    turn = post.all_threads if task.is_wide else contextlib.nullcontext()
    with turn, _PostedDriver(threads, post) as driver:
        states = np.ones((task.chains, target.model.n_units), np.int8)
        random = np.random.default_rng(0)  # for streams that `resume` overwrites
        chains = task.recipe(target=target, states=states, random=random, driver=driver)
        del states
        if chains.layout != task.layout:
            raise ValueError(f"worker {worker.address} has another version of Glauber")
        chains.resume(task.arrays)
        return task.work(chains)
