import json
import signal
import subprocess
import sys

import pytest

import glauber as gl
from glauber.engine.sampling import warmup


@pytest.fixture(autouse=True)
def ring(tmp_path):
    (tmp_path / "[bold]ring.txt").write_text("0 1 -1\n1 2 -1\n2 0 -1\n0 0 0.5\n")


def test_the_built_in_lattice_has_its_exact_energy(glauber):
    status, out, _ = glauber("sample", "--seed", 0, "--json")
    energy = json.loads(out)["summary"]["energy"]
    assert status == 0
    assert abs(energy["mean"] - 1024 * -0.7044990717696555) < 4 * energy["mcse"]


def test_temper_reports_its_ladder(glauber, tmp_path):
    command = "sample", "[bold]ring.txt", "--units=spin", "--temper", "--moves=cluster", "--seed=0"
    model = gl.read_model("[bold]ring.txt", units="spin")
    ladder = gl.temper(model, moves="cluster", seed=0).ladder
    facts = json.loads(glauber(*command, "--json")[1])["ladder"]
    assert facts["betas"] == ladder.betas.tolist()
    assert facts["binder"]["error"] == ladder.binder.error.tolist()
    assert f"{ladder.round_trips:,} round trips" in glauber(*command, "--plot=ladder.png")[1]
    assert (tmp_path / "ladder.png").stat().st_size > 10_000


def test_options_reach_the_sampler(glauber):
    options = {
        "draws": 50,
        "chains": 3,
        "beta": 0.5,
        "warmup": 7,
        "thin": 2,
        "order": "random",
        "seed": 9,
    }
    flags = [f"--{name}={value}" for name, value in options.items()]
    _, out, _ = glauber("sample", "[bold]ring.txt", "--units", "spin", "--json", *flags)
    run = gl.sample(gl.read_model("[bold]ring.txt", units="spin"), **options)
    assert json.loads(out).items() >= (options | {"summary": run.summary()}).items()

    _, table, _ = glauber("sample", "[bold]ring.txt", "--units", "spin", *flags)
    assert table.startswith("[bold]ring.txt: 3 spin units")
    assert f"{run.energy.mean():.6g}" in table


def test_statistics_without_a_value_are_null(glauber):
    _, out, _ = glauber("sample", "--draws", 1, "--json")
    assert json.loads(out)["summary"]["energy"]["r_hat"] is None


def test_plot(glauber, tmp_path):
    assert glauber("sample", "--draws", 20, "--plot", "run.png")[0] == 0
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.txt"], "missing.txt: No such file"),
        (["."], "directory"),
        (["[bold]ring.txt"], "--units"),
        (["--units", "ising"], "units must be"),
        (["--beta", "-1"], "beta"),
        (["--beta", "hot"], "--beta"),
        (["--warmup", "soon"], "warmup"),
        (["--chains", "0"], "chains"),
        (["--draws", 10**13], "GB"),
        (["--plot", "run.txt"], "image type"),
        (["--plot", "nowhere/run.png"], "no folder nowhere"),
        (["--out", "s3://bucket/run.zarr"], "mounted file system"),
        (["--temperature", "1"], "--temperature"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(glauber, arguments, cause):
    status, out, err = glauber("sample", *arguments)
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


def test_chains_that_never_agree_give_no_summary_but_still_a_plot(glauber, tmp_path, monkeypatch):
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0)
    gl.lattice((4, 4), field=0.01).save("cold.npz")
    status, out, err = glauber("sample", "cold.npz", "--beta", 5, "--plot", "run.svg")
    assert (status, out, len(err.splitlines())) == (1, "", 1)
    assert "still disagree" in err
    assert (tmp_path / "run.svg").exists()


def test_ctrl_c_leaves_no_traceback():
    code = (
        "import signal, glauber as gl, glauber.bindings.cli as cli\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "gl.sample(gl.lattice((32, 32)), 1, warmup=0)\n"
        "signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))\n"
        "signal.alarm(1)\n"
        "cli.main()"
    )
    command = [sys.executable, "-c", code, "sample", "--warmup", str(10**10)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 128 + signal.SIGINT
    assert "Traceback" not in result.stderr


def test_a_gset_graph(glauber, data):
    status, out, _ = glauber(
        "sample", data / "models" / "G1.txt", "--beta", 0.1, "--json", "--seed", 0
    )
    assert status == 0
    assert json.loads(out)["summary"]["energy"]["r_hat"] < 1.01


@pytest.mark.parametrize("flags", [[], ["--temper", "--warmup=9", "--chains=4"]])
def test_a_store_is_written_extended_and_guarded(glauber, flags):
    first = json.loads(glauber("sample", "--draws=5", "--out=run.zarr", "--json", *flags)[1])
    more = json.loads(glauber("sample", "--draws=12", "--out=run.zarr", "--json", *flags)[1])
    plain = json.loads(
        glauber("sample", "--draws=12", "--seed", first["seed"], "--json", *flags)[1]
    )
    assert more == plain | {"out": "run.zarr"}
    assert gl.open_run("run.zarr").states.shape[1:] == (12, 1024)
    for mistake, cause in ("--beta=0.2", "beta is 0.3 there"), ("--out=.", "is not a run"):
        status, out, err = glauber("sample", "--out=run.zarr", mistake, *flags)
        assert (status, out, len(err.splitlines()), cause in err) == (2, "", 1, True)
