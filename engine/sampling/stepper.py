"""`Stepper`: Gibbs chains for a training loop."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels.backend.addresses import Linked
from ...kernels.backend.buffers import GIBBS
from ...kernels.backend.gibbs import MOST_SWEEPS, GibbsJob, gibbs
from ...kernels.backend.handles import leave_seat, take_seat
from ...kernels.gibbs.arrays import Packed
from ...kernels.gibbs.running import prime
from ...kernels.gibbs.states import Shelf, read_states, write_states
from ...kernels.pages import padded
from .. import checks
from ..backend.handle import Handle
from ..driver import CALL_SECONDS, Driver
from ..memory import frozen
from ..models.couplings import Couplings
from ..models.machine import BoltzmannMachine, check_model
from .draws import Draws
from .ensemble import NO_PAGES, Ensemble
from .request import Request, generator
from .reweighing import Reweigher
from .starts import given_states, random_states
from .sweeping import NEVER

_FAINT = 1e-300
_WORTH_SHARING = 3e-4  # seconds

_TICKETS = itertools.count(1)
"""Ctrl-C can strike just as a call has taken the seat. So each call sits down inside its `try`, and
always leaves, which frees the seat only if that call's ticket has it."""


class Stepper(Handle):
    """Gibbs chains that keep their states while their couplings and biases change.

    The arguments are those of `sample`. There is no warm-up and no check of convergence. A dense
    model may get any couplings later, and a sparse one keeps its edges. It serves one call at a
    time, and is also the handle for `glauber.backend.gibbs`.

    Attributes:
        seed: The seed used.
    """

    __module__ = "glauber"

    def __init__(
        self,
        model: BoltzmannMachine,
        chains: int = 64,
        *,
        beta: float = 1.0,
        order: Literal["sweep", "random"] = "sweep",
        clamp: Mapping[int, Any] | None = None,
        initial: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
        threads: int | None = None,
    ) -> None:
        if check_model(model).input_weights is not None:
            raise ValueError(
                "a Stepper takes no input_weights: make the model without them, and give update "
                "the biases + inputs @ input_weights.T"
            )
        request = Request.checked(model, 0, chains, beta, 0, 1, order, clamp=clamp, seed=seed)
        target, random, self.seed = request.target, generator(request.seed), request.seed
        most_threads = Driver(threads).threads
        if initial is None:
            states = random_states(model, request.chains, random)
        else:
            states = np.array(given_states(model, initial, request.chains), order="C")
        dense, n = target.graph.dense, model.n_units
        has_gaps = target.graph.entries < n * (n - 1)
        if dense is not None and has_gaps:
            full = np.where(dense == 0, _FAINT, dense)  # lays out every pair
            np.fill_diagonal(full, 0)
            target = replace(target, model=BoltzmannMachine(Couplings(full), units=model.units))
        self._adopt(Ensemble(target, states, order, random, Driver(1)), most_threads)
        if dense is not None and has_gaps:
            self.update(dense)

    @classmethod
    def _around(cls, ensemble: Ensemble) -> Self:
        """For the engine's own chains, which may be tempered, and keep their driver."""
        stepper = cls.__new__(cls)
        stepper._adopt(ensemble, None)
        return stepper

    def _adopt(self, ensemble: Ensemble, threads: int | None) -> None:
        self._ensemble, self._threads, self._reweigher = ensemble, threads, Reweigher(ensemble)
        self._model, plan, rungs = ensemble.target.model, ensemble.plan, len(ensemble.betas)
        self._shelf = Shelf(
            *(ensemble.arguments[2].words, plan.position_of, plan.width, ensemble.rung, rungs),
            off_value=ensemble.target.off_value,
            page=np.zeros((1, 1, padded(self._model.n_units)), np.uint32),
            pins=self._reweigher.pins[0],
        )
        self._blocks, self._parts = (0, len(self._shelf.words)), (0, len(plan.parts) - 1)
        # A call that would not be shared or cut short goes straight to the kernel.
        is_alone = (threads or ensemble.sweeping.driver.threads) == 1
        self._short = CALL_SECONDS if is_alone else _WORTH_SHARING
        self._primed: Packed | None = None  # what `_prime_at_once` was made for
        self._make_seats(GIBBS, 1)
        # Compiled now, and with no Python in it, so that Ctrl-C cannot cut it short.
        self._leave = partial(Linked(leave_seat, self._table, 1, 0).unchecked, self._table, 1)

    def advance(self, sweeps: int = 1) -> None:
        """Run every chain for so many sweeps."""
        if type(sweeps) is not int or not 0 <= sweeps <= MOST_SWEEPS:
            sweeps = checks.integer("sweeps", sweeps, 0, MOST_SWEEPS)
        ensemble = self._ensemble
        ticket = next(_TICKETS)
        try:
            self._sit_down(ticket)
            if self._is_short(sweeps):
                spans = self._blocks, (0, sweeps), self._parts
                ensemble.kernel(*ensemble.arguments, NO_PAGES, *spans, NEVER)
            else:
                with self._driven():
                    ensemble.advance(sweeps)
        finally:
            self._leave(ticket)

    def update(self, couplings: Any = None, biases: ArrayLike | None = None) -> None:
        """Go on from the present states with new values, which are copied. None keeps the old.

        Args:
            couplings: A symmetric array or sparse matrix. For a sparse model it may also be just
                the values, in the order of `model.couplings.data`.
            biases: (units,), or (chains, units) if the chains differ.
        """

        def change() -> None:
            self._reweigher.take(couplings, biases)
            self._prime()
            if self._seated and self._seated[1].job.packed is not self._ensemble.arguments[1]:
                self._seat(1, gibbs, self._job())

        self._make_whole(change)

    @property
    def states(self) -> NDArray[np.int8]:
        """A copy, (chains, units). Assigning one state, or one for each chain, restarts there."""
        states = np.empty((self._ensemble.chains, 1, self._model.n_units), np.int8)
        ticket = next(_TICKETS)
        try:
            self._sit_down(ticket)
            read_states(self._shelf, states)
        finally:
            self._leave(ticket)
        return states[:, 0]

    @states.setter
    def states(self, values: ArrayLike) -> None:
        states = frozen(given_states(self._model, values, self._ensemble.chains, "states"))

        def change() -> None:
            write_states(self._shelf, states)
            self._prime()

        self._make_whole(change)

    def _make_whole(self, change: Callable[[], None]) -> None:
        """Half a change would leave chains that sample wrongly, so Ctrl-C waits for the rest."""
        ticket = next(_TICKETS)
        try:
            self._sit_down(ticket)
            try:
                change()
            except KeyboardInterrupt:
                change()
                raise
        finally:
            self._leave(ticket)

    def _draws(self, count: int) -> Iterator[tuple[slice, Draws]]:
        """The state after each of so many sweeps, as bits."""
        return self._ensemble.draw(count, 1)

    def _sit_down(self, ticket: int) -> None:
        """The lock is the one that compiled callers take."""
        if not take_seat(self._table, ticket):
            raise RuntimeError("another thread is using this Stepper: give each thread its own")

    def _is_short(self, sweeps: int) -> bool:
        sweeping = self._ensemble.sweeping
        seconds = sweeps * sweeping.teams * sweeping.sweep_seconds
        return seconds < self._short and not self._ensemble.is_tempered

    @contextlib.contextmanager
    def _driven(self) -> Iterator[None]:
        """The threads last for one call, so that a fork inherits none."""
        sweeping = self._ensemble.sweeping
        resting = sweeping.driver
        with Driver(self._threads) if self._threads else contextlib.nullcontext(resting) as driver:
            try:
                sweeping.driver = driver
                yield
            finally:
                sweeping.driver = resting

    def _prime(self) -> None:
        arguments = self._ensemble.arguments
        if not arguments[2].logits.size or self._ensemble.is_tempered:
            return
        if self._is_short(2):
            if self._primed is not arguments[1]:
                whole = *arguments, self._blocks, (0, len(arguments[0].unit_at))
                self._prime_at_once = partial(Linked(prime, *whole).unchecked, *whole)
                self._primed = arguments[1]
            self._prime_at_once()
        else:
            with self._driven():
                self._ensemble.prime()

    @property
    def _address(self) -> int:
        """Only a stepper that compiled code asks for has its entry compiled."""
        if not self._seated:
            ticket = next(_TICKETS)
            try:
                self._sit_down(ticket)
                self._seat(1, gibbs, self._job())
            finally:
                self._leave(ticket)
        return self._table_address

    def _job(self) -> GibbsJob:
        arguments, shelf, span = self._ensemble.arguments, self._shelf, (0, 0)
        return GibbsJob(
            *(*arguments, NO_PAGES, shelf),
            sweep=Linked(self._ensemble.kernel, *arguments, NO_PAGES, span, span, span, NEVER),
            prime=Linked(prime, *arguments, span, span),
            read_states=Linked(read_states, shelf, np.zeros((0, 0, 0), np.int8)),
            write_states=Linked(write_states, shelf, frozen(np.zeros((0, 0), np.int8))),
        )
