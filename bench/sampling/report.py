"""The tables and the chart of the sampling benchmarks."""

from collections import defaultdict

from matplotlib import rc_context
from matplotlib.figure import Figure

from ..tables import DOCS, against, figure, table
from .cases import CASES, TWO_THREADS_TARGET
from .contenders import PEERS

PACKAGES = ("numba", "numpy", "dwave-samplers", "openjij")


def update_rows(times):
    for name, case in CASES.items():
        ours, theirs = times[name], times[case.rivals or name]
        peer = min(PEERS.keys() & theirs, key=theirs.get)
        ratio = theirs[peer] / ours["Glauber"]
        cells = [
            case.title,
            figure(ours["Glauber"]),
            f"{figure(theirs[peer])} {peer}",
            f"**{ratio:.1f}x**",
        ]
        cells += [
            against(case.target, ratio >= (case.target or 0), "x"),
            figure(ours.get("NumPy")),
            figure(ours.get("AVX2")),
        ]
        yield ratio, cells


def thread_rows(times):
    for name, case in CASES.items():
        if case.two_threads:
            ratio = times[name]["Glauber"] / times[name]["two threads"]
            yield (
                case.title,
                f"**{ratio:.2f}x**",
                against(TWO_THREADS_TARGET, ratio >= TWO_THREADS_TARGET, "x"),
            )


def latency_rows(benchmarks):
    for result in benchmarks:
        if "title" in (info := result["extra_info"]):
            seconds, target = result["stats"]["median"], info.get("target")
            yield info["title"], f"{seconds:.2g} s", against(target, seconds < (target or 0), " s")


def draw_chart(ratios):
    chart = Figure(figsize=(8, 4), layout="constrained")
    axes = chart.subplots()
    bars = axes.barh([case.title for case in CASES.values()], ratios, color="#2a6f97")
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("updates a second, as a multiple of the faster peer's (one thread each)")
    with rc_context({"svg.hashsalt": "glauber", "svg.fonttype": "none"}):
        chart.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


def sections(benchmarks):
    times = defaultdict(dict)
    for info in (result["extra_info"] for result in benchmarks):
        if "case" in info:
            times[info["case"]][info["contender"]] = info["ns"]
    ratios, rows = zip(*update_rows(times), strict=True)
    draw_chart(ratios)
    return [
        "Nanoseconds per single-neuron update, on one thread:",
        table(
            ["case", "Glauber", "faster peer", "ratio", "target", "NumPy", "Glauber on AVX2"], *rows
        ),
        "![The ratios as a bar chart](performance.svg)",
        table(["two threads against one", "ratio", "target"], *thread_rows(times)),
        table(["wait", "median", "target"], *latency_rows(benchmarks)),
    ]
