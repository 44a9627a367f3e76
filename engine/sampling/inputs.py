"""Folds a model's inputs into its biases."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...kernels.inputs import add_drives
from .. import checks
from ..driver import Driver
from ..models.machine import LARGEST_ENERGY, BoltzmannMachine


def fold_inputs(
    model: BoltzmannMachine, inputs: NDArray[np.float64] | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The biases (rows, units) and offsets (rows) that stand for each row of inputs."""
    if inputs is None or model.input_weights is None or model.input_offsets is None:
        return model.biases[None], np.array([model.offset])
    # The offset rides along as one more unit.
    weights = np.ascontiguousarray(np.vstack([model.input_weights, model.input_offsets]).T)
    sums = np.tile(np.append(model.biases, model.offset), (len(inputs), 1))
    with Driver(threads=1) as driver:
        driver.map(partial(add_drives, inputs, weights, sums), len(inputs), 3e-10 * weights.size)
    with np.errstate(over="ignore"):
        if not (np.abs(sums).sum(axis=1) < LARGEST_ENERGY).all():
            raise ValueError("inputs are so large that the energy would overflow")
    return checks.read_only(sums[:, :-1]), sums[:, -1]
