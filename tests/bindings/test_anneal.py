import json

import pytest

import glauber as gl
from glauber.engine.annealing.annealer import Annealer


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "pentagon.txt").write_text("5 5\n1 2 1\n2 3 1\n3 4 1\n4 5 1\n5 1 3\n")
    (tmp_path / "small.qubo").write_text("p qubo 0 2 2 1\n0 0 2\n1 1 -3\n0 1 5\n")


def test_a_max_cut_file_gives_its_cut(glauber):
    status, out, _ = glauber("anneal", "pentagon.txt", "--seed", 1, "--reads", 9, "--json")
    facts = json.loads(out)
    assert (status, facts["best_energy"], facts["cut"], facts["hits"]) == (0, -5, 6, 9)
    assert gl.read_model("pentagon.txt").energy(facts["best_state"]) == -5
    assert (
        "lowest energy found: -5, in 64 of 64 reads\ncut: 6\n"
        in glauber("anneal", "pentagon.txt")[1]
    )
    assert "leave out --maximize" in glauber("anneal", "pentagon.txt", "--maximize")[2]


@pytest.mark.parametrize(
    ("flags", "energy", "state"), [([], -3, [0, 1]), (["--maximize"], 4, [1, 1])]
)
def test_a_qubo_either_way(glauber, flags, energy, state):
    facts = json.loads(glauber("anneal", "small.qubo", "--time-limit", 0.05, "--json", *flags)[1])
    assert (facts["best_energy"], facts["best_state"]) == (energy, state)
    assert "cut" not in facts


def test_ctrl_c_prints_the_best_so_far(glauber, monkeypatch):
    def interrupted(self, betas):
        raise KeyboardInterrupt

    monkeypatch.setattr(Annealer, "cool", interrupted)
    status, out, _ = glauber("anneal", "pentagon.txt", "--seed", 0, "--json")
    assert status == 130
    assert json.loads(out).items() >= {"interrupted": True, "best_energy": -5}.items()


@pytest.mark.parametrize(
    "mistake", ["--reads=0", "--time-limit=-1", "--time-limit=nan", "--units=x"]
)
def test_a_mistake_gets_one_line(glauber, mistake):
    status, out, error = glauber("anneal", "pentagon.txt", mistake)
    assert (status, out, error.count("\n")) == (2, "", 1)
