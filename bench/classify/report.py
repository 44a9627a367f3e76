"""The tables of the `glauber classify` benchmarks."""

from ..tables import against, figure, table
from .cases import CASES, MOST_BYTES, PHOTOGRAPH_SIZE, PHOTOGRAPHS

PACKAGES = ("numba", "numpy", "pillow", "scikit-learn")


def speed(case, seconds):
    ours, *peers = map(seconds.get, ["Glauber", "default", "one thread"])
    ratio = min(filter(None, peers)) / ours
    target = against(case.ratio, ratio >= (case.ratio or 0), "x")
    return [case.title, *map(figure, (ours, *peers)), f"**{ratio:.1f}x**", target]


def accuracy(case, errors):
    for kind, error in errors["Glauber"].items():
        most = case.errors and case.errors[kind]
        peer = f"{errors['one thread'][kind]:.3f}"
        yield [case.title, kind, f"{error:.3f}", peer, against(most, error <= (most or 1), "")]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"] for each in benchmarks}
    if ran := [(case, results[name]) for name, case in CASES.items() if name in results]:
        yield "Seconds for the whole command:"
        head = ["case", "Glauber", "scikit-learn", "with one BLAS thread", "ratio", "target"]
        yield table(head, *(speed(case, result["seconds"]) for case, result in ran))
        yield "Error at the largest training size:"
        rows = (row for case, result in ran for row in accuracy(case, result["errors"]))
        yield table(["case", "classifier", "Glauber", "scikit-learn", "target"], *rows)
    if memory := results.get("memory"):
        target = against(MOST_BYTES / 1e9, memory["peak"] < MOST_BYTES, " GB")
        yield (
            f"One split of {PHOTOGRAPHS:,} JPEGs of {' x '.join(map(str, PHOTOGRAPH_SIZE))} takes "
            f"{figure(memory['seconds'])} seconds, and **{memory['peak'] / 1e9:.2f} GB** at its "
            f"peak. The target is {target}."
        )
