"""`open_run`: a stored run, as of its last checkpoint."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import ConvergenceError
from ..runs.results import Outputs, assemble
from ..sampling.draws import from_bits
from ..sampling.moments import Moments
from ..sampling.request import Request
from ..sampling.run import Run
from .columns import Column
from .folder import Header, as_root, read_checkpoint
from .lazy import StoredArray
from .settings import read_call


def open_run(path: str | os.PathLike[str]) -> Run:
    """The run that `sample` or `temper` has stored, or is storing. Its draws are read when used.

    It holds the draws up to the last checkpoint, and `complete` says whether those are all.

    Raises:
        ConvergenceError: Its chains never agreed. The error carries the run.
    """
    run, dispute = read_run(as_root(path))
    if dispute:
        raise ConvergenceError(
            f"the chains stored at {path} {dispute}, so they do not sample their model. This "
            "error's attribute 'run' holds their draws.",
            run,
        )
    return run


def is_complete(header: Header) -> bool:
    return header["warmed"] is not None and header["made"] == header["draws"]


def read_run(root: Path, request: Request | None = None) -> tuple[Run, str | None]:
    """The run, and what its chains never agreed on. A request saves reading the model."""
    header, arrays = read_checkpoint(root, "final", "moments")
    request = request or read_call(root, header)
    if (warmed := header["warmed"]) is None:
        return _warming_up(request), None

    target, betas = request.target, warmed["betas"]
    stored = _stored_arrays(root, request, header)

    def by_rung(name: str) -> dict[int, Any]:
        ladder = stored.get(f"ladder_{name}")
        rungs = {} if ladder is None else {k: ladder.at_rung(k) for k in range(len(betas))}
        return rungs | ({betas.index(target.beta): stored[name]} if name in stored else {})

    moments = {}
    for rung in range(len(betas)):
        if (counts := arrays.get(f"moments{rung}")) is not None:
            moments[rung] = Moments(target.model)
            moments[rung].counts += counts
    names = "energy", "magnetization", "overlap"
    energy, magnetization, overlap = (list(by_rung(name).values()) for name in names)
    outputs = Outputs(energy, magnetization, overlap, by_rung("states"), moments)
    final = from_bits(arrays["final"], target.model.n_units, target.off_value)
    run = assemble(request, warmed["sweeps"], betas, outputs, final, header["traffic"])
    return run, warmed["dispute"]


def check_last_draw(root: Path, request: Request, header: Header) -> None:
    """Raise rather than build on chunks that are damaged, or older than the checkpoint."""
    if header["made"]:
        for name, array in _stored_arrays(root, request, header).items():
            array[(..., -1, slice(None)) if "states" in name else (..., -1)]


def _stored_arrays(root: Path, request: Request, header: Header) -> dict[str, StoredArray]:
    units = request.target.model.n_units, request.target.off_value
    return {
        name: StoredArray(
            (root, name, Column(*column), header["made"]),
            header["identity"],
            units if "states" in name else None,
        )
        for name, column in header["columns"].items()
    }


def _warming_up(request: Request) -> Run:
    trace, n = np.empty((request.chains, 0)), request.target.model.n_units
    states = {0: np.empty((request.chains, 0, n), np.int8)} if "states" in request.kept else {}
    outputs = Outputs([trace], [trace], [], states, {})
    return assemble(request, 0, [request.target.beta], outputs, None, None)
