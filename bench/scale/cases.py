"""The jobs that are stored, or spread over workers."""

from collections.abc import Callable
from dataclasses import dataclass, field

import glauber as gl

MOST_OVERHEAD, MOST_RESIDENT, LEAST_EFFICIENCY = 0.25, 500e6, 0.85
STATE_BYTES, JOB_SECONDS, CORES = 20e9, 30, 1000


def glass(side=16):
    return gl.lattice((side,) * 3, disorder="gaussian", seed=0)


@dataclass
class Job:
    model: Callable
    options: dict = field(default_factory=dict)
    sampler: str = "sample"

    def prepared(self):
        model, call = self.model(), getattr(gl, self.sampler)
        fixed = {"warmup": 0, "thin": 10, "seed": 0, "progress": False} | self.options
        return lambda draws, **options: call(model, draws, **fixed | options)


STORED = {
    "3D glass, 4,096 units": Job(glass),
    "3D glass, 64 units": Job(lambda: glass(4)),
    "dense, 1,000 units": Job(lambda: gl.sherrington_kirkpatrick(1000, seed=0)),
    "one chain, 1,000,000 units": Job(lambda: glass(100), {"chains": 1}),
    "tempering, 512 units, 16 temperatures": Job(
        lambda: glass(8), {"betas": [0.25 + k / 20 for k in range(15)]}, "temper"
    ),
    "one chain to a bit, 64 x 64, 1,024 chains": Job(
        lambda: gl.lattice((64, 64), disorder="bimodal", seed=0), {"chains": 1024}
    ),
}
