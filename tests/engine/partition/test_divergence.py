import pickle

import numpy as np
import pytest
from scipy.special import expit, rel_entr

import glauber as gl
from glauber.engine.partition import divergence
from tests.cases import changed, random_model
from tests.reference import boltzmann as reference


@pytest.mark.parametrize(
    ("on", "count", "given", "likelihood", "best", "kl"),
    [
        (10, 30, 0.7, -27.64620552590604, -19.095425048844387, 0.28502601590205545),
        (5000, 10000, 0.6, -7135.581778200729, -6931.471805599453, 0.020410997260127586),
    ],
)
def test_the_worked_cases(on, count, given, likelihood, best, kl):
    states, share = np.arange(count) < on, on / count
    for coded in states, states.astype(float), 2 * states - 1, states.tolist():
        assert gl.log_likelihood(coded, given) == pytest.approx(likelihood, rel=1e-13)
    curve = gl.log_likelihood(states, [[share], [given]], axis=1)
    np.testing.assert_allclose(curve, [best, likelihood], rtol=1e-13)
    assert gl.kl_divergence(share, given) == pytest.approx(kl, rel=1e-12)
    assert gl.kl_divergence([share, 1 - share], [given, 1 - given]) == pytest.approx(kl, rel=1e-12)


def test_certainties_and_near_certainties():
    assert gl.log_likelihood([[1, 0], [1, 0]], [1, 0]) == 0
    assert gl.log_likelihood([1, 0], 1) == gl.log_likelihood([1, 0], 0) == -np.inf
    assert gl.log_likelihood([0], 1e-300) == -1e-300
    assert gl.kl_divergence([1, 0], [1, 0]) == gl.kl_divergence(0, 0) == 0
    assert gl.kl_divergence([1, 0], [0.5, 0.5]) == pytest.approx(np.log(2))
    assert gl.kl_divergence([0.5, 0.5], [1, 0]) == np.inf


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gl.log_likelihood([0, 2], 0.5), r"states\[1\] holds 2"),
        (lambda: gl.log_likelihood([0, 0, -1], 0.5), r"states\[2\] holds -1"),
        (lambda: gl.log_likelihood([0, np.nan], 0.5), r"states\[1\] is NaN"),
        (lambda: gl.log_likelihood([0, 1], [0.5, 1.5]), r"probabilities\[1\] is 1.5"),
        (lambda: gl.log_likelihood([[0], [1]], [0.5, 0.5]), "do not suit"),
        (lambda: gl.kl_divergence([0.5, 0.4], [0.5, 0.5]), "p must add up to 1, not 0.9"),
        (lambda: gl.kl_divergence([0.5, 0.5], [1.0]), "shape"),
        (lambda: gl.kl_divergence(random_model(2), random_model(3)), "2 units"),
        (
            lambda: gl.kl_divergence(
                *(changed(random_model(2), labels=[*x]) for x in ("ab", "ba"))
            ),
            "labels",
        ),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def by_enumeration(p, q, inputs=None):
    return rel_entr(*(reference.distribution(model, 1, inputs)[0] for model in (p, q))).sum()


@pytest.mark.parametrize("feed_forward", [False, True])
def test_small_models_are_exact(feed_forward):
    p, q = (
        random_model(8, "spin", inputs=2),
        random_model(8, "binary", density=0.5, inputs=2, seed=1),
    )
    p, inputs = changed(p, couplings=None) if feed_forward else p, np.array([1.0, -1.0])
    result = pickle.loads(pickle.dumps(gl.kl_divergence(changed(p, offset=1e18), q, inputs=inputs)))
    assert (result, result.error) == (pytest.approx(by_enumeration(p, q, inputs), rel=1e-10), 0)
    assert gl.kl_divergence(p, p.with_units("binary"), inputs=inputs) < 1e-13


def test_models_stay_finite_where_probabilities_underflow():
    p, q = (gl.BoltzmannMachine(None, np.full(500, bias)) for bias in (1.0, -900.0))
    on = expit(1)
    each = on * (np.log(on) + 900) + (1 - on) * np.log(1 - on)
    assert gl.kl_divergence(p, q) == pytest.approx(500 * each, rel=1e-12)


@pytest.mark.parametrize("factor", [1.02, -1])
def test_an_estimate_is_within_its_error(factor, monkeypatch):
    p = random_model(12, scale=0.3)
    q = changed(p, couplings=factor * p.couplings)
    monkeypatch.setattr(divergence, "EXACT_SECONDS", 0)
    result, expected = gl.kl_divergence(p, q, seed=0), by_enumeration(p, q)
    assert 0 < result.error < expected / 50
    assert result == pytest.approx(expected, abs=4 * result.error)
