"""The call that a store was made by, and how another differs from it."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from ..files.saved import load_model
from ..models.machine import BoltzmannMachine
from ..sampling.request import Request
from ..sampling.target import Target
from .folder import INPUTS, MODEL, Header, Pen, damaged, reading

_LONGEST_SHOWN = 60


def settings_of(request: Request) -> Header:
    """All that decides the draws, but for the model and the inputs."""
    target, initial = request.target, request.initial
    clamps = zip(target.clamped.tolist(), target.clamped_values.tolist(), strict=True)
    return {
        "sampler": "temper" if request.is_tempered else "sample",
        "chains": request.chains,
        "beta": target.beta,
        "betas": "auto" if request.betas is None else request.betas.tolist(),
        "warmup": "auto" if request.warmup is None else request.warmup,
        "thin": request.thin,
        "order": request.order,
        "moves": "cluster" if request.clusters else "gibbs",
        "keep": sorted(request.kept),
        "clamp": sorted(map(list, clamps)),
        "initial": None if initial is None else hashlib.sha256(initial.tobytes()).hexdigest(),
        "seed": request.seed,
    }


def write_call(pen: Pen, request: Request) -> None:
    request.target.model.save(pen.root / MODEL)
    if request.inputs is not None:
        with pen.writing(INPUTS) as file:
            np.savez(file, inputs=request.inputs)


def read_call(root: Path, header: Header) -> Request:
    """But for its `initial`."""
    try:
        with (root / MODEL).open("rb") as file:
            model = load_model(file)
    except (ValueError, FileNotFoundError) as error:
        raise damaged(root, MODEL) from error
    settings, inputs = header["settings"], None
    if model.input_weights is not None:
        with reading(root, INPUTS) as archive:
            inputs = archive["inputs"]
    chains, clamp = settings["chains"], dict(settings["clamp"])
    return Request(
        target=Target.checked(model, settings["beta"], inputs, clamp, chains),
        inputs=inputs,
        draws=header["draws"],
        chains=chains,
        warmup=None if settings["warmup"] == "auto" else settings["warmup"],
        thin=settings["thin"],
        order=settings["order"],
        clusters=settings["moves"] == "cluster",
        kept=frozenset(settings["keep"]),
        seed=settings["seed"],
    )


def same_call(request: Request, root: Path, header: Header) -> Request:
    """The request, with the store's seed if it had none. Raises if it is another run's."""
    stored, theirs = read_call(root, header), header["settings"]
    if not request.is_seeded:
        request = replace(request, seed=stored.seed)
    differences = [
        _setting_differs(name, theirs[name], ours)
        for name, ours in settings_of(request).items()
        if theirs[name] != ours
    ]
    differences += _model_differences(stored.target.model, request.target.model)
    if not _are_equal(stored.inputs, request.inputs):
        differences.append("the inputs differ")
    # The chains cannot go back, even from halfway to a draw.
    begun = -(-header["resume"]["swept"] // stored.thin) if header["warmed"] else 0
    if request.draws < begun:
        differences.append(f"it has made or begun {begun:,} draws, not just {request.draws:,}")
    if differences:
        raise ValueError(
            f"{root} holds another run: {'; '.join(differences)}. Repeat its call to go on, or "
            "name a new store"
        )
    return request


def _setting_differs(name: str, theirs: object, ours: object) -> str:
    if max(len(repr(theirs)), len(repr(ours))) > _LONGEST_SHOWN:
        return f"{name} differs"
    return f"{name} is {theirs!r} there and {ours!r} here"


def _model_differences(theirs: BoltzmannMachine, ours: BoltzmannMachine) -> list[str]:
    if theirs.n_units != ours.n_units:
        return [f"the model has {theirs.n_units:,} units there and {ours.n_units:,} here"]
    if scipy.sparse.issparse(theirs._graph.matrix) != scipy.sparse.issparse(ours._graph.matrix):
        return ["the model's couplings are dense in one and sparse in the other"]
    return [
        f"the model differs in its {name}"
        for name, value in theirs.__getstate__().items()
        if not _are_equal(value, getattr(ours, name))
    ]


def _are_equal(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    if scipy.sparse.issparse(first):
        return not (first != second).nnz
    if isinstance(first, tuple | range):
        return tuple(first) == tuple(second)
    return np.array_equal(first, second)
