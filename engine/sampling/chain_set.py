"""What the warm-up and the recording ask of running chains, whatever moves them."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kernels.lanes import LANES
from ...kernels.pages import Words
from ..memory import aligned_zeros
from .draws import Draws
from .plan import Plan
from .sweeping import Sweeping
from .target import Target

Arrays: TypeAlias = dict[str, NDArray[Any]]

Traffic: TypeAlias = tuple[list[float], int]
"""A ladder's swap rates and round trips."""

BATCH_BYTES = 2**23
"""Draws are measured in batches of about this size, so memory does not grow with their number."""


class Batch(NamedTuple):
    """Successive draws. The next batch overwrites their states."""

    span: slice
    energy: NDArray[np.float64]  # (rungs, chains, draws)
    magnetization: NDArray[np.float64]
    draws: Callable[[int], Draws]  # of a rung
    overlap: NDArray[np.float64] | None = None  # (rungs, pairs of chains, draws)


class ChainSet(ABC):
    """Its teams of `plan.width` chains are independent, so they can run on different machines."""

    target: Target
    chains: int
    plan: Plan
    sweeping: Sweeping
    rung = 0  # the one at the target's beta
    is_tempered = False

    @property
    def betas(self) -> NDArray[np.float64]:
        """Of the rungs. Only tempering has more than one."""
        return np.array([self.target.beta])

    @property
    def traffic(self) -> Traffic | None:
        return None

    def count_afresh(self) -> None:  # noqa: B027
        """Forget the traffic so far."""

    @abstractmethod
    def advance(self, sweeps: int) -> None: ...

    @abstractmethod
    def record(self, count: int, thin: int, with_states: bool = True) -> Iterator[Batch]:
        """Without states, the batches' `draws` may be of no use."""

    @abstractmethod
    def snapshot(self, rung: int) -> Draws: ...

    @abstractmethod
    def arrays(self) -> Arrays:
        """Views of all that moving the chains changes, with a row for each team."""

    @abstractmethod
    def recipe(self) -> Callable[..., "ChainSet"]:
        """Makes some of these teams anew, given `target`, `states`, `random` and `driver`."""

    def resume(self, arrays: Arrays) -> None:
        """Go on from what `arrays` once gave."""
        for name, own in self.arrays().items():
            own[:] = arrays[name]

    @property
    def layout(self) -> str:
        """Differs between chain sets that would read the same `arrays` differently."""
        plan, shapes = self.plan, {name: own.shape[1:] for name, own in self.arrays().items()}
        places = zlib.crc32(plan.position_of.data, zlib.crc32(plan.parts.data))
        return f"{plan.method.name} {plan.dense} {plan.width} {places} {shapes}"

    def _by_team(self, **arrays: NDArray[Any]) -> Arrays:
        teams = self.sweeping.teams
        return {name: array.reshape(teams, array.size // teams) for name, array in arrays.items()}

    def states(self) -> NDArray[np.int8]:
        """(chains, units) at the target's beta."""
        return self._unpacked(self.rung)

    def all_states(self) -> NDArray[np.int8]:
        """(rungs, chains, units)."""
        rungs = [self._unpacked(rung) for rung in range(len(self.betas))]
        return np.array(rungs) if len(rungs) > 1 else rungs[0][None]

    def _unpacked(self, rung: int) -> NDArray[np.int8]:
        target = self.target
        driver = self.sweeping.driver
        return self.snapshot(rung).states(target.model.n_units, target.off_value, driver)


def batches(count: int, blocks: int, width: int, length: int) -> Iterator[tuple[slice, Words]]:
    """Which draws each batch holds, and pages of `length` words for them."""
    per_page = LANES // width
    page_bytes = 4 * length + 16 * LANES  # with the sums that measuring it takes
    most = max(1, min(BATCH_BYTES // (page_bytes * blocks), -(-count // per_page)))
    buffer = aligned_zeros((blocks * most * length,), np.uint32)
    for first in range(0, count, most * per_page):
        size = min(most * per_page, count - first)
        shape = blocks, -(-size // per_page), length
        yield slice(first, first + size), buffer[: blocks * shape[1] * length].reshape(shape)
