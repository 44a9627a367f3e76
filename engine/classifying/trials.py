"""Trains and tests each classifier at each size of each split, several at a time."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...kernels.learning.arrays import Reals
from ..driver import Driver, Job
from .classifier import Classifier, train
from .distances import Distances
from .experiment import Experiment
from .neighbors import Vote
from .splits import Indices, Rows, held_out, shuffled, sizes_up_to

_MOST_AT_ONCE = 4
_COPIED_AT_ONCE = 2**27  # bytes. Each trial copies its rows, a few times over.


class Split(NamedTuple):
    """Rows of the pool. `testing` is None for a fixed test set."""

    training: Indices
    testing: Indices | None


class Trials:
    """Smaller training sets are the first rows of a split's whole one."""

    def __init__(self, experiment: Experiment, repeats: int, seed: int) -> None:
        self._experiment, self._seed = experiment, seed
        pool, self._splits = experiment.pool, list[Split]()
        for repeat in range(repeats):
            order = shuffled(pool, np.random.default_rng([seed, repeat]))
            cut = None if experiment.test else held_out(pool.groups[order])
            self._splits.append(Split(order[:cut], None if cut is None else order[cut:]))
        counts = [len(split.training) for split in self._splits]
        self.sizes = [*sizes_up_to(min(counts), len(experiment.classes)), round(np.mean(counts))]
        self._trained: dict[str, Classifier] = {}

    def chance_and_test_size(self) -> tuple[float, int]:
        labels, fixed, chances, counts = self._experiment.pool.labels, self._experiment.test, [], []
        for split in self._splits:
            tested = fixed.labels if fixed else labels[split.testing]
            chances.append(np.mean(tested != np.bincount(labels[split.training]).argmax()))
            counts.append(len(tested))
        return float(np.mean(chances)), round(np.mean(counts))

    def errors(self, kinds: list[str], driver: Driver) -> dict[str, Reals]:
        """For each kind, (repeats, sizes)."""
        pool, fixed, last = self._experiment.pool, self._experiment.test, len(self.sizes) - 1
        errors = {kind: np.empty((len(self._splits), len(self.sizes))) for kind in kinds}
        distances, stop = None, threading.Event()
        if "knn" in kinds and isinstance(self._experiment.coding, int):
            distances = Distances.if_small(fixed or pool, pool, driver)

        def job(kind: str, repeat: int, at: int) -> Job:
            split = self._splits[repeat]
            rows = pool.take(split.training[: None if at == last else self.sizes[at]])
            testing = fixed or pool.take(np.asarray(split.testing))
            with _Follower(driver.threads, stop) as own:
                fitted = self._train(kind, rows, self._seed + repeat, own)
                if distances and isinstance(vote := fitted._rule, Vote):
                    found = vote.winners(distances.nearest(testing, rows, vote.k, own))
                else:
                    found = fitted._codes(testing.features, own)
            is_shared = fixed is not None and at == last
            errors[kind][slice(None) if is_shared else repeat, at] = np.mean(
                found != testing.labels
            )
            if is_shared:
                self._trained[kind] = fitted
            yield self.sizes[at]

        trials = [(kind, *place) for place in self._places() for kind in kinds]
        driver.begin("training", sum(self.sizes[at] for *_, at in trials), "samples")
        # One trial's small steps keep Python busy while another's kernels use the other cores.
        affordable = max(1, _COPIED_AT_ONCE // pool.features.nbytes)
        try:
            driver.finish(
                (job(*trial) for trial in trials), min(driver.threads, _MOST_AT_ONCE, affordable)
            )
        finally:
            stop.set()
        return errors

    def trained_on_all(self, kind: str, driver: Driver) -> Classifier:
        if kind in self._trained:
            return self._trained[kind]
        pool = self._experiment.pool
        rows = pool.take(shuffled(pool, np.random.default_rng(self._seed)))
        return self._train(kind, rows, self._seed, driver)

    def _places(self) -> Iterator[tuple[int, int]]:
        """The largest first. With a fixed test set, all splits are alike at that size."""
        for at in reversed(range(len(self.sizes))):
            are_alike = self._experiment.test is not None and at == len(self.sizes) - 1
            yield from ((repeat, at) for repeat in range(1 if are_alike else len(self._splits)))

    def _train(self, kind: str, rows: Rows, seed: int, driver: Driver) -> Classifier:
        return train(kind, rows, self._experiment.classes, self._experiment.coding, seed, driver)


class _Follower(Driver):
    """Has no bar, and gives up once `stop` is set: only the main thread hears Ctrl-C."""

    def __init__(self, threads: int, stop: threading.Event) -> None:
        super().__init__(threads)
        self._stop = stop

    def advance(self, progress: float) -> None:
        if self._stop.is_set():
            raise InterruptedError
