"""Every kernel draws from the Boltzmann distribution, and the checks notice when one does not."""

from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import glauber as gl
from glauber.engine.sampling import dynamics, ensemble, plan
from tests.cases import (
    MIXED,
    RARELY_MIXED,
    SIGNIFICANCE,
    changed,
    chi_square,
    force_kernel,
    random_model,
    uncorrelated,
)
from tests.reference import boltzmann, gibbs

COPIES = 9


@dataclass
class Case:
    model: gl.BoltzmannMachine
    beta: float = 1.0
    inputs: np.ndarray | None = None  # the chains take these rows in turn
    clamp: dict | None = None


def _penalised():
    """Exclusions of 1e8 beside costs of 1."""
    matrix = np.array(random_model(6, seed=3, scale=1).couplings)
    for a, b in [(0, 1), (1, 2), (0, 2), (3, 4)]:
        matrix[a, b] = matrix[b, a] = -1e8
    return gl.BoltzmannMachine(matrix, [1, -1, 0.5, 1, 0, -0.5])


def _isolated():
    matrix = np.array(random_model(5).couplings)
    matrix[[1, 4]] = matrix[:, [1, 4]] = 0
    return gl.BoltzmannMachine(matrix, [0.3, 0, -0.2, 0, 0.7], units="spin")


CASES = {
    "random-spin": Case(random_model(6), beta=0.7),
    "random-binary": Case(random_model(6, "binary", scale=1.5, seed=1)),
    "frustrated": Case(gl.BoltzmannMachine(np.eye(5) - 1, units="spin"), beta=0.4),
    "uniform-ring": Case(gl.lattice(8), beta=0.5),
    "isolated-units": Case(_isolated()),
    "all-zero": Case(gl.BoltzmannMachine(np.zeros((5, 5)))),
    "infinite-temperature": Case(random_model(5), beta=0.0, clamp={2: -1}),
    "clamped": Case(random_model(7, seed=2), beta=0.7, clamp={0: 1, 4: -1}),
    "one-input": Case(random_model(5, "binary", inputs=2), inputs=np.array([[0.5, -1.0]])),
    "own-inputs": Case(
        random_model(5, inputs=2), 0.6, np.array([[0.5, -1], [0, 0], [-1, 0.3]]), {1: 1}
    ),
    "penalties": Case(_penalised()),
}


def fit(kernel, case, chains=3003):
    """The p-value of the chains' last states.

    Samples shuffled copies of the model as one, so that a sweep spans several vectors of units.
    """
    model, n = case.model, case.model.n_units
    source = np.random.default_rng(0).permutation(COPIES * n)
    place = np.argsort(source).reshape(COPIES, n)
    matrix = scipy.sparse.block_diag(
        [scipy.sparse.coo_array(model.couplings)] * COPIES, format="csr"
    )
    whole = gl.BoltzmannMachine(
        matrix[source][:, source],
        model.biases[source % n],
        input_weights=None if case.inputs is None else model.input_weights[source % n],
        units=model.units,
    )
    rows = [None] if case.inputs is None else case.inputs
    run = kernel.sample(
        whole,
        1,
        chains=chains,
        beta=case.beta,
        warmup=100,
        inputs=None if case.inputs is None else np.resize(rows, (chains, rows.shape[1])),
        clamp={u: value for unit, value in (case.clamp or {}).items() for u in place[:, unit]},
        seed=1,
    )
    indices = boltzmann.state_index(run.states[:, 0, place])
    return min(
        chi_square(
            indices[k :: len(rows)], boltzmann.distribution(model, case.beta, row, case.clamp)[0]
        )
        for k, row in enumerate(rows)
    )


def independence(kernel):
    model = random_model(40, density=0.2 if kernel.moves == "cluster" else 1, scale=0.05)
    run = kernel.sample(model, 2000, chains=70, warmup=20, thin=6, seed=2)
    return uncorrelated(run.magnetization)


@pytest.mark.parametrize("case", CASES)
def test_states_follow_the_boltzmann_distribution(sampler, case):
    assert fit(sampler, CASES[case]) > SIGNIFICANCE


@pytest.mark.parametrize("name", RARELY_MIXED)
def test_so_they_do_with_the_other_kernels_between_those_moves(name, monkeypatch):
    assert fit(force_kernel(monkeypatch, name), CASES["own-inputs"], chains=600) > SIGNIFICANCE


@pytest.mark.parametrize("case", ["random-spin", "own-inputs"])
def test_so_do_sweeps_cut_into_parts(sampler, case, monkeypatch):
    monkeypatch.setattr(plan, "PART_NANOSECONDS", 3)
    assert fit(sampler, CASES[case]) > SIGNIFICANCE


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
def test_states_follow_it_over_a_million_draws(kernel, case):
    assert fit(kernel, CASES[case], chains=120_003) > SIGNIFICANCE


@pytest.mark.long
@pytest.mark.parametrize("case", ["random-binary", "own-inputs"])
@pytest.mark.parametrize("name", MIXED)
def test_so_they_do_with_other_moves(name, case, monkeypatch):
    assert fit(force_kernel(monkeypatch, name), CASES[case], chains=120_003) > SIGNIFICANCE


def test_chains_are_uncorrelated(sampler):
    assert independence(sampler) > SIGNIFICANCE


@pytest.mark.parametrize("factor", [-1, 2], ids=["wrong-sign", "missing-half"])
def test_the_fit_fails_on_a_wrong_energy(kernel, factor, monkeypatch):
    def wrong(target, *arguments):
        model = changed(target.model, couplings=target.model.couplings * factor)
        return ensemble.Ensemble(
            type(target).checked(model, target.beta, None, None, 1), *arguments
        )

    monkeypatch.setattr(dynamics, "Ensemble", wrong)
    assert fit(kernel, CASES["random-spin"]) < 1e-30


