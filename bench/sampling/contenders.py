"""The samplers that are timed. Each runs in a process of its own, which `prepare` sets up.

A contender takes a case and its model, and returns a call. The call returns each chain's last
energy, and the seconds that it reports for sampling alone (None to be charged the whole call).
"""

from functools import partial

import numpy as np
import scipy.sparse
from threadpoolctl import threadpool_limits

from ..processes import blas_kernels
from .cases import CASES

PEER_CHAINS = 8
"""The peers run chains one after another, so more would only take longer."""


def glauber(case, model, threads=1):
    import glauber as gl

    draws = 1 if case.keep is None else case.sweeps
    options = {
        "chains": case.chains,
        "beta": case.beta,
        "order": case.order,
        "keep": case.keep or (),
    }
    gl.sample(model, 1, warmup=0, threads=threads, **options)  # compilation is timed apart

    def call():
        # A copy, so that each call pays again for the colouring and the edge list.
        run = gl.sample(
            copies.pop(), draws, warmup=case.sweeps - draws, seed=0, threads=threads, **options
        )
        return run.energy[:, -1], None

    copies = [gl.BoltzmannMachine(model.couplings, units=model.units) for _ in range(ROUNDS)]
    return call


def numpy(case, model):
    from tests.reference.gibbs import Sampler

    sampler = Sampler(model)
    return lambda: (sampler.run(case.sweeps, case.chains, case.beta, seed=0)[1][:, -1], None)


def dwave(case, model, rule):
    from dwave.samplers import SimulatedAnnealingSampler

    problem = as_dimod(model)

    def call():
        result = SimulatedAnnealingSampler().sample(
            problem,
            num_reads=min(case.chains, PEER_CHAINS),
            beta_schedule_type="custom",
            beta_schedule=[case.beta] * case.sweeps,
            proposal_acceptance_criteria=rule,
            randomize_order=case.order == "random",
            seed=0,
        )
        return result.record.energy, result.info["timing"]["sampling_ns"] * 1e-9

    return call


def openjij(case, model):
    import openjij

    sparse, source = scipy.sparse.issparse(model.couplings), as_dimod(model)
    terms = dict(source.linear), dict(source.quadratic)
    problem = openjij.BinaryQuadraticModel(*terms, 0, "SPIN", sparse=sparse)
    reads = min(case.chains, PEER_CHAINS)

    def call():
        schedule = [[case.beta, case.sweeps]]
        result = openjij.SASampler().sample(
            problem, num_reads=reads, schedule=schedule, sparse=sparse, seed=1
        )
        return result.record.energy, np.sum(result.info["list_exec_times"]) * 1e-6

    return call


def as_dimod(model):
    import dimod

    edges = scipy.sparse.triu(scipy.sparse.coo_array(model.couplings))
    quadratic = edges.row, edges.col, -edges.data
    return dimod.BQM.from_numpy_vectors(-model.biases, quadratic, 0, "SPIN")


PEERS = {
    "dwave-samplers (Gibbs)": partial(dwave, rule="Gibbs"),
    "dwave-samplers (Metropolis)": partial(dwave, rule="Metropolis"),
    "OpenJij": openjij,
}
CONTENDERS = {
    "NumPy": numpy,
    "Glauber": glauber,
    "two threads": partial(glauber, threads=2),
    "AVX2": glauber,
    **PEERS,
}
ROUNDS = 5

_prepared = []


def prepare(case_name, contender):
    """Returns the model's size, and which BLAS kernels are loaded."""
    case = CASES[case_name]
    model = case.model()
    _prepared.append(CONTENDERS[contender](case, model))
    threadpool_limits(1)
    return model.n_units, blas_kernels()


def call_prepared():
    return _prepared[-1]()
