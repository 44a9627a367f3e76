"""Hebbian rules turn their weights to the principal axes of the input."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

import glauber as gl

Array = NDArray[np.float64]

COVARIANCE = np.array([[1.0, -0.6], [-0.6, 0.6]])
SHIFT = np.array([1.5, 1.5])
RATE = 0.005


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    X = np.random.default_rng(seed).multivariate_normal([0, 0], COVARIANCE, 2000)
    figure.set_size_inches(13, 5)
    figure.suptitle("Hebbian rules find the principal axes (dashed)")
    centred, shifted, growth = figure.subplots(1, 3)

    def learn(rule: str, inputs: Array, outputs: int = 1) -> Array:
        return gl.HebbianNetwork(outputs, rule, random_state=seed).fit(inputs).components_

    variances, vectors = np.linalg.eigh(np.cov(X.T))
    minor, major = vectors.T
    towards_mean = np.linalg.eigh((X + SHIFT).T @ (X + SHIFT))[1][:, -1]
    first, second = learn("sanger", X, 2)
    left = {"Sanger, output 1": (first, major), "Sanger, output 2": (second, minor)}
    right = {
        "covariance rule": (learn("covariance", X + SHIFT)[0], major),
        "Hebb's rule": (learn("hebb", X + SHIFT)[0], towards_mean),
    }
    draw_axes(centred, "Sanger's rule finds them in order", X, left)
    draw_axes(shifted, "Hebb's rule also follows the mean", X + SHIFT, right)

    lengths = {}
    for rule in "hebb", "oja":
        cell = gl.HebbianNetwork(rule=rule, learning_rate=RATE, epochs=0, shuffle=False)
        cell.fit(X, components_init=[[0.1, 0]])
        path = [cell.partial_fit(part).components_[0] for part in np.split(X[:1000], 50)]
        lengths[rule] = np.linalg.norm([[0.1, 0], *path], axis=1)
        growth.semilogy(np.arange(0, 1001, 20), lengths[rule], label=f"{rule.title()}'s rule")
    growth.axhline(1, color="0.6", linestyle=":", zorder=0)
    growth.set(title="Oja's term holds the weights", xlabel="samples", ylabel="length of w")
    growth.set_box_aspect(1)
    growth.legend()

    exponent = np.log(lengths["hebb"][-1] / lengths["hebb"][10]) / (800 * RATE)
    return {
        f"angle, {name}": (degrees(learnt), degrees(exact), "eigenvector")
        for name, (learnt, exact) in (left | right).items()
    } | {
        "growth / rate, Hebb's rule": (exponent, variances[-1], "top eigenvalue"),
        "length of w, Oja's rule": (lengths["oja"][-1], 1, "fixed point"),
    }


def degrees(axis: Array) -> float:
    return float(np.degrees(np.arctan2(axis[1], axis[0])) % 180)


def draw_axes(axes: Axes, title: str, X: Array, pairs: dict[str, tuple[Array, Array]]) -> None:
    axes.scatter(X[:, 0], X[:, 1], s=5, color="0.75", linewidths=0)
    centre = X.mean(axis=0)
    for k, (name, (learnt, exact)) in enumerate(pairs.items()):
        axes.axline(tuple(centre), tuple(centre + exact), color="black", ls="--", linewidth=1)
        arrow = np.copysign(2.2 / np.linalg.norm(learnt), learnt[1]) * learnt
        axes.quiver(*centre, *arrow, color=f"C{k}", units="xy", scale=1, width=0.12, zorder=3)
        axes.plot([], [], color=f"C{k}", linewidth=4, label=name)
    axes.plot(0, 0, "k+", markersize=12)
    axes.set(title=title, xlabel="$u_1$", ylabel="$u_2$", aspect="equal")
    axes.set(xlim=centre[0] + [-3.5, 3.5], ylim=centre[1] + [-3.5, 3.5])
    axes.legend(loc="lower left", frameon=True, edgecolor="none", framealpha=1)
