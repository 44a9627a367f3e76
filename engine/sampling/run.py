"""The result of a sampling call."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver
from ..models.couplings import Matrix
from ..models.machine import BoltzmannMachine
from .diagnostics import Summary, quantities, summarise
from .draws import Draws
from .moments import Moments
from .target import Target

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..tempering.ladder import Ladder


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
        ladder: From `temper`, every temperature's run and the swaps between them. Otherwise None.
    """

    energy: NDArray[np.float64]
    magnetization: NDArray[np.float64]
    final: NDArray[np.int8]
    seed: int
    warmup: int
    thin: int
    ladder: "Ladder | None" = None
    _target: Target
    _states: NDArray[np.int8] | None
    _moments: Moments | None

    @property
    def model(self) -> BoltzmannMachine:
        return self._target.model

    @property
    def beta(self) -> float:
        return self._target.beta

    @property
    def states(self) -> NDArray[np.int8]:
        """(chains, draws, n_units), int8."""
        if self._states is None:
            raise AttributeError('this run did not keep its states: sample with keep=("states",)')
        return self._states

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
        return summarise(self._target, self.energy, self.magnetization)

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
            posterior["states"] = self._states
        units = self.model.labels or range(self.model.n_units)
        coords = {"unit": units if isinstance(units, range) else np.fromiter(units, object)}
        return from_dict(
            {"posterior": posterior},
            dims={"states": ["unit"]},
            coords=coords,
            check_conventions=False,
        )

    def __repr__(self) -> str:
        chains, draws = self.energy.shape
        return f"<Run: {chains:,} chains x {draws:,} draws at beta {self.beta:g} of {self.model!r}>"

    def _counted(self) -> Moments:
        if not self.energy.size:
            raise ValueError("a run with no draws has no moments")
        if self._moments is None:
            if self._states is None:
                raise AttributeError(
                    'this run did not keep its moments: sample with keep=("moments",)'
                )
            moments = Moments(self.model)
            with Driver() as driver:
                states = self._states.reshape(self.energy.size, self.model.n_units)
                moments.add(Draws.from_states(states, driver), driver)
            self._moments = moments
        return self._moments
