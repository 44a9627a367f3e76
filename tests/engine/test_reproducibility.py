"""One seed gives the same bits, whatever runs it and however the work is cut."""

import multiprocessing
import os
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glauber as gl
from glauber.engine import driver
from glauber.engine.sampling import chain_set, energy, plan, sweeping
from glauber.kernels.compiler import host_has
from tests.cases import KERNELS, MIXED, assert_ctrl_c_is_prompt, force_kernel, random_model
from tests.engine.fingerprint import fingerprints, outputs


def assert_same(run, other):
    for ours, theirs in zip(outputs(run), outputs(other), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("chains", [1, 3, 70])
@pytest.mark.parametrize("name", [*KERNELS, *MIXED, "running-sparse+temper+cluster"])
def test_threads_and_call_lengths_change_nothing(name, chains, monkeypatch):
    sampler = force_kernel(monkeypatch, name)
    monkeypatch.setattr(plan, "PART_NANOSECONDS", 100)
    monkeypatch.setattr(energy, "_TERMS_PER_PART", 100)
    model = random_model(300, density=0.5 if sampler.dense else 0.01, scale=0.1)

    def run(threads):
        options = {"warmup": 3, "thin": 2, "keep": ("states", "moments"), "seed": 4}
        options |= {"betas": [0.9, 0.95]} if sampler.is_tempered else {}
        return sampler.sample(model, 37, chains=chains, threads=threads, **options)

    assert_cuts_change_nothing(run, monkeypatch)


def test_nor_do_they_with_a_chain_to_each_bit(monkeypatch):
    monkeypatch.setattr(plan, "PART_NANOSECONDS", 300)
    model = gl.lattice((13, 14), disorder="bimodal", seed=0)
    options = {"chains": 600, "warmup": 3, "thin": 2, "seed": 4}
    assert_cuts_change_nothing(lambda n: gl.sample(model, 9, threads=n, **options), monkeypatch)


def assert_cuts_change_nothing(run, monkeypatch):
    alone = run(1)
    monkeypatch.setattr(driver, "_WORTH_A_THREAD", 1e-12)
    monkeypatch.setattr(sweeping, "_SHORTEST_STEP", 1e-12)
    assert_same(run(2), alone)
    monkeypatch.setattr(driver, "CALL_SECONDS", 2e-6)
    monkeypatch.setattr(sweeping, "CALL_SECONDS", 2e-6)
    monkeypatch.setattr(chain_set, "BATCH_BYTES", 1)
    assert_same(run(5), alone)


@pytest.mark.parametrize("chains", [1, 64])
def test_threads_share_the_colours_of_a_large_graph_without_changing_it(chains):
    model = gl.lattice((601, 600), disorder="gaussian", seed=0)
    runs = [gl.sample(model, 3, chains=chains, warmup=4, seed=0, threads=n) for n in (1, 2, 5)]
    assert_same(runs[1], runs[0])
    assert_same(runs[2], runs[0])


def test_warmup_and_thin_only_choose_among_the_same_sweeps(kernel):
    model = random_model(40, density=0.3)
    every = kernel.sample(model, 20, chains=5, warmup=0, seed=0)
    some = kernel.sample(model, 5, chains=5, warmup=5, thin=3, seed=0)
    np.testing.assert_array_equal(some.states, every.states[:, 7::3])


@pytest.mark.parametrize(
    ("cpu", "features"), [("haswell", "+avx2,+fma,+bmi,+bmi2"), ("generic", "")]
)
def test_other_cpus_draw_the_same_bits(python, cpu, features):
    if cpu == "haswell" and not (platform.machine() == "x86_64" and host_has("avx2")):
        pytest.skip("this CPU cannot run AVX2 code")
    code = (
        "from glauber.kernels.lanes import WIDE; assert not WIDE;"
        "from tests.engine.fingerprint import main; main()"
    )
    result = python(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)
    assert result.stdout.splitlines() == list(fingerprints())


def _energies(seed):
    return gl.sample(gl.lattice((24, 24)), 300, beta=0.3, seed=seed, threads=2).energy


def test_a_run_reports_a_fresh_seed_that_repeats_it():
    model = random_model(6)
    run, other = gl.sample(model, 20), gl.sample(model, 20)
    assert not np.array_equal(run.states, other.states)
    assert_same(gl.sample(model, 20, seed=run.seed), run)


def test_calls_from_several_threads_at_once():
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(_energies, range(6)))
    np.testing.assert_array_equal(together, [_energies(seed) for seed in range(6)])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_calls_after_a_fork():
    expected = _energies(1)
    with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
        seeded, fresh, other = pool.map_async(_energies, [1, None, None], 1).get(60)
    np.testing.assert_array_equal(seeded, expected)
    assert not np.array_equal(fresh, other)


LONG_CALLS = {
    "many-chains": lambda size: gl.sample(gl.lattice((64, 64)), 1, warmup=size, threads=2),
    "one-chain": lambda size: gl.sample(gl.lattice((600, 600)), 1, chains=1, warmup=size),
    "one-long-draw": lambda size: gl.sample(random_model(300), 1, warmup=0, thin=size),
    "random": lambda size: gl.sample(gl.lattice((300, 300)), 1, warmup=size, order="random"),
    "bits": lambda size: gl.sample(gl.lattice((300, 300)), 1, chains=512, warmup=size),
    "cluster": lambda size: gl.sample(gl.lattice((600, 600)), 1, warmup=size, moves="cluster"),
    "temper": lambda size: gl.temper(gl.lattice((30, 30)), 1, beta=0.2, warmup=size),
    "anneal": lambda size: gl.anneal(gl.lattice((100, 100)), sweeps=size),
    "exact": lambda size: gl.exact(random_model(min(size, 36))),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_returns_within_half_a_second(name):
    LONG_CALLS[name](1)  # compiles
    assert_ctrl_c_is_prompt(lambda: LONG_CALLS[name](10**9))
