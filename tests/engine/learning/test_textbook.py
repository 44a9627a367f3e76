"""With a numeric rate, every rule equals its NumPy twin."""

import itertools
import platform
from functools import partial

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model

import glauber as gl
from tests.learning_cases import FORMS, assert_weights, classes_of, small_integers
from tests.reference import learning as reference

unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@given(
    form=st.sampled_from(["float64", "float32", "csr"]),
    count=st.integers(1, 23),
    width=st.integers(1, 70),
    outputs=st.sampled_from([1, 1, 2, 5, 9]),
    l2=st.sampled_from([0.0, 0.3]),
    intercept=st.booleans(),
    weighted=st.booleans(),
)
def test_the_delta_rule(form, count, width, outputs, l2, intercept, weighted):
    random, X, rate = np.random.default_rng(count), small_integers(count, width), 0.1 / (width + 1)
    y, start = random.normal(size=(count, outputs)), random.normal(size=(outputs, width))
    weights = 2 * random.random(count) if weighted else None
    model = gl.DeltaRegressor(rate, 3, False, intercept, l2=l2, history=True)
    model.fit(FORMS[form](X), y, coef_init=start, sample_weight=weights)
    options = {"l2": l2, "intercept": intercept, "weights": weights, "coef": start}
    coef, bias, errors = reference.train(X, y, reference.squared, rate, 3, **options)
    tolerance = 1e-5 if form == "float32" else 1e-12
    assert_weights(model, coef, bias, tolerance)
    np.testing.assert_allclose(model.errors_, errors, atol=100 * tolerance)
    each = (errors**2 / 2).sum(axis=1).reshape(3, count)
    np.testing.assert_allclose(model.loss_curve_, np.average(each, 1, weights), 1e3 * tolerance)
    np.testing.assert_allclose(model.predict(FORMS[form](X)), X @ model.coef_.T + model.intercept_)


@unconverged
@pytest.mark.parametrize(
    ("form", "classes"), [("float64", 2), ("float64", 5), ("uint8", 2), ("csr", 2)]
)
@pytest.mark.parametrize("rule", ["logistic", "squared", "perceptron"])
def test_the_classifiers(form, classes, rule):
    X = small_integers(203, 37)
    y, rate, error = classes_of(X, classes), 2**-8, getattr(reference, rule)
    if rule == "perceptron":
        model = gl.Perceptron(0.25, eta0=rate, max_iter=2, shuffle=False)
        error = partial(error, margin=0.25)
    else:
        model = gl.LinearClassifier("sgd", rule, learning_rate=rate, epochs=2, shuffle=False)
    assert_weights(
        model.fit(FORMS[form](X), y), *reference.train(X, reference.signs(y), error, rate, 2)[:2]
    )


@unconverged
def test_scikit_learn_agrees():
    X = np.random.default_rng(0).normal(size=(300, 300))
    y, passes = classes_of(X, 3), {"max_iter": 3, "tol": None, "shuffle": False}
    theirs = linear_model.Perceptron(eta0=1.0, **passes).fit(X, y)
    assert_weights(gl.Perceptron(eta0=1.0, **passes).fit(X, y), theirs.coef_, theirs.intercept_)
    theirs = linear_model.SGDClassifier(
        "log_loss", alpha=0.1, learning_rate="constant", eta0=0.01, **passes
    ).fit(X, y)
    ours = gl.LinearClassifier("sgd", l2=0.1, learning_rate=0.01, epochs=3, shuffle=False).fit(X, y)
    assert_weights(ours, theirs.coef_, theirs.intercept_, 1e-7)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), 1e-5)


@pytest.mark.parametrize("form", ["float32", "csr"])
def test_a_penalty_whose_decay_would_underflow(form):
    X = small_integers(40_000, 3)
    y = X @ [1, 2, 3]
    model = gl.DeltaRegressor(0.02, 1, False, l2=2.0).fit(FORMS[form](X), y)
    assert_weights(model, *reference.train(X, y, reference.squared, 0.02, l2=2.0)[:2], 1e-5)


