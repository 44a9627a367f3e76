"""What a kind of mixture must offer to the EM loop and to its starts."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from ...kernels.learning.arrays import Order, Reals
from ...kernels.mixtures.posterior import Answers
from ..driver import Driver
from ..learning.samples import Samples
from .passes import Passes, Shape

Parameters = TypeVar("Parameters")


class Steps(ABC, Generic[Parameters]):
    """A kind of mixture, on some samples."""

    def __init__(self, samples: Samples, rows: Any, driver: Driver) -> None:
        self.samples, self._rows, self._driver = samples, rows, driver
        self._known: dict[Shape, Passes] = {}

    def _passes(self, shape: Shape) -> Passes:
        if shape not in self._known:
            self._known[shape] = Passes(self.samples, self._rows, shape, self._driver)
        return self._known[shape]

    @abstractmethod
    def centres_at(self, rows: Order) -> Reals: ...

    @abstractmethod
    def squared_distances(self, centres: Reals) -> Reals:
        """(samples, centres)."""

    @abstractmethod
    def recentred(self, centres: Reals) -> tuple[float, Reals]:
        """A step of k-means: the mean squared distance to these centres, and the next ones."""

    @abstractmethod
    def around(self, centres: Reals) -> Parameters:
        """A start, in which each component has the samples that are nearest to its centre."""

    @abstractmethod
    def step(self, parameters: Parameters) -> tuple[float, Parameters]:
        """The mean log-likelihood of these parameters, and the next ones."""

    @abstractmethod
    def answers(self, parameters: Parameters, mode: int, **wanted: bool) -> Answers: ...
