"""Moments from persistent Gibbs chains."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...kernels.fitting.completions import FREE
from ..driver import Driver
from ..sampling.dynamics import Dynamics
from ..sampling.ensemble import Ensemble
from ..sampling.moments import Moments
from ..sampling.starts import scattered_states
from ..sampling.stepper import Stepper
from ..sampling.target import Target
from ..sampling.warmup import warm_up
from ..tempering.replicas import Replicas
from ..tempering.tuning import Tempered
from .layout import Layout, biases_of, target_of
from .rows import Reals, Rows

FEWEST_CHAINS = 256

_THIN = 4  # where chains differ, adding up a draw costs several sweeps
_JUDGED_ROWS = 32
_PATIENCE = 1 / 2048  # of what `sample` allows: slower chains could not weigh their modes
_LAST_PATIENCE = 1 / 16
_FAINT = 1e-3
_SURE = 1e4  # a bias that holds a unit, and leaves the energy finite


class Chains:
    """Chains for some rows, which keep their states while the weights change."""

    def __init__(
        self, rows: Rows, layout: Layout, random: np.random.Generator, driver: Driver
    ) -> None:
        self._random, self._driver, self._layout = random, driver, layout
        self._share = float(rows.weights.sum())
        copies = np.ceil(rows.weights / self._share * max(FEWEST_CHAINS, len(rows) / 2) - 1e-9)
        each = np.arange(len(rows)).repeat(np.maximum(copies, 1).astype(np.intp))
        self._rows = replace(rows[each], weights=(rows.weights / np.bincount(each))[each])
        self._are_alike = len(rows) == 1
        self.fewest_draws = len(each) * (1 if self._are_alike else _THIN)
        self._pins = pins_of(self._rows.states[:1] if self._are_alike else self._rows.states)
        self._inputs = self._rows.inputs[: 1 if self._are_alike else None]
        self.is_tempered = False  # from the next restart on
        self._start(np.zeros_like(self._rows.states), np.ones(1))

    def _start(self, states: NDArray[np.int8], betas: Reals) -> None:
        # The graph is laid out once, so it must have every coupling that may be learned.
        target = self._target(self._layout.table(np.full(len(self._layout.rows), _FAINT)))
        rest = states, "sweep", self._random, self._driver
        ensemble = Replicas(target, betas, *rest) if len(betas) > 1 else Ensemble(target, *rest)
        self._stepper, self._model = Stepper._around(ensemble), target.model

    def _update(self, table: Reals) -> None:
        self._stepper.update(table[:, : len(table)], biases_of(table, self._inputs))

    def _target(self, table: Reals) -> Target:
        target = target_of(table, self._inputs)
        if self._pins is not None:
            np.add(target.biases, self._pins, out=target.biases)
        return target

    def moments(self, table: Reals, draws: float) -> Reals:
        """The weighted sum of the rows' moments, from their share of about so many draws."""
        stepper, rows, n = self._stepper, self._rows, len(table)
        self._update(table)
        sweeps = max(1, round(draws * self._share / len(rows)))
        if self._are_alike:
            counts = Moments(self._model)
            for _, batch in stepper._draws(sweeps):
                counts.add(batch, self._driver)
            with_others = np.outer(counts.means(), rows[:1].features()[0, n:])
            table = np.hstack([np.asarray(counts.correlations()), with_others])
            return self._share * table

        total, turns = np.zeros_like(table), -(-sweeps // _THIN)
        for _ in range(turns):
            stepper.advance(_THIN)
            total += replace(rows, states=stepper.states).moments(self._driver, np.float32)
        return total / turns

    def some(self, count: int) -> Rows:
        """Present states, from chains picked evenly by weight."""
        marks = (np.arange(count) + 0.5) / count * self._share
        picked = np.searchsorted(self._rows.weights.cumsum(), marks)
        return replace(self._rows[picked], states=self._stepper.states[picked])

    def restart(self, table: Reals, examples: NDArray[np.int8]) -> str | None:
        """Warm up new chains, from scattered states and from examples of the data.

        Returns what they never agreed on, if anything.
        """
        target, chains, random = self._target(table), len(self._rows), self._random
        states = scattered_states(target.model, chains, random)
        states[1::4] = random.choice(examples, len(states[1::4])) == 1
        # Chains that differ need scouts of their own, so a few stand for all.
        judged, starts = target, states
        if not self._are_alike:
            picked = random.choice(chains, _JUDGED_ROWS, p=self._rows.weights / self._share)
            biases, starts = target.biases[picked], states[picked]
            judged = Target(
                target.model, 1.0, biases, np.zeros(len(picked)), np.arange(len(picked))
            )
        judged = replace(judged, biases=np.nan_to_num(judged.biases, posinf=_SURE, neginf=-_SURE))
        kind, patience = (Tempered, _LAST_PATIENCE) if self.is_tempered else (Dynamics, _PATIENCE)
        dynamics = kind("sweep", False, random, self._driver)
        warmed = warm_up(judged, starts, len(starts), dynamics, 0, patience)
        self._start(
            warmed.ensemble.all_states() if self._are_alike else states, warmed.ensemble.betas
        )
        if not self._are_alike:
            self._update(table)
            self._stepper.advance(min(warmed.sweeps, 2**8) if warmed.dispute else warmed.sweeps)
        return warmed.dispute


def pins_of(states: NDArray[np.int8]) -> Reals | None:
    """What to add to the biases to hold the units that are not free."""
    return None if (states == FREE).all() else np.array([-np.inf, np.inf, 0.0])[states]
