"""`DimodSampler`: the annealer behind dimod's interface."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine import checks, memory
from ..engine.annealing.search import Search
from ..engine.driver import Driver
from ..engine.models.couplings import Couplings
from ..engine.models.machine import BoltzmannMachine
from ..engine.sampling.sample import sample

try:
    import dimod
    from dimod.core.initialized import Initialized
    from dimod.core.sampler import Sampler
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("DimodSampler needs the package dimod") from error

_SCHEDULES = ("linear", "geometric", "custom")
_READS_BETWEEN_INTERRUPTS = 64
_FROZEN = 1e100  # stands for an infinite beta


class DimodSampler(Sampler, Initialized):
    """Takes the place of dwave-samplers' `SimulatedAnnealingSampler`, with the same arguments."""

    __module__ = "glauber"

    @cached_property
    def properties(self) -> dict[str, Any]:
        return {"beta_schedule_options": _SCHEDULES}

    @cached_property
    def parameters(self) -> dict[str, list[str]]:
        names = (
            "beta_range num_reads num_sweeps num_sweeps_per_beta seed interrupt_function "
            "beta_schedule initial_states initial_states_generator randomize_order "
            "proposal_acceptance_criteria threads"
        )
        plain: dict[str, list[str]] = {name: [] for name in names.split()}
        return plain | {"beta_schedule_type": ["beta_schedule_options"]}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: ArrayLike | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: ArrayLike | None = None,
        initial_states: Any = None,
        initial_states_generator: Any = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str = "Metropolis",
        *,
        threads: int | None = None,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """Anneal a binary quadratic model.

        With no `beta_range` or `beta_schedule` this is `anneal`. With one, there is no final
        descent, and the sweeps at its last beta are exact Gibbs sweeps.
        """
        start = time.perf_counter_ns()
        self.remove_unknown_kwargs(**unknown)
        checks.choice("beta_schedule_type", beta_schedule_type, _SCHEDULES)
        rule = str(proposal_acceptance_criteria).capitalize()
        checks.choice("proposal_acceptance_criteria", rule, ("Metropolis", "Gibbs"))
        order = "random" if randomize_order else "sweep"
        if interrupt_function and not callable(interrupt_function):
            raise TypeError(f"interrupt_function must be callable, not {interrupt_function!r}")
        sweeps, betas = _schedule(
            beta_schedule_type, beta_range, beta_schedule, num_sweeps, num_sweeps_per_beta
        )
        random = np.random.default_rng(checks.seed(seed))
        reads = 1 if num_reads is None else checks.integer("num_reads", num_reads, 1)
        labels, initial = bqm.variables, None
        if initial_states is not None or initial_states_generator != "random":
            given = initial_states, initial_states_generator, num_reads, int(random.integers(2**32))
            parsed = self.parse_initial_states(bqm, *given).initial_states
            labels, initial, reads = parsed.variables, parsed.record.sample, len(parsed)
        model = _machine(bqm, labels)

        prepared, results = time.perf_counter_ns(), []
        step = _READS_BETWEEN_INTERRUPTS if interrupt_function else reads
        for first in range(0, reads, step):
            some = None if initial is None else initial[first : first + step]
            size = min(step, reads - first)
            results.append(_anneal(model, size, sweeps, betas, some, order, random, threads))
            if interrupt_function and interrupt_function():
                break
        sampled = time.perf_counter_ns()

        states, energies, ranges = zip(*results, strict=True)
        info = {"beta_range": list(ranges[0]), "beta_schedule_type": beta_schedule_type}
        samples: dimod.SampleSet = dimod.SampleSet.from_samples(
            (np.concatenate(states), labels), bqm.vartype, np.concatenate(energies), info
        )
        samples.info["timing"] = {
            "preprocessing_ns": prepared - start,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": time.perf_counter_ns() - sampled,
        }
        return samples


def _machine(bqm: dimod.BinaryQuadraticModel, labels: Any) -> BoltzmannMachine:
    linear, (first, second, quadratic), offset = bqm.to_numpy_vectors(labels)[:3]
    weights = checks.finite_array("quadratic biases", np.asarray(quadratic, float))
    return BoltzmannMachine(
        Couplings.from_edges(len(labels), first, second, -weights),
        -checks.finite_array("linear biases", np.asarray(linear, float)),
        units="spin" if bqm.vartype is dimod.SPIN else "binary",
        offset=float(offset),
    )


def _schedule(
    kind: str, ends: ArrayLike | None, custom: ArrayLike | None, sweeps: int | None, each: int
) -> tuple[int, NDArray[np.float64] | None]:
    """The sweeps, and the beta of each unless they are left to `anneal`."""
    each = checks.integer("num_sweeps_per_beta", each, 1)
    if (kind == "custom") != (custom is not None):
        raise ValueError("pass beta_schedule together with beta_schedule_type='custom'")
    betas = None
    if custom is not None:
        values = checks.numeric_array("beta_schedule", custom).astype(float)
        betas = checks.betas(np.where(values == np.inf, _FROZEN, values), "beta_schedule")
    usual = 1000 if betas is None else each * len(betas)
    sweeps = usual if sweeps is None else checks.integer("num_sweeps", sweeps, 0)
    if sweeps % each or (betas is not None and sweeps != usual):
        raise ValueError("num_sweeps must be num_sweeps_per_beta times the number of betas")
    if ends is not None and (pair := checks.betas(ends, "beta_range")) is not None:
        if len(pair) != 2 or (kind == "geometric" and not pair.all()):
            raise ValueError("beta_range must be two betas, above 0 for a geometric schedule")
        if betas is not None and (betas[[0, -1]] != pair).any():
            raise ValueError("beta_range must be the ends of beta_schedule, or None")
        if betas is None:
            memory.require(32 * sweeps, f"a schedule of {sweeps:,} sweeps", "make fewer")
            # From the end, so that a single beta is the last one.
            spaced: Any = np.linspace if kind == "linear" else np.geomspace
            betas = spaced(pair[1], pair[0], sweeps // each)[::-1]
    return sweeps, None if betas is None or not sweeps else betas.repeat(each)


def _anneal(
    model: BoltzmannMachine,
    reads: int,
    sweeps: int,
    betas: NDArray[np.float64] | None,
    initial: NDArray[np.int8] | None,
    order: Any,
    random: np.random.Generator,
    threads: int | None,
) -> tuple[NDArray[np.int8], NDArray[np.float64], tuple[float, float]]:
    """The states, their energies, and the first and last beta."""
    cooling: Any = "auto"
    if betas is not None:
        is_last = np.isclose(betas, betas[-1], rtol=1e-12, atol=0)
        cooling = betas[: np.flatnonzero(~is_last).max(initial=-1) + 1]
        sweeps = len(cooling)
    if betas is None or sweeps:
        with Driver(threads) as driver:
            descends = betas is None and sweeps > 0
            search = Search(model, driver, reads, cooling, False, None, initial, random, descends)
            search.run(sweeps)
            found = search.result()
        if betas is None:
            return found.states, found.energies, found.beta_range
        initial = found.states
    options: dict[str, Any] = {"beta": betas[-1], "warmup": len(betas) - sweeps - 1, "keep": ()}
    options |= {"initial": initial, "order": order, "seed": random, "threads": threads}
    run = sample(model, 1, chains=reads, progress=False, **options)
    return run.final, run.energy[:, 0], (float(betas[0]), float(betas[-1]))
