"""`log_partition`: log Z, by the best way that the model allows."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .. import checks
from ..driver import Driver
from ..models.couplings import Couplings
from ..models.machine import BoltzmannMachine, check_model
from ..sampling.exact import MAX_UNITS, SECONDS_PER_STATE, enumerate_states
from ..sampling.target import Target
from .importance import estimate
from .layers import Layers

EXACT_SECONDS, LONGEST_EXACT_SECONDS = 4.0, 30.0
"""An exact sum may take one core so long, by a fixed estimate: more where annealing is slow too."""

_WORTH_SPLITTING = 0.01  # seconds


@dataclass(frozen=True)
class LogPartition:
    """The natural logarithm of Z, and its standard error: 0 where it is exact."""

    value: float
    error: float

    def __float__(self) -> float:
        return self.value


def log_partition(
    model: BoltzmannMachine,
    *,
    beta: float = 1.0,
    inputs: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LogPartition:
    """The log of the sum of exp(-beta E) over all states.

    It is exact for small models, and where few units are left once a layer without inner couplings
    is summed out. Otherwise it comes from annealed importance sampling. `inputs` is one vector;
    the other arguments are as in `sample`.

    Raises:
        ConvergenceError: Annealing cannot give an estimate whose error can be trusted.
    """
    target = Target.for_one_input(check_model(model), beta, inputs)
    random = np.random.default_rng(np.random.SeedSequence(checks.seed(seed), spawn_key=(2,)))
    with Driver(threads, progress) as driver:
        return log_partition_of(target, random, driver)


def log_partition_of(target: Target, random: np.random.Generator, driver: Driver) -> LogPartition:
    n = target.model.n_units
    if target.beta == 0:
        return LogPartition(n * float(np.log(2)), 0.0)
    binary = target.as_binary()
    layers = Layers.find(binary)
    by_layers = layers.seconds if layers else np.inf
    by_states = 2**n * SECONDS_PER_STATE if n <= MAX_UNITS else np.inf
    if min(by_states, by_layers) > _WORTH_SPLITTING and len(parts := _components(binary)) > 1:
        results = [log_partition_of(part, random, driver) for part in parts]
        value = math.fsum(result.value for result in results) - binary.beta * binary.offsets[0]
        return LogPartition(float(value), math.hypot(*(result.error for result in results)))
    if by_states <= min(by_layers, EXACT_SECONDS):
        driver.begin("enumerating", 2**n, "states")
        return LogPartition(enumerate_states(target, driver).log_z, 0.0)
    allowed = np.clip(1e-3 * target.graph.entries, EXACT_SECONDS, LONGEST_EXACT_SECONDS)
    if layers and by_layers <= allowed:
        return LogPartition(layers.log_partition(driver), 0.0)
    values, errors = estimate(binary, None, random, driver)
    return LogPartition(float(values[0]), float(errors[0]))


def _components(target: Target) -> list[Target]:
    """The parts that share no coupling, without the offset. Units that have none make one part."""
    matrix = csr_array(target.graph.matrix)
    labels = np.where(target.graph.degrees, connected_components(matrix, directed=False)[1], -1)
    order = np.argsort(labels, kind="stable")
    ends = np.append(np.unique(labels[order], return_index=True)[1], len(order))
    if len(ends) == 2:
        return [target]
    matrix, biases = matrix[order][:, order], target.biases[0, order]
    parts = (slice(*span) for span in pairwise(ends))
    models = (BoltzmannMachine(Couplings(matrix[part, part]), biases[part]) for part in parts)
    return [Target(model, target.beta, model.biases[None], np.zeros(1)) for model in models]
