"""The result of a sampling call."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver
from ..models.couplings import Matrix
from ..models.machine import BoltzmannMachine
from .diagnostics import Summary, quantities, summarise
from .draws import Draws
from .moments import Moments
from .pieces import Readable
from .target import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..tempering.ladder import Ladder

_STATES_AT_ONCE = 2**26  # bytes


@dataclass(eq=False, repr=False, kw_only=True)
class Run:
    """The draws that `sample` or `temper` made.

    Attributes:
        energy: (chains, draws), float64.
        magnetization: (chains, draws), float64: the mean value of the units.
        final: (chains, n_units), int8. Pass it as `initial` to go on.
        seed: The seed that was used. The same call with this seed gives the same bits.
        warmup: The sweeps that were run before the first draw's.
        thin: The sweeps from one draw to the next.
        complete: False for a stored run that has not made all of its draws.
        ladder: From `temper`, every temperature's run and the swaps between them. Otherwise None.
    """

    seed: int
    warmup: int
    thin: int
    complete: bool
    ladder: "Ladder | None" = None
    _target: Target
    _energy: Readable
    _magnetization: Readable
    _final: NDArray[np.int8] | None
    _states: Readable | None
    _moments: Moments | None

    @property
    def model(self) -> BoltzmannMachine:
        return self._target.model

    @property
    def beta(self) -> float:
        return self._target.beta

    @cached_property
    def energy(self) -> NDArray[np.float64]:
        return np.asarray(self._energy)

    @cached_property
    def magnetization(self) -> NDArray[np.float64]:
        return np.asarray(self._magnetization)

    @property
    def final(self) -> NDArray[np.int8]:
        if self._final is None:
            raise AttributeError("this run is still warming up, so it has no final states")
        return self._final

    @property
    def states(self) -> NDArray[np.int8]:
        """(chains, draws, n_units), int8. From a store, a stand-in that reads what is indexed."""
        if self._states is None:
            raise AttributeError('this run did not keep its states: sample with keep=("states",)')
        return cast("NDArray[np.int8]", self._states)

    @cached_property
    def means(self) -> NDArray[np.float64]:
        """<v_a> over all chains and draws."""
        return self._counted().means()

    @cached_property
    def correlations(self) -> Matrix:
        """<v_a v_b>: an array for a dense model, a sparse matrix on the edges for a sparse one."""
        return self._counted().correlations()

    def summary(self) -> Summary:
        """Means with their Monte Carlo error, R-hat and effective sample size."""
        return summarise(self._target, self._energy, self._magnetization)

    def plot(self) -> "Figure":
        """A matplotlib figure of the energy and magnetisation: their traces and histograms."""
        from matplotlib import pyplot

        from ..plots import draw_run

        return draw_run(self, pyplot.figure())

    def to_arviz(self) -> Any:
        """An `xarray.DataTree` whose posterior holds the traces, and the states if kept."""
        try:
            from arviz_base import from_dict
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError("to_arviz needs the package arviz-base") from error

        posterior: dict[str, Any] = quantities(self._target, self.energy, self.magnetization)
        if self._states is not None:
            posterior["states"] = np.asarray(self._states)
        units = self.model.labels or range(self.model.n_units)
        coords = {"unit": units if isinstance(units, range) else np.fromiter(units, object)}
        return from_dict(
            {"posterior": posterior},
            dims={"states": ["unit"]},
            coords=coords,
            check_conventions=False,
        )

    def __repr__(self) -> str:
        chains, draws = self._energy.shape
        size = f"{chains:,} chains x {draws:,} draws{'' if self.complete else ' so far'}"
        return f"<Run: {size} at beta {self.beta:g} of {self.model!r}>"

    def _counted(self) -> Moments:
        (chains, draws), n = self._energy.shape, self.model.n_units
        if not draws:
            raise ValueError("a run with no draws has no moments")
        if self._moments is None:
            if self._states is None:
                raise AttributeError(
                    'this run did not keep its moments: sample with keep=("moments",)'
                )
            moments = Moments(self.model)
            with Driver() as driver:
                step = max(1, _STATES_AT_ONCE // (chains * max(n, 1)))
                for first in range(0, draws, step):
                    some = np.ascontiguousarray(self._states[:, first : first + step])
                    states = some.reshape(chains * some.shape[1], n)
                    moments.add(Draws.from_states(states, driver), driver)
            self._moments = moments
        return self._moments
