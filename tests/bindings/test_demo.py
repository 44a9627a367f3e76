"""The command itself. test_demos.py checks what the experiments find."""

import ast
import json
import re
from pathlib import Path

import pytest

from glauber.bindings import demos

NAMES = ["sine", "gibbs", "ising", "likelihood", "boltzmann", "em", "hebb", "ocular-dominance"]
NAMES += ["som", "capacity", "search"]
SOURCES = sorted(Path(demos.__file__).parent.glob("[a-z]*.py"))


def test_without_a_name_it_lists_them(glauber, tmp_path):
    status, out, _ = glauber("demo")
    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[:11]] == NAMES
    assert list(json.loads(glauber("demo", "--json")[1])["demos"]) == NAMES
    assert sorted(path.stem.replace("_", "-") for path in SOURCES) == sorted(NAMES)
    assert not any(tmp_path.iterdir())


def test_the_list_loads_no_heavy_library(python):
    python(
        "import sys; from glauber.bindings.demo import demo; demo()\n"
        "assert not {'matplotlib', 'numba', 'sklearn'} & set(sys.modules)"
    )


def test_the_default_figure_overwrites_nothing(glauber, tmp_path):
    (tmp_path / "likelihood.png").write_text("mine")
    (tmp_path / "likelihood-2.png").symlink_to("elsewhere.png")
    status, out, err = glauber("demo", "likelihood")
    assert (status, err) == (0, "")
    assert re.search(r"class: log L at 0\.7 +-27\.6462 +-27\.6462 +formula", out)
    assert "figure: likelihood-3.png" in out
    assert (tmp_path / "likelihood.png").read_text() == "mine"
    assert not (tmp_path / "elsewhere.png").exists()
    assert (tmp_path / "likelihood-3.png").read_bytes().startswith(b"\x89PNG")


def test_the_seed_that_it_reports_repeats_the_run(glauber, tmp_path):
    def run(*options):
        return json.loads(glauber("demo", "search", "--json", "--plot=lines.svg", *options)[1])

    first = run()
    assert run("--seed", first["seed"]) == first
    assert run("--seed", first["seed"] + 1)["numbers"] != first["numbers"]
    assert [path.name for path in tmp_path.iterdir()] == [first["plot"]] == ["lines.svg"]
    assert "<svg" in (tmp_path / "lines.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cosine"], "no demo 'cosine'; name one of sine, gibbs"),
        (["__init__"], "no demo '__init__'"),
        (["--plot=a.png"], "needs the name of a demo"),
        (["em", "--plot=a.txt"], "image type"),
        (["em", "--plot=nowhere/a.png"], "no folder nowhere"),
        (["em", "--seed=-1"], "seed"),
    ],
)
def test_a_mistake_gets_one_line(glauber, tmp_path, arguments, cause):
    status, out, err = glauber("demo", *arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_a_demo_stands_alone_on_the_public_api(path):
    allowed = {"numpy", "scipy", "matplotlib", "itertools", "warnings"}
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= allowed | {"glauber"}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            assert node.module.split(".")[0] in allowed
        elif isinstance(node, ast.Attribute):
            assert not node.attr.startswith("_")


def test_the_gallery_shows_every_demo():
    page = (Path(__file__).parents[2] / "docs/gallery.md").read_text()
    assert re.findall(r"\]\(gallery/(.*)\.png\)", page) == NAMES
