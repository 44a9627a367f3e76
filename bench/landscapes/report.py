"""The tables of the benchmarks on hard landscapes."""

from statistics import geometric_mean

from ..tables import against, figure, table
from .cases import CLUSTERS, LEAST_RATIO, MEAN_RATIO, PACKED, SLACK, TEMPERED

PACKAGES = ("numba", "numpy", "dwave-samplers", "openjij", "peapods")


def sweep_row(case, seconds):
    peer = min(seconds.keys() - {"Glauber"}, key=seconds.get)
    ratio, (scale, unit) = seconds[peer] / seconds["Glauber"], (1e9, "ns an update")
    title = case.title
    if case is CLUSTERS:
        title, scale, unit = f"cluster moves, {title}", 1e3, "ms an effective sample"
    times = figure(scale * seconds["Glauber"]), f"{figure(scale * seconds[peer])} {peer}"
    met = ratio >= (case.target or 0)
    return title, unit, *times, f"**{figure(ratio)}x**", against(case.target, met, "x")


def annealing_rows(results):
    ratios = []
    for name, found in results.items():
        seconds, sweeps, call = found.pop("Glauber")
        peer = min(found, key=found.get)
        ratios.append(found[peer][0] / seconds)
        yield (
            name,
            f"within {SLACK[name]:.1%}" if name in SLACK else "best known",
            f"{figure(1e3 * seconds)} ({sweeps:,})",
            f"{figure(1e3 * found[peer][0])} ({found[peer][1]:,}) {peer}",
            f"**{figure(ratios[-1])}x**",
            against(LEAST_RATIO, ratios[-1] >= LEAST_RATIO, "x"),
            f"{figure(1e3 * call)} against {figure(1e3 * min(each[2] for each in found.values()))}",
        )
    mean = geometric_mean(ratios)
    target = against(MEAN_RATIO, mean >= MEAN_RATIO, "x")
    yield "geometric mean", "", "", "", f"**{figure(mean)}x**", target, ""


def sections(benchmarks):
    cases = PACKED | TEMPERED | {CLUSTERS.title: CLUSTERS}
    infos = [each["extra_info"] for each in benchmarks]
    rows = [sweep_row(cases[info["case"]], info["seconds"]) for info in infos if "seconds" in info]
    parts = [table(["case", "unit", "Glauber", "fastest peer", "ratio", "target"], *rows)]
    if annealing := {info["case"]: info["annealing"] for info in infos if "annealing" in info}:
        head = ["file", "goal", "Glauber", "faster peer", "ratio", "target", "as one whole call"]
        parts.append("Milliseconds to reach the goal with 99% confidence (and the sweeps a read):")
        parts.append(table(head, *annealing_rows(annealing)))
    return parts
