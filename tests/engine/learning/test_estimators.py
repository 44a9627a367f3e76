"""What all the learners promise: scikit-learn's conventions, clear errors, bounded resources."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

import glauber as gl
from tests.cases import assert_ctrl_c_is_prompt, peak_bytes
from tests.learning_cases import CANCER, CENTERS, FORMS, classes_of, separable, small_integers

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DEFAULTS = [
    gl.DeltaRegressor(),
    gl.HebbRegressor(),
    gl.LinearClassifier(),
    gl.Perceptron(),
    gl.Adatron(),
    gl.MLPClassifier(),
]
TEXTBOOK = [
    gl.DeltaRegressor(0.01, 1),
    gl.LinearClassifier(learning_rate=0.01, epochs=1),
    gl.Perceptron(eta0=1, max_iter=1),
    gl.MLPClassifier(solver="sgd", max_iter=1),
]
ON_A_BASIS = [
    gl.DeltaRegressor(0.01, 1, basis=gl.TuningCurves(CENTERS)),
    gl.HebbRegressor(basis=gl.FourierBasis(2, 9)),
]


def seeded(model, **options):
    return clone(model).set_params(
        **options, **{"random_state": 0} if hasattr(model, "random_state") else {}
    )


def outputs(model, X):
    return getattr(model, "predict_proba", getattr(model, "decision_function", model.predict))(X)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [
        *DEFAULTS,
        gl.LinearClassifier("analytic"),
        gl.TuningCurves(CENTERS),
        gl.FourierBasis(3, 10.0),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    statuses = [result["status"] for result in check_estimator(model)]
    assert statuses.count("passed") > 40
    assert set(statuses) <= {"passed", "skipped"}


def test_a_grid_search_on_a_data_frame_reaches_into_the_basis():
    s = pd.DataFrame({"angle": np.random.default_rng(0).uniform(-10, 10, 300)})
    model = gl.DeltaRegressor(basis=gl.TuningCurves(np.arange(-10, 11)))
    search = GridSearchCV(model, {"basis__width": [0.1, 1.0]}).fit(s, np.sin(s["angle"]))
    assert search.best_params_ == {"basis__width": 1.0}
    with pytest.raises(ValueError, match="feature names"):
        search.predict(s.rename(columns={"angle": "other"}))


@pytest.mark.parametrize("form", ["float64", "csr"])
@pytest.mark.parametrize(
    "model",
    [
        gl.DeltaRegressor(l2=0.1),
        gl.HebbRegressor(),
        gl.LinearClassifier(),
        gl.Perceptron(max_iter=3),
    ],
    ids=repr,
)
def test_threads_never_change_a_result(model, form):
    X = small_integers(6001, 40)
    y = classes_of(X, 9) if is_classifier(model) else X[:, :9] ** 2
    one, many = (seeded(model, n_jobs=n).fit(FORMS[form](X), y) for n in (1, 3))
    assert np.array_equal(one.coef_, many.coef_)
    assert np.array_equal(outputs(one, FORMS[form](X)), outputs(many, FORMS[form](X)))


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
def test_sparse_rows_give_what_dense_ones_do(model):
    X = small_integers(60, 30) + (np.arange(30) == 0) * 1000
    y = classes_of(X, 2)
    dense, sparse = (outputs(seeded(model).fit(rows, y), rows) for rows in (X, FORMS["csr"](X)))
    np.testing.assert_allclose(sparse, dense, atol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("form", ["float64", "csr"])
@pytest.mark.parametrize("model", DEFAULTS + TEXTBOOK + ON_A_BASIS, ids=repr)
def test_a_bad_value_is_named_and_nothing_is_lost(model, form, bad):
    X, y = separable(21, 5)
    model, clean = seeded(model).fit(FORMS[form](X), y), X.copy()
    before, X[20, 4] = pickle.dumps(model), bad
    for call in "fit", "partial_fit", "predict":
        if hasattr(model, call):
            with pytest.raises(ValueError, match=r"X\[20, 4\] is (NaN|infinite)"):
                getattr(model, call)(*(FORMS[form](X), y)[: 1 if call == "predict" else 2])
    assert pickle.dumps(model) == before
    if not is_classifier(model):
        with pytest.raises(ValueError, match=r"y\[3\] is (NaN|infinite)"):
            model.fit(FORMS[form](clean), np.where(np.arange(21) == 3, bad, y))


@pytest.mark.parametrize("rate", [1e-5, 0.01, 1e6])
@pytest.mark.parametrize("loss", ["regressor", "squared"])
def test_a_diverging_rate_names_a_stable_one_and_keeps_the_weights(rate, loss):
    X, y = CANCER
    model = (
        gl.DeltaRegressor(1e-9, 3)
        if loss == "regressor"
        else gl.LinearClassifier("sgd", loss, learning_rate=1e-9, epochs=3)
    )
    before = seeded(model).fit(X, y)
    model = pickle.loads(pickle.dumps(before)).set_params(learning_rate=rate)
    for call in model.fit, model.partial_fit:
        with pytest.raises(gl.ConvergenceError, match="diverged") as caught:
            call(X, y)
        assert np.array_equal(model.coef_, before.coef_)
    stable = float(re.search(r"(\S+) is stable", str(caught.value))[1])
    assert stable == pytest.approx(1 / (X**2).sum(axis=1).max(), rel=0.05)
    assert model.set_params(learning_rate=stable).fit(X, y).loss_curve_[-1] < 0.5


def test_a_stream_that_diverges_slowly_is_stopped():
    model = gl.DeltaRegressor(2.5, basis=gl.TuningCurves(CENTERS), fit_intercept=False)
    s = np.random.default_rng(0).uniform(-10, 10, (2000, 1, 1))
    with pytest.raises(gl.ConvergenceError):
        [model.partial_fit(point, np.sin(point[0])) for point in s]
    assert np.abs(model.coef_).max() < 100


def test_recovery_from_an_outlier_is_not_divergence():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    X[5] *= 1000
    model = gl.DeltaRegressor(0.05, 1, False).fit(X, X @ [1, 2, 3])
    np.testing.assert_allclose(model.coef_, [1, 2, 3])


def test_a_diverging_network_is_stopped():
    with pytest.raises(gl.ConvergenceError, match="stable"):
        gl.MLPClassifier(solver="sgd", learning_rate_init=1, random_state=0).fit(*CANCER)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (gl.DeltaRegressor(0), "learning_rate must be above 0"),
        (gl.DeltaRegressor("constant"), "learning_rate must be a number or 'auto'"),
        (gl.DeltaRegressor(epochs=0), "epochs must be at least 1"),
        (gl.DeltaRegressor(shuffle="no"), "shuffle must be True or False"),
        (gl.DeltaRegressor(l2=-1), "l2 must be at least 0"),
        (gl.DeltaRegressor(basis="fourier"), "basis must be a transformer"),
        (gl.HebbRegressor(alpha=np.nan), "alpha must be finite"),
        (gl.TuningCurves([[1, 2]]), "table of 3 columns"),
        (gl.TuningCurves([1], 0), "width must be a number above 0"),
        (gl.TuningCurves([1], period=[1, 2]), "period must be a number above 0, or 3"),
        (gl.FourierBasis(0, 1), "n_harmonics must be at least 1"),
        (gl.LinearClassifier("newton"), "solver must be"),
        (gl.LinearClassifier(loss="hinge"), "loss must be"),
        (gl.Perceptron(-1), "margin must be at least 0"),
        (gl.Perceptron(penalty="l1"), "penalty must be None or 'l2'"),
        (gl.MLPClassifier((5, 0)), "hidden_layer_sizes must be at least 1"),
        (gl.MLPClassifier((10**6, 10**6)), "would take"),
    ],
)
def test_bad_parameters(model, message):
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        model.fit(*separable(20, 3))
    assert not hasattr(model, "n_features_in_")


def test_bad_input():
    X, y = separable(20, 3)
    broken = scipy.sparse.csr_array(X)
    broken.indices[4] = 3
    for call, message in [
        (lambda: gl.DeltaRegressor().fit(X, y[1:]), "20 samples, but y"),
        (
            lambda: gl.DeltaRegressor().fit(X, y, coef_init=[1, 2]),
            r"coef_init must have the shape \(3,\)",
        ),
        (lambda: gl.DeltaRegressor().fit(X, y, sample_weight=-y), "cannot be negative"),
        (lambda: gl.DeltaRegressor().fit(np.ma.masked_less(X, 0), y), "masked"),
        (lambda: gl.DeltaRegressor().fit(broken, y), "malformed"),
        (lambda: gl.DeltaRegressor().fit(X * 1e200, y), "rescale"),
        (lambda: gl.DeltaRegressor().fit(X, y).partial_fit(X, X), "there are 1 outputs"),
        (lambda: gl.LinearClassifier().fit(X, 0 * y), "only 1 class"),
        (lambda: gl.LinearClassifier().partial_fit(X, y), "classes must be passed"),
        (lambda: gl.Perceptron().partial_fit(X, y, classes=[0, 2]), "holds 1, which is not among"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def stored_models():
    X, y = separable(40, 3, gap=0.1)
    models = [
        seeded(model, **{"hidden_layer_sizes": 3} if isinstance(model, gl.MLPClassifier) else {})
        for model in DEFAULTS + ON_A_BASIS
    ]
    return X, y, [model.fit(X, y) for model in models]


def test_a_stream_goes_on_from_a_pickle_as_it_would_have():
    X, y, models = stored_models()
    for model in filter(lambda model: hasattr(model, "partial_fit"), models):
        stored = pickle.dumps(model.partial_fit(X[:5], y[:5]))
        assert b"glauber.engine" not in stored
        twin = pickle.loads(stored).partial_fit(X, y)
        assert np.array_equal(outputs(twin, X), outputs(model.partial_fit(X, y), X))


def test_pickles_of_format_1_load():
    stored = Path(__file__).parent.parent / "formats" / "learners-1.pickle"
    X, y, models, expected = pickle.loads(stored.read_bytes())
    for model, values in zip(models, expected, strict=True):
        np.testing.assert_allclose(outputs(model, X), values, atol=1e-12)
        if hasattr(model, "partial_fit"):
            assert np.isfinite(outputs(model.partial_fit(X, y), X)).all()


def test_a_basis_never_becomes_a_matrix():
    s = np.random.default_rng(0).uniform(-10, 10, (400_000, 1))
    y = np.sin(s[:, 0])
    model = gl.DeltaRegressor(basis=gl.TuningCurves(np.linspace(-10, 10, 40)), n_jobs=2)
    assert peak_bytes(lambda: model.fit(s, y).predict(s)) < 3 * s.nbytes


@pytest.mark.parametrize(
    "model", [gl.LinearClassifier(epochs=3), gl.Perceptron(max_iter=2)], ids=repr
)
def test_bytes_are_not_copied(model):
    X = np.random.default_rng(0).integers(256, size=(200_000, 100), dtype=np.uint8)
    y = X[:, 0] > 127
    assert peak_bytes(lambda: model.fit(X, y).predict(X)) < X.nbytes / 3


def test_ctrl_c_is_prompt_and_keeps_the_last_fit():
    X = small_integers(5000, 50)
    model = gl.DeltaRegressor(1e-4, 1).fit(X, X[:, :9])
    before = model.coef_.copy()
    assert_ctrl_c_is_prompt(lambda: model.set_params(epochs=10**5).fit(X, X[:, :9]))
    assert np.array_equal(model.coef_, before)


def test_a_few_very_wide_rows_are_scored_by_their_own_weights():
    X = scipy.sparse.random_array((60, 20_000), density=1e-3, format="csr", rng=0)
    model = gl.DeltaRegressor(0.1, 2).fit(X, np.arange(120).reshape(60, 2))
    for rows in X[:3], scipy.sparse.csr_array((2, 20_000)):
        np.testing.assert_allclose(model.predict(rows), rows @ model.coef_.T + model.intercept_)


def test_the_adatron_shares_its_classes_among_threads_with_the_same_result():
    X = small_integers(40, 60)
    one, many = (gl.Adatron(n_jobs=n).fit(X, classes_of(X, 5)) for n in (1, 3))
    assert one.converged_
    assert np.array_equal(one.coef_, many.coef_)
    assert many.score(X, classes_of(X, 5)) == 1
