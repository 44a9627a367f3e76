"""Puts a `Run` together, from memory or from a store."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..sampling.chain_set import Traffic
from ..sampling.moments import Moments
from ..sampling.pieces import Readable
from ..sampling.request import Request
from ..sampling.run import Run
from ..tempering.ladder import Ladder


class Outputs(NamedTuple):
    """Each is indexed by rung."""

    energy: Sequence[Readable]
    magnetization: Sequence[Readable]
    overlap: Any
    states: Mapping[int, Readable]
    moments: Mapping[int, Moments]


def assemble(
    request: Request,
    warmup: int,
    betas: list[float],
    outputs: Outputs,
    final: NDArray[np.int8] | None,
    traffic: Traffic | None,
) -> Run:
    """`final` is None during the warm-up, and `traffic` unless there is a ladder."""
    runs = [
        Run(
            seed=request.seed,
            warmup=warmup,
            thin=request.thin,
            complete=final is not None and outputs.energy[rung].shape[1] == request.draws,
            _target=replace(request.target, beta=beta),
            _energy=outputs.energy[rung],
            _magnetization=outputs.magnetization[rung],
            _final=None if final is None else final[rung],
            _states=outputs.states.get(rung),
            _moments=outputs.moments.get(rung),
        )
        for rung, beta in enumerate(betas)
    ]
    if traffic is None:
        return runs[0]
    ladder = Ladder(runs, np.array(traffic[0], float), traffic[1], outputs.overlap)
    return replace(runs[betas.index(request.target.beta)], ladder=ladder)
