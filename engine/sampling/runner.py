"""What stands between a job and its chains, so that stores and clusters can step in."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TypeVar

from .chain_set import Arrays, ChainSet
from .sweeping import NEVER

Result = TypeVar("Result")


class Watcher(ABC):
    """Gathers something from a stretch of draws."""

    draws: int
    most_at_once = NEVER  # the draws whose `arrays` may be sent from workers in one go
    closing_seconds = 0.0  # that the last `watch` took after its last sweep
    grain = 1  # twins must start at a multiple of this many chains

    @abstractmethod
    def watch(self, chains: ChainSet, first: int, count: int, thin: int) -> None:
        """Make and take in `count` draws, from draw `first` on."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """What has been gathered."""

    @abstractmethod
    def twin(self, chain: int, draw: int) -> Callable[[ChainSet, int], "Watcher"]:
        """For a worker: makes a watcher of some chains and draws, which start at these."""

    @abstractmethod
    def absorb(self, arrays: Arrays, chain: int, draw: int) -> None:
        """Take in what a twin gathered, or what a checkpoint holds."""


class Runner:
    """Runs chains in this process, and keeps no checkpoints."""

    def once(self, step: Callable[[], Result]) -> Result:
        """A step of the warm-up, whose result a resumed run recalls. It must survive JSON."""
        return step()

    def advance(self, chains: ChainSet, sweeps: int) -> None:
        chains.advance(sweeps)

    def watch(self, chains: ChainSet, watcher: Watcher, thin: int) -> None:
        watcher.watch(chains, 0, watcher.draws, thin)
