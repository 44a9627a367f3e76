"""A perceptron with N weights can learn about 2N random patterns."""

import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.stats import binom

import glauber as gl

LOADS = np.array([1, 1.5, 1.75, 2, 2.25, 2.5, 3])
TRIALS, EPOCHS = 120, 10_000


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    figure.set_size_inches(12, 5.5)
    figure.suptitle("The perceptrons' successes (points) on Cover's curve (lines)")
    sizes, budgets = figure.subplots(1, 2, sharey=True)
    small, large = epochs_needed(4, 0, seed), epochs_needed(20, 0, seed)
    robust = epochs_needed(20, 10, seed)

    draw_cover(sizes, 4, "C1")
    draw_cover(sizes, 20, "C0")
    draw_shares(sizes, small <= EPOCHS, "s", "C1", "N = 4")
    draw_shares(sizes, large <= EPOCHS, "o", "C0", "N = 20")
    sizes.set(
        title="The plain rule: a step forms at P = 2N", ylabel=f"share of {TRIALS} sets learnt"
    )
    draw_cover(budgets, 20, "C0")
    for most, style, colour in (EPOCHS, "o", "C0"), (300, "^:", "C2"), (30, "v:", "C3"):
        draw_shares(budgets, robust <= most, style, colour, f"within {most:,} epochs")
    budgets.set_title("The robust rule, N = 20: slow near capacity")
    for axes in sizes, budgets:
        axes.axvline(2, color="0.6", linestyle=":", zorder=0)
        axes.set_xlabel("patterns per weight, P / N")
        axes.legend()

    return {
        f"{rule}, N = {n}, P = {load * n:.0f}": (share, cover(load * n, n), "Cover")
        for rule, n, epochs in (("plain", 4, small), ("plain", 20, large), ("robust", 20, robust))
        for load, share in zip(LOADS, np.mean(epochs <= EPOCHS, axis=0), strict=True)
        if load in (1.5, 2, 2.5)
    }


def cover(patterns: float, n: int) -> float:
    """The chance that a plane through the origin separates them: 2^(1-P) sum_{k<N} C(P-1, k)."""
    return float(binom.cdf(n - 1, patterns - 1, 0.5))


def epochs_needed(n: int, margin: float, seed: int) -> NDArray[np.float64]:
    """For each trial and load, or infinity. A trial adds patterns to its set until it fails."""
    rule = gl.Perceptron(margin, eta0=1, max_iter=EPOCHS, shuffle=False, fit_intercept=False)
    patterns = np.random.default_rng([seed, n]).normal(size=(TRIALS, 3 * n, n))
    labels = np.arange(3 * n) % 2  # as good as random ones, since x is as likely as -x
    epochs = np.full((TRIALS, len(LOADS)), np.inf)
    with warnings.catch_warnings():  # failures are what is being counted
        warnings.filterwarnings("ignore", "the perceptron did not converge")
        for trial, X in enumerate(patterns):
            for k, count in enumerate((LOADS * n).astype(int)):
                if not rule.fit(X[:count], labels[:count]).converged_:
                    break
                epochs[trial, k] = rule.n_iter_
    return epochs


def draw_cover(axes: Axes, n: int, colour: str) -> None:
    loads, chances = np.transpose([(count / n, cover(count, n)) for count in range(n, 3 * n + 1)])
    axes.plot(loads, chances, color=colour, linewidth=1.3)


def draw_shares(axes: Axes, learnt: NDArray[np.bool], style: str, colour: str, label: str) -> None:
    shares, errors = learnt.mean(axis=0), learnt.std(axis=0) / np.sqrt(TRIALS)
    axes.errorbar(LOADS, shares, errors, fmt=style, color=colour, elinewidth=1, label=label)
