"""Each on one thread, with the contenders' energies compared in the same run."""

import os

import pytest

from ..processes import process_for, race
from ..sampling.contenders import PEERS
from . import sweepers
from .annealers import time_to_goal
from .cases import CLUSTERS, GOALS, PACKED, TEMPERED

PEAPODS = ["peapods (Metropolis)", "peapods (Gibbs)"]


def compare(benchmark, prepare, name, peers, slack):
    best = race(benchmark, prepare, name, ["Glauber", *peers])
    benchmark.extra_info["seconds"] = {who: seconds for who, (seconds, _) in best.items()}
    for _, energy in best.values():
        assert energy == pytest.approx(best["Glauber"][1], rel=slack)


@pytest.mark.parametrize("name", PACKED)
def test_packed(benchmark, name):
    # A peer has a chain or two, and one draw of the ferromagnet's energy varies by 3%.
    slack = 0.03 if PACKED[name].disorder else 0.12
    compare(benchmark, sweepers.packed, name, [*PEERS, *PEAPODS], slack)


@pytest.mark.parametrize("name", TEMPERED)
def test_tempered(benchmark, name):
    compare(benchmark, sweepers.tempered, name, PEAPODS, 0.01)


def test_clustered(benchmark):
    peers = ["peapods (Swendsen-Wang)", "peapods (Wolff)"]
    compare(benchmark, sweepers.clustered, CLUSTERS.title, peers, 0.005)


@pytest.mark.parametrize("name", GOALS)
def test_annealing(benchmark, monkeypatch, name):
    if "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")

    def each():
        for contender in "Glauber", "dwave-samplers", "OpenJij":
            with process_for(contender, monkeypatch) as process:
                results[contender] = process.apply(time_to_goal, (name, contender))

    benchmark.extra_info.update(case=name, annealing=(results := {}))
    benchmark.pedantic(each, rounds=1)
