"""The table of the neighbour benchmarks."""

from ..tables import against, figure, table
from .cases import CASES
from .contenders import PEERS

PACKAGES = ("numba", "numpy", "scipy", "faiss-cpu", "scikit-learn", "scikit-learn-intelex")


def row(case, results):
    times = {who: 1e3 * info["seconds"] for who, info in results.items()}
    peer = min(PEERS.keys() & times, key=times.get)
    ratio, avx2 = times[peer] / times["Glauber"], ""
    if "AVX2" in times:
        narrow = times[peer] / times["AVX2"]
        avx2 = f"{narrow:.1f}x" + " (missed)" * (narrow < (case.avx2_target or 0))
    return [
        case.title,
        f"{case.count:,} x {case.width:,}",
        f"{case.queries:,}",
        figure(times["Glauber"]),
        f"{figure(times[peer])} {peer}" + " (wrong answers)" * results[peer]["wrong"],
        f"**{ratio:.2f}x**",
        against(case.target, ratio >= (case.target or 0), "x"),
        figure(times.get("scikit-learn")),
        figure(times["NumPy"]),
        avx2,
    ]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"]["results"] for each in benchmarks}
    head = ["case", "points", "queries", "Glauber", "fastest peer", "ratio", "target"]
    head += ["scikit-learn", "NumPy", "ratio on AVX2"]
    rows = (row(case, results[name]) for name, case in CASES.items() if name in results)
    return ["Milliseconds for the whole call, on all cores:", table(head, *rows)]
