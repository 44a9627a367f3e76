"""Four ways to find a line between two clouds, and why gradient descent needs a surrogate loss."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.stats import norm

import glauber as gl

Array = NDArray[np.float64]

MEAN = np.array([0.8, 0.2])  # of one class; the other's is its opposite
COVARIANCE = np.array([[1.0, -0.4], [-0.4, 1.0]])
SOLVERS = {"analytic": "-", "random": "-", "grid": "--", "gradient": "--"}


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    y = np.resize([-1.0, 1.0], 80)
    X = y[:, None] * MEAN + np.random.default_rng(seed).multivariate_normal([0, 0], COVARIANCE, 80)
    figure.set_size_inches(13, 7)
    figure.suptitle("Four searches for a line")
    panels = figure.subplot_mosaic("pl;pr", width_ratios=(6, 5))
    plane, losses, risks = panels["p"], panels["l"], panels["r"]
    plane.plot(*X[y > 0].T, "o", color="0.3")
    plane.plot(*X[y < 0].T, "o", color="0.3", markerfacecolor="white")

    bayes, numbers, lines = true_error(np.linalg.solve(COVARIANCE, MEAN), 0), {}, {}
    for k, (solver, style) in enumerate(SOLVERS.items()):
        model = gl.LinearClassifier(solver, l2=0, random_state=seed).fit(X, y)
        w, b, error = model.coef_[0], model.intercept_[0], 1 - model.score(X, y)
        foot, label = -b * w / (w @ w), f"{solver}: {error:.1%}"
        plane.axline(foot, foot + w[::-1] * [-1, 1], color=f"C{k}", linestyle=style, label=label)
        lines[solver] = np.append(w, b)
        numbers[f"true error, {solver}"] = true_error(w, b), bayes, "Bayes error"
    plane.set(title="The lines, and their training errors", xlabel="$x_1$", ylabel="$x_2$")
    plane.set(xlim=(-3.5, 3.5), ylim=(-3.5, 3.5), aspect="equal")
    plane.legend(loc="upper right", frameon=True, framealpha=0.9)

    margins = np.linspace(-3, 3, 601)
    losses.plot(margins, margins < 0, "k", label="0-1 loss")
    losses.plot(margins, np.logaddexp(0, -margins), "C3", label=r"surrogate, $\log(1 + e^{-yz})$")
    losses.set(title="One sample's loss", xlabel="label x score, $yz$")
    losses.legend()

    turns = np.linspace(-90, 90, 721)  # of the last line, which gradient descent found
    turned = complex(*w) * np.exp(1j * np.radians(turns))
    scores = y[:, None] * (X @ [turned.real, turned.imag] + b)
    risks.plot(turns, np.mean(scores < 0, axis=0), "k", linewidth=1.3)
    risks.plot(turns, np.logaddexp(0, -scores).mean(axis=0), "C3")
    risks.set(title="Over all samples, only the surrogate has a slope", ylim=(0, 1))
    risks.set(xlabel="turn of the gradient's line, degrees", xticks=range(-90, 91, 45))

    # Each search is held to the least value of the loss that it minimises.
    signed = y[:, None] * np.column_stack([X, np.ones(len(X))])
    margin = {solver: signed @ line for solver, line in lines.items()}
    squared = np.linalg.lstsq(signed, np.ones(len(X)))[1][0] / len(X)
    smooth = minimize(mean_surrogate, np.zeros(3), args=(signed,)).fun
    fewest = fewest_errors(X, y)
    return {
        "squared loss, analytic": (
            np.mean((1 - margin["analytic"]) ** 2),
            squared,
            "least squares",
        ),
        "0-1 loss, random": (np.mean(margin["random"] < 0), fewest, "best of all lines"),
        "0-1 loss, grid": (np.mean(margin["grid"] < 0), fewest, "best of all lines"),
        "surrogate, gradient": (
            mean_surrogate(lines["gradient"], signed),
            smooth,
            "SciPy's minimum",
        ),
    } | numbers


def mean_surrogate(line: Array, signed: Array) -> float:
    return float(np.logaddexp(0, -signed @ line).mean())


def true_error(w: Array, b: float) -> float:
    """On new samples from the two Gaussians."""
    return float(norm.sf((w @ MEAN + [b, -b]) / np.sqrt(w @ COVARIANCE @ w)).mean())


def fewest_errors(X: Array, y: Array) -> float:
    """A best line can be moved until it touches two samples, so try every pair."""
    least = len(X)
    for point in X:
        dx, dy = (X - point).T
        sides = y * (np.outer(dx, dy) - np.outer(dy, dx))  # a row for each second sample
        wrong = np.minimum(np.sum(sides < 0, axis=1), np.sum(sides > 0, axis=1))
        least = min(least, wrong[sides.any(axis=1)].min())
    return least / len(X)
