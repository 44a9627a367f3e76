"""`log_likelihood` and `kl_divergence`."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logsumexp, rel_entr

from ...kernels.fitting.completions import FREE
from .. import checks
from ..driver import Driver
from ..models.coding import decode
from ..models.machine import BoltzmannMachine
from ..sampling.exact import SECONDS_PER_STATE, enumerate_states
from ..sampling.request import Request
from ..sampling.target import Target
from ..tempering.temper import sample_or_temper
from .log_partition import EXACT_SECONDS, log_partition_of

_CHAINS, _VALUES_DRAWN, _MOST_DRAWS = 256, 2**27, 2048


class Divergence(float):
    """A number of nats, with its standard error: 0 where it is exact."""

    error: float

    def __new__(cls, value: float, error: float = 0.0) -> Self:
        self = super().__new__(cls, max(value, 0.0))
        self.error = float(error)
        return self


def log_likelihood(states: ArrayLike, probabilities: ArrayLike, *, axis: int | None = None) -> Any:
    """The log of the chance of these states, if each is on independently with its probability.

    States are 0/1, -1/+1 or true/false. An impossible one gives -inf. The sum is over all of them,
    or along `axis`, and only then may the probabilities have axes that the states lack.
    """
    given = np.atleast_1d(checks.numeric_array("states", states))
    is_on = decode(given, None, partial(checks.entry, "states"))[0]
    if (is_on == FREE).any():
        raise checks.not_finite("states", checks.first_true(is_on == FREE), np.nan)
    chances = _probabilities("probabilities", probabilities)
    if np.broadcast_shapes(given.shape, chances.shape) != given.shape and axis is None:
        raise ValueError(
            f"probabilities of shape {chances.shape} do not suit states of shape {given.shape}"
        )
    with np.errstate(divide="ignore"):
        return np.where(is_on, np.log(chances), np.log1p(-chances)).sum(axis=axis)


def kl_divergence(
    p: ArrayLike | BoltzmannMachine,
    q: ArrayLike | BoltzmannMachine,
    *,
    inputs: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Divergence:
    """KL(p || q) in nats, as a float that also has `error`.

    `p` and `q` are two arrays that each add up to 1, two chances of one unit being on, or two
    models. For models, `inputs` is one vector, and the other arguments are as in `sample`. Large
    models with couplings get an estimate.
    """
    if isinstance(p, BoltzmannMachine) and isinstance(q, BoltzmannMachine):
        if p.n_units != q.n_units:
            raise ValueError(f"p has {p.n_units:,} units, but q has {q.n_units:,}")
        if p.labels and q.labels and tuple(p.labels) != tuple(q.labels):
            raise ValueError("the units of p and q have different labels, or a different order")
        random = np.random.default_rng(checks.seed(seed))
        return _between_models(_plain(p, inputs), _plain(q, inputs), random, threads, progress)
    if isinstance(p, BoltzmannMachine) or isinstance(q, BoltzmannMachine):
        raise TypeError(
            "p and q must be two models or two arrays, such as exact(model).probabilities"
        )
    if inputs is not None:
        raise ValueError("inputs were given, but p and q are not models")
    first, second = _distribution("p", p), _distribution("q", q)
    if np.shape(p) != np.shape(q):
        raise ValueError(f"p has shape {np.shape(p)}, but q has shape {np.shape(q)}")
    return Divergence(rel_entr(first, second).sum())


def _probabilities(name: str, values: ArrayLike) -> NDArray[np.float64]:
    array = checks.finite_array(name, values)
    if (is_wrong := (array < 0) | (array > 1)).any():
        index = checks.first_true(is_wrong)
        raise ValueError(f"{checks.entry(name, index)} is {array[index]}, which is no probability")
    return array


def _distribution(name: str, values: ArrayLike) -> NDArray[np.float64]:
    array = _probabilities(name, values)
    if array.ndim == 0:
        return np.array([array, 1 - array])
    if abs(array.sum() - 1) > 1e-5:
        raise ValueError(f"{name} must add up to 1, not {array.sum():.7g}")
    return np.asarray(array / array.sum())


def _plain(model: BoltzmannMachine, inputs: ArrayLike | None) -> Target:
    """The same distribution on 0/1 units, without inputs or an offset."""
    target = Target.for_one_input(model, 1.0, inputs).as_binary()
    return Target.for_one_input(BoltzmannMachine(target.graph, target.biases[0]), 1.0, None)


def _between_models(
    p: Target, q: Target, random: np.random.Generator, threads: int | None, progress: bool | None
) -> Divergence:
    """The mean of E_q - E_p under p, plus log Z_q - log Z_p."""
    n, couplings, biases = (
        p.model.n_units,
        q.graph.matrix - p.graph.matrix,
        (q.biases - p.biases)[0],
    )
    with Driver(threads, progress) as driver:
        if not p.graph.entries:
            means = expit(p.biases[0])
            gap, error = -float(means @ (couplings @ means / 2 + biases)), 0.0
        elif n < 64 and 2**n * SECONDS_PER_STATE <= EXACT_SECONDS:
            driver.begin("enumerating", 2**n, "states")
            exact = enumerate_states(p, driver)
            gap = -float((couplings * exact.correlations).sum() / 2 + biases @ exact.means)
            return Divergence(gap + log_partition_of(q, random, driver).value - exact.log_z)
        else:
            draws = int(np.clip(_VALUES_DRAWN // (_CHAINS * n), 1, _MOST_DRAWS))
            run = sample_or_temper(Request.checked(p.model, draws, _CHAINS, seed=random), driver)
            gaps = BoltzmannMachine(couplings, biases).energy(run.states)
            gap, error = gaps.mean(), _error(gaps)
            if (
                gaps.var() < 0.25
            ):  # so close that the same draws give the ratio of Zs, and far better
                return Divergence(
                    logsumexp(gap - gaps, b=1 / gaps.size), _error(np.exp(gap - gaps) + gaps)
                )
        of_p, of_q = (log_partition_of(target, random, driver) for target in (p, q))
    return Divergence(
        gap + of_q.value - of_p.value, np.hypot(error, np.hypot(of_p.error, of_q.error))
    )


def _error(values: NDArray[np.float64]) -> float:
    """Of the mean of (chains, draws)."""
    return float(values.mean(axis=1).std(ddof=1) / np.sqrt(len(values)))
