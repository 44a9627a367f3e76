"""`BoltzmannLearner` as an estimator: the data it takes, its errors and its resources."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info

import glauber as gl
from tests.cases import assert_ctrl_c_is_prompt, peak_bytes
from tests.fitting_cases import distance, draws_of, planted, weights_of, with_gaps

V, _ = draws_of(planted(4), 500)
NAMES = ["a", "b", "hidden0", "d"]


def model_of(X, sample_weight=None, **options):
    return gl.BoltzmannLearner(random_state=0, **options).fit(X, sample_weight=sample_weight).model_


@pytest.mark.long
def test_scikit_learn_checks():
    # The checks fit real numbers, which are an error without a threshold.
    learner = gl.BoltzmannLearner(binarize=0.5)
    results = check_estimator(learner, on_skip=None, on_fail=None)
    failures = {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}
    # These fit with a y, which is an input, and then score without it.
    assert failures.keys() == {
        f"check_methods_{of}_invariance" for of in ("sample_order", "subset")
    }
    assert set(failures.values()) == {"the model has 1 inputs, but 0 were given"}
    scores = learner.fit(V).score_samples(V)
    np.testing.assert_allclose(learner.score_samples(V[::-3]), scores[::-3], rtol=1e-12)


@pytest.mark.parametrize(
    "form",
    [
        lambda V: V.astype(bool),
        lambda V: V.astype(np.float32, order="F"),
        lambda V: V.astype(np.uint8)[::-1],
        lambda V: V.astype(object),
        np.ndarray.tolist,
        scipy.sparse.csc_array,
        lambda V: pd.DataFrame(V).astype({0: bool, 1: "Int8", 2: float, 3: "boolean"}),
    ],
)
def test_every_form_gives_the_same_model(form):
    assert distance(model_of(form(V)), model_of(V)) < 1e-12


def test_spins_give_the_same_distribution_in_their_own_units():
    model = model_of(2 * V - 1)
    assert model.units == "spin"
    assert distance(model.with_units("binary"), model_of(V)) < 1e-12
    assert model_of(np.ones((5, 2)), units="spin").units == "spin"


def test_every_mark_of_a_missing_value_is_the_same():
    X = with_gaps(V, 0.2)
    masked = np.ma.masked_array(np.nan_to_num(X, nan=7).astype(int), np.isnan(X))
    cells = [np.where(np.isnan(X), mark, X.astype(object)) for mark in (None, pd.NA)]
    for form in masked, pd.DataFrame(X).astype("Int8"), *cells, pd.DataFrame(cells[1]):
        assert distance(model_of(form), model_of(X)) < 1e-12


def test_weights_count_as_copies_and_shares_do_not_shrink_the_data():
    counts = np.random.default_rng(0).integers(4, size=len(V))
    assert distance(model_of(V, counts), model_of(V.repeat(counts, axis=0))) < 1e-9
    assert distance(model_of(V, 1 / len(V)), model_of(V)) < 1e-9


def test_columns_become_labels():
    model = model_of(pd.DataFrame(V, columns=NAMES), hidden=2)
    assert model.labels == (*NAMES, "_hidden0", "_hidden1")
    assert model_of(pd.DataFrame(V)).labels is None


def with_cell(value):
    frame = pd.DataFrame(V, columns=NAMES).astype(object)
    frame.loc[7, "d"] = value
    return frame


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (with_cell(2), {}, "column 'd', row 7, holds 2, but"),
        (with_cell(0.5).to_numpy(float), {}, "column 3, row 7, holds 0.5, but"),
        (with_cell(np.inf), {}, "column 'd', row 7, holds inf"),
        (with_cell("yes"), {}, "column 'd', row 7, holds 'yes'"),
        (with_cell(-1), {}, "column 'd', row 7, holds -1, but the data are coded 0/1"),
        (with_cell(0).assign(b=np.nan), {}, "column 'b' has only missing values"),
        (with_cell(0).assign(b=0), {"l2": 0}, "column 'b' never changes"),
        (np.eye(3), {"l2": 0}, "column 0 is never on while column 1 is on"),
        (with_cell(np.nan), {"method": "pseudolikelihood"}, "missing values"),
        (np.eye(40), {"method": "exact"}, "too long on these 40 units"),
        (np.zeros((15, 40_000), bool), {}, "transpose"),
        (V, {"l1": "ebic", "hidden": 1}, "hidden units"),
        (V, {"l1": "auto"}, "l1 must be a number or 'ebic'"),
        (V, {"method": "newton"}, "method must be"),
        (V, {"l2": -1}, "l2 must be at least 0"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(X, options, message):
    learner = gl.BoltzmannLearner(random_state=0).fit(V).set_params(**options)
    before = pickle.dumps(learner)
    with pytest.raises(ValueError, match=message):
        learner.fit(X)
    assert pickle.dumps(learner) == before


def test_inputs_must_suit_the_data_and_the_model():
    learner = gl.BoltzmannLearner().fit(V, V[:, 0] + np.arange(len(V)) % 3)
    for inputs, message in [
        (None, "has 1 inputs, but 0"),
        (V[:9], "a row for each"),
        (V * np.nan, "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.score(V, inputs=inputs)


def test_columns_in_another_order_are_refused():
    X, U = pd.DataFrame(V, columns=[7, 3, 9, 4]), pd.DataFrame(V[::-1, :2], columns=["x", "y"])
    learner = gl.BoltzmannLearner().fit(X, U)
    assert learner.score(X, U) == learner.score(V, scipy.sparse.csr_array(U))
    with pytest.raises(ValueError, match="columns must be as in the fit, but 3 is where 7 was"):
        learner.score(X[[3, 7, 9, 4]], U)
    with pytest.raises(ValueError, match="inputs must be as in the fit, but 'y' is where 'x' was"):
        learner.partial_fit(X, U[["y", "x"]])


def test_huge_weights_fit():
    twins = V[:, [0, 0, 1]]
    assert model_of(twins, 1e12).couplings[0, 1] > model_of(twins).couplings[0, 1] > 5


def test_the_size_of_an_input_does_not_matter():
    X, U = draws_of(planted(4, inputs=2), 500)
    odd = np.column_stack([U * [1e-100, 1e3] + [0, 1e6], np.full(len(U), 0.1)])
    plain, scaled = (gl.BoltzmannLearner().fit(X, each) for each in (U, odd))
    assert scaled.score(X, odd) == pytest.approx(plain.score(X, U), abs=1e-6)
    assert not scaled.model_.input_weights[:, 2].any()


def test_it_works_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(Binarizer(threshold=3), gl.BoltzmannLearner())
    search = GridSearchCV(pipeline, {"boltzmannlearner__l2": [100, "auto"]}, cv=2).fit(7 * V)
    assert search.best_params_ == {"boltzmannlearner__l2": "auto"}


@pytest.mark.parametrize(("method", "gaps"), [("auto", 0), ("auto", 0.3), ("pseudolikelihood", 0)])
def test_a_seed_gives_the_same_model_on_any_threads(method, gaps):
    X = with_gaps(draws_of(planted(30, scale=0.2), 2500)[0], gaps)
    before = threadpool_info()
    one, two = (model_of(X, method=method, n_jobs=threads) for threads in (1, 2))
    assert np.array_equal(weights_of(one), weights_of(two))
    assert threadpool_info() == before


def test_memory_stays_near_the_data_s_own():
    X = np.random.default_rng(0).random((200_000, 40)) < 0.3
    assert peak_bytes(lambda: model_of(X, method="pseudolikelihood")) < 8 * X.nbytes


def test_ctrl_c_is_prompt():
    X = np.random.default_rng(0).random((3000, 300)) < 0.3
    model_of(X[:200, :60])
    assert_ctrl_c_is_prompt(lambda: model_of(X, 1000))


def test_pickles_of_format_1_load():
    stored = (Path(__file__).parent.parent / "formats" / "boltzmann-1.pickle").read_bytes()
    X, U, learners, expected = pickle.loads(stored)
    assert b"glauber.engine" not in stored
    for learner, scores in zip(learners, expected, strict=True):
        np.testing.assert_allclose(learner.score_samples(X, U), scores, atol=1e-12)
        assert learner.partial_fit(X, U).score(X, U) == pytest.approx(scores.mean(), abs=0.5)
