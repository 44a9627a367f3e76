"""What every method of fitting is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from ...kernels.fitting.completions import FREE
from ..driver import Driver
from .layout import Layout
from .rows import Reals, Rows


@dataclass(frozen=True)
class Problem:
    """Minimise the mean negative log-likelihood + sum(ridge * point**2 / 2 + lasso * |point|)."""

    layout: Layout
    data: Rows  # with standardised inputs, and weights that add up to 1
    count: float  # the samples behind the rows, which set the sampling noise
    rates: Reals  # how often each visible unit is on
    fences: Reals  # (2, inputs) beyond which a value is an outlier
    ridge: Reals
    lasso: Reals
    driver: Driver

    @cached_property
    def unclamped(self) -> Rows:
        return self.data.unclamped()[0]

    @cached_property
    def has_missing(self) -> bool:
        return bool((self.data.states[:, : self.layout.visible] == FREE).any())

    @cached_property
    def input_moments(self) -> tuple[Reals, Reals]:
        """The inputs' covariances with each other and with the units, as far as those are seen.

        An outlier soon saturates its units and adds no curvature, so it is drawn in.
        """
        inputs, visible = self.data.inputs.clip(*self.fences), self.layout.visible
        weighted, with_units = (
            inputs.T * self.data.weights,
            np.zeros((self.layout.n_units, len(inputs.T))),
        )
        for unit in range(visible if inputs.size else 0):
            states = self.data.states[:, unit]
            with_units[unit] = weighted @ np.where(states == FREE, 0, states - self.rates[unit])
        return weighted @ inputs, with_units

    def independent(self) -> Reals:
        """The point at which each unit has its own rate, and nothing else matters."""
        table = np.zeros(self.layout.shape)
        table[: len(self.rates), -1] = logit(self.rates)
        return self.layout.point(table)

    def without_recurrence(self) -> Self:
        old = self.layout
        new = Layout(old.visible, old.hidden, old.inputs, recurrent=False)
        ridge, lasso = (new.point(old.table(each)) for each in (self.ridge, self.lasso))
        return replace(self, layout=new, ridge=ridge, lasso=lasso)
