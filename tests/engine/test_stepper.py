"""A stepper draws the bits that `sample` draws, and an update equals packing the model afresh."""

import copy
import pickle
import threading

import numpy as np
import pytest
import scipy.sparse

import glauber as gl
from glauber.engine.driver import Driver
from glauber.engine.sampling import plan, stepper
from glauber.engine.sampling.ensemble import Ensemble
from glauber.engine.sampling.request import generator
from glauber.engine.sampling.starts import random_states
from glauber.engine.sampling.target import Target
from tests.cases import (
    SIGNIFICANCE,
    assert_ctrl_c_is_prompt,
    changed,
    chi_square,
    random_model,
)


def model_for(kernel, units="spin", n=45):
    model = random_model(n, units, density=0.2)
    return (
        changed(model, couplings=model.couplings.toarray() + 0.1 - 0.1 * np.eye(n))
        if kernel.dense
        else model
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_it_ends_where_sample_does_however_the_sweeps_are_cut(kernel, threads):
    model = model_for(kernel)
    options = {"chains": 37, "beta": 0.7, "order": kernel.order, "clamp": {3: -1}, "seed": 5}
    chains = gl.Stepper(model, threads=threads, **options)
    for sweeps in 1, 0, 4, 2000:
        chains.advance(sweeps)
    np.testing.assert_array_equal(chains.states, gl.sample(model, 0, warmup=2005, **options).final)


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_an_update_equals_packing_the_new_model(kernel, units):
    model, random, clamp = model_for(kernel, units), np.random.default_rng(0), {7: 1}
    chains = gl.Stepper(model, 37, beta=0.7, order=kernel.order, clamp=clamp, seed=1)
    start = random_states(model, 37, seeded := generator(1))
    twin = Ensemble(
        Target.checked(model, 0.7, None, clamp, 37), start, kernel.order, seeded, Driver(1)
    )
    # The scales lead through narrow and wide integers, and past the range of both.
    for scale, rows in (1, 1), (1.01, 1), (0.01, 37), (1e7, 37), (1e30, 1), (0, 1), (2, 37):
        factors = random.normal(size=45) * (random.random(45) < 0.9)
        couplings = scale * model.couplings * np.outer(factors, factors)
        biases = random.normal(size=(rows, 45))
        chains.update(couplings, biases)
        new = changed(model, couplings=couplings)
        pins = {"clamped": twin.target.clamped, "clamped_values": twin.target.clamped_values}
        twin.retarget(Target(new, 0.7, biases, np.zeros(rows), **pins))
        chains.advance(3), twin.advance(3)
        np.testing.assert_array_equal(chains.states, twin.states())


def test_a_dense_model_of_zeros_takes_any_couplings_and_then_samples_them():
    goal = random_model(6)
    chains = gl.Stepper(gl.BoltzmannMachine(np.zeros((6, 6)), units="spin"), 20_000, seed=0)
    chains.update(goal.couplings)
    chains.update(biases=goal.biases)
    chains.advance(200)
    indices = (chains.states > 0) @ (1 << np.arange(6))
    assert chi_square(indices, gl.exact(goal).probabilities) > SIGNIFICANCE


def test_every_form_of_the_same_couplings_gives_the_same_chains():
    model = random_model(30, density=0.2)
    new = model.couplings * -2
    rounded = new.toarray() * (1 + 1e-15 * np.tri(30))
    forms = [new, new.data, new.tocoo(), new.toarray(), new.toarray().tolist(), rounded]
    forms += [np.asfortranarray(new.toarray()), scipy.sparse.csr_matrix(new)]
    ends = []
    for form in [*forms, None]:
        chains = gl.Stepper(model, seed=0)
        chains.update(form)
        chains.advance(5)
        ends.append(chains.states)
    assert [np.array_equal(end, ends[0]) for end in ends] == [True] * len(forms) + [False]


def test_an_update_neither_plans_again_nor_keeps_the_callers_arrays(monkeypatch):
    model = random_model(20)
    chains, twin = gl.Stepper(model, seed=0), gl.Stepper(model, seed=0)
    monkeypatch.delattr(plan, "lay_out")
    couplings, biases = model.couplings.copy(), model.biases.copy()
    chains.update(couplings, biases)
    couplings[:], biases[:] = np.nan, np.nan
    chains.update()
    chains.advance(9), twin.advance(9)
    np.testing.assert_array_equal(chains.states, twin.states)


def test_assigned_states_are_a_new_start_but_for_clamped_units(kernel):
    model = model_for(kernel)
    start = np.random.default_rng(0).choice([-1, 1], (37, 45))
    options = {"order": kernel.order, "clamp": {3: -1}, "seed": 0}
    chains = gl.Stepper(model, 37, initial=np.ones(45), **options)
    chains.states = start
    chains.advance(2)
    run = gl.sample(model, 0, chains=37, warmup=2, initial=start, **options)
    np.testing.assert_array_equal(chains.states, run.final)


def spoilt(matrix, place, value):
    matrix = matrix.toarray() if scipy.sparse.issparse(matrix) else matrix.copy()
    matrix[place] = value
    return matrix


@pytest.mark.parametrize("density", [1, 0.3])
def test_a_bad_update_is_named_and_changes_nothing(density):
    model = random_model(70, density=density)
    chains, twin, good = gl.Stepper(model, seed=0), gl.Stepper(model, seed=0), model.couplings
    a, b = (int(ends[-1]) for ends in good.nonzero())
    mistakes = [
        (spoilt(good, (a, b), 9), None, "symmetric"),
        (spoilt(good, (69, 69), 1), None, "zero diagonal"),
        (spoilt(good, ([a, b], [b, a]), np.nan), None, r"couplings\[\d+, \d+\] is NaN"),
        (spoilt(good, ([a, b], [b, a]), np.inf), None, "infinite"),
        (good * 1e305, None, "overflow"),
        (np.zeros((3, 3)), None, "shape"),
        (2 * good, spoilt(model.biases, 4, np.nan), r"biases\[4\] is NaN"),
        (2 * good, spoilt(np.zeros((64, 70)), (5, 4), -np.inf), r"biases\[5, 4\] is infinite"),
        (2 * good, np.zeros((2, 70)), "each chain"),
    ]
    if density < 1:
        mistakes.append((1 - np.eye(70), None, "no such edge"))
        mistakes.append((scipy.sparse.csr_array(1 - np.eye(70)), None, "no such edge"))
    for couplings, biases, cause in mistakes:
        with pytest.raises(ValueError, match=cause):
            chains.update(couplings, biases)
    with pytest.raises(TypeError, match="real numbers"):
        chains.update(good * 1j)
    with pytest.raises(ValueError, match=r"states\[0\] is 0"):
        chains.states = np.zeros(70)
    with pytest.raises(ValueError, match="sweeps"):
        chains.advance(-1)
    chains.advance(3), twin.advance(3)
    np.testing.assert_array_equal(chains.states, twin.states)


def test_units_without_couplings_follow_their_biases():
    chains = gl.Stepper(gl.BoltzmannMachine(None, np.zeros(3)), 2)
    chains.update(np.zeros((3, 3)), [[50, -50, 50], [-50, -50, 50]])
    chains.advance()
    assert chains.states.tolist() == [[1, 0, 1], [0, 0, 1]]


def test_it_refuses_inputs_copies_and_a_second_thread(monkeypatch):
    with pytest.raises(ValueError, match="input_weights"):
        gl.Stepper(random_model(3, inputs=2))
    chains = gl.Stepper(random_model(3))
    for duplicate in copy.copy, pickle.dumps:
        with pytest.raises(TypeError, match="cannot be copied"):
            duplicate(chains)

    inside, done = threading.Event(), threading.Event()
    monkeypatch.setattr(stepper, "read_states", lambda *_: inside.set() or done.wait(60))
    (other := threading.Thread(target=lambda: chains.states)).start()
    inside.wait(60)
    for _ in range(2):  # a refused call must not free the lock
        with pytest.raises(RuntimeError, match="another thread"):
            chains.advance()
    done.set(), other.join()
    chains.advance()


def test_ctrl_c_is_prompt_and_leaves_it_usable():
    chains = gl.Stepper(random_model(50))
    chains.advance()
    assert_ctrl_c_is_prompt(lambda: chains.advance(10**12))
    chains.advance()


@pytest.mark.parametrize(
    "call",
    [gl.Stepper.advance, gl.Stepper.update, gl.Stepper.states.fget, gl.Stepper._address.fget],
)
def test_ctrl_c_just_as_the_lock_is_taken_leaves_it_free(call, monkeypatch):
    chains, twin = (gl.Stepper(random_model(5), seed=0) for _ in "12")
    take_seat = stepper.take_seat

    def interrupted(*given):
        take_seat(*given)
        raise KeyboardInterrupt

    monkeypatch.setattr(stepper, "take_seat", interrupted)
    with pytest.raises(KeyboardInterrupt):
        call(chains)
    monkeypatch.undo()
    np.testing.assert_array_equal(chains.states, twin.states)


def test_ctrl_c_leaves_no_half_of_an_update(monkeypatch):
    model, install = random_model(50), Ensemble.install
    chains, twin = gl.Stepper(model, 2, seed=0), gl.Stepper(model, 2, seed=0)

    def interrupted(*given):
        install(*given)
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(Ensemble, "install", interrupted)
    with pytest.raises(KeyboardInterrupt):
        chains.update(-model.couplings)
    twin.update(-model.couplings)
    chains.advance(3), twin.advance(3)
    np.testing.assert_array_equal(chains.states, twin.states)


def test_the_learner_trains_with_it(monkeypatch):
    calls, update = [], gl.Stepper.update
    monkeypatch.setattr(gl.Stepper, "update", lambda *given: calls.append(update(*given)))
    data = np.random.default_rng(0).random((300, 4)) < 0.4
    gl.BoltzmannLearner(method="monte-carlo", random_state=0).fit(data)
    assert len(calls) > 10
