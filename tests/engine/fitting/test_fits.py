"""`BoltzmannLearner` finds the right model, by each of its methods."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from sklearn.linear_model import LogisticRegression

import glauber as gl
from glauber.engine.driver import Driver
from glauber.engine.fitting import chains, methods, monte_carlo, scores
from glauber.engine.fitting.frame import Frame
from glauber.engine.fitting.geometry import Geometry
from glauber.engine.fitting.intake import take_in
from glauber.engine.fitting.losses import exact_loss, pseudo_loss
from tests.cases import changed
from tests.fitting_cases import (
    assert_within_noise,
    distance,
    draws_of,
    planted,
    weights_of,
    with_gaps,
)
from tests.reference import boltzmann
from tests.reference.fitting import log_probabilities, log_pseudolikelihood

METHODS = ["exact", "pseudolikelihood", "monte-carlo"]


def fit(V, inputs=None, **options):
    return gl.BoltzmannLearner(**{"random_state": 0} | options).fit(V, inputs=inputs)


@pytest.mark.parametrize(
    ("n", "inputs", "gaps", "hidden", "recurrent", "is_exact"),
    [
        (5, 0, 0, 0, True, True),
        (16, 0, 0, 0, True, True),
        (4, 2, 0.3, 2, True, True),
        (4, 2, 0.3, 3, False, True),
        (5, 2, 0.3, 0, False, True),
        (5, 2, 0, 0, True, False),
    ],
)
def test_losses_and_their_slopes(n, inputs, gaps, hidden, recurrent, is_exact):
    random = np.random.default_rng(0)
    count = 20 if n > 10 else 40
    V, U = (
        with_gaps(random.integers(2, size=(count, n)), gaps),
        random.normal(2, 3, (count, inputs)),
    )
    given = U if inputs else None
    frame = Frame(*take_in(gl.BoltzmannLearner(), V, None, given, is_new=True)[:3])
    with Driver() as driver:
        problem = frame.problem(hidden, recurrent, None, 0, driver)
        loss = exact_loss(problem)[0] if is_exact else pseudo_loss(problem)
        point = random.normal(0, 0.5, len(problem.ridge))
        value, slope = loss.evaluate(point)
        model = frame.model(problem.layout.table(point), hidden, recurrent)
        if is_exact:
            assert -value == pytest.approx(log_probabilities(model, V, given).mean(), rel=1e-11)
        else:
            assert -2 * value == pytest.approx(log_pseudolikelihood(model, V, given), rel=1e-11)
        steps = 1e-5 * np.eye(len(point))
        rises = [loss.evaluate(point + step)[0] - loss.evaluate(point - step)[0] for step in steps]
        np.testing.assert_allclose(slope, np.divide(rises, 2e-5), atol=1e-8)
        geometry = Geometry(problem, loss.moments(point))
        assert slope @ geometry.change(point) == pytest.approx(geometry.slope(slope) @ point)


@pytest.mark.parametrize("units", ["binary", "spin"])
@pytest.mark.parametrize("method", METHODS[:2])
def test_the_true_distribution_gives_the_true_model(units, method):
    model = planted(7, units)
    learner = gl.BoltzmannLearner(method, l2=0)
    learner.fit(boltzmann.all_states(model), sample_weight=boltzmann.distribution(model)[0])
    assert learner.model_.units == units
    assert distance(learner.model_, model) < 1e-4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("inputs", [0, 3])
def test_the_error_falls_as_the_root_of_the_samples(method, inputs):
    model = planted(7, inputs=inputs)
    few, many = (
        distance(fit(*draws_of(model, count), method=method).model_, model)
        for count in (1000, 16000)
    )
    assert 2.5 < few / many < 6.4
    assert many < 0.07


def test_monte_carlo_lands_within_the_noise_of_the_exact_fit():
    model = planted(15, "spin", scale=0.25)
    V, _ = draws_of(model, 20_000)
    exact, sampled = (fit(V, method=method).model_ for method in ("exact", "monte-carlo"))
    assert gl.kl_divergence(exact, sampled) < gl.kl_divergence(exact, model) / 4
    assert distance(exact, sampled) < distance(exact, model) / 2


@pytest.mark.parametrize("method", ["auto", "pseudolikelihood"])
def test_a_large_planted_model_is_recovered(method):
    model = planted(60, "spin", scale=0.08)
    V, _ = draws_of(model, 8000)
    learner = fit(V, method=method)
    assert learner.method_ == method.replace("auto", "monte-carlo")
    assert distance(learner.model_, model) < 2.5 / np.sqrt(len(V))
    assert_within_noise(learner.model_, V)


def test_strong_inputs_are_not_underfitted():
    model = planted(6, "spin", inputs=10, scale=0.3)
    V, U = draws_of(model, 5000)
    exact, sampled = (fit(V, U, method=method).model_ for method in ("exact", "monte-carlo"))
    assert distance(exact, sampled) < distance(exact, model) / 2


def test_without_couplings_it_is_logistic_regression():
    V, U = draws_of(changed(planted(3, inputs=4), couplings=None), 500)
    U, V = U * [1, 10, 0.1, 1] + [0, 500, 0, 0], with_gaps(V, 0.1)
    model = fit(V, U, recurrent=False, l2=0.01).model_
    assert model.couplings is None
    for unit, column in enumerate(V.T):
        known = ~np.isnan(column)
        peer = LogisticRegression(C=1 / (0.01 * len(V)), solver="newton-cholesky", tol=1e-10)
        peer.fit(U[known], column[known])
        np.testing.assert_allclose(model.input_weights[unit], peer.coef_[0], atol=1e-4)
        np.testing.assert_allclose(model.biases[unit], peer.intercept_[0], atol=1e-2)


@pytest.mark.parametrize("units", ["binary", "spin"])
@pytest.mark.parametrize(("method", "tolerance"), [("exact", 1e-6), ("monte-carlo", 4e-3)])
def test_the_penalties_are_as_documented(units, method, tolerance):
    V, _ = draws_of(planted(8, units, density=0.4), 4000)
    model = fit(V, method=method, l2=0.03, l1=0.01).model_
    exact, pairs = gl.exact(model), np.triu_indices(8, 1)
    weights = model.couplings[pairs]
    pull = (V.T @ V / len(V) - exact.correlations)[pairs] - 0.03 * weights
    tolerance *= 3 if units == "spin" else 1
    assert 3 < np.count_nonzero(weights) < 25
    np.testing.assert_allclose(exact.means, V.mean(axis=0), atol=tolerance)
    np.testing.assert_allclose(
        pull[weights != 0], 0.01 * np.sign(weights[weights != 0]), atol=tolerance
    )
    assert np.abs(pull[weights == 0]).max() < 0.01 + tolerance


@pytest.mark.parametrize("method", METHODS)
def test_ebic_finds_a_sparse_graph_and_an_empty_one(method):
    ring = np.roll(np.eye(10), 1, axis=0) * (-1) ** np.arange(10)
    V, _ = draws_of(gl.BoltzmannMachine(ring + ring.T), 4000)
    learner = fit(V, method=method, l1="ebic")
    found, true = learner.model_.couplings != 0, ring + ring.T != 0
    assert learner.l1_ > 0
    assert found[true].all()
    assert found[~true].sum() / 2 <= 1
    noise = np.random.default_rng(0).permuted(V, axis=0)
    assert np.count_nonzero(fit(noise, method=method, l1="ebic").model_.couplings) / 2 <= 1


@pytest.mark.parametrize(("method", "few"), [("exact", 7), ("monte-carlo", 7), ("monte-carlo", 0)])
def test_values_missing_at_random_leave_no_bias(method, few, monkeypatch):
    monkeypatch.setattr(monte_carlo, "_FEW_FREE", few)
    model = planted(6, scale=1)
    V = draws_of(model, 30_000)[0].astype(float)
    V[:, 1:] = np.where(V[:, :1] == 1, with_gaps(V[:, 1:], 0.5), V[:, 1:])
    assert distance(fit(V, method=method).model_, model) < 0.06
    assert distance(fit(V[~np.isnan(V).any(axis=1)]).model_, model) > 0.5


@pytest.mark.parametrize("method", ["exact", "monte-carlo"])
@pytest.mark.parametrize("recurrent", [True, False])
def test_a_hidden_unit_finds_what_pairs_cannot(method, recurrent):
    couplings = np.zeros((9, 9))
    couplings[8, :8] = couplings[:8, 8] = 2.5
    model = gl.BoltzmannMachine(couplings, np.append(np.full(8, -2.5), -6))
    V = draws_of(model, 20_000)[0][:, :8]
    patterns, counts = np.unique(V, axis=0, return_counts=True)
    truth = np.average(log_probabilities(model, patterns), weights=counts)
    learner = fit(V, method=method, hidden=1, recurrent=recurrent)
    assert learner.model_.couplings[:8, :8].any() == recurrent
    assert learner.score(V) == pytest.approx(truth, abs=0.003)
    assert fit(V).score(V) < truth - 0.015


@pytest.mark.parametrize("method", METHODS)
def test_silent_cells_and_exclusive_pairs_get_finite_weights(method):
    V, _ = draws_of(planted(6), 5000)
    V[:, 0], V[:, 1], V[V[:, 2] == 1, 3], V[:, 5] = 0, 1, 0, V[:, 4]
    V[:, 5] ^= np.random.default_rng(1).random(len(V)) < 0.02
    learner = fit(V, method=method)
    assert np.abs(weights_of(learner.model_)).max() < 12
    assert np.isfinite(learner.score(1 - V))
    assert_within_noise(learner.model_, V)
    assert np.abs(fit(V[:, :2], method=method).model_.biases).min() > 9


def test_the_fit_keeps_the_graph_that_ebic_chose():
    model = gl.lattice((6, 6), 0.3)
    V = gl.sample(model, 50, thin=20, seed=0).states.reshape(-1, 36)
    learner = fit(V, l1="ebic")
    assert learner.method_ == "monte-carlo"
    assert np.array_equal(learner.model_.couplings != 0, model.couplings.toarray() != 0)


@pytest.mark.parametrize("size", [1e-3, 100])
def test_ebic_does_not_depend_on_the_size_of_an_input(size):
    V, U = draws_of(planted(6, inputs=2, density=0.4, scale=1), 3000)
    plain, scaled = (fit(V, each, l1="ebic").model_ for each in (U, U * [size, 1]))
    assert plain.couplings.any()
    np.testing.assert_allclose(scaled.couplings, plain.couplings, atol=1e-4)
    np.testing.assert_allclose(scaled.input_weights * [size, 1], plain.input_weights, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_an_outlier_does_not_flatten_its_input(method):
    model = gl.BoltzmannMachine([[0, 1], [1, 0]], [-1, 0], input_weights=[[2], [-1]])
    V, U = draws_of(model, 2000)
    V[0], U[0] = [1, 0], 1e4
    assert distance(fit(V, U, method=method).model_, model) < 0.15


def two_modes(n, count):
    random = np.random.default_rng(0)
    return (random.random((count, 1)) < 0.3) ^ (random.random((count, n)) < 0.05)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_chains_that_stick_are_tempered(gaps):
    V = two_modes(20, 2000)
    exact, tempered = (fit(with_gaps(V, gaps), method=how) for how in ("exact", "monte-carlo"))
    assert gl.kl_divergence(exact.model_, tempered.model_) < 0.5 * 210 / (2 * len(V))
    if not gaps:
        assert_within_noise(tempered.model_, V)


def test_two_modes_of_many_units_fit_and_are_assessed_by_default():
    V = two_modes(40, 3000)
    learner = fit(V)
    counts = learner.assess(V).counts
    assert counts.model[20:].sum() == pytest.approx(counts.data[20:].sum(), abs=0.025)


def test_chains_that_stick_even_so_are_an_error(monkeypatch):
    monkeypatch.setattr(chains, "_PATIENCE", 0)
    monkeypatch.setattr(chains, "_LAST_PATIENCE", 0)
    monkeypatch.setattr(chains, "Tempered", chains.Dynamics)
    V = two_modes(20, 2000)
    learner = fit(V)
    assert_within_noise(before := learner.model_, V)
    with pytest.raises(gl.ConvergenceError, match="modes that even tempered chains do not cross"):
        learner.set_params(method="monte-carlo").fit(V)
    assert learner.model_ is before
    monkeypatch.setattr(methods, "AUTO_SECONDS", 0)
    assert distance(fit(V).model_, before) == 0  # "auto" falls back on the exact sums


def test_a_fit_that_runs_out_of_draws_is_an_error(monkeypatch):
    monkeypatch.setattr(monte_carlo, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(monte_carlo, "PATIENCE_DRAWS", 0)
    V, _ = draws_of(planted(5), 100)
    with pytest.raises(gl.ConvergenceError, match="standard errors from the data"):
        gl.BoltzmannLearner("monte-carlo", random_state=0).fit(V, sample_weight=1e9)


@pytest.mark.parametrize(("hidden", "recurrent"), [(0, True), (0, False), (2, True), (2, False)])
@pytest.mark.parametrize("inputs", [0, 2])
def test_scores_sum_out_what_is_not_seen(hidden, recurrent, inputs):
    V, U = draws_of(planted(5, "spin", inputs=inputs), 150)
    V = with_gaps(V, 0.2)
    learner = fit(V, U, hidden=hidden, recurrent=recurrent)
    V[0] = np.nan
    expected = log_probabilities(learner.model_, V, U)
    np.testing.assert_allclose(learner.score_samples(V, inputs=U), expected, atol=1e-10)
    weights = np.arange(len(V))
    assert learner.score(V, U, weights) == pytest.approx(np.average(expected, weights=weights))


def test_annealed_scores_match_exact_ones(monkeypatch):
    V, U = draws_of(planted(8, inputs=2), 400)
    learner, V, U = fit(V, U), with_gaps(V[:60], 0.4), U[:60]
    exact = learner.score_samples(V, U)
    monkeypatch.setattr(scores, "LONGEST_EXACT_SECONDS", 0)
    monkeypatch.setattr(scores, "_ALWAYS_EXACT", 1)
    errors = learner.score_samples(V, U) - exact
    assert 0 < errors.std() < 0.1
    assert abs(errors.mean()) < 4 * errors.std() / np.sqrt(len(errors))


@pytest.mark.parametrize(
    "name", ["ADHD.csv", "example15.npz", "example15_spatiotemporal.mat", "example50.npz"]
)
def test_public_data_fit_with_the_defaults(data, name):
    path = data / "binary" / name
    V = {
        ".csv": pd.read_csv,
        ".npz": lambda path: np.load(path)["spikes"],
        ".mat": lambda path: scipy.io.loadmat(path)["spikes15_time_dependent"].T,
    }[path.suffix](path)
    assert_within_noise(fit(V).model_, V)
