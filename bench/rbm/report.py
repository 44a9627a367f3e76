"""The tables of the RBM's benchmarks."""

from ..tables import against, figure, table
from .cases import CASES
from .contenders import FEW_HIDDEN, SEEDS

PACKAGES = ("numba", "numpy", "scipy", "scikit-learn")


def row(case, seconds):
    peer = min((who for who in seconds if "scikit-learn" in who), key=seconds.get)
    ratio = seconds[peer] / seconds["Glauber"]
    return [
        case.title,
        f"{case.hidden:,}",
        figure(1e3 * seconds["Glauber"]),
        f"{figure(1e3 * seconds[peer])} {peer}",
        f"**{ratio:.1f}x**",
        against(case.target, ratio >= (case.target or 0), "x"),
        *(
            f"{seconds[peer] / seconds[who]:.1f}x" if who in seconds else ""
            for who in ("Glauber (one thread)", "AVX2")
        ),
    ]


def likelihood_rows(case, likelihoods):
    for kind, values in likelihoods.items():
        hidden = FEW_HIDDEN if kind == "log-likelihood" else case.hidden
        yield [f"{kind}, batches of {case.batch}", str(hidden), *(f"{x:.1f}" for x in values)]


def sections(benchmarks):
    results = {each["extra_info"]["case"]: each["extra_info"] for each in benchmarks}
    ran = [(case, results[name]) for name, case in CASES.items() if name in results]
    head = ["case", "hidden units", "Glauber", "fastest peer", "ratio", "target"]
    head += ["ratio on one thread", "ratio on AVX2"]
    scores = (likelihood_rows(case, result.get("likelihoods", {})) for case, result in ran)
    return [
        "Milliseconds an epoch or a call:",
        table(head, *(row(case, result["seconds"]) for case, result in ran)),
        f"Nats for an unseen MNIST image, as means over {SEEDS} seeds:",
        table(
            ["score", "hidden units", "Glauber", "scikit-learn", "standard error of the gap"],
            *(line for lines in scores for line in lines),
        ),
    ]
