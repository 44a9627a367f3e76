"""The table of the learning benchmarks."""

from ..tables import against, figure, table
from .cases import CASES, EPOCHS

PACKAGES = ("numba", "numpy", "scipy", "scikit-learn", "padasip")
PEERS = {"scikit-learn", "scikit-learn (one BLAS thread)", "padasip"}


def unit_of(case):
    if case.job in ("lbfgs", "network"):
        return "ms", 1e3
    if "stream" in case.job:
        return "µs", 1e6 / case.count
    return "ns", 1e9 / (case.count * (1 if case.job == "basis" else EPOCHS))


def row(case, seconds):
    unit, factor = unit_of(case)
    peer = min(PEERS & seconds.keys(), key=seconds.get)
    ratio, share = seconds[peer] / seconds["Glauber"], seconds.get("memory", 0) / seconds["Glauber"]
    return [
        case.title,
        f"{case.count:,} x {case.width:,}",
        f"{figure(factor * seconds['Glauber'])} {unit}",
        f"{figure(factor * seconds[peer])} {peer}",
        f"**{ratio:.1f}x**",
        against(case.target, ratio >= (case.target or 0) or share >= 0.85, "x"),
        f"{share:.0%}" if share else "",
        *(figure(factor * seconds[who]) if who in seconds else "" for who in ("padasip", "NumPy")),
        f"{seconds[peer] / seconds['AVX2']:.1f}x" if "AVX2" in seconds else "",
    ]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"]["seconds"] for each in benchmarks}
    head = ["case", "samples x inputs", "Glauber", "fastest peer", "ratio", "target"]
    head += ["of memory speed", "padasip", "NumPy", "ratio on AVX2"]
    rows = (row(case, results[name]) for name, case in CASES.items() if name in results)
    units = "Nanoseconds a sample and epoch, milliseconds a fit, or microseconds a call:"
    return [units, table(head, *rows)]
