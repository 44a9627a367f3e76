"""Runs a request into a store, from its last checkpoint on.

The warm-up is a fixed sequence of steps, given their results. A checkpoint holds the results so
far, and the chains within the next step. To resume, the warm-up runs again from its start, and
recalls each result in place of sweeping for it.
"""

import logging
import os
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from ..driver import Driver
from ..errors import ConvergenceError
from ..runs.relay import Relay
from ..runs.steps import dynamics_of, take_draws, warm
from ..sampling.chain_set import Arrays, ChainSet
from ..sampling.request import Request
from ..sampling.run import Run
from ..sampling.runner import Watcher
from .columns import Column, plan_columns
from .folder import (
    CHECKPOINT,
    FORMAT,
    IDENTITY,
    VERSION,
    Header,
    Pen,
    as_root,
    claim,
    read_checkpoint,
)
from .open_run import check_last_draw, is_complete, read_run
from .settings import same_call, settings_of, write_call
from .tape import Place, Tape

if TYPE_CHECKING:
    from ..runs.crew import Crew

Result = TypeVar("Result")

_DUE = 0.5  # of a leg, since the short steps of a warm-up need no checkpoint each
_CHAINS = "chains_"  # starts the names of their arrays in a checkpoint


def run_into_store(
    request: Request, path: str | os.PathLike[str], driver: Driver, crew: "Crew | None"
) -> tuple[Run, str | None]:
    """The stored run, and what its chains never agreed on."""
    with claim(root := as_root(path)) as pen:
        if (root / CHECKPOINT).exists():
            header, arrays = read_checkpoint(root, "")
            request = same_call(request, root, header)
        else:
            header, arrays = _begin(pen, request), {}
        if header["draws"] != request.draws:
            header["draws"] = request.draws
            pen.write_checkpoint(header, arrays)
        _publish(pen, header)
        if not is_complete(header):
            check_last_draw(root, request, header)
            try:
                Journal(pen, header, arrays, crew).finish(request, driver)
            except (MemoryError, ConvergenceError):
                # These ask for other settings, which a store with no work in it should take.
                if header["resume"]["layout"] is None:
                    (root / "zarr.json").unlink()
                    (root / CHECKPOINT).unlink()
                raise
        del arrays
        return read_run(root, request)


def _begin(pen: Pen, request: Request) -> Header:
    write_call(pen, request)
    with pen.writing(IDENTITY) as file:
        file.write((identity := uuid.uuid4().hex).encode())
    header = {
        "identity": identity,
        "glauber": version("glauber"),
        "settings": settings_of(request),
        "draws": request.draws,
        "made": 0,
        "warmed": None,
        "columns": {},
        "traffic": None,
        "resume": {"planned": request.draws, "steps": [], "swept": 0, "layout": None},
    }
    pen.write_checkpoint(header, {})
    return header


class Journal(Relay):
    def __init__(self, pen: Pen, header: Header, arrays: Arrays, crew: "Crew | None") -> None:
        super().__init__(crew)
        self._pen, self._header, self._resume, self._saved = pen, header, header["resume"], arrays
        self._step, self._saved_at = 0, time.monotonic()

    def finish(self, request: Request, driver: Driver) -> None:
        header, was_warm = self._header, self._header["warmed"] is not None
        chains = self._rebuilt(request, driver) if was_warm else self._warm(request, driver)
        columns = {name: Column(*column) for name, column in header["columns"].items()}
        tape = Tape(Place(self._pen, columns, request.draws), request.kept, chains, request.draws)
        if not was_warm:  # the chunks' shapes must be on record before the first is written
            chains.count_afresh()
            self._save(chains, tape, 0)
        take_draws(request, chains, tape, self)
        self._save(chains, tape, request.draws * request.thin)

    def once(self, step: Callable[[], Result]) -> Result:
        results = self._resume["steps"]
        if self._step == len(results):
            results.append(step())
        self._step += 1
        return cast(Result, results[self._step - 1])

    def _warm(self, request: Request, driver: Driver) -> ChainSet:
        # The number of draws sets the warm-up's patience, which must not change halfway.
        planned = replace(request, draws=self._resume["planned"])
        chains, sweeps, dispute = warm(planned, driver, self)
        if self._saved:  # the steps ended before the one that was saved
            raise self._cannot_resume()
        if dispute:
            logging.getLogger("glauber").warning(
                f"The chains {dispute}. The run will end in a ConvergenceError."
            )
        betas = chains.betas.tolist()
        self._header["warmed"] = {"sweeps": sweeps, "dispute": dispute, "betas": betas}
        self._header["columns"] = plan_columns(chains, request.kept, request.draws, request.thin)
        self._resume["steps"] = []
        return chains

    def _rebuilt(self, request: Request, driver: Driver) -> ChainSet:
        frozen = replace(request, betas=np.array(self._header["warmed"]["betas"]))
        states = np.ones((request.chains, request.target.model.n_units), np.int8)
        return dynamics_of(frozen, driver, self).start(request.target, states)

    def _take_up(self, chains: ChainSet, watcher: Watcher | None) -> int:
        saved = self._saved
        if not saved:
            return 0
        if chains.layout != self._resume["layout"]:
            raise self._cannot_resume()
        chains.resume({name.removeprefix(_CHAINS): array for name, array in saved.items()})
        if watcher is not None:
            watcher.absorb(saved, 0, 0)
        saved.clear()
        return int(self._resume["swept"])

    def _after_leg(self, chains: ChainSet, watcher: Watcher | None, swept: int) -> None:
        if time.monotonic() - self._saved_at > _DUE * self._leg_seconds:
            self._save(chains, watcher, swept)

    def _save(self, chains: ChainSet, watcher: Watcher | None, swept: int) -> None:
        header = self._header
        arrays = {_CHAINS + name: array for name, array in chains.arrays().items()}
        arrays |= {} if watcher is None else watcher.arrays()
        self._resume |= {"swept": swept, "layout": chains.layout}
        if header["warmed"]:
            n, driver = chains.target.model.n_units, chains.sweeping.driver
            rungs = map(chains.snapshot, range(len(chains.betas)))
            arrays["final"] = np.array([draws.bits(n, driver)[:, 0] for draws in rungs])
            header |= {"made": swept // header["settings"]["thin"], "traffic": chains.traffic}
        self._pen.write_checkpoint(header, arrays)
        _publish(self._pen, header)
        self._saved_at = time.monotonic()

    def _cannot_resume(self) -> ValueError:
        return ValueError(
            f"{self._pen.root} was begun by Glauber {self._header['glauber']}, which "
            "moves these chains differently. Go on with that version, or start a new store with "
            "initial=open_run(...).final"
        )


def _publish(pen: Pen, header: Header) -> None:
    """Let other programs see the draws up to the checkpoint. The last file shows them all."""
    arrays = {
        name: Column(*column).metadata(header["made"]) for name, column in header["columns"].items()
    }
    for name, metadata in arrays.items():
        pen.write_json(f"{name}/zarr.json", metadata)
    facts = {"format": FORMAT, "version": VERSION, "complete": is_complete(header)}
    facts |= {"draws": header["draws"], **header["settings"], "warmed": header["warmed"]}
    listing = {"kind": "inline", "must_understand": False, "metadata": arrays}
    group = {"zarr_format": 3, "node_type": "group", "attributes": facts}
    pen.write_json("zarr.json", group | {"consolidated_metadata": listing})
