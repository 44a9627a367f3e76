import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.stats import entropy

import glauber as gl
from glauber.engine.fitting import assessment

N = 5
STATES = np.arange(2**N)[:, None] >> np.arange(N) & 1


def planted(samples):
    random = np.random.default_rng(0)
    upper = np.triu(random.normal(size=(N, N)), 1)
    truth = gl.exact(gl.BoltzmannMachine(upper + upper.T, random.normal(size=N)))
    return STATES[random.choice(2**N, samples, p=truth.probabilities)]


@pytest.fixture(params=["enumerated", "sampled"])
def tolerance(request, monkeypatch):
    if request.param == "enumerated":
        return 1e-9
    monkeypatch.setattr(assessment, "_MOST_ENUMERATED", 0)
    return 0.008


@pytest.mark.parametrize(("off", "hidden"), [(0, 0), (-1, 0), (-1, 2)])
def test_both_sides_match_plain_sums(tolerance, off, hidden):
    on = planted(500)
    V = np.where(on, 1, off)
    learner = gl.BoltzmannLearner(hidden=hidden, random_state=0).fit(V)
    result = learner.assess(V)
    p = np.exp(learner.score_samples(np.where(STATES, 1, off)))
    for side, rows, weights, error in [
        (0, on, np.ones(500) / 500, 1e-9),
        (1, STATES, p, tolerance),
    ]:
        covariance = np.cov(rows.T, aweights=weights)
        spread = np.sqrt(covariance.diagonal())
        assert_allclose(result.rates[side], weights @ rows, atol=error)
        assert_allclose(
            result.correlations[side], covariance / spread / spread[:, None], atol=error
        )
        counts = np.bincount(rows.sum(axis=1), weights, N + 1)
        assert_allclose(result.counts[side], counts, atol=error)
    assert abs(result.entropy - entropy(p)) < 1e-9 + 4 * result.entropy_error < 1e-8 + 2 * tolerance
    independent = np.where(STATES, on.mean(axis=0), 1 - on.mean(axis=0)).prod(axis=1)
    assert_allclose(result.independent_counts, np.bincount(STATES.sum(axis=1), independent))


def test_missing_values_are_left_out_on_both_sides(tolerance):
    complete = planted(20_000)
    V = complete.astype(float)
    V[np.arange(len(V)), np.arange(len(V)) * N // len(V)] = np.nan  # no row is whole
    result = gl.BoltzmannLearner(random_state=0).fit(complete).assess(V)
    assert_allclose(result.rates.data, np.nanmean(V, axis=0))
    assert_allclose(result.correlations.data, pd.DataFrame(V).corr(), atol=1e-9)
    assert_allclose(*result.counts, atol=0.01)
    assert result.counts.model[N] == 0


def test_data_that_the_learner_cannot_score_is_refused():
    V = planted(200)
    with pytest.raises(ValueError, match="features"):
        gl.BoltzmannLearner(random_state=0).fit(V).assess(V[:, 1:])
    with pytest.raises(ValueError, match="has inputs"):
        gl.BoltzmannLearner(random_state=0).fit(V[:, 1:], inputs=V[:, :1]).assess(V[:, 1:])


def test_a_silent_unit_has_no_correlation_and_can_be_drawn():
    V = planted(200) * [0, 1, 1, 1, 1]
    result = gl.BoltzmannLearner(random_state=0).fit(V).assess(V)
    assert np.isnan(result.correlations.data[0]).all()
    figure = result.plot()
    assert_allclose(figure.axes[0].images[0].get_array(), result.model.couplings)
    pyplot.close(figure)
