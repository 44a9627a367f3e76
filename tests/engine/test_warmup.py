"""The automatic warm-up stops when the chains agree, and raises only when they never do."""

import pickle

import numpy as np
import pytest

import glauber as gl
from glauber.engine.sampling import warmup
from glauber.engine.sampling.diagnostics import AGREED_RHAT, disagreement
from tests.cases import changed, random_model


def ferromagnet(n, field):
    """Fully connected, with two modes that plain chains cannot cross between."""
    return gl.BoltzmannMachine(2 * (1 - np.eye(n)) / n, np.full(n, field), units="spin")


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0.02)


MIXING = {
    "random": (random_model(10), {}),
    "slow-pair": (gl.lattice(2, 3.5, field=0.1), {}),
    "frozen": (gl.lattice((4, 4), field=5), {"beta": 100}),
    "nearly-frozen": (gl.lattice((4, 4), field=5), {"beta": 0.7}),
    "ordered": (gl.lattice((8, 8)), {"beta": 0.8}),
    "ordered-binary": (gl.lattice((8, 8), 0.7).with_units("binary"), {}),
    "ordered-beside-a-clamp": (
        gl.BoltzmannMachine(np.pad(ferromagnet(60, 0).couplings, (0, 5)), units="spin"),
        {"clamp": dict.fromkeys(range(60, 65), 1)},
    ),
    "rounded-energies": (gl.lattice((4, 4), 0.7).with_units("binary"), {"beta": 3 / 0.7}),
    "rounded-mirror": (
        gl.BoltzmannMachine(np.pad(3 * (1 - np.eye(5)), (0, 1)), units="spin"),
        {"clamp": {5: 1}},
    ),
    "warm-glass": (gl.lattice((6, 6, 6), disorder="gaussian", seed=0), {"beta": 0.6}),
    "antiferromagnet": (gl.lattice((8, 8), -1), {"beta": 0.8}),
    "all-clamped": (random_model(3), {"clamp": {0: 1, 1: -1, 2: 1}}),
    "huge-offset": (changed(random_model(5), offset=1e15), {}),
    "random-order": (random_model(10), {"order": "random"}),
}


@pytest.mark.parametrize("chains", [1, 2, 64, 3000])
@pytest.mark.parametrize("name", MIXING)
def test_models_that_mix_raise_nothing(name, chains):
    model, options = MIXING[name]
    for seed in range(1 if chains > 64 else 4):
        run = gl.sample(model, 2, chains=chains, seed=seed, **options)
        assert run.states.shape == (chains, 2, model.n_units)
        assert 0 < run.warmup < warmup.PATIENCE_SWEEPS[1]


@pytest.mark.parametrize("initial", [None, [-1, -1]])
def test_the_first_draw_is_already_in_equilibrium(initial):
    model = gl.lattice(2, 3.0, field=0.3)  # about 200 sweeps from one mode to the other
    run = gl.sample(model, 1, chains=4000, initial=initial, seed=0)
    np.testing.assert_allclose(run.means, gl.exact(model).means, atol=0.05)


def test_each_chain_is_judged_against_its_own_inputs():
    model = random_model(6, inputs=2)
    inputs = np.random.default_rng(0).normal(0, 0.7, (200, 2))
    run = gl.sample(model, 2000, chains=200, beta=0.5, inputs=inputs, seed=0)
    expected = [gl.exact(model, beta=0.5, inputs=row).mean_energy for row in inputs]
    np.testing.assert_allclose(run.energy.mean(axis=1), expected, atol=0.5)


def test_slow_chains_get_longer_than_the_usual_patience(monkeypatch):
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0)
    run = gl.sample(gl.lattice(2, 3.0, field=0.1), 1, seed=0)
    assert run.warmup > 4 * warmup.PATIENCE_SWEEPS[0]


@pytest.mark.parametrize("chains", [1, 64, 3000])
@pytest.mark.parametrize("start", [None, 1])
def test_stuck_chains_raise_an_error_that_carries_the_run(impatient, chains, start):
    initial = start and np.full(60, start)
    with pytest.raises(gl.ConvergenceError, match=r"magnetization.*Use temper.*warmup") as caught:
        gl.sample(ferromagnet(60, 0.01), 7, chains=chains, initial=initial, seed=0)
    assert pickle.loads(pickle.dumps(caught.value)).run.states.shape == (chains, 7, 60)


def test_a_phase_that_random_starts_miss_is_noticed(impatient):
    n = 400  # from half on every chain climbs to all on, and yet all off is metastable too
    model = gl.BoltzmannMachine(20 * (1 - np.eye(n)) / n, np.full(n, -7.0))
    assert gl.sample(model, 1, warmup=50, seed=0).magnetization.min() > 0.9
    with pytest.raises(gl.ConvergenceError):
        gl.sample(model, 1, seed=0)


