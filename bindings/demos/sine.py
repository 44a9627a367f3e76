"""A weighted sum of tuning curves learns sin(s) on [-10, 10]."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator
from numpy.typing import NDArray

import glauber as gl

Array = NDArray[np.float64]
Numbers = dict[str, tuple[float, float, str]]

S = np.linspace(-9.995, 9.995, 2000)[:, None]  # midpoints, so that a mean is an integral
SINE = np.sin(S[:, 0])
CURVES = gl.TuningCurves(np.arange(-10, 11, 2), width=1.0)
MEDIANS = {0: 0.88, 20: 0.51, 100: 0.16}  # of the RMSE, in 200 runs of the rule in plain NumPy


def run(figure: Figure, seed: int) -> Numbers:
    random = np.random.default_rng(seed)
    figure.set_size_inches(13, 8)
    figure.suptitle("Tuning curves learn a sine (grey)")
    (steps, errors, hebb), (outside, periodic, crowded) = figure.subplots(2, 3)
    numbers = delta_rule(steps, errors, random) | hebbian_rule(hebb)
    numbers |= beyond_the_range(outside, periodic, seed) | overcomplete(crowded, random, seed)
    for axes in steps, hebb, outside, periodic, crowded:
        s = np.linspace(axes.dataLim.x0, axes.dataLim.x1, 500)
        axes.plot(s, np.sin(s), color="0.85", linewidth=6, zorder=0)
        axes.set(xlabel="s", ylim=(-1.6, 2.7), yticks=(-1, 0, 1))
        axes.legend(loc="upper left", frameon=True, edgecolor="none", framealpha=1)
    return numbers


def rmse(outputs: Array, targets: Array = SINE) -> float:
    return float(np.sqrt(np.mean((outputs - targets) ** 2)))


def delta_rule(steps: Axes, errors: Axes, random: Generator) -> Numbers:
    rule = gl.DeltaRegressor(learning_rate=0.5, epochs=1, shuffle=False, fit_intercept=False)
    features, counts = CURVES.fit_transform(S), [0, 20, 50, 100, 200]
    outputs = np.empty((200, len(counts), len(S)))
    for learner in outputs:
        start, s = random.uniform(-1, 1, 11), random.uniform(-10, 10, (counts[-1], 1))
        seen, targets = CURVES.transform(s), np.sin(s[:, 0])
        learnt = [rule.fit(seen[:n], targets[:n], coef_init=start).coef_ for n in counts[1:]]
        learner[:] = np.array([start, *learnt]) @ features.T
    misses = np.sqrt(np.mean((outputs - SINE) ** 2, axis=2))
    low, median, high = np.percentile(misses, [5, 50, 95], axis=0)

    for n, colour in zip(MEDIANS, ("C4", "C2", "C0"), strict=True):
        steps.plot(S, outputs[0, counts.index(n)], color=colour, label=f"after {n} samples")
    steps.set_title("The delta rule, at rate 0.5")
    errors.plot(counts, median, "o-", label="median of 200 learners")
    errors.fill_between(counts, low, high, alpha=0.2, label="5% to 95%")
    errors.axhline(rmse(least_squares(features)), color="black", ls="--", label="least squares")
    errors.set(title="Its error", xlabel="samples", ylabel="RMSE", ylim=(0, None))
    errors.legend()
    return {
        f"median RMSE, {n} samples": (median[counts.index(n)], expected, "NumPy runs")
        for n, expected in MEDIANS.items()
    }


def least_squares(features: Array) -> Array:
    return np.asarray(features @ np.linalg.lstsq(features, SINE)[0])


def hebbian_rule(axes: Axes) -> Numbers:
    hebbian = gl.HebbRegressor(basis=CURVES).fit(S, SINE).predict(S)
    features = CURVES.fit_transform(S)
    unscaled = features @ (features.T @ SINE)
    axes.plot(S, least_squares(features), label="least squares")
    axes.plot(S, hebbian, label=r"Hebbian, $w = \langle f\,h \rangle / \alpha$")
    axes.set_title("The Hebbian rule falls short")
    return {"RMSE, Hebbian": (rmse(hebbian), rmse(least_squares(unscaled[:, None])), "best alpha")}


def beyond_the_range(outside: Axes, periodic: Axes, seed: int) -> Numbers:
    ring = gl.TuningCurves(np.arange(11) * 2 * np.pi / 11, width=0.7, period=2 * np.pi)
    plain, wrapped = (
        gl.DeltaRegressor(basis=basis, fit_intercept=False, random_state=seed).fit(S, SINE)
        for basis in (CURVES, ring)
    )
    for axes, model, kind in (outside, plain, "plain"), (periodic, wrapped, "periodic"):
        axes.axvspan(
            -10, 10, 0, 0.72, color="C4", alpha=0.12, linewidth=0, zorder=-1, label="trained here"
        )
        axes.plot(2.2 * S, model.predict(2.2 * S), label=f"11 {kind} curves")
    outside.set_title("Outside the range, the output dies")
    periodic.set_title("A periodic basis holds everywhere")
    floor = rmse(least_squares(CURVES.fit_transform(S)))
    far, truth = S + 1010, np.sin(S[:, 0] + 1010)
    return {
        "RMSE, delta rule at its end": (rmse(plain.predict(S)), floor, "least squares"),
        "RMSE on [1000, 1020]": (rmse(plain.predict(far), truth), rmse(0 * truth, truth), "zeros"),
        "the same, periodic": (rmse(wrapped.predict(far), truth), 0, "a perfect fit"),
    }


def overcomplete(axes: Axes, random: Generator, seed: int) -> Numbers:
    curves, s = gl.TuningCurves(np.linspace(-10, 10, 41)), random.uniform(-10, 10, (50, 1))
    noisy = np.sin(s[:, 0]) + random.normal(0, 0.1, 50)
    rule = gl.DeltaRegressor(basis=curves, fit_intercept=False, l2=0.01 / 50, random_state=seed)
    penalised = rule.fit(s, noisy).predict(S)
    seen, features = curves.fit_transform(s), curves.transform(S)
    ridge = features @ np.linalg.solve(seen.T @ seen + 0.01 * np.eye(41), seen.T @ noisy)
    axes.plot(S, features @ np.linalg.lstsq(seen, noisy)[0], "C1", lw=1, label="least squares")
    axes.plot(S, penalised, "C0", label="with a penalty")
    axes.plot(s, noisy, "k.", label="50 noisy samples")
    axes.set_title("41 curves need a penalty")
    return {"RMSE, 41 curves, penalised": (rmse(penalised), rmse(ridge), "ridge regression")}
