"""The table of the fitting benchmarks."""

from ..tables import against, figure, table
from .cases import CASES

PACKAGES = ("numba", "numpy", "scipy", "scikit-learn")


def row(case, seconds):
    ours, peers = seconds["Glauber"], seconds.keys() - {"Glauber", "AVX2"}
    cells = [
        case.title,
        f"**{figure(ours)}**",
        against(case.seconds, ours <= (case.seconds or 0), " s"),
    ]
    if peer := min(peers, key=seconds.get, default=None):
        ratio = seconds[peer] / ours
        cells += [f"{figure(seconds[peer])} {peer}", f"**{ratio:.1f}x**"]
        cells += [against(case.ratio, ratio >= case.ratio, "x")]
    return [*cells, *[""] * (6 - len(cells)), figure(seconds.get("AVX2"))]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"]["seconds"] for each in benchmarks}
    head = ["case", "Glauber", "target", "fastest peer", "ratio", "target", "Glauber on AVX2"]
    rows = (row(case, results[name]) for name, case in CASES.items() if name in results)
    return ["Seconds a fit:", table(head, *rows)]
