import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glauber as gl

LABELS = ["[bold]a", r"$\b$", "c:smile:", "d"]
TRUTH = gl.BoltzmannMachine(np.diag([1.5, -1, 1], 1) + np.diag([1.5, -1, 1], -1), [-1, 0, 0.5, -1])


@pytest.fixture(autouse=True)
def rows(tmp_path):
    indices = np.random.default_rng(0).choice(16, 5000, p=gl.exact(TRUTH).probabilities)
    frame = pd.DataFrame(indices[:, None] >> np.arange(4) & 1, columns=LABELS)
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def test_the_report_matches_the_planted_model(glauber):
    status, out, err = glauber("fit", "data.csv", "--seed", 0, "--json")
    facts, truth = json.loads(out), gl.exact(TRUTH)
    rates = np.array([truth.means, 1 - truth.means])
    independent = -(rates * np.log(rates)).sum()
    assert (status, err, facts["labels"], facts["n_samples"]) == (0, "", LABELS, 5000)
    assert facts["entropy"] == pytest.approx(truth.entropy, abs=0.03)
    assert facts["independent_entropy"] == pytest.approx(independent, abs=0.03)
    held = facts["held_out"]
    assert held["n_samples"] == 1000
    assert held["log_likelihood"] == pytest.approx(-truth.entropy, abs=0.07)
    assert abs(held["gain"] - (independent - truth.entropy)) < 3 * held["gain_error"] < 0.06

    table = glauber("fit", "data.csv", "--seed", 0, "--threads", 1)[1]
    assert f"{held['gain']:+.4f}" in table
    assert f"{facts['entropy']:.4f}" in table


def test_the_saved_model_is_fitted_to_all_rows_and_can_be_sampled(glauber, rows):
    assert glauber("fit", "data.csv", "--seed", 0, "--l2", 0.1, "--out", "model.npz")[0] == 0
    model = gl.read_model("model.npz")
    assert list(model.labels) == LABELS
    expected = gl.BoltzmannLearner(l2=0.1, random_state=0).fit(rows).model_
    assert np.array_equal(model.couplings, expected.couplings)
    assert glauber("sample", "model.npz", "--draws", 10)[0] == 0


def test_labels_are_drawn_as_text(glauber):
    assert glauber("fit", "data.csv", "--seed", 0, "--plot", "fit.svg")[0] == 0
    assert all(label in Path("fit.svg").read_text() for label in LABELS)


def test_repeated_bins_do_not_shrink_the_error(glauber, rows):
    np.save("once.npy", rows[:400])
    np.save("slow.npy", rows[:400].to_numpy().repeat(20, axis=0))
    once, slow = (
        json.loads(glauber("fit", name, "--seed", 0, "--json")[1])["held_out"]["gain_error"]
        for name in ("once.npy", "slow.npy")
    )
    assert slow == pytest.approx(once, rel=0.2)


def test_spins_in_rows_with_gaps_and_hidden_units(glauber, rows):
    spins = 2.0 * rows.T - 1
    spins.iloc[1, :50] = np.nan
    spins.to_csv("cells.csv")
    status, out, err = glauber("fit", "cells.csv", "--seed", 0, "--hidden", 1, "--json")
    expected = {"labels": LABELS, "n_units": 4, "n_missing": 50, "units": "spin", "hidden": 1}
    assert status == 0
    assert json.loads(out).items() >= expected.items()
    assert "each of the 4 rows was taken as a unit" in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv", "missing.csv: No such file"),
        ("counts.csv", "column 'b' has the value '3'"),
        ("counts.csv --exclude b", "at least 10 samples"),
        ("data.csv --transpose", "5,000 units"),
        ("data.csv --no-header", "'[bold]a' on line 1"),
        ("data.csv --key x", "just one table"),
        ("data.csv --out ./data.csv", "would overwrite data.csv"),
        ("data.csv --out link.npz", "would overwrite data.csv"),
        ("data.csv --out a.png --plot a.png", "would overwrite a.png"),
        ("data.csv --out nowhere/model.npz", "no folder nowhere"),
        ("data.csv --out .", "folder"),
        ("data.csv --plot fit.txt", "image type"),
        ("data.csv --method guess", "method must be"),
        ("data.csv --l1 auto", "--l1 must be a number or ebic"),
        ("data.csv --l2 -1", "l2 must be"),
        ("data.csv --seed -1", "seed"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(glauber, arguments, cause):
    Path("counts.csv").write_text("a,b\n0,1\n1,3\n")
    Path("link.npz").symlink_to("data.csv")
    status, out, err = glauber("fit", *arguments.split())
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


def test_sampling_loads_none_of_the_libraries_for_fitting(python):
    python(
        "import sys, glauber.bindings.cli as cli\n"
        "assert 'pandas' not in sys.modules\n"  # later, xarray may bring it to the summary
        "cli.app(['sample', '--draws', '4', '--warmup', '0'], standalone_mode=False)\n"
        "loaded = {'h5py', 'python_calamine', 'sklearn'} & set(sys.modules)\n"
        "assert not loaded, loaded"
    )


@pytest.mark.parametrize(
    "name", ["ADHD.csv", "example15.npz", "example15_spatiotemporal.mat", "example50.npz"]
)
def test_public_data_fits_with_the_defaults(glauber, data, name):
    status, out, _ = glauber("fit", data / "binary" / name, "--seed", 0, "--json")
    held = json.loads(out)["held_out"]
    assert status == 0
    assert held["gain"] > 3 * held["gain_error"]
