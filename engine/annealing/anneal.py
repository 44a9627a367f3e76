"""`anneal`: the lowest energies that simulated annealing can find."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..driver import Driver
from ..models.machine import BoltzmannMachine
from .search import Annealed, Search


def anneal(
    model: BoltzmannMachine,
    *,
    reads: int = 64,
    sweeps: int = 1000,
    betas: ArrayLike | Literal["auto"] = "auto",
    time_limit: float | None = None,
    maximize: bool = False,
    inputs: ArrayLike | None = None,
    initial: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    client: Any = None,
) -> Annealed:
    """Cool independent reads, and then flip their units until no flip lowers the energy.

    Args:
        model: The machine whose energy to minimise.
        reads: Independent runs.
        sweeps: Of each read.
        betas: Inverse temperatures to pass through at equal intervals, such as (first, last).
            "auto" takes them from what flips cost in the model's local minima.
        time_limit: Seconds to search for. The reads are repeated with ever more sweeps, or made
            with fewer, to end on time.
        maximize: Look for the highest energy.
        inputs: One input vector.
        initial: One starting state, or one for each read. Random by default.
        seed: Without a time limit, the same seed gives the same result on any number of threads.
        threads: None means every core that the process may use.
        progress: Whether to show a bar. None shows one after a second, on a terminal or notebook.
        client: A Dask client, whose workers then share the reads.
    """
    with Driver(threads, progress) as driver:
        search = Search(model, driver, reads, betas, maximize, inputs, initial, seed)
        search.run(sweeps, time_limit, client)
        return search.result()
