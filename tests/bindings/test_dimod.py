import inspect
import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

import glauber as gl
from tests.cases import SIGNIFICANCE, chi_square
from tests.reference import boltzmann


@dimod.testing.load_sampler_bqm_tests(gl.DimodSampler)
class TestDimodsSuite(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(sampler := gl.DimodSampler())
        arguments = inspect.signature(sampler.sample).parameters.keys() - {"bqm", "unknown"}
        assert sampler.parameters.keys() == arguments


def labelled(vartype):
    labels = ["z", ("a", 1), 7, frozenset("b"), 0, "y", 2.5, 3]
    bqm = dimod.generators.gnp_random_bqm(labels, 0.8, vartype, random_state=1)
    bqm.add_quadratic_from((u, v, -0.6) for u, v in list(bqm.quadratic)[::2])
    bqm.add_linear_from((label, -0.7) for label in labels[::2])
    return bqm


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"beta_range": (0.1, 30), "num_sweeps": 100, "num_sweeps_per_beta": 5},
        {"beta_range": [0, 30], "beta_schedule_type": "linear", "randomize_order": True},
        {"beta_schedule": [1, 3, 9, 30], "beta_schedule_type": "custom", "num_sweeps_per_beta": 9},
    ],
)
def test_it_finds_what_the_exact_solver_does(vartype, options):
    bqm = labelled(vartype)
    samples = gl.DimodSampler().sample(bqm, num_reads=40, seed=0, **options)
    assert (len(samples), samples.vartype) == (40, bqm.vartype)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    assert samples.first.energy == pytest.approx(dimod.ExactSolver().sample(bqm).first.energy)
    again = gl.DimodSampler().sample(bqm, num_reads=40, seed=0, **options)
    np.testing.assert_array_equal(again.record, samples.record)


def test_at_one_temperature_it_samples_a_ring_exactly():
    ring = {(a, (a + 1) % 8): -1 for a in range(8)}
    options = {"num_reads": 20_000, "num_sweeps": 50, "beta_range": (0.5, 0.5), "seed": 0}
    states = gl.DimodSampler().sample_ising({}, ring, **options).record.sample
    expected = boltzmann.distribution(gl.lattice(8), 0.5)[0]
    assert chi_square(boltzmann.state_index(states), expected) > SIGNIFICANCE


def test_initial_states_are_matched_by_label():
    bqm = labelled("BINARY")
    start = {label: k % 3 // 2 for k, label in enumerate(reversed(list(bqm.variables)))}
    options = {"initial_states": start, "initial_states_generator": "tile", "num_reads": 3}
    samples = gl.DimodSampler().sample(bqm, num_sweeps=0, **options)
    assert [dict(sample) for sample in samples.samples()] == [start] * 3
    dimod.testing.assert_sampleset_energies(samples, bqm)


def test_an_interrupt_returns_the_reads_so_far():
    answers = iter([False, True])
    options = {"num_reads": 999, "num_sweeps": 5, "interrupt_function": answers.__next__}
    assert len(gl.DimodSampler().sample(labelled("SPIN"), **options)) == 128


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beta_range": (0, 1)}, "above 0 for a geometric"),
        ({"beta_range": (1, 2, 3)}, "two betas"),
        ({"beta_schedule": [1]}, "together with"),
        ({"beta_schedule": [1], "beta_schedule_type": "custom", "num_sweeps": 2}, "num_sweeps"),
        ({"num_sweeps_per_beta": 7}, "num_sweeps must be"),
        ({"num_reads": 0}, "num_reads"),
        ({"initial_states": {"z": 1}}, "mismatch"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gl.DimodSampler().sample(labelled("SPIN"), **options)


def test_nan_is_an_error_and_another_samplers_keyword_a_warning():
    with pytest.raises(ValueError, match="quadratic biases must be finite"):
        gl.DimodSampler().sample_ising({}, {(0, 1): np.nan})
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="chain_strength"):
        gl.DimodSampler().sample_qubo({(0, 1): 1}, chain_strength=2)


def test_loose_arguments_that_the_peer_accepts():
    options = {"beta_schedule_type": "custom", "beta_schedule": [1, 2, np.inf, np.inf]}
    options |= {"randomize_order": None, "interrupt_function": False, "num_reads": 9}
    samples = gl.DimodSampler().sample_ising({"a": 1, "b": -0.01}, {}, **options)
    assert samples.record.energy.tolist() == [-1.01] * 9
