"""`assess`: a fitted model beside its data."""

import math
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, log_expit

from ...kernels.fitting.completions import FREE
from ..blas import one_blas_thread
from ..driver import Driver
from ..models.machine import OFF_VALUES, BoltzmannMachine
from ..partition.log_partition import LogPartition, log_partition
from ..sampling.exact import exact
from ..sampling.request import Request
from ..tempering.temper import sample_or_temper
from .frame import table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

_MOST_ENUMERATED = 22
_CHAINS = 64
_THIN = 4
_LEAST_DRAWS = 2**18
_MOST_VALUES = 2**27
_VALUES_AT_ONCE = 2**22


class Comparison(NamedTuple):
    """One statistic, of the data and of the model."""

    data: Reals
    model: Reals


@dataclass(eq=False, kw_only=True)
class Assessment:
    """How a model's visible units compare with data. Entropies are in nats.

    Attributes:
        rates: How often each unit is on, in the samples where it is known.
        correlations: Pearson's, for each pair, in the samples where both are known. NaN for a
            unit that never changes.
        counts: P(k), the probability that k units are on. Where the data has missing values they
            are not counted, and the same values are hidden in the model's states.
        independent_counts: The same for independent units with the data's rates.
        entropy: The model's.
        entropy_error: Its standard error, which is 0 where the states were enumerated.
        independent_entropy: That of independent units with the data's rates.
        log_z: The model's, with its error.
    """

    model: BoltzmannMachine
    n_samples: int
    rates: Comparison = field(repr=False)
    correlations: Comparison = field(repr=False)
    counts: Comparison = field(repr=False)
    independent_counts: Reals = field(repr=False)
    entropy: float
    entropy_error: float
    independent_entropy: float
    log_z: LogPartition

    def plot(self) -> "Figure":
        """A matplotlib figure of the couplings, and of data against model."""
        from matplotlib import pyplot

        from ..plots import draw_assessment

        return draw_assessment(self, pyplot.figure())


class _Statistics(NamedTuple):
    rates: Reals
    correlations: Reals
    counts: Reals


@one_blas_thread()
def assess(
    model: BoltzmannMachine,
    states: NDArray[np.int8],
    seed: int,
    threads: int | None,
    progress: bool | None,
) -> Assessment:
    """`states` are the visible units' data: 1, 0 or FREE."""
    on, known = states == 1, states != FREE
    options: dict[str, Any] = {"threads": threads, "progress": progress}
    data, log_z = _measured(on, known), log_partition(model, seed=seed, **options)
    if model.n_units <= _MOST_ENUMERATED:
        fitted, entropy, error = _by_enumeration(model, known, seed, options)
    else:
        fitted, entropy, error = _by_sampling(model, log_z, known, seed, options)
    units = ([1 - rate, rate] for rate in on.mean(axis=0))
    return Assessment(
        model=model,
        n_samples=len(on),
        rates=Comparison(data.rates, fitted.rates),
        correlations=Comparison(data.correlations, fitted.correlations),
        counts=Comparison(data.counts, fitted.counts),
        independent_counts=reduce(np.convolve, units, np.ones(1)),
        log_z=log_z,
        entropy=entropy,
        entropy_error=error,
        independent_entropy=float(np.nansum(entr(data.rates) + entr(1 - data.rates))),
    )


def _by_enumeration(
    model: BoltzmannMachine, known: Flags, seed: int, options: dict[str, Any]
) -> tuple[_Statistics, float, float]:
    n = known.shape[1]
    result = exact(model.with_units("binary"), **options)
    probabilities = result.probabilities.reshape(-1, 2**n).sum(axis=0)  # over the hidden units
    if known.all():
        counts = np.asarray(np.bincount(np.bitwise_count(np.arange(2**n)), probabilities), float)
    else:
        masks = _for_each_draw(known @ (1 << np.arange(n)), max(_LEAST_DRAWS, len(known)))
        states = np.random.default_rng(seed).choice(2**n, len(masks), p=probabilities)
        counts = _histogram(np.bitwise_count(states & masks), n)
    rates = result.means[:n].clip(0, 1)
    correlations = _pearson(result.correlations[:n, :n], rates[:, None], rates)
    return _Statistics(rates, correlations, counts), float(entr(probabilities).sum()), 0.0


def _by_sampling(
    model: BoltzmannMachine, log_z: LogPartition, known: Flags, seed: int, options: dict[str, Any]
) -> tuple[_Statistics, float, float]:
    n = known.shape[1]
    draws = min(max(_LEAST_DRAWS, 2 * len(known)), _MOST_VALUES // model.n_units) // _CHAINS
    with Driver(**options) as driver:
        run = sample_or_temper(
            Request.checked(model, draws, _CHAINS, thin=_THIN, seed=seed), driver
        )
    states = run.states[..., :n].reshape(-1, n)
    on = states == 1
    counts = _histogram((on & _for_each_draw(known, len(on))).sum(axis=1), n)
    fitted = _measured(on, np.broadcast_to(True, on.shape))._replace(counts=counts)

    surprise = run.energy + log_z.value  # -log P(v, h)
    if n < model.n_units:
        surprise += [_log_hidden_given_visible(model, chain, n) for chain in run.states]
    error = math.hypot(log_z.error, surprise.mean(axis=1).std(ddof=1) / math.sqrt(_CHAINS))
    return fitted, float(surprise.mean()), error


def _log_hidden_given_visible(model: BoltzmannMachine, states: NDArray[np.int8], n: int) -> Reals:
    """Hidden units are coupled to visible ones only, so they are independent given those."""
    weights = table_of(model)[n:]
    drives = states[:, :n] @ weights[:, :n].T + weights[:, -1]
    logits = (1 - OFF_VALUES[model.units]) * drives
    return np.asarray(log_expit(np.where(states[:, n:] == 1, logits, -logits)).sum(axis=1))


def _for_each_draw(masks: NDArray[Any], draws: int) -> NDArray[Any]:
    """Masks from all through the data, which may lose units as time goes on."""
    return masks[np.arange(draws) * len(masks) // draws]


def _measured(on: Flags, known: Flags) -> _Statistics:
    n, is_complete = on.shape[1], known.all()
    both_on = _together(on, on)
    both_known = np.full((n, n), len(on)) if is_complete else _together(known, known)
    first_on = both_on.diagonal()[:, None] if is_complete else _together(on, known)
    with np.errstate(invalid="ignore"):
        products, rates = both_on / both_known, first_on / both_known
    correlations = _pearson(products, rates, rates.T)
    return _Statistics(products.diagonal().copy(), correlations, _histogram(on.sum(axis=1), n))


def _together(first: Flags, second: Flags) -> Reals:
    """For each pair of units, the samples in which both flags are set."""
    n = first.shape[1]
    counts, step = np.zeros((n, n)), _VALUES_AT_ONCE // n  # few enough to be exact in float32
    for start in range(0, len(first), step):
        a, b = (flags[start : start + step].astype(np.float32) for flags in (first, second))
        counts += a.T @ b
    return counts


def _pearson(products: Reals, first: Reals, second: Reals) -> Reals:
    spread = np.sqrt(first * (1 - first) * second * (1 - second))
    return (products - first * second) / np.where(spread > 0, spread, np.nan)


def _histogram(counts: NDArray[Any], n: int) -> Reals:
    return np.bincount(counts, minlength=n + 1) / len(counts)