@pytest.mark.parametrize("form", ["float64", "csr"])
def test_pieces_equal_one_pass(form):
    X = small_integers(3000, 21)
    y, labels, X = X @ np.arange(42).reshape(21, 2), classes_of(X, 2), FORMS[form](X)
    pieces = list(itertools.starmap(slice, itertools.pairwise([0, 1, 2, 5, 11, 2000, 2001, 3000])))
    regressor = gl.DeltaRegressor(0.01, 1, False, l2=0.1)
    classifier = gl.LinearClassifier(learning_rate=0.01, epochs=1, shuffle=False)
    hebb = gl.HebbRegressor()
    for piece in pieces:
        regressor.partial_fit(X[piece], y[piece])
        classifier.partial_fit(X[piece], labels[piece], classes=[0, 1])
        hebb.partial_fit(X[piece], y[piece])
    for model, targets in (regressor, y), (classifier, labels), (hebb, y):
        streamed = model.coef_, model.intercept_
        assert_weights(model.fit(X, targets), *streamed)


def test_partial_fit_goes_on_from_weights_and_rates_that_the_user_sets():
    X = small_integers(9, 5)
    y, model = X.sum(axis=1), gl.DeltaRegressor(0.01, history=True)
    model.partial_fit(X, y).set_params(learning_rate=0.02)
    model.coef_, model.intercept_ = [1, 2, 3, 4, 5], 0
    coef, bias, errors = reference.train(X, y, reference.squared, 0.02, coef=[1.0, 2, 3, 4, 5])
    assert_weights(model.partial_fit(X, y), coef, bias)
    np.testing.assert_allclose(model.errors_, errors[:, 0])


@pytest.mark.parametrize("basis", [None, gl.FourierBasis(1, 10)])
def test_a_shuffled_fit_is_the_rule_in_the_order_that_its_history_shows(basis):
    X, y = small_integers(50, 3), np.arange(50.0)
    probe = gl.DeltaRegressor(1e-300, 2, basis=basis, history=True, random_state=7).fit(X, y)
    order = np.rint(probe.errors_).astype(int)
    assert sorted(order[:50]) == sorted(order[50:]) == list(y)
    assert list(order[:50]) != list(order[50:]) != list(y)
    features = X if basis is None else basis.fit_transform(X)
    model = probe.set_params(learning_rate=0.01).fit(X, y)
    assert_weights(model, *reference.train(features[order], y[order], reference.squared, 0.01)[:2])


def test_repeated_and_unsorted_entries_of_a_csr_matrix_add_up():
    X = scipy.sparse.csr_array(([1.0, 2, 3, 4, 5], [2, 0, 2, 1, 1], [0, 3, 3, 5]), shape=(3, 3))
    dense = gl.DeltaRegressor(epochs=2, random_state=0).fit(X.toarray(), [1, 2, 3])
    assert_weights(
        gl.DeltaRegressor(epochs=2, random_state=0).fit(X, [1, 2, 3]), dense.coef_, dense.intercept_
    )
    assert X.nnz == 5
    assert X.data.flags.writeable


@pytest.mark.parametrize(
    ("form", "hidden", "activation", "classes"),
    [
        ("float64", (9,), "relu", 3),
        ("float64", (5, 11), "tanh", 2),
        ("float64", (3, 4), "logistic", 10),
        ("float64", (), "relu", 3),
        ("csr", (6,), "identity", 3),
    ],
)
def test_the_network(form, hidden, activation, classes):
    X = small_integers(51, 19)
    y = classes_of(X, classes)
    model = gl.MLPClassifier(
        hidden,
        activation,
        alpha=0,
        solver="sgd",
        batch_size=1,
        momentum=0,
        learning_rate_init=0.01,
        shuffle=False,
        random_state=0,
    )
    model.partial_fit(FORMS[form](X[:1]), y[:1], classes=range(classes))
    coefs, intercepts, loss = reference.backpropagate(
        X, y, model.coefs_, model.intercepts_, activation, 0.01
    )
    model.partial_fit(FORMS[form](X), y)
    for ours, theirs in zip(model.coefs_ + model.intercepts_, coefs + intercepts, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    assert model.loss_ == pytest.approx(loss)


@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma"), ("generic", "")])
@pytest.mark.long
def test_other_processors(python, cpu, features):
    if platform.machine() != "x86_64":
        pytest.skip("these are x86 processors")
    python(
        "import pytest; raise SystemExit(pytest.main(['-q', '-p', 'no:cacheprovider', "
        f"{__file__!r}, '-k', 'delta_rule or network or shuffled']))",
        NUMBA_CPU_NAME=cpu,
        NUMBA_CPU_FEATURES=features,
    )
