"""The classifiers' defaults, against scikit-learn and theory."""

import math

import numpy as np
import pytest
import scipy.optimize
from sklearn import neural_network
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import glauber as gl
from tests.learning_cases import (
    CANCER,
    FORMS,
    TEACHER,
    assert_weights,
    badly_scaled,
    classes_of,
    separable,
    small_integers,
    taught,
)
from tests.reference import learning as reference

XOR = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([0, 1, 1, 0])


@pytest.mark.parametrize(
    ("solver", "most"),
    [("auto", 0.03), ("sgd", 0.03), ("gradient", 0.03), ("analytic", 0.045), ("random", 0.08)],
)
def test_the_raw_breast_cancer_data(solver, most):
    assert 1 - cross_val_score(gl.LinearClassifier(solver, random_state=0), *CANCER).mean() < most


@pytest.mark.parametrize(
    ("form", "classes"), [("float64", 2), ("float64", 5), ("float32", 2), ("uint8", 2), ("csr", 5)]
)
def test_lbfgs_finds_logistic_regression(form, classes):
    X = small_integers(3001, 21)
    y, weights = classes_of(X, classes), np.random.default_rng(0).random(3001)
    options = {"tol": 1e-9, "class_weight": {0: 3}}
    theirs = LogisticRegression(C=0.1, max_iter=1000, **options).fit(X, y, weights)
    ours = gl.LinearClassifier(l2=10 / (weights * np.where(y, 1, 3)).sum(), **options).fit(
        FORMS[form](X), y, weights
    )
    np.testing.assert_allclose(
        ours.predict_proba(FORMS[form](X)), theirs.predict_proba(X), atol=1e-5
    )
    assert np.all(np.diff(ours.loss_curve_) <= 0)


@pytest.mark.parametrize("solver", ["lbfgs", "gradient", "sgd"])
def test_the_default_penalty_is_on_standardised_weights(solver):
    X = np.random.default_rng(0).normal(size=(200, 5))
    y = classes_of(X, 2)
    ours = gl.LinearClassifier(solver, random_state=0).fit(badly_scaled(X), y)
    theirs = LogisticRegression(tol=1e-9).fit(scale(X), y).predict_proba(scale(X))
    np.testing.assert_allclose(
        ours.predict_proba(badly_scaled(X)), theirs, atol=1e-3 if solver == "lbfgs" else 0.02
    )


def test_the_analytic_solution_is_fishers():
    X, y = CANCER
    model = gl.LinearClassifier("analytic").fit(X, y)
    fisher = LinearDiscriminantAnalysis().fit(X, y)
    np.testing.assert_allclose(*(each.coef_ / each.coef_[0, 0] for each in (model, fisher)), 1e-6)


def test_gradient_descent_takes_the_textbook_steps():
    X, signs = scale(CANCER[0]), reference.signs(CANCER[1])[:, 0]
    rows, weights = np.insert(X, 30, 1, axis=1), np.zeros(31)
    for _ in range(25):
        weights += 0.3 * reference.logistic(rows @ weights, signs) @ rows / len(X)
    model = gl.LinearClassifier("gradient", learning_rate=0.3, epochs=25).fit(X, signs)
    assert_weights(model, weights[:30], weights[30])
    assert model.loss_curve_[-1] == pytest.approx(np.logaddexp(0, -signs * (rows @ weights)).mean())
    with pytest.raises(gl.ConvergenceError, match=r"2\.4e-06 is stable"):
        model.fit(*CANCER)


@pytest.mark.parametrize("solver", ["random", "grid"])
def test_searches_of_the_risk(solver):
    X, y = separable(300, 2, gap=0.05)
    y[:9] ^= 1
    model = gl.LinearClassifier(solver, random_state=0).fit(badly_scaled(X), y)
    assert model.loss_curve_[-1] == pytest.approx(1 - model.score(badly_scaled(X), y)) == 9 / len(y)
    assert np.all(np.diff(model.loss_curve_) <= 0)
    assert model.fit(*load_iris(return_X_y=True)).score(*load_iris(return_X_y=True)) > 0.7


def test_a_tie_costs_half_a_mistake():
    model = gl.LinearClassifier("grid", fit_intercept=False).fit(
        [[-1.0], [0], [0], [1]], [0, 0, 1, 1]
    )
    assert model.loss_curve_[-1] == 0.25


def test_the_grid_refuses_many_dimensions():
    with pytest.raises(ValueError, match=r"at most 4 features.*X has 30"):
        gl.LinearClassifier("grid").fit(*CANCER)


