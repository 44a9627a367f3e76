"""The standard models. All are on spins."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, memory
from .couplings import Couplings, check_size
from .machine import BoltzmannMachine

_BYTES_PER_EDGE = 80  # at the peak of building a sparse model


def lattice(
    shape: int | Iterable[int],
    coupling: float = 1.0,
    *,
    field: ArrayLike = 0.0,
    disorder: str | None = None,
    periodic: bool = True,
    seed: int | np.random.Generator | None = None,
) -> BoltzmannMachine:
    """Spins on a grid of any dimension, numbered in C order, each coupled to its neighbours.

    Args:
        shape: The length of each side.
        coupling: The strength of each bond. A positive one favours equal spins.
        field: The bias of every spin, or an array of the grid's shape.
        disorder: "gaussian" multiplies each bond by a standard normal, "bimodal" by -1 or +1.
        periodic: Whether the ends of each side are neighbours. Neighbours share one bond, so this
            adds nothing to a side of length 1 or 2.
        seed: Seeds the disorder.
    """
    lengths = shape if isinstance(shape, Iterable) else (shape,)
    sides = tuple(checks.integer("each side of shape", side, 0) for side in lengths)
    if not sides:
        raise ValueError("shape needs at least one side")
    if periodic not in (True, False):
        raise TypeError(f"periodic must be True or False, not {periodic!r}")
    coupling = checks.real("coupling", coupling)
    if disorder is not None:
        checks.choice("disorder", disorder, ("gaussian", "bimodal"))
    random = np.random.default_rng(checks.seed(seed))
    n = math.prod(sides)
    check_size(n)
    memory.require(
        n * len(sides) * _BYTES_PER_EDGE, f"a lattice of {n:,} spins", "use a smaller shape"
    )
    fields = checks.finite_array("field", field)
    if fields.shape not in ((), sides, (n,)):
        raise ValueError(f"field must be a number or have shape {sides}, not {fields.shape}")

    grid = np.arange(n, dtype=np.int32).reshape(sides)
    firsts, seconds = [], []
    for axis, side in enumerate(sides):
        bonded = (slice(None),) * axis + (slice(None if periodic and side > 2 else -1),)
        firsts.append(grid[bonded].ravel())
        seconds.append(np.roll(grid, -1, axis)[bonded].ravel())
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    weights = np.full(len(first), coupling)
    if disorder == "gaussian":
        weights *= random.standard_normal(len(weights))
    elif disorder == "bimodal":
        weights *= random.choice([-1.0, 1.0], len(weights))
    couplings = Couplings.from_edges(n, first, second, weights)
    return BoltzmannMachine(couplings, np.broadcast_to(fields.ravel(), n), units="spin")


def sherrington_kirkpatrick(
    n: int, *, seed: int | np.random.Generator | None = None
) -> BoltzmannMachine:
    """`n` spins, each pair with a normal coupling of variance 1/n. It is a glass above beta = 1."""
    n = checks.integer("n", n, 0)
    _require_dense(n)
    random = np.random.default_rng(checks.seed(seed))
    upper = np.triu(random.normal(scale=max(n, 1) ** -0.5, size=(n, n)), 1)
    return BoltzmannMachine(Couplings(upper + upper.T), units="spin")


def hopfield(patterns: ArrayLike) -> BoltzmannMachine:
    """Spins that store `patterns` (patterns, units), coded -1/+1 or 0/1, by the Hebb rule.

    The coupling of two units is the sum of their products over the patterns, divided by the number
    of units.
    """
    values = np.atleast_2d(checks.finite_array("patterns", patterns))
    if values.ndim != 2:
        raise ValueError(f"patterns must have shape (patterns, units), not {values.shape}")
    off = -1 if (values == -1).any() else 0
    if (strays := (values != 1) & (values != off)).any():
        index = checks.first_true(strays)
        raise ValueError(
            "patterns must be all -1 and 1, or all 0 and 1, "
            f"but {checks.entry('patterns', index)} is {values[index]:g}"
        )
    n = values.shape[1]
    _require_dense(n)
    spins = np.where(values == 1, 1.0, -1.0)
    couplings = spins.T @ spins / max(n, 1)
    np.fill_diagonal(couplings, 0.0)
    return BoltzmannMachine(Couplings(couplings), units="spin")


def _require_dense(n: int) -> None:
    memory.require(17 * n * n, f"building dense couplings for {n:,} units", "use fewer units")
