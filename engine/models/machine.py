"""The Boltzmann machine."""

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from .couplings import Couplings, Matrix, check_size

OFF_VALUES = {"binary": 0, "spin": -1}
"""A unit that is on has the value 1. These are its values when off."""

LARGEST_ENERGY = 1e305


class BoltzmannMachine:
    """A network of two-valued units v with inputs u, in which P(v | u) ~ exp(-beta E), and

        E(v | u) = offset - 1/2 v'Mv - b'v - v'Wu + c'u

    Args:
        couplings: M, a symmetric array or SciPy sparse matrix with a zero diagonal, or None for a
            feed-forward network.
        biases: b, one for each unit. Zeros by default.
        input_weights: W, of shape (units, inputs).
        units: "binary" for 0/1 units, or "spin" for -1/+1.
        offset: A constant in the energy.
        labels: A distinct name for each unit.
        input_offsets: c, one for each input. It changes no probability; `with_units` needs it to
            keep the energies.

    The model copies its arguments and is immutable.
    """

    __module__ = "glauber"  # so that pickles survive a move

    _graph: Couplings
    biases: NDArray[np.float64]
    input_weights: NDArray[np.float64] | None
    input_offsets: NDArray[np.float64] | None
    units: str
    offset: float
    labels: Sequence[Hashable] | None
    n_units: int
    _feed_forward: bool

    def __init__(
        self,
        couplings: Any,
        biases: ArrayLike | None = None,
        *,
        input_weights: ArrayLike | None = None,
        units: str = "binary",
        offset: float = 0.0,
        labels: Iterable[Hashable] | None = None,
        input_offsets: ArrayLike | None = None,
    ) -> None:
        b = None if biases is None else _with_axes("biases", biases, "units")
        w = (
            None
            if input_weights is None
            else _with_axes("input_weights", input_weights, "units", "inputs")
        )
        if couplings is None:
            sized = w if b is None else b
            if sized is None:
                raise ValueError("with no couplings, biases or input_weights must give the units")
            check_size(len(sized))
            graph = Couplings.none(len(sized))
        else:
            graph = couplings if isinstance(couplings, Couplings) else Couplings.checked(couplings)
        n = graph.n_units
        for name, array in (("biases", b), ("input_weights", w)):
            if array is not None and len(array) != n:
                raise ValueError(f"{name} has shape {array.shape}, but the model has {n} units")

        vars(self).update(
            _graph=graph,
            _feed_forward=couplings is None,
            n_units=n,
            biases=checks.read_only(np.zeros(n)) if b is None else b,
            input_weights=w,
            input_offsets=_input_offsets(input_offsets, w),
            units=checks.choice("units", units, OFF_VALUES),
            offset=checks.real("offset", offset),
            labels=_labels(labels, n),
        )
        with np.errstate(over="ignore"):
            reach = graph.row_sums.absolute.sum() + np.abs(self.biases).sum()
        if not reach < LARGEST_ENERGY:
            raise ValueError("couplings and biases are so large that the energy would overflow")

    @property
    def couplings(self) -> "Matrix | None":
        """A read-only array, a `scipy.sparse.csr_array`, or None."""
        return None if self._feed_forward else self._graph.matrix

    def energy(self, states: ArrayLike, inputs: ArrayLike | None = None) -> Any:
        """The energy of each state in an array of shape (..., n_units); a float for one state.

        `inputs` is one vector, one for each state, or one for each entry of the first axis.
        """
        from ..sampling.energy import energy_of_states

        return energy_of_states(self, states, inputs)

    def with_units(self, units: str) -> "BoltzmannMachine":
        """The same model on the other kind of unit: matching states have equal energies."""
        if checks.choice("units", units, OFF_VALUES) == self.units:
            return self
        # Substitute v = shift + scale * (the new unit) in the energy.
        shift, scale = (0.5, 0.5) if units == "spin" else (-1.0, 2.0)
        sums = self._graph.row_sums.plain
        changes: dict[str, Any] = {
            "units": units,
            "biases": scale * (self.biases + shift * sums),
            "offset": self.offset - shift**2 / 2 * sums.sum() - shift * self.biases.sum(),
        }
        if not self._feed_forward:
            changes["couplings"] = Couplings(self._graph.matrix * scale**2)
        if self.input_weights is not None:
            changes["input_weights"] = scale * self.input_weights
            changes["input_offsets"] = self.input_offsets - shift * self.input_weights.sum(axis=0)
        return BoltzmannMachine(**self.__getstate__() | changes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to exactly this path, atomically. `read_model` reads it back."""
        from ..files.saved import save_model

        save_model(self, path)

    def __getstate__(self) -> dict[str, Any]:
        names = "couplings biases input_weights units offset labels input_offsets"
        return {name: getattr(self, name) for name in names.split()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        BoltzmannMachine.__init__(self, **state)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a BoltzmannMachine is immutable: make a new one to change {name}")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        inputs = "" if self.input_weights is None else f", {self.input_weights.shape[1]:,} inputs"
        edges = self._graph.entries // 2
        return (
            f"<BoltzmannMachine: {self.n_units:,} {self.units} units, {edges:,} couplings{inputs}>"
        )


def check_model(model: object) -> BoltzmannMachine:
    if not isinstance(model, BoltzmannMachine):
        raise TypeError(f"model must be a BoltzmannMachine, not {type(model).__name__}")
    return model


def check_states(model: BoltzmannMachine, name: str, values: ArrayLike) -> NDArray[np.int8]:
    """States of shape (..., n_units), as contiguous int8."""
    states = checks.numeric_array(name, values)
    if states.shape[-1:] != (model.n_units,):
        raise ValueError(
            f"{name} has shape {states.shape}, but the model has {model.n_units} units"
        )
    off = OFF_VALUES[model.units]
    if np.count_nonzero(states == 1) + np.count_nonzero(states == off) != states.size:
        index = checks.first_true((states != 1) & (states != off))
        raise bad_value(model, checks.entry(name, index), states[index])
    return np.ascontiguousarray(states, dtype=np.int8)


def bad_value(model: BoltzmannMachine, name: str, value: object) -> ValueError:
    allowed = f"{OFF_VALUES[model.units]} or 1"
    return ValueError(f"{name} is {value}, but the state of a {model.units} unit is {allowed}")


def check_inputs(model: BoltzmannMachine, values: ArrayLike | None) -> NDArray[np.float64] | None:
    """Inputs of shape (..., n_inputs), or None for a model that takes none."""
    if model.input_weights is None:
        if values is not None:
            raise ValueError("inputs were given, but the model has no input_weights")
        return None
    expected = model.input_weights.shape[1]
    if values is None:
        raise ValueError(f"the model has input_weights, so it needs inputs of length {expected}")
    inputs = checks.finite_array("inputs", values)
    if inputs.shape[-1:] != (expected,):
        raise ValueError(f"inputs has shape {inputs.shape}, but the model has {expected} inputs")
    return inputs


def with_hidden_labels(labels: Iterable[Hashable] | None, hidden: int) -> list[Hashable] | None:
    """The visible units' labels, and then new ones for the hidden units."""
    if labels is None:
        return None
    visible, stem = list(labels), "hidden"
    while any(str(label).startswith(stem) for label in visible):
        stem = f"_{stem}"
    return [*visible, *(f"{stem}{unit}" for unit in range(hidden))]


def _with_axes(name: str, values: ArrayLike, *axes: str) -> NDArray[np.float64]:
    array = checks.finite_array(name, values)
    if array.ndim != len(axes):
        raise ValueError(f"{name} must have shape ({', '.join(axes)}), not {array.shape}")
    return array


def _input_offsets(
    values: ArrayLike | None, weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    if values is None:
        return None if weights is None else checks.read_only(np.zeros(weights.shape[1]))
    offsets = _with_axes("input_offsets", values, "inputs")
    if weights is None or len(offsets) != weights.shape[1]:
        raise ValueError("input_offsets needs one value for each column of input_weights")
    return offsets


def _labels(values: Iterable[Hashable] | None, n_units: int) -> Sequence[Hashable] | None:
    if values is None:
        return None
    if isinstance(values, str | set | frozenset):
        raise TypeError(f"labels must be a sequence of names, not a {type(values).__name__}")
    labels: Sequence[Hashable]
    if isinstance(values, range):
        labels = values
    else:
        labels = tuple(label.item() if isinstance(label, np.generic) else label for label in values)
        if not all(isinstance(label, Hashable) for label in labels):
            raise TypeError("labels must be names such as strings, numbers or tuples, not lists")
        if len(set(labels)) != len(labels):
            raise ValueError("labels must be distinct")
    if len(labels) != n_units:
        raise ValueError(f"there are {len(labels)} labels, but the model has {n_units} units")
    return labels