@pytest.mark.parametrize(
    ("solver", "loss"), [("analytic", "logistic"), ("grid", "logistic"), ("sgd", "squared")]
)
def test_probabilities_are_calibrated_without_the_logistic_loss(solver, loss):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = classes_of(X, 2)
    found = log_loss(
        y, gl.LinearClassifier(solver, loss, random_state=0).fit(X, y).predict_proba(X)
    )
    assert found < 1.03 * log_loss(y, LogisticRegression().fit(X, y).predict_proba(X))


@pytest.mark.parametrize("wild", [1e4, 1e10])
@pytest.mark.parametrize("model", [gl.LinearClassifier, gl.Perceptron, gl.MLPClassifier])
def test_one_wild_row_does_no_harm(model, wild):
    X, _ = taught(2000)
    X[0] = wild
    assert model(random_state=0).fit(X, y := X @ TEACHER > 0).score(X, y) > 0.99


def test_narrow_tuning_curves_are_not_taken_for_outliers():
    s = np.random.default_rng(0).uniform(0, 100, (3000, 1))
    X, y = gl.TuningCurves(np.linspace(0, 100, 301), 0.2).fit_transform(s), np.sin(s[:, 0]) > 0
    model = gl.LinearClassifier().fit(X, y)
    assert model.score(X, y) > 0.98
    assert np.abs(model.coef_).max() < 100


def test_weightless_rows_do_not_count():
    X, y = taught(200)
    kept = gl.LinearClassifier("analytic").fit(X[5:], y[5:] > 0).predict_proba(X[5:])
    X[:5] = 1e30
    model = gl.LinearClassifier("analytic").fit(X, y > 0, sample_weight=np.arange(200) >= 5)
    np.testing.assert_allclose(model.predict_proba(X[5:]), kept, atol=1e-6)


@pytest.mark.parametrize("margin", [0.0, 3.0])
@pytest.mark.parametrize(
    ("X", "y"), [CANCER, separable(5000, 20), separable(60, 1500), separable(200, 3, gap=0.3)]
)
def test_the_perceptron_separates_what_can_be_separated(X, y, margin):
    model = gl.Perceptron(margin).fit(X := badly_scaled(X), y)
    assert model.converged_
    assert (model.decision_function(X) * (2 * y - 1)).min() > margin


def test_a_margin_makes_the_perceptron_robust():
    X, y = separable(200, 5, gap=0.3)
    widths = []
    for margin in 0, 10:
        model = gl.Perceptron(margin, eta0=0.1).fit(X, y)
        widths.append(
            (model.decision_function(X) * (2 * y - 1)).min() / np.linalg.norm(model.coef_)
        )
        assert model.loss_curve_[-1] == 0 < model.loss_curve_[-2]
    assert widths[0] < 0.28 < widths[1]


@pytest.mark.parametrize(
    "model", [gl.Perceptron(), gl.Perceptron(eta0=1, max_iter=50), gl.Adatron()]
)
def test_inseparable_classes_are_reported(model):
    with pytest.warns(ConvergenceWarning, match="linearly separable"):
        assert not model.fit(*XOR).converged_
    with pytest.warns(ConvergenceWarning, match=r"classes \[1, 2\]"):
        model.fit(*load_iris(return_X_y=True))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("count", [30, 40, 50])
def test_covers_capacity(count):
    random, found = np.random.default_rng(count), []
    for _ in range(60):
        X, signs = random.normal(size=(count, 20)), random.choice([-1, 1], count)
        found.append(gl.Perceptron(fit_intercept=False).fit(X, signs).converged_)
        program = scipy.optimize.linprog(
            np.zeros(20), -signs[:, None] * X, -np.ones(count), bounds=(None, None)
        )
        assert found[-1] == program.success
    chance = sum(math.comb(count - 1, k) for k in range(20)) / 2 ** (count - 1)
    assert np.mean(found) == pytest.approx(chance, abs=3 * math.sqrt(chance * (1 - chance) / 60))


