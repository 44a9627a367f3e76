"""The distribution that a sampling call draws from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..models.couplings import Couplings
from ..models.machine import OFF_VALUES, BoltzmannMachine, bad_value, check_inputs
from .inputs import fold_inputs

_LARGEST_LOGIT = 1e306


@dataclass(frozen=True)
class Target:
    """A model at a temperature, with its inputs folded into the biases and some units clamped.

    `biases` and `offsets` have one row, or one for each chain where the chains' inputs differ.
    An infinite bias clamps a unit in one chain, but such a target's energy cannot be measured.
    """

    model: BoltzmannMachine
    beta: float
    biases: NDArray[np.float64]
    offsets: NDArray[np.float64]
    # The rows of a group have equal inputs.
    groups: NDArray[np.intp] = field(default_factory=lambda: np.zeros(1, np.intp))
    clamped: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    clamped_values: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))

    @classmethod
    def checked(
        cls,
        model: BoltzmannMachine,
        beta: float,
        inputs: NDArray[np.float64] | None,
        clamp: Mapping[int, Any] | None,
        chains: int,
    ) -> "Target":
        """`inputs` has passed `check_inputs`."""
        rows, groups = inputs, np.zeros(1, np.intp)
        if rows is not None:
            if rows.shape[:-1] not in ((), (chains,)):
                raise ValueError(
                    f"inputs must be one vector, or one for each of the {chains} chains, "
                    f"but has shape {rows.shape}"
                )
            rows = np.atleast_2d(rows)
            if (rows == rows[0]).all():
                rows = rows[:1]
            else:
                groups = np.unique(rows, axis=0, return_inverse=True)[1].ravel()
        target = cls(
            model, checks.beta(beta), *fold_inputs(model, rows), groups, *_clamps(model, clamp)
        )
        target.check_beta(target.beta)
        return target

    def check_beta(self, beta: float) -> None:
        largest = self.graph.row_sums.absolute.max(initial=1) + np.abs(self.biases).max(initial=0)
        if not beta * float(largest) < _LARGEST_LOGIT:
            raise ValueError(f"beta = {beta:g} times the model's weights overflows")

    @classmethod
    def for_one_input(
        cls, model: BoltzmannMachine, beta: float, inputs: ArrayLike | None
    ) -> "Target":
        if (vector := check_inputs(model, inputs)) is not None and vector.ndim != 1:
            raise ValueError(f"inputs must be one vector, but has shape {vector.shape}")
        return cls.checked(model, beta, vector, None, 1)

    @property
    def graph(self) -> Couplings:
        return self.model._graph

    @property
    def off_value(self) -> int:
        return OFF_VALUES[self.model.units]

    @property
    def gain(self) -> float:
        """A unit's logit, the log odds that it is on, is this times its total input."""
        return self.beta * (1 - self.off_value)

    @property
    def chains_differ(self) -> bool:
        return len(self.biases) > 1

    @property
    def leaders(self) -> NDArray[np.intp]:
        """The first chain of each group."""
        return np.unique(self.groups, return_index=True)[1]

    def for_chains(self, chains: NDArray[np.intp]) -> "Target":
        """The target of new chains that copy the inputs of these."""
        if not self.chains_differ:
            return self
        return replace(
            self,
            biases=self.biases[chains],
            offsets=self.offsets[chains],
            groups=self.groups[chains],
        )

    def as_binary(self) -> "Target":
        """The same energies on 0/1 units, for a target with one row of biases and no clamps."""
        if self.off_value == 0:
            return self
        model = BoltzmannMachine(self.graph, self.biases[0], units="spin", offset=self.offsets[0])
        return Target.checked(model.with_units("binary"), self.beta, None, None, 1)

    @cached_property
    def fields(self) -> NDArray[np.float64]:
        """For each row of biases, the units' inputs when every unit is halfway on."""
        return self.biases + (1 + self.off_value) / 2 * self.graph.row_sums.plain

    @cached_property
    def reach(self) -> float:
        """The most that one flip can change the energy, pinned units' biases aside."""
        fields = np.abs(np.nan_to_num(self.fields, posinf=0, neginf=0)).max(axis=0)
        step = 1 - self.off_value
        return step * float((fields + step / 2 * self.graph.row_sums.absolute).max(initial=0))

    @cached_property
    def _midpoint(self) -> NDArray[np.float64]:
        """The state that a flip of every free unit leaves in place."""
        midpoint = np.full(self.model.n_units, (1 + self.off_value) / 2)
        midpoint[self.clamped] = self.clamped_values
        return midpoint

    @cached_property
    def is_symmetric(self) -> NDArray[np.bool_]:
        """For each row of biases, whether a flip of every free unit keeps the energy."""
        pull = self.biases + self.graph.matrix @ self._midpoint
        is_balanced = np.abs(pull) <= 1e-12 * self.graph.row_sums.absolute
        is_balanced[:, self.clamped] = True
        return np.asarray(is_balanced.all(axis=1))

    @property
    def mirror_point(self) -> float:
        """The magnetisation that such a flip leaves in place."""
        return float(self._midpoint.sum()) / max(self.model.n_units, 1)

    @cached_property
    def energy_scale(self) -> float:
        """A bound on the sum of the sizes of an energy's terms."""
        return float(self.graph.row_sums.absolute.sum() + np.abs(self.biases).sum(axis=1).max())

    @property
    def energy_rounding(self) -> float:
        """Energies this close may differ by rounding alone, and give equal probabilities."""
        return min(1e-13 * self.energy_scale, 1e-6 / self.beta if self.beta else np.inf)


def _clamps(
    model: BoltzmannMachine, clamp: Mapping[int, Any] | None
) -> tuple[NDArray[np.intp], NDArray[np.int8]]:
    clamp = {} if clamp is None else clamp
    if not isinstance(clamp, Mapping):
        raise TypeError(f"clamp must map unit indices to values, not be a {type(clamp).__name__}")
    allowed = (OFF_VALUES[model.units], 1)
    for unit, value in clamp.items():
        if checks.integer("a unit index in clamp", unit, 0) >= model.n_units:
            raise ValueError(f"clamp names unit {unit}, but the model has {model.n_units} units")
        if not np.isscalar(value) or value not in allowed:
            raise bad_value(model, f"clamp[{unit}]", repr(value))
    return np.fromiter(clamp, np.intp), np.fromiter(clamp.values(), np.int8)