def test_independence_fails_on_a_shared_stream(kernel, monkeypatch):
    def sharing(*arguments):
        chains = ensemble.Ensemble(*arguments)
        chains._state.streams[1] = chains._state.streams[0]
        return chains

    monkeypatch.setattr(dynamics, "Ensemble", sharing)
    assert independence(kernel) < 1e-30


def test_the_numpy_twin_passes_the_same_fit():
    for model in (gl.lattice(8), random_model(6, "binary")):
        states, _ = gibbs.Sampler(model).run(50, 20_000, 0.5, seed=0)
        probabilities, _ = boltzmann.distribution(model, 0.5)
        assert chi_square(boltzmann.state_index(states), probabilities) > SIGNIFICANCE


def test_a_model_too_large_to_enumerate_agrees_with_the_twin(kernel):
    model = random_model(150, density=0.2, scale=0.12)
    ours = kernel.sample(model, 1, chains=2000, warmup=80, seed=0).energy
    _, twin = gibbs.Sampler(model).run(40, 2000, 1.0, seed=0)
    assert scipy.stats.ks_2samp(ours[:, 0], twin[:, 0]).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("name", ["random-sparse", "random-dense"])
def test_in_random_order_each_chain_picks_its_own_units(name, monkeypatch):
    n, chains = 50, 4000
    model = gl.BoltzmannMachine(np.zeros((n, n)), np.full(n, 100.0))  # a picked unit turns on
    run = force_kernel(monkeypatch, name).sample(
        model, 1, chains=chains, warmup=0, initial=np.zeros(n), seed=0
    )
    picked, chance = run.states[:, 0], 1 - (1 - 1 / n) ** n
    error = np.sqrt(chance * (1 - chance) / chains)
    assert np.abs(picked.mean(axis=0) - chance).max() < 4.5 * error
    assert len(np.unique(picked, axis=0)) == chains


BETA_C = 0.4406867935097715

# Side, beta, and the exact energy and specific heat per spin of the periodic square lattice.
LATTICES = [
    (4, 0.3, -0.8440540736238566, 0.440992653576557),
    (4, BETA_C, -1.5656237876383186, 0.7832668259289094),
    (4, 0.6, -1.908069527831064, 0.3155537970740569),
    (16, 0.3, -0.7045326708587676, 0.28651899654405083),
    (16, BETA_C, -1.453064852813477, 1.4987049594000261),
    (16, 0.6, -1.9090861748517107, 0.3134454574547365),
    (32, 0.3, -0.7044990717696555, 0.28629021616600586),
    (32, BETA_C, -1.4336584661462484, 1.8467675900395588),
    (32, 0.6, -1.909086177684075, 0.31344535812616964),
    (64, 0.3, -0.7044990708324451, 0.2862902028720458),
    pytest.param(64, BETA_C, -1.423938389833011, 2.192211393140571, marks=pytest.mark.long),
    pytest.param(64, 0.6, -1.9090861776840753, 0.31344535812616714, marks=pytest.mark.long),
]


@pytest.mark.parametrize(("side", "beta", "energy", "heat"), LATTICES)
def test_lattices_have_their_exact_energy_and_specific_heat(side, beta, energy, heat):
    run = gl.sample(gl.lattice((side, side)), 4000, beta=beta, thin=5, keep=(), seed=side)
    assert_exact(run, energy, heat)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"moves": "cluster", "draws": 300}, id="cluster"),
        pytest.param(
            {"chains": 512, "warmup": 20_000, "thin": 20}, id="bits", marks=pytest.mark.long
        ),
    ],
)
def test_so_does_the_critical_lattice_with_the_faster_moves(options):
    run = gl.sample(gl.lattice((64, 64)), beta=BETA_C, keep=(), seed=0, **options)
    assert_exact(run, -1.423938389833011, 2.192211393140571)


@pytest.mark.parametrize("side", [16, pytest.param(64, marks=pytest.mark.long)])
def test_and_with_tempering(side):
    energy, heat = {16: LATTICES[4], 64: LATTICES[10].values}[side][2:]
    options = (
        {} if side == 16 else {"betas": [0.42, 0.425, 0.43, 0.435], "warmup": 5000, "thin": 10}
    )
    run = gl.temper(gl.lattice((side, side)), beta=BETA_C, keep=(), seed=0, **options)
    assert_exact(run, energy, heat)
    for (value, error), expected in (run.ladder.energy, energy), (run.ladder.specific_heat, heat):
        assert abs(value[-1] - expected) < 4 * error[-1] < 0.08 * abs(expected)


def assert_exact(run, energy, heat):
    squares = (run.energy - run.energy.mean()) ** 2
    for by_chain, expected in ((run.energy, energy), (run.beta**2 * squares, heat)):
        estimates = by_chain.mean(axis=1) / run.model.n_units
        error = scipy.stats.sem(estimates)
        assert abs(estimates.mean() - expected) < 4 * error < 0.08 * abs(expected)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(
    ("chance", "draws"), [(1e-8, 4000), pytest.param(1e-11, 1_000_000, marks=pytest.mark.long)]
)
def test_rare_flips_happen_at_their_true_rate(chance, draws, sign):
    n, bias = 16384, sign * np.log((1 - chance) / chance) / 2
    model = gl.BoltzmannMachine(None, np.full(n, bias), units="spin")
    run = gl.sample(model, draws, keep=(), seed=3)
    against_the_bias = round((n * (1 - sign * run.magnetization) / 2).sum())
    low, high = scipy.stats.poisson.interval(0.999, chance * n * run.energy.size)
    assert 0 < low <= against_the_bias <= high
