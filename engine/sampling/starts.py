"""The states that chains start from."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..models.machine import OFF_VALUES, BoltzmannMachine, check_states

KINDS = 6
"""So many scattered states have one of every kind."""

_AT_ONCE = 2**18


def given_states(
    model: BoltzmannMachine, initial: ArrayLike, chains: int, name: str = "initial"
) -> NDArray[np.int8]:
    """A read-only view, (chains, units)."""
    states = check_states(model, name, initial)
    if states.shape[:-1] not in ((), (chains,)):
        raise ValueError(
            f"{name} must be one state, or one for each of the {chains} chains, "
            f"but has shape {states.shape}"
        )
    return np.broadcast_to(states, (chains, model.n_units))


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
    """A third random. The rest are all off, all on, and the couplings' favourite pattern both ways.

    Random states of many units all lack any order, so they could all miss an ordered phase.
    """
    states, off = random_states(model, chains, random), OFF_VALUES[model.units]
    pattern = model._graph.favourite_pattern
    for first, is_on in enumerate((pattern & False, pattern | True, pattern, ~pattern), 2):
        states[first::KINDS] = np.where(is_on, 1, off)
    return states
