"""The states that chains start from."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..models.machine import OFF_VALUES, BoltzmannMachine, check_states

_AT_ONCE = 2**18


def given_states(model: BoltzmannMachine, initial: ArrayLike, chains: int) -> NDArray[np.int8]:
    states = check_states(model, "initial", initial)
    if states.shape[:-1] not in ((), (chains,)):
        raise ValueError(
            f"initial must be one state, or one for each of the {chains} chains, "
            f"but has shape {states.shape}"
        )
    return np.array(np.broadcast_to(states, (chains, model.n_units)), order="C")


def random_states(
    model: BoltzmannMachine, chains: int, random: np.random.Generator
) -> NDArray[np.int8]:
    states = np.empty((chains, model.n_units), np.int8)
    flat, off = states.reshape(-1), OFF_VALUES[model.units]
    for first in range(0, flat.size, _AT_ONCE):
        chunk = flat[first : first + _AT_ONCE]
        words = random.bit_generator.random_raw(-(-chunk.size // 64))
        bits = np.unpackbits(words.view(np.uint8), count=chunk.size).view(np.int8)
        chunk[:] = bits * (1 - off) + off
    return states


def scattered_states(
    model: BoltzmannMachine, chains: int, random: np.random.Generator
) -> NDArray[np.int8]:
    """Half random, a quarter all off and a quarter all on.

    Random states of many units all have half their units on, so they could all miss one phase.
    """
    states = random_states(model, chains, random)
    states[2::4], states[3::4] = OFF_VALUES[model.units], 1
    return states
