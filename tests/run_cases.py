"""Jobs that a store and a cluster must run to the same bits as memory does."""

import numpy as np

import glauber as gl
from glauber.engine.runs import relay
from glauber.engine.sampling import plan, warmup
from glauber.engine.storing import columns
from tests.cases import KERNELS, MIXED, force_kernel, random_model

LOOPBACK = {
    "protocol": "tcp://",
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
}

_ODD = {
    "bits": {"chains": 1100, "clamp": {3: -1}, "warmup": 7},
    "one-chain": {"chains": 1},
    "initial": {"chains": 3, "initial": np.ones(30), "clamp": {0: -1}},
    "own-inputs": {"chains": 5, "inputs": np.arange(10.0).reshape(5, 2) % 4 / 9},
    "many-chains": {"chains": 100},
    "auto-ladder": {"chains": 34, "beta": 0.6, "keep": ("states", "moments", "ladder")},
    "lone-ladder": {"chains": 1, "beta": 0.3, "keep": ()},
    "no-draws": {"draws": 0},
    "slow-draws": {"draws": 3, "thin": 40, "keep": ()},
}
JOBS = [*KERNELS, *MIXED, "running-sparse+temper+cluster", *_ODD]


def job(name, monkeypatch):
    """A function that runs the job, with any further options."""
    options = {"draws": 23, "thin": 2, "beta": 0.3, "keep": ("states", "moments"), "seed": 4}
    if name not in _ODD:
        sampler = force_kernel(monkeypatch, name)
        monkeypatch.setattr(plan, "PART_NANOSECONDS", 100)
        model, call = random_model(75, density=0.5 if sampler.dense else 0.04), sampler.sample
        options |= {"chains": 70, "warmup": 9} | (
            {"betas": [0.25, 0.35]} if "temper" in name else {}
        )
    else:
        monkeypatch.setattr(warmup, "MOST_JUDGED", 40)
        model = random_model(30, density=0.2, inputs=2 * (name == "own-inputs"))
        model = gl.lattice((5, 7), disorder="bimodal", seed=0) if name == "bits" else model
        call, options = gl.temper if "ladder" in name else gl.sample, options | _ODD[name]
    return lambda **more: call(model, **options | more)


def use_short_legs(monkeypatch, seed=0):
    """Of a few sweeps each, with a checkpoint after every one, and chunks of a few draws."""
    random, usual = np.random.default_rng(seed), relay.Leg.starting_at

    def short(swept, most, thin):
        return usual(swept, min(most, int(random.integers(1, 30))), thin)

    monkeypatch.setattr(relay.Leg, "starting_at", short)
    monkeypatch.setattr("glauber.engine.storing.journal._DUE", 0)
    monkeypatch.setattr(columns, "CHUNK_BYTES", {"float64": 1500, "uint8": 1000})


def assert_same_run(run, expected):
    assert run.complete
    assert (run.seed, run.warmup, run.thin) == (expected.seed, expected.warmup, expected.thin)
    pairs = [(run, expected)]
    if expected.ladder is not None:
        pairs += zip(run.ladder.runs, expected.ladder.runs, strict=True)
        for name in "betas", "swap_rates", "round_trips", "overlaps":
            np.testing.assert_array_equal(getattr(run.ladder, name), getattr(expected.ladder, name))
    for ours, theirs in pairs:
        names = ["energy", "magnetization", "final", "states"]
        for name in names + ["means", "correlations"] * bool(theirs.energy.size):
            assert hasattr(ours, name) == hasattr(theirs, name)
            if hasattr(theirs, name):
                values = (_dense(getattr(each, name)) for each in (ours, theirs))
                np.testing.assert_array_equal(*values, strict=True, err_msg=name)


def _dense(array):
    return array.toarray() if hasattr(array, "toarray") else np.asarray(array)
