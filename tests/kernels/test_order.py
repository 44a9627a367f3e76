import numpy as np
import pytest
import scipy.stats

from glauber.kernels.learning.order import SPARE, arrange


def arranged(samples, seed, epochs, positions=None):
    positions = positions or (0, samples)
    size = (epochs[1] - epochs[0]) * (positions[1] - positions[0])
    order = np.full(size + SPARE, -1)
    arrange(order, samples, seed, epochs, positions)
    assert not order[size:].any()
    return order[:size].reshape(epochs[1] - epochs[0], -1)


@pytest.mark.parametrize("samples", [1, 2, 3, 5, 16, 17, 1000, 65_537])
def test_every_epoch_is_a_permutation_however_it_is_cut(samples):
    whole = arranged(samples, 2**62 + 5, (0, 3))
    assert (np.sort(whole) == np.arange(samples)).all()
    assert (
        arranged(samples, 2**62 + 5, (2, 3), (samples // 3, samples)) == whole[2, samples // 3 :]
    ).all()
    assert (arranged(samples, -1, (0, 2)) == np.arange(samples)).all()


def test_the_most_samples():
    last = arranged(2**31, 1, (0, 1), (2**31 - 1000, 2**31))[0]
    assert len(set(last)) == 1000
    assert scipy.stats.kstest(last / 2**31, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("samples", [7, 100])
def test_each_sample_is_as_likely_in_each_place_and_after_each_other(samples):
    orders = arranged(samples, 3, (0, 2000))
    for keys in orders * samples + np.arange(samples), orders[:, :-1] * samples + orders[:, 1:]:
        counts = np.unique(keys, return_counts=True)[1]
        assert len(counts) >= samples * (samples - 1)
        assert counts.var() < 1.5 * counts.mean()
