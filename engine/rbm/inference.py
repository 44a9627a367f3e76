"""Puts samples through a trained RBM, in blocks that threads share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...kernels.rbm import inference as kernels
from ...kernels.rbm.inference import Doubles, Scratch
from ...kernels.rbm.products import STRIP
from .. import memory
from ..driver import Driver, Span
from ..learning.tables import Table
from .arrays import Parameters, new_streams, rows_of, strips, table

_BLOCK = 64  # samples


def activations(parameters: Parameters, X: Table, driver: Driver) -> NDArray[Any]:
    single = X.dtype == np.float32
    shape = X.shape[0], parameters.hidden.size
    memory.require(shape[0] * shape[1] * (4 if single else 8), "the result", "pass fewer rows")
    out = np.empty(shape, np.float32 if single else np.float64)
    kernel = kernels.activate if single else kernels.activate_in_float64
    _in_blocks(kernel, parameters, X, out, out.dtype, driver)
    return out


def gibbs_step(
    parameters: Parameters, X: Table, random: np.random.Generator, driver: Driver
) -> NDArray[np.bool_]:
    memory.require(X.shape[0] * X.shape[1], "the result", "pass fewer rows")
    out, streams = np.empty(X.shape, bool), new_streams(-(-X.shape[0] // _BLOCK), random)

    def extras(block: int) -> tuple[Any, ...]:
        return strips(STRIP), streams[block]

    _in_blocks(kernels.gibbs_step, parameters, X, out, np.float32, driver, extras, 3)
    return out


def log_weights(parameters: Parameters, X: Table, driver: Driver) -> Doubles:
    """Each sample's log-likelihood plus log Z."""
    out = np.zeros(X.shape[0])
    _in_blocks(kernels.log_weights, parameters, X, out, np.float64, driver)
    return out


def pseudo_likelihoods(parameters: Parameters, X: Table, driver: Driver) -> Doubles:
    out = np.zeros(X.shape[0])

    def extras(block: int) -> tuple[Any, ...]:
        return (table(2 + _BLOCK, units=parameters.hidden.size, dtype=np.float64),)

    _in_blocks(kernels.pseudo_likelihoods, parameters, X, out, np.float64, driver, extras, 20)
    return out


def _in_blocks(
    kernel: Callable[..., None],
    parameters: Parameters,
    X: Table,
    out: NDArray[Any],
    real: DTypeLike,
    driver: Driver,
    extras: Callable[[int], tuple[Any, ...]] = lambda block: (),
    cost: float = 1,
) -> None:
    """`extras` gives the kernel's last arguments, and `cost` its time beside `activate`'s."""
    layers, rows, count = parameters.layers, rows_of(X), X.shape[0]
    height = min(count, _BLOCK)

    def work(blocks: Span) -> None:
        logits = table(height, units=layers.hidden.size, dtype=real)
        scratch = Scratch(strips(height, dtype=real), logits)
        for block in range(*blocks):
            span = block * _BLOCK, min((block + 1) * _BLOCK, count)
            kernel(layers, rows, span, scratch, out, *extras(block))

    driver.begin("scoring" if out.ndim == 1 else "transforming", count, "samples")
    driver.map(work, -(-count // _BLOCK), 1e-11 * cost * height * layers.weights.size, count)
