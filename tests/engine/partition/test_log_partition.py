from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
from scipy.special import binom, logsumexp

import glauber as gl
from glauber.engine.driver import Driver
from glauber.engine.partition import importance, log_partition
from glauber.engine.partition.scouts import Survey
from glauber.engine.sampling.target import Target
from tests.cases import assert_ctrl_c_is_prompt, changed, random_model
from tests.reference import boltzmann as reference

LATTICE_LOG_Z = {0.3: 1024 * 0.7905590709571187, 0.6: 1024 * 1.2108092898319285}  # Kaufman's


@pytest.fixture
def annealed(monkeypatch):
    """No exact sums, and no longer runs than trust needs."""
    monkeypatch.setattr(log_partition, "EXACT_SECONDS", 0)
    monkeypatch.setattr(log_partition, "LONGEST_EXACT_SECONDS", 0)
    monkeypatch.setattr(importance, "_CHEAP_SECONDS", 0)


def two_layers(large, small, units, scale=0.3, within=0.0):
    """The small layer comes last, and may have couplings of its own."""
    model = random_model(large + small, units, scale=scale, inputs=2)
    couplings = model.couplings.copy()
    couplings[:large, :large] = 0
    couplings[large:, large:] *= within
    return changed(model, couplings=couplings)


def by_the_small_layer(model, small, beta, inputs):
    large, (off, on) = model.n_units - small, reference.values(model)
    states = reference.all_states(gl.BoltzmannMachine(None, np.zeros(small), units=model.units))
    drives, couplings = reference.drive(model, inputs), model.couplings
    fields = beta * (states @ couplings[large:, :large] + drives[:large])
    own = beta * (states * (states @ couplings[large:, large:] / 2 + drives[large:])).sum(axis=1)
    return (
        logsumexp(own + np.logaddexp(off * fields, on * fields).sum(axis=1)) - beta * model.offset
    )


@pytest.mark.parametrize("units", ["binary", "spin"])
@pytest.mark.parametrize("beta", [0, 0.7, 300])
def test_small_models_are_exact(units, beta):
    model, inputs = random_model(9, units, inputs=2), np.array([0.5, -2.0])
    result = gl.log_partition(model, beta=beta, inputs=inputs)
    assert float(result) == pytest.approx(reference.distribution(model, beta, inputs)[1], rel=1e-12)
    assert result.error == 0


@pytest.mark.parametrize("units", ["binary", "spin"])
@pytest.mark.parametrize(("large", "small", "beta"), [(300, 12, 0.7), (40, 3, 500), (17, 13, 1)])
@pytest.mark.parametrize("within", [0, 1])
def test_a_layer_is_summed_out(units, large, small, beta, within):
    model, inputs = two_layers(large, small, units, within=within), np.array([1.0, -0.5])
    expected = by_the_small_layer(model, small, beta, inputs)
    order = np.random.default_rng(0).permutation(model.n_units)
    shuffled = changed(
        model,
        couplings=scipy.sparse.csr_array(model.couplings[order][:, order]),
        biases=model.biases[order],
        input_weights=model.input_weights[order],
    )
    for each in model, shuffled:
        result = gl.log_partition(each, beta=beta, inputs=inputs)
        assert (result.value, result.error) == (pytest.approx(expected, rel=1e-12), 0)


def test_a_very_wide_layer_does_not_overflow():
    n = 40_000
    edges = scipy.sparse.csr_array(
        (np.full(n, 1e-9), (np.zeros(n, int), 1 + np.arange(n))), (n + 1, n + 1)
    )
    result = gl.log_partition(gl.BoltzmannMachine(edges + edges.T))
    assert result.value == pytest.approx((n + 1) * np.log(2) + n * 1e-9 / 4, abs=1e-8)


def test_feed_forward_models_are_exact():
    biases = np.random.default_rng(0).normal(0, 400, 100_000)
    result = gl.log_partition(gl.BoltzmannMachine(None, biases, units="spin", offset=3), beta=2)
    assert result.value == pytest.approx(np.logaddexp(2 * biases, -2 * biases).sum() - 6, rel=1e-12)
    assert result.error == 0


def scores_of(model, beta, exact, seeds):
    results = [gl.log_partition(model, beta=beta, seed=seed) for seed in range(seeds)]
    return np.array([(result.value - exact) / result.error for result in results])


