"""The RBM against its NumPy twin, enumeration and scikit-learn."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
from scipy.special import expit
from sklearn import neural_network
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import glauber as gl
from glauber.engine import phases
from glauber.kernels.compiler import kernel
from glauber.kernels.gibbs.decision import decide_reals
from glauber.kernels.lanes import LANES, load, splat
from glauber.kernels.streams import STREAM_WORDS
from tests.cases import assert_ctrl_c_is_prompt
from tests.reference import rbm as reference
from tests.reference.rbm import RBM, all_states

GREY, LABELS = load_digits(return_X_y=True)
GREY = GREY / 16
DIGITS = GREY > 0.5
SHAPES = [(1, 1), (5, 70), (64, 64), (130, 129), (800, 200)]  # visible, hidden
FORMS = {
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "int8": lambda X: X.astype(np.int8),
    "int64": lambda X: X.astype(np.int64),
    "bool": lambda X: X.astype(bool),
    "fortran": np.asfortranarray,
    "list": np.ndarray.tolist,
    "csr": scipy.sparse.csr_array,
    "csc": lambda X: scipy.sparse.csc_matrix(X.astype(bool)),
}


def planted(visible, hidden, scale=1.0):
    random = np.random.default_rng(0)
    shapes = (hidden, visible), visible, hidden
    return RBM(*(random.normal(0, scale, shape).astype("f").astype(float) for shape in shapes))


def holding(rbm, model=None, **options):
    model = model or gl.BernoulliRBM(len(rbm.hidden), random_state=0, **options)
    model.components_, model.intercept_visible_, model.intercept_hidden_ = map(np.copy, rbm)
    return model


def samples(count, width, grey=False):
    """From full rows to empty ones, which take different paths."""
    random = np.random.default_rng(1)
    kept = random.random((count, width)) < np.linspace(1.2, -0.1, count)[:, None]
    return kept * (random.random(kept.shape) if grey else 1.0)


def assert_same(model, other):
    for ours, theirs in zip(RBM.of(model), RBM.of(other), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(("persistent", "steps"), [(True, 1), (True, 3), (False, 1), (False, 2)])
@pytest.mark.parametrize(("count", "size"), [(23, 5), (3, 7), (333, 150)])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_rule_is_the_twins_where_every_draw_is_certain(shape, count, size, persistent, steps):
    rbm, X, random = planted(*shape, 1e6), samples(count, shape[0], True), np.random.default_rng(0)
    # Weights of a few bits add up exactly, and the biases keep every logit far from zero.
    weights, visible, hidden = (np.sign(each) * 1024 for each in rbm)
    rbm, X = RBM(weights, visible / 8, hidden / 8), np.round(4 * X) / 4
    options = {"batch_size": size, "persistent": persistent, "gibbs_steps": steps}
    model = holding(rbm, learning_rate=0.05, shuffle=False, **options).partial_fit(X)
    chains = np.zeros((size, shape[1]))
    twin, chains = reference.epoch(rbm, chains, X, 0.05, size, random, steps, persistent)
    for ours, theirs in zip(RBM.of(model), twin, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)
    assert model.h_samples_.shape == (size, shape[1])
    np.testing.assert_array_equal(model.h_samples_[: len(chains)], chains)


def test_an_update_is_scikit_learns():
    rbm, X = planted(130, 70, 0.1), samples(10, 130, grey=True)
    rbm = rbm._replace(visible=50 * np.sign(rbm.visible))  # so that both draw the same
    theirs = holding(rbm, neural_network.BernoulliRBM(70))
    theirs.partial_fit(X)
    for ours, expected in zip(RBM.of(holding(rbm).partial_fit(X)), RBM.of(theirs), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-6, atol=1e-6)
    assert neural_network.BernoulliRBM().get_params().items() <= (
        gl.BernoulliRBM().get_params().items()
    )


@pytest.mark.parametrize("persistent", [True, False])
def test_long_chains_give_the_gradient_of_the_likelihood(persistent):
    rbm, X, v = planted(5, 4), samples(20_000, 5), all_states(5)
    options = {"batch_size": len(X), "gibbs_steps": 20, "persistent": persistent}
    model = holding(rbm, **options).partial_fit(X)
    chances = np.exp(rbm.log_weights(v) - rbm.log_partition())
    gradient = rbm.up(X).T @ X / len(X) - rbm.up(v).T * chances @ v
    np.testing.assert_allclose((model.components_ - rbm.weights) / 0.1, gradient, atol=0.012)


def test_a_gibbs_step_has_the_exact_transition_probabilities():
    rbm, v, h = planted(4, 3), all_states(4), all_states(3)
    model, start = holding(rbm), np.tile(v[5], (200_000, 1))

    def chances_of(states, on):
        return np.where(states, on[..., None, :], 1 - on[..., None, :]).prod(axis=-1)

    expected = len(start) * chances_of(h, rbm.up(v[5])) @ chances_of(v, rbm.down(h))
    first = model.gibbs(start)
    assert scipy.stats.chisquare(np.bincount(first @ 2 ** np.arange(4)), expected).pvalue > 1e-3
    assert not np.array_equal(model.gibbs(start), first)
    assert model.gibbs(v[5]).shape == (4,)


@kernel
def _count_on(logit, uniforms, stream, words):
    for k in range(words.size):
        words[k] = decide_reals(splat(logit, LANES), load(uniforms, k * LANES, LANES), stream)


def test_a_draw_is_the_samplers_at_every_uniform():
    uniforms, words = np.arange(65536, dtype=np.uint16), np.empty(65536 // LANES, np.uint32)
    stream = np.random.PCG64(0).random_raw(STREAM_WORDS)
    for logit in np.float32([-np.inf, -1e30, 1e30, *np.linspace(-12, 12, 481)]):
        _count_on(logit, uniforms, stream, words)
        on = np.unpackbits(words.view(np.uint8), bitorder="little")
        tie = int(65536 * expit(-float(logit)))
        assert not on[:tie].any()
        assert on[tie + 1 :].all()


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize("scale", [0.1, 30.0])
@pytest.mark.parametrize("shape", [*SHAPES[:-1], (20, 1100)])
def test_probabilities_and_pseudo_likelihoods(shape, scale, grey):
    rbm, X = planted(*shape, scale), samples(70, shape[0], grey)
    model, expected = holding(rbm), rbm.pseudo_likelihoods(X)
    for form in np.asarray, scipy.sparse.csr_array:
        np.testing.assert_allclose(model.transform(form(X)), rbm.up(X), rtol=1e-10, atol=1e-300)
        single = model.transform(form(X.astype(np.float32)))
        assert single.dtype == np.float32
        np.testing.assert_allclose(single, rbm.up(X), rtol=3e-5 * scale, atol=1e-25)
        np.testing.assert_allclose(model.score_samples(form(X)), expected, rtol=1e-9, atol=1e-9)


def test_scikit_learns_pseudo_likelihood_estimates_ours():
    rbm, X = planted(6, 4), np.tile([1.0, 0, 0.25, 1, 0, 0], (50_000, 1))
    theirs = holding(rbm, neural_network.BernoulliRBM(4, random_state=0)).score_samples(X)
    assert holding(rbm).score_samples(X[:1])[0] == pytest.approx(theirs.mean(), rel=0.02)


@pytest.mark.parametrize("shape", [(6, 4), (8, 600), (130, 10)])
def test_the_likelihood_is_the_enumerated_one(shape):
    rbm, X = planted(*shape, 0.5), samples(70, shape[0])
    model, expected = holding(rbm), rbm.log_weights(X) - rbm.log_partition()
    np.testing.assert_allclose(model.log_likelihood(X), expected, atol=1e-8)
    assert model.score(scipy.sparse.csr_array(X)) == pytest.approx(expected.mean())


def test_the_model_has_the_visible_units_first_and_their_names():
    frame = pd.DataFrame(samples(30, 3), columns=["a", "b", "hidden0"])
    model = gl.BernoulliRBM(2, random_state=0).fit(frame)
    assert list(model.model_.labels) == ["a", "b", "hidden0", "_hidden0", "_hidden1"]
    assert list(model.get_feature_names_out()) == ["bernoullirbm0", "bernoullirbm1"]
    marginal = gl.exact(model.model_).probabilities.reshape(4, 8).sum(axis=0)
    states = pd.DataFrame(all_states(3), columns=frame.columns)
    np.testing.assert_allclose(model.log_likelihood(states), np.log(marginal))
    assert model.gibbs(model.gibbs(frame)).shape == (30, 3)
    with pytest.raises(ValueError, match="feature names"):
        model.transform(frame[["b", "a", "hidden0"]])


def likelihood(model, X):
    rbm = RBM.of(model)
    return rbm.log_weights(X).mean() - rbm.log_partition()


def test_it_learns_as_well_as_scikit_learn_and_from_sorted_samples_too():
    X, options = DIGITS[:1791], {"learning_rate": 0.03, "random_state": 0}  # a last batch of 1
    by_label = X[np.argsort(LABELS[:1791], kind="stable")]
    theirs = likelihood(neural_network.BernoulliRBM(12, **options).fit(X[:-1] * 1.0), X)
    for more in {}, {"persistent": False, "gibbs_steps": 5}:
        assert likelihood(gl.BernoulliRBM(12, **options, **more).fit(by_label), X) > theirs - 0.2


def test_a_stream_of_uneven_batches_has_no_bias():
    random, rates = np.random.default_rng(0), np.linspace(0.1, 0.9, 6)
    model = gl.BernoulliRBM(2, learning_rate=0.03, random_state=0)
    for count in [1, 3, 10, 47] * 150:
        model.partial_fit(random.random((count, 6)) < rates)
    np.testing.assert_allclose(gl.exact(model.model_).means[:6], rates, atol=0.06)


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_the_samples_changes_nothing(form):
    X = samples(45, 150)
    plain, other = (gl.BernoulliRBM(9, random_state=0).fit(rows) for rows in (X, FORMS[form](X)))
    assert_same(plain, other)
    np.testing.assert_array_equal(plain.gibbs(X), other.gibbs(FORMS[form](X)))
    np.testing.assert_allclose(plain.transform(X), other.transform(FORMS[form](X)), rtol=1e-5)


@pytest.mark.parametrize("persistent", [True, False])
@pytest.mark.parametrize("hurry", [{}, {"CALL_SECONDS": 1e-9}, {"_LOOK_SECONDS": 1e-4}], ids=str)
def test_threads_and_calls_never_change_a_result(hurry, persistent, monkeypatch):
    X, options = samples(310, 800), {"batch_size": 20, "n_iter": 2, "persistent": persistent}
    one = gl.BernoulliRBM(random_state=0, n_jobs=1, **options).fit(X)
    for name, value in hurry.items():
        monkeypatch.setattr(phases, name, value)
    many = gl.BernoulliRBM(random_state=0, n_jobs=3, **options).fit(X)
    assert_same(one, many)
    np.testing.assert_array_equal(one.gibbs(X), many.gibbs(X))
    np.testing.assert_array_equal(one.transform(X), many.transform(X))


def test_a_pipeline_and_a_search_by_likelihood():
    rbm = gl.BernoulliRBM(64, learning_rate=0.06, n_iter=40, random_state=0)
    pipeline = make_pipeline(rbm, LogisticRegression(C=10, max_iter=500, tol=1e-2))
    assert pipeline.fit(GREY[::2], LABELS[::2]).score(GREY[1::2], LABELS[1::2]) > 0.82
    search = GridSearchCV(rbm, {"n_components": [1, 10]}, cv=2).fit(DIGITS)
    assert search.best_params_ == {"n_components": 10}


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:X runs from")
def test_scikit_learns_checks():
    statuses = [result["status"] for result in check_estimator(gl.BernoulliRBM())]
    assert statuses.count("passed") > 40
    assert set(statuses) <= {"passed", "skipped"}


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("call", ["fit", "partial_fit", "transform", "gibbs", "score_samples"])
def test_bad_values_are_named_and_nothing_is_lost(call, form):
    X = samples(21, 5)
    model = gl.BernoulliRBM(3, random_state=0).fit(X)
    before = pickle.dumps(model)
    for bad, message in (np.nan, r"X\[20, 4\] is NaN"), (1e300, "between 0 and 1"):
        X[20, 4] = bad
        with pytest.raises(ValueError, match=message):
            getattr(model, call)(form(X))
    assert pickle.dumps(model) == before
    for pixels in 255 * samples(21, 5).astype(np.uint8), 2 * samples(21, 5).astype(np.int8) - 1:
        with pytest.warns(UserWarning, match="X runs from (0 to 255|-1 to 1)"):
            getattr(model, call)(form(pixels))


def test_a_rate_that_is_far_too_high():
    model = gl.BernoulliRBM(20, learning_rate=100, n_iter=1, random_state=0)
    with pytest.warns(UserWarning, match="learning_rate=100 is too high"):
        before = model.fit(DIGITS).components_.copy()
    for call in model.fit, model.partial_fit:
        model.set_params(learning_rate=1e39)
        with pytest.raises(gl.ConvergenceError, match="overflowed"):
            call(DIGITS)
        np.testing.assert_array_equal(model.components_, before)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 0}, "n_components must be at least 1"),
        ({"n_components": 10**12}, "would take"),
        ({"learning_rate": 0}, "learning_rate must be above 0"),
        ({"batch_size": 2.5}, "batch_size must be an integer"),
        ({"batch_size": 10**12}, "lower batch_size"),
        ({"n_iter": -1}, "n_iter must be at least 0"),
        ({"gibbs_steps": 0}, "gibbs_steps must be at least 1"),
        ({"persistent": "no"}, "persistent must be True or False"),
    ],
)
def test_bad_parameters(options, message):
    model = gl.BernoulliRBM(**options)
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        model.fit(DIGITS)
    assert not hasattr(model, "n_features_in_")


def test_attributes_and_parameters_may_change_between_calls():
    model = gl.BernoulliRBM(3, n_iter=1, random_state=0).fit(DIGITS)
    assert model.set_params(batch_size=25).partial_fit(DIGITS).h_samples_.shape == (25, 3)
    model.components_[:] = 0
    model.intercept_hidden_ = np.zeros(3)
    assert (model.transform(DIGITS) == 0.5).all()
    with pytest.raises(ValueError, match="call fit to start afresh"):
        model.set_params(n_components=4).partial_fit(DIGITS)
    model.intercept_hidden_ = np.zeros(4)
    with pytest.raises(ValueError, match="do not go together"):
        model.transform(DIGITS)


def test_verbose_prints_a_line_for_each_epoch_and_changes_nothing(capsys):
    quiet, loud = (gl.BernoulliRBM(3, n_iter=2, verbose=n, random_state=0) for n in (0, 1))
    assert_same(quiet.fit(DIGITS), loud.fit(DIGITS))
    assert capsys.readouterr().out.count("pseudo-likelihood") == 2


def test_a_stream_goes_on_from_a_pickle_as_it_would_have():
    model = gl.BernoulliRBM(5, random_state=0).partial_fit(DIGITS[:30])
    stored = pickle.dumps(model)
    assert b"glauber." not in stored
    assert_same(pickle.loads(stored).partial_fit(DIGITS), model.partial_fit(DIGITS))


def test_pickles_of_format_1_load():
    stored = Path(__file__).parent / "formats" / "rbm-1.pickle"
    X, model, expected = pickle.loads(stored.read_bytes())
    np.testing.assert_allclose(model.log_likelihood(X), expected)
    assert np.isfinite(model.partial_fit(X).score(X))


def test_ctrl_c_is_prompt_and_keeps_the_last_fit():
    X = samples(500, 800)
    model = gl.BernoulliRBM(n_iter=1, random_state=0).fit(X)
    before = pickle.dumps(model.set_params(gibbs_steps=10**6))
    assert_ctrl_c_is_prompt(lambda: model.partial_fit(X))
    assert pickle.dumps(model) == before