@pytest.mark.parametrize("form", ["float64", "float32", "csr"])
@pytest.mark.parametrize(("count", "width"), [(100, 2), (300, 20), (40, 1100)])
def test_the_adatron_finds_the_support_vector_machine(form, count, width):
    X, y = separable(count, width, gap=0.05)
    X = (X + 5).astype(np.float32).astype(float)
    model = gl.Adatron().fit(FORMS[form](X), y)
    machine = SVC(kernel="linear", C=1e9, tol=1e-7).fit(X, y)
    assert model.margin_ == pytest.approx(1 / np.linalg.norm(machine.coef_), rel=2e-3)
    assert_weights(model, machine.coef_, machine.intercept_, 5e-3)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_adatron_on_raw_data_meets_the_optimality_conditions(intercept):
    X, signs = CANCER[0], 2 * CANCER[1] - 1
    model = gl.Adatron(fit_intercept=intercept).fit(X, signs)
    margins = signs * model.decision_function(X)
    assert margins.min() == pytest.approx(1, abs=1e-5)
    # The weights must be a sum of the nearest rows, with shares that are positive and balance.
    nearest = (np.insert(X, 30, intercept, axis=1) * signs[:, None])[margins < 1 + 1e-5]
    assert scipy.optimize.nnls(nearest.T, np.append(model.coef_, 0))[1] < 1e-6 / model.margin_[0]


@pytest.mark.parametrize(
    ("hidden", "activation"), [(2, "tanh"), (4, "relu"), ((4, 4), "logistic"), ((100,), "relu")]
)
def test_the_network_learns_xor(hidden, activation):
    for seed in range(5):
        assert gl.MLPClassifier(hidden, activation, random_state=seed).fit(*XOR).score(*XOR) == 1


@pytest.mark.parametrize("hidden", [(100,), (32,) * 8])
def test_the_network_does_as_well_as_scikit_learns_on_digits(hidden):
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        kind(hidden, random_state=0, max_iter=400).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for kind in (gl.MLPClassifier, neural_network.MLPClassifier)
    )
    assert ours >= theirs - 0.005


def test_the_networks_penalty_matches_scikit_learns():
    X, y = make_moons(400, noise=0.3, random_state=0)
    theirs = neural_network.MLPClassifier(
        20, "tanh", alpha=1, learning_rate_init=0.01, tol=1e-7, max_iter=3000, random_state=0
    ).fit(scale(X), y)
    ours = gl.MLPClassifier(20, "tanh", alpha=1, tol=None, max_iter=1000, random_state=0).fit(
        scale(X), y
    )
    np.testing.assert_allclose(
        ours.predict_proba(scale(X)), theirs.predict_proba(scale(X)), atol=0.08
    )


def test_the_network_ignores_an_input_that_never_varied():
    X, y = load_digits(return_X_y=True)
    X[:, 1] = 7
    model = gl.MLPClassifier(random_state=0).fit(1000 * X, y)
    assert np.abs(model.coefs_[0][:2]).max() < 1e-15


def test_scikit_learns_arguments_for_the_network():
    X, y = CANCER
    assert (
        gl.MLPClassifier(learning_rate_init=0.01, solver="adam", random_state=0)
        .fit(X, y)
        .score(X, y)
        > 0.98
    )
    with pytest.warns(ConvergenceWarning, match="learnt nothing"):
        gl.MLPClassifier(solver="sgd", learning_rate_init=1e-9, random_state=0).fit(scale(X), y)
    model = gl.MLPClassifier(max_iter=1, warm_start=True, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter = 1"):
        first, second = (model.fit(X, y).loss_ for _ in range(2))
    assert model.loss_curve_ == [first, second]
    assert second < 0.7 * first


def test_early_stopping_keeps_the_network_from_learning_noise():
    X, y = taught(600)
    y = y + 8 * np.random.default_rng(1).normal(size=600) > 0
    stopped, free = (
        gl.MLPClassifier(early_stopping=stop, random_state=0).fit(X[:300], y[:300])
        for stop in (True, False)
    )
    assert stopped.n_iter_ == len(stopped.loss_curve_) < free.n_iter_
    assert log_loss(y[300:], stopped.predict_proba(X[300:])) < log_loss(
        y[300:], free.predict_proba(X[300:])
    )


def test_scikit_learns_arguments_for_the_perceptron():
    assert gl.Perceptron(max_iter=1000, tol=1e-3).fit(*CANCER).converged_
    assert gl.Perceptron(penalty="l2").fit(*separable(200, 3, gap=0.3)).n_iter_ < 20
    with pytest.warns(ConvergenceWarning):
        assert gl.Perceptron(eta0=1, tol=1e-3).fit(*CANCER).n_iter_ < 200
    X, y = separable(200, 3, gap=0.01)
    assert gl.Perceptron(warm_start=True).fit(X, y).fit(X, y).n_iter_ == 1
