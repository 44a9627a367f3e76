"""The screen never decides wrongly, and what it leaves is settled at the true rate."""

import numba
import numpy as np
import pytest
import scipy.stats
from scipy.special import expit

from glauber.engine.sampling import packing
from glauber.kernels.gibbs import sigmoid
from glauber.kernels.gibbs.arrays import Block, Network, Packed
from glauber.kernels.gibbs.decision import screen, settle
from glauber.kernels.lanes import LANES, load, splat, store
from glauber.kernels.streams import STREAM_WORDS, close_stream, draw_word, open_stream, step
from tests.cases import random_model


def new_stream():
    return np.random.PCG64(0).random_raw(STREAM_WORDS)


def test_streams_are_numpys_sfc64():
    @numba.njit
    def fill(stream, words):
        generators = open_stream(stream)
        for row in words:
            generators, bits = step(generators)
            store(row, 0, bits)
            row[8] = draw_word(stream)
        close_stream(stream, generators)

    stream, words = new_stream(), np.empty((200, 9), np.uint64)
    states = [*stream[:32].reshape(4, 8).T.copy(), stream[32:].copy()]
    fill(stream, words[:100])
    fill(stream, words[100:])
    for column, state in zip(words.T, states, strict=True):
        generator = np.random.SFC64()
        generator.state = generator.state | {"state": {"state": state}}
        np.testing.assert_array_equal(column, generator.random_raw(200))


@pytest.mark.parametrize("count", [1, LANES])
@pytest.mark.parametrize(
    ("chance_off", "bound"),
    [
        (sigmoid._by_table, 11),
        (sigmoid._by_polynomial, 18),
        (sigmoid.chance_off, sigmoid.SIGMOID_ERROR),
    ],
    ids=["table", "polynomial", "in-use"],
)
def test_the_sigmoid_keeps_its_bound_at_every_logit(chance_off, bound, count):
    @numba.njit
    def evaluate(logits, chances):
        for k in range(0, logits.size, count):
            store(chances, k, chance_off(load(logits, k, count)))

    logits, chances = np.arange(-32768, 32768), np.empty(65536, np.uint16)
    evaluate(logits.astype(np.int16), chances)
    edges = np.concatenate([[-np.inf], logits[1:], [np.inf]]) / sigmoid.LOGIT_SCALE
    for ends in (edges[:-1], edges[1:]):
        assert np.abs(chances - 65536 * expit(-ends)).max() <= bound


@pytest.mark.parametrize("logit", [-1e5, -25.3, -9.0, -8.9, -3.3, 0.0, 0.001, 2.0, 8.9, 25.3, 1e5])
def test_the_screen_is_sure_only_where_it_is_right(logit):
    uniforms = np.arange(65536, dtype=np.uint16)
    masks = np.empty((2, 65536 // LANES), np.uint32)
    packed = Packed(0, 0, 0, 0, 2, sigmoid.SIGMOID_ERROR, 0)
    _screen_all(np.int32(np.floor(4 * logit * sigmoid.LOGIT_SCALE)), uniforms, packed, masks)
    on, unsure = np.unpackbits(masks.view(np.uint8), axis=1, bitorder="little").astype(bool)
    threshold = 65536 * expit(-logit)
    assert (uniforms[on & ~unsure] >= threshold).all()
    assert (uniforms[~on & ~unsure] + 1.0 <= threshold).all()
    assert unsure[min(int(threshold), 65535)]
    assert unsure.sum() == 2 * sigmoid.SIGMOID_ERROR + 1


@numba.njit
def _screen_all(logit, uniforms, packed, masks):
    for k in range(masks.shape[1]):
        masks[0, k], masks[1, k] = screen(
            splat(logit, LANES), load(uniforms, k * LANES, LANES), packed
        )


@numba.njit
def _count_on(network, block, uniform, trials):
    count = 0
    for _ in range(trials):
        count += settle(network, block, 0, 0, uniform)
    return count


@pytest.mark.parametrize("rare_state", ["off", "on"])
def test_a_flip_of_one_in_1e11_happens_at_its_true_rate(rare_state):
    """It needs the most extreme of the 65536 uniforms, which the screen always passes on."""
    chance, trials, index = 1e-11, 100_000_000, np.zeros(1, np.uint32)
    logit = np.log((1 - chance) / chance) * (1 if rare_state == "off" else -1)
    rows = np.zeros(2, np.uint64), index[:0], np.zeros(0)
    network = Network(*rows, False, 0.0, np.ones(1), np.array([[logit]]), index, index)
    block = Block(index, 0, 0, new_stream(), 0, 1, 1.0, None)

    def rare_outcomes(uniform, trials):
        if rare_state == "on":
            return _count_on(network, block, np.uint16(65535 - uniform), trials)
        return trials - _count_on(network, block, np.uint16(uniform), trials)

    low, high = scipy.stats.poisson.interval(0.999, chance * 65536 * trials)
    assert 30 < low <= rare_outcomes(0, trials) <= high
    assert rare_outcomes(1, 1_000_000) == 0


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("scale", [0.01, 0.3, 300.0])
def test_fixed_point_never_changes_an_outcome(kernel, units, scale, monkeypatch):
    model = random_model(70, units, density=0.5, scale=scale, inputs=2)
    inputs = np.random.default_rng(0).normal(0, 3, (37, 2))

    def states():
        options = {"chains": 37, "warmup": 0, "inputs": inputs, "clamp": {5: 1}, "seed": 0}
        return kernel.sample(model, 150, **options).states

    usual = states()
    monkeypatch.setattr(packing, "INT32_ERROR", -1)  # int64
    np.testing.assert_array_equal(states(), usual)
    monkeypatch.setattr(packing, "SIGMOID_ERROR", 32768)  # every update in float64
    np.testing.assert_array_equal(states(), usual)
