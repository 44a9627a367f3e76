"""`glauber fit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glauber as gl

from ..engine.text import printable
from .options import READING, AsJson, Exclude, Header, Key, Seed, Threads
from .output import check_path, check_plot_path, notify, print_json, print_table, save_figure


def fit(
    data: Annotated[
        Path,
        typer.Argument(
            help="Samples coded 0/1, -1/+1 or true/false: CSV, TSV, .xlsx, .npy, .npz or .mat."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="Save the model to this file, for glauber sample.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw data against model to this file (.png, .svg, .pdf).")
    ] = None,
    method: Annotated[
        str, typer.Option(help="auto, exact, pseudolikelihood or monte-carlo.")
    ] = "auto",
    hidden: Annotated[int, typer.Option(min=0, help="Hidden units.")] = 0,
    l1: Annotated[str, typer.Option(help="The L1 penalty, or ebic to choose it.")] = "0",
    l2: Annotated[str, typer.Option(help="The L2 penalty, or auto.")] = "auto",
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
    transpose: Annotated[
        bool | None,
        typer.Option(
            help="Whether each row is a unit, as in a cells-by-bins file.", rich_help_panel=READING
        ),
    ] = None,
    header: Header = None,
    key: Key = None,
    exclude: Exclude = None,
) -> None:
    """Fit a Boltzmann machine to binary data and report how well it fits."""
    from ..engine import checks
    from ..engine.files.binary import read_binary

    if out is not None:
        check_path("--out", out, data)
    if plot is not None:
        check_plot_path(plot, data, out)
    penalties = {"l1": _penalty("--l1", l1, "ebic"), "l2": _penalty("--l2", l2, "auto")}
    seed = checks.seed(seed)
    table = read_binary(data, key=key, header=header, transpose=transpose, exclude=exclude or ())
    for notice in table.notices:
        notify(f"{data}: {notice}")

    import pandas as pd

    from .held_out import LEAST_ROWS, held_out_scores

    rows = pd.DataFrame(table.states, columns=table.labels, copy=False)
    if len(rows) < LEAST_ROWS:
        raise ValueError(f"{data}: a fit needs at least {LEAST_ROWS} samples, not {len(rows)}")
    learner = gl.BoltzmannLearner(
        method=method, hidden=hidden, random_state=seed, n_jobs=threads, **penalties
    ).fit(rows)
    if out is not None:
        learner.model_.save(out)  # now, so that a failure in the checks does not lose it
    assessment = learner.assess(rows)
    facts: dict[str, Any] = {
        "data": str(data),
        "n_samples": len(rows),
        "n_units": rows.shape[1],
        "n_missing": int(rows.isna().to_numpy().sum()),
        "labels": table.labels,
        "units": learner.model_.units,
        "hidden": hidden,
        "method": learner.method_,
        "l1": float(learner.l1_),
        "seed": seed,
        "held_out": held_out_scores(learner, rows, seed, assessment.log_z.error),
        "entropy": assessment.entropy,
        "entropy_error": assessment.entropy_error,
        "independent_entropy": assessment.independent_entropy,
    }
    if (held := facts["held_out"])["gain"] < -3 * held["gain_error"]:
        notify("the model predicts held-out rows worse than independent units do")
    (print_json if as_json else _print_report)(facts)
    if plot is not None:
        from ..engine.plots import draw_assessment

        save_figure(draw_assessment, assessment, plot)


def _penalty(option: str, text: str, word: str) -> Any:
    try:
        return text if text == word else float(text)
    except ValueError:
        raise ValueError(f"{option} must be a number or {word}, not {text!r}") from None


def _print_report(facts: dict[str, Any]) -> None:
    held = facts["held_out"]
    missing = ", {n_missing:,} values missing" if facts["n_missing"] else ""
    hidden = ", {hidden:,} hidden units" if facts["hidden"] else ""
    l1 = ", L1 penalty {l1:.3g}" if facts["l1"] else ""
    template = (
        "{data}: {n_samples:,} samples of {n_units:,} {units} units" + missing + "\n"
        "method {method}" + hidden + l1 + ", {held_out[n_samples]:,} samples held out, seed {seed}"
    )
    print(template.format(**facts | {"data": printable(facts["data"])}))
    figures = {
        "held-out log-likelihood": (
            held["log_likelihood"],
            held["independent_log_likelihood"],
            held["gain_error"],
        ),
        "entropy": (facts["entropy"], facts["independent_entropy"], facts["entropy_error"]),
    }
    print_table(
        ("model", "independent", "difference", "error"),
        (
            (f"{name}, nats", f"{ours:.4f}", f"{base:.4f}", f"{ours - base:+.4f}", f"{error:.4f}")
            for name, (ours, base, error) in figures.items()
        ),
    )
