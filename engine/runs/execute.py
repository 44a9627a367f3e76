"""From a checked request to its run."""

import os
from contextlib import ExitStack
from typing import Any

from ..driver import Driver
from ..sampling.record import RecordInMemory
from ..sampling.request import Request
from ..sampling.run import Run
from ..sampling.runner import Runner
from ..sampling.warmup import Warmup
from .results import Outputs, assemble
from .steps import take_draws, warm


def execute(
    request: Request, driver: Driver, store: str | os.PathLike[str] | None, client: Any
) -> tuple[Run, str | None]:
    """The run, and what its chains never agreed on."""
    with ExitStack() as stack:
        crew, runner = None, Runner()
        if client is not None:
            from .crew import Crew
            from .relay import Relay

            runner = Relay(crew := stack.enter_context(Crew(client, request.target)))
        if store is not None:
            from ..storing.journal import run_into_store

            return run_into_store(request, store, driver, crew)
        warmed = warm(request, driver, runner)
        return record(request, warmed, runner), warmed.dispute


def record(request: Request, warmed: Warmup, runner: Runner) -> Run:
    chains = warmed.ensemble
    kept = RecordInMemory(request.kept, chains, request.draws)
    take_draws(request, chains, kept, runner)
    states = dict(zip(kept.rungs_with_states, kept.states, strict=True))
    outputs = Outputs(
        list(kept.energy), list(kept.magnetization), kept.overlap, states, kept.moments
    )
    final, betas = chains.all_states(), chains.betas.tolist()
    return assemble(request, warmed.sweeps, betas, outputs, final, chains.traffic)