def test_one_stuck_input_among_many_is_noticed(impatient):
    model = changed(ferromagnet(60, 0), input_weights=np.ones((60, 1)))
    inputs = np.linspace(1, 2, 300)[:, None]
    assert gl.sample(model, 1, chains=300, inputs=inputs, seed=0).warmup < 1000
    inputs[17] = 0.01
    with pytest.raises(gl.ConvergenceError):
        gl.sample(model, 1, chains=300, inputs=inputs, seed=0)


def test_a_cold_glass_raises_with_the_usual_patience():
    with pytest.raises(gl.ConvergenceError, match="energy"):
        gl.sample(gl.lattice((4, 4, 4), disorder="gaussian", seed=0), beta=10, seed=0)


def test_a_number_gives_the_plain_dynamics():
    run = gl.sample(ferromagnet(60, 0.01), 5, warmup=10, initial=-np.ones(60), seed=0)
    assert run.warmup == 10
    assert run.magnetization.max() < -0.5


def test_one_stray_chain_among_thousands_counts_and_one_rare_event_does_not():
    groups = np.zeros(1, int)
    trace = np.random.default_rng(0).normal(size=(5000, 128))
    assert disagreement(trace, groups) < 1
    trace[9] += 3
    assert disagreement(trace, groups) > 1
    trace[:] = 0
    trace[9, 5:7] = 1
    assert disagreement(trace, groups) < 1


def test_agreement_is_arviz_split_r_hat():
    from arviz_stats.base import array_stats

    trace = gl.sample(gl.lattice((8, 8)), 128, beta=0.4, warmup=100, seed=0).energy
    rhat = array_stats.rhat(trace, method="split")
    assert rhat > AGREED_RHAT
    score = disagreement(trace, np.zeros(1, int))
    assert score * (AGREED_RHAT**2 - 1) == pytest.approx(rhat**2 - 1)


def test_a_field_scan_may_pass_through_the_symmetric_point():
    model = changed(gl.lattice((4, 4)), input_weights=np.ones((16, 1)))
    run = gl.sample(model, 5, chains=3, beta=2, inputs=[[-3], [0], [3]], seed=0)
    assert run.warmup < 1000


def one_hot_among_free_units():
    matrix = np.zeros((64, 64))
    matrix[:4, :4] = -200 * (1 - np.eye(4))
    return gl.BoltzmannMachine(matrix, np.r_[100 - 0.1 * np.arange(4), np.ones(60)])


def rigid_pair_among_free_spins():
    matrix = np.zeros((64, 64))
    matrix[0, 1] = matrix[1, 0] = matrix[2, 3] = matrix[3, 2] = 40
    return gl.BoltzmannMachine(matrix, units="spin")


@pytest.mark.parametrize("chains", [1, 21, 64])
@pytest.mark.parametrize("order", ["sweep", "random"])
@pytest.mark.parametrize("model", [one_hot_among_free_units, rigid_pair_among_free_spins])
def test_a_few_frozen_units_are_noticed(impatient, model, order, chains):
    with pytest.raises(gl.ConvergenceError, match="frozen units"):
        gl.sample(model(), 1, chains=chains, order=order, seed=0)


def test_frozen_units_are_noticed_under_one_input_of_many(impatient):
    matrix, weights = np.zeros((22, 22)), np.zeros((22, 2))
    matrix[0, 1] = matrix[1, 0] = 40
    weights[:2, 0] = weights[2:, 1] = 1
    model = gl.BoltzmannMachine(matrix, input_weights=weights, units="spin")
    inputs = np.c_[np.full(64, 100.0), np.linspace(0, 1, 64)]
    assert gl.sample(model, 1, inputs=inputs, seed=0).warmup < 1000
    inputs[5, 0] = 1
    with pytest.raises(gl.ConvergenceError, match="frozen units"):
        gl.sample(model, 1, inputs=inputs, seed=0)


@pytest.mark.parametrize("chains", [1, 64])
def test_the_summary_does_not_vouch_for_a_sign_that_never_changed(chains):
    run = gl.sample(gl.lattice((16, 16)), chains=chains, beta=0.6, initial=np.ones(256), seed=0)
    summary = run.summary()
    assert summary["magnetization"]["r_hat"] > 1.5
    assert summary["magnetization"]["ess"] < 4 * chains
    assert summary["abs_magnetization"]["r_hat"] < 1.02


@pytest.mark.parametrize("call", [gl.sample, gl.temper])
def test_an_ordered_phase_that_is_not_uniform_is_not_missed(call, monkeypatch):
    """Pairs of spins that cancel, with a first-order transition to a hidden pattern."""
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0)
    couplings = np.full((200, 200), 1 / 400) - 0.2 * np.kron(np.eye(100), np.ones((2, 2)))
    pattern = np.random.default_rng(0).choice([-1, 1], 200)
    model = gl.BoltzmannMachine(
        couplings * (np.outer(pattern, pattern) - np.eye(200)), units="spin"
    )
    assert abs(np.where(model._graph.favourite_pattern, 1, -1) @ pattern) == 200
    with pytest.raises(gl.ConvergenceError, match="still disagree on energy"):
        call(model, 1, chains=8, beta=10, seed=0)
