"""What a call costs when it has next to no work, and large calls beside the Python API."""

import numpy as np
import pytest

import glauber as gl
from glauber.backend import DeltaRule, Searcher

from .callers import build_timer, from_c, from_numba, from_python

TURNS = 5


@pytest.fixture(scope="module")
def timer(tmp_path_factory):
    return build_timer(tmp_path_factory.mktemp("timer"))


def race(benchmark, title, callers, times):
    """Each caller's best turn, after one that compiles."""
    for repeat in callers.values():
        repeat(1)
    seconds = {who: [] for who in callers}

    def take_turns():
        for who, repeat in callers.items():
            seconds[who].append(repeat(times // 20 + 1 if who == "Python" else times))

    benchmark.pedantic(take_turns, rounds=TURNS)
    best = {who: min(each) for who, each in seconds.items()}
    benchmark.extra_info.update(title=title, seconds=best, is_small=times > 1)


def normal(*shape, dtype=np.float64):
    return np.random.default_rng(shape[0]).normal(size=shape).astype(dtype)


def gibbs_callers(timer, model, chains, sweeps, beta=1.0):
    ours, theirs, twin = (gl.Stepper(model, chains, beta=beta, seed=0, threads=1) for _ in "123")
    first, second = ours.states, theirs.states
    callers = {
        "C": from_c(timer, ours, [first, first], sweeps),
        "Numba": from_numba(theirs, [second, second], sweeps),
        "Python": from_python(lambda: twin.advance(sweeps)),
    }
    for repeat in callers.values():
        repeat(1)
    assert first.tolist() == second.tolist() == twin.states.tolist()
    return callers


def delta_callers(timer, rows, inputs, outputs, dtype):
    x, y, rate = (
        normal(rows, inputs, dtype=dtype),
        normal(rows, outputs, dtype=dtype),
        0.01 / inputs,
    )
    first, second = ([np.zeros((outputs, inputs)), np.zeros(outputs)] for _ in "12")
    rule, model = DeltaRule(inputs, outputs, dtype=dtype), gl.DeltaRegressor(rate, n_jobs=1)
    callers = {
        "C": from_c(timer, rule, [x, y, *first], rate=rate),
        "Numba": from_numba(rule, [x, y, *second], rate=rate),
        "Python": from_python(lambda: model.partial_fit(x, y)),
    }
    for repeat in callers.values():
        repeat(1)
    assert first[0].tolist() == second[0].tolist() == model.coef_.tolist()
    return callers


def nearest_callers(timer, rows, count, width, k):
    references, queries = (normal(n, width, dtype=np.float32) for n in (rows, count))
    first, second = ([np.zeros((count, k)), np.zeros((count, k), np.int64)] for _ in "12")
    searcher, model = Searcher(references, k, threads=1), gl.NearestNeighbors(k, n_jobs=1)
    model.fit(references)
    callers = {
        "C": from_c(timer, searcher, [queries, *first]),
        "Numba": from_numba(searcher, [queries, *second]),
        "Python": from_python(lambda: model.kneighbors(queries)),
    }
    for repeat in callers.values():
        repeat(1)
    assert first[1].tolist() == second[1].tolist() == model.kneighbors(queries)[1].tolist()
    return callers


SMALL = {
    "Gibbs, one sweep of 4 chains of 8 units": lambda timer: gibbs_callers(
        timer, gl.sherrington_kirkpatrick(8, seed=0), 4, 1
    ),
    "delta rule, one sample of 8 inputs": lambda timer: delta_callers(timer, 1, 8, 1, np.float32),
    "nearest of 1 row of 16 features, one query": lambda timer: nearest_callers(timer, 1, 1, 16, 1),
    "nearest of 4 rows of 16 features, one query": lambda timer: nearest_callers(
        timer, 4, 1, 16, 1
    ),
}
LARGE = {
    "Gibbs, 3D glass of 4,096 units, 64 chains, 500 sweeps": lambda timer: gibbs_callers(
        timer, gl.lattice((16, 16, 16), disorder="gaussian", seed=0), 64, 500
    ),
    "Gibbs, dense, 1,000 units, 64 chains, 50 sweeps": lambda timer: gibbs_callers(
        timer, gl.sherrington_kirkpatrick(1000, seed=0), 64, 50
    ),
    "delta rule, 500,000 x 100 float32": lambda timer: delta_callers(
        timer, 500_000, 100, 1, np.float32
    ),
    "delta rule, 100,000 x 100 float64, 10 outputs": lambda timer: delta_callers(
        timer, 100_000, 100, 10, np.float64
    ),
    "10 nearest of 100,000 x 128, 1,000 queries": lambda timer: nearest_callers(
        timer, 100_000, 1000, 128, 10
    ),
    "10 nearest of 300,000 x 3, 50,000 queries": lambda timer: nearest_callers(
        timer, 300_000, 50_000, 3, 10
    ),
}


@pytest.mark.parametrize("title", [*SMALL, *LARGE])
def test_calls(benchmark, timer, title):
    race(benchmark, title, (SMALL | LARGE)[title](timer), 50_000 if title in SMALL else 1)


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_stepper(benchmark, form):
    model = gl.sherrington_kirkpatrick(9, seed=0) if form == "dense" else gl.lattice((3, 3))
    stepper, couplings, biases = gl.Stepper(model, 4, seed=0), model.couplings, np.ones(9)
    callers = {
        "`advance(1)`": from_python(stepper.advance),
        "`update(couplings, biases)`": from_python(lambda: stepper.update(couplings, biases)),
        "`states`": from_python(lambda: stepper.states),
    }
    race(benchmark, form, callers, 2000)
    benchmark.extra_info["is_stepper"] = True
