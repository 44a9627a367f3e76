"""What all the unsupervised estimators promise."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glauber as gl
from tests.cases import assert_ctrl_c_is_prompt, peak_bytes

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

MIXTURES = [
    gl.GaussianMixture(9, max_iter=3, init_params="k-means++"),
    gl.GaussianMixture(9, max_iter=3, covariance_type="diag"),
    gl.BernoulliMixture(9, max_iter=3, binarize=0),
]
OTHERS = [
    gl.HebbianNetwork(20, "bcm", epochs=1),
    gl.HebbianNetwork(3, "sanger", epochs=1),
    gl.SelfOrganizingMap((23, 23), epochs=1),
    gl.SelfOrganizingMap((9, 9), method="batch", epochs=2),
]
every_model = pytest.mark.parametrize("model", MIXTURES + OTHERS, ids=repr)


def seeded(model, **options):
    return clone(model).set_params(random_state=0, **options)


def noise(rows, width=37):
    return np.random.default_rng(0).normal(size=(rows, width))


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.transform(X)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:X is not binary")
@pytest.mark.parametrize(
    "model",
    [
        *(
            gl.GaussianMixture(covariance_type=kind)
            for kind in ("full", "tied", "diag", "spherical")
        ),
        gl.BernoulliMixture(),
        *(gl.HebbianNetwork(rule=rule) for rule in ("oja", "hebb", "covariance", "subtractive")),
        gl.HebbianNetwork(rule="sanger"),
        gl.HebbianNetwork(rule="bcm", epochs=5),
        gl.SelfOrganizingMap((3, 4)),
        gl.SelfOrganizingMap((3, 4), method="batch", topology="hexagonal"),
    ],
    ids=repr,
)
def test_scikit_learns_checks(model):
    statuses = [result["status"] for result in check_estimator(model)]
    assert statuses.count("passed") > 35
    assert set(statuses) <= {"passed", "skipped"}


@every_model
def test_threads_never_change_a_result(model):
    X = noise(12_001)
    one, many = (outputs(seeded(model, n_jobs=n).fit(X), X[:3000]) for n in (1, 3))
    assert_array_equal(one, many)


@every_model
def test_a_frame_and_a_strided_array_give_the_same_model(model):
    X = noise(300)
    wanted, frame = outputs(seeded(model).fit(X), X), pd.DataFrame(X).add_prefix("x")
    assert_array_equal(outputs(seeded(model).fit(np.repeat(X, 2, axis=1)[:, ::2]), X), wanted)
    assert_array_equal(outputs(named := seeded(model).fit(frame), frame), wanted)
    with pytest.raises(ValueError, match="feature names"):
        outputs(named, frame.iloc[:, ::-1])


@pytest.mark.parametrize("model", MIXTURES[:2] + OTHERS, ids=repr)
@pytest.mark.parametrize(
    ("value", "message"),
    [(np.nan, r"X\[211, 36\] is NaN"), (np.inf, r"X\[211, 36\] is inf"), (1e200, "rescale")],
)
def test_a_bad_value_is_named_and_nothing_is_lost(model, value, message):
    X = noise(300)
    model, bad = seeded(model).fit(X), X.copy()
    before, bad[211, 36] = outputs(model, X), value
    with pytest.raises(ValueError, match=message):
        model.fit(bad)
    assert_array_equal(outputs(model, X), before)
    if not np.isfinite(value):
        with pytest.raises(ValueError, match=message):
            outputs(model, bad)
    with pytest.raises(ValueError, match="rescale"):
        model.fit(X * 1e-170)


@pytest.mark.parametrize("model", [gl.GaussianMixture(), gl.BernoulliMixture(binarize=0)], ids=repr)
def test_memory_does_not_grow_with_samples_times_components(model):
    X, model = (
        noise(40_000, 2),
        seeded(model, n_components=128, max_iter=1, init_params="k-means++"),
    )
    assert peak_bytes(lambda: model.fit(X).predict(X)) < 40_000 * 128 * 8 / 4


@pytest.mark.parametrize(
    ("model", "endless"),
    [
        (MIXTURES[0], {"tol": 0, "max_iter": 10**9}),
        *((model, {"epochs": 10**9}) for model in OTHERS[1:]),
    ],
    ids=repr,
)
def test_ctrl_c_is_prompt(model, endless):
    X = noise(20_000)
    model = seeded(model).fit(X)
    assert_ctrl_c_is_prompt(lambda: model.set_params(**endless).fit(X))


def test_a_search_over_a_pipeline_scores_by_likelihood():
    X = np.random.default_rng(0).permutation(load_iris().data)
    steps = StandardScaler(), gl.HebbianNetwork(2, "sanger"), gl.GaussianMixture()
    pipeline = make_pipeline(steps[0], *map(seeded, steps[1:]))
    search = GridSearchCV(pipeline, {"gaussianmixture__n_components": [1, 2, 30]}).fit(X)
    assert search.best_params_ == {"gaussianmixture__n_components": 2}


def test_pickles_of_format_1_open_and_go_on():
    stored = Path(__file__).parent.parent / "formats" / "unsupervised-1.pickle"
    X, cases, streamed = pickle.loads(stored.read_bytes())
    for model, wanted in cases:
        assert_allclose(outputs(model, X), wanted, rtol=1e-9, atol=1e-12)
    assert_allclose(cases[-1][0].partial_fit(X).components_, streamed, rtol=1e-9)


@every_model
def test_a_pickle_names_no_private_class(model):
    assert b"glauber." not in pickle.dumps(seeded(model).fit(noise(50)))