@pytest.mark.parametrize("seeds", [12, pytest.param(200, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    ("model", "beta"),
    [
        (gl.sherrington_kirkpatrick(20, seed=1), 2.0),
        (random_model(18, "binary", density=0.3, scale=2), 1.0),
        (gl.lattice((4, 5), field=0.02), 1.0),
    ],
    ids=["glass", "binary", "two modes"],
)
@pytest.mark.usefixtures("annealed")
def test_the_error_covers_at_its_nominal_rate(model, beta, seeds):
    scores = scores_of(model, beta, gl.exact(model, beta=beta).log_z, seeds)
    assert abs(scores.mean()) < 3.5 / np.sqrt(seeds)
    assert abs(np.sqrt(np.mean(scores**2)) - 1) < 3.5 / np.sqrt(2 * seeds)
    assert np.mean(np.abs(scores) < 1.96) > 0.95 - 3 * np.sqrt(0.05 / seeds)


@pytest.mark.parametrize(
    ("beta", "seeds"),
    [(0.3, 1), *(pytest.param(*case, marks=pytest.mark.long) for case in [(0.3, 40), (0.6, 1)])],
)
@pytest.mark.usefixtures("annealed")
def test_the_lattice_matches_the_exact_solution(beta, seeds):
    scores = scores_of(gl.lattice((32, 32)), beta, LATTICE_LOG_Z[beta], seeds)
    assert abs(scores.mean()) < 3.5 / np.sqrt(seeds)
    assert abs(np.sqrt(np.mean(scores**2)) - 1) < 3.5 / np.sqrt(2 * seeds)


@pytest.mark.usefixtures("annealed")
def test_huge_penalties_and_offsets_leave_the_rest_exact():
    model = random_model(12, "binary")
    couplings = model.couplings.copy()
    couplings[0, 1] = couplings[1, 0] = -1e8
    model = changed(model, couplings=couplings, offset=1e9)
    result = gl.log_partition(model, seed=0)
    assert 0 < result.error < 0.05
    assert result.value == pytest.approx(gl.exact(model).log_z, abs=4 * result.error, rel=0)


@pytest.mark.usefixtures("annealed")
def test_a_seed_gives_the_same_estimate_on_any_threads():
    model = gl.sherrington_kirkpatrick(100, seed=0)
    one, two, other = (
        gl.log_partition(model, beta=0.3, seed=s, threads=t) for s, t in [(0, 1), (0, 2), (1, 2)]
    )
    assert one == two != other


def two_populations(sizes, blocks, biases, units):
    """A model whose energy depends only on how many of each kind are on, with its log Z."""
    kinds, blocks = np.repeat([0, 1], sizes), np.array(blocks)
    couplings = blocks[kinds][:, kinds] * (1 - np.eye(len(kinds)))
    on = np.stack(np.meshgrid(*(np.arange(size + 1) for size in sizes)), axis=-1)
    sums, squares = (2 * on - sizes, sizes) if units == "spin" else (on, on)
    terms = sums * (sums @ blocks / 2 + biases) - squares * blocks.diagonal() / 2
    log_z = logsumexp((np.log(binom(sizes, on)) + terms).sum(axis=-1))
    return gl.BoltzmannMachine(couplings, np.array(biases)[kinds], units=units), log_z


# A pull on the many picks "down" as they cool. The few make "up" far heavier when cold.
HIDDEN_MODE = (150, 10), [[0.08, 0.12], [0.12, 0.0]], [-0.5, 9.0], "spin"
# One mode has the lower energy, and the other as much more entropy.
EQUAL_MODES = (40, 60), [[0.5, 0.1], [0.1, 0.0]], [-14.75, 0.0], "binary"


@pytest.mark.parametrize("case", [HIDDEN_MODE, EQUAL_MODES])
@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.usefixtures("annealed")
def test_heavy_modes_that_cooling_misses_are_counted(case, rows):
    model, log_z = two_populations(*case)
    target = Target.for_one_input(model, 1, None).as_binary()
    target = replace(target, biases=target.biases.repeat(rows, axis=0))
    with Driver() as driver:
        values, errors = importance.estimate(target, None, np.random.default_rng(0), driver)
    assert (np.abs(values - log_z) < 4 * errors).all()
    assert errors.max() < 0.05


@pytest.mark.usefixtures("annealed")
def test_an_estimate_below_the_bound_is_an_error(monkeypatch):
    monkeypatch.setattr(Survey, "leanings", lambda *_: np.full((1, 160), -8.0))
    with pytest.raises(gl.ConvergenceError, match="heavy mode"):
        gl.log_partition(two_populations(*HIDDEN_MODE)[0], seed=0)


def test_parts_that_share_no_coupling_are_summed_apart():
    parts = [random_model(n, scale=3, seed=k) for k, n in enumerate([1, 1, *[8] * 20])]
    couplings = scipy.sparse.block_diag([part.couplings for part in parts], "csr")
    biases, order = np.concatenate([part.biases for part in parts]), np.arange(162) * 7 % 162
    offset = sum(part.offset for part in parts)
    model = gl.BoltzmannMachine(
        couplings[order][:, order], biases[order], units="spin", offset=offset
    )
    expected = sum(reference.distribution(part, 2)[1] for part in parts)
    result = gl.log_partition(model, beta=2)
    assert (result.value, result.error) == (pytest.approx(expected, rel=1e-12), 0)


@pytest.mark.long
def test_a_large_ferromagnet_is_not_led_into_one_of_its_two_modes():
    target = Target.for_one_input(gl.lattice((200, 200)), 0.5, None).as_binary()
    random = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(2,)))
    with Driver() as driver:  # the ten best of these scouts all point down
        survey = Survey.of(target, 0 * target.biases, 256, random, driver)
    assert not survey.leanings(survey.is_heavy).any()


def test_hopeless_models_are_refused(monkeypatch):
    with pytest.raises(gl.ConvergenceError, match="too large, or too rough"):
        gl.log_partition(gl.lattice((500, 500)), beta=0.5, seed=0)
    monkeypatch.setattr(importance, "PATIENCE_SECONDS", 1)
    with pytest.raises(gl.ConvergenceError, match="too large, or too rough"):
        gl.log_partition(gl.sherrington_kirkpatrick(200, seed=0), beta=5, seed=0)


def test_bad_arguments_are_named():
    model = random_model(3, inputs=2)
    with pytest.raises(ValueError, match="needs inputs"):
        gl.log_partition(model)
    with pytest.raises(ValueError, match="one vector"):
        gl.log_partition(model, inputs=np.zeros((2, 2)))
    with pytest.raises(ValueError, match="cannot be negative"):
        gl.log_partition(model, inputs=[0, 0], beta=-1)


def test_ctrl_c_is_prompt():
    gl.log_partition(two_layers(40, 3, "spin"), inputs=[0, 0])
    assert_ctrl_c_is_prompt(lambda: gl.log_partition(two_layers(700, 24, "spin"), inputs=[0, 0]))
