"""The table of the unsupervised benchmarks."""

from ..tables import against, figure, table
from .cases import CASES

PACKAGES = ("numba", "numpy", "scikit-learn", "stepmix", "minisom")

_OURS = "Glauber", "Glauber (one thread)", "AVX2"


def row(case, result):
    seconds = result["seconds"]
    peer = min(set(seconds) - {*_OURS, "NumPy"}, key=seconds.get, default="NumPy")
    scale, ratio = 1e3 if "EM" in case.title else 1e6, seconds[peer] / seconds["Glauber"]
    return [
        case.title,
        figure(scale * seconds["Glauber"]),
        f"{figure(scale * seconds[peer])} {peer}",
        f"**{ratio:.1f}x**",
        against(case.target, ratio >= (case.target or 0), "x"),
        *(f"{seconds[peer] / seconds[who]:.1f}x" if who in seconds else "" for who in _OURS[1:]),
        figure(scale * seconds["NumPy"]) if peer != "NumPy" else "",
        " / ".join(map(figure, result.get("errors", ()))),
    ]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"] for each in benchmarks}
    rows = [row(case, results[name]) for name, case in CASES.items() if name in results]
    head = ["case", "Glauber", "fastest peer", "ratio", "target", "ratio on one thread"]
    head += ["ratio on AVX2", "NumPy", "quantisation error, Glauber / MiniSom"]
    parts = []
    for caption, is_em in ("Milliseconds a step of EM:", True), ("Microseconds a sample:", False):
        if own := [each for each in rows if ("EM" in each[0]) == is_em]:
            parts += [caption, table(head, *own)]
    return parts
