"""The likeliest parameter is the one of least KL divergence: the observed frequency."""

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize_scalar

import glauber as gl

CASES = {
    "class": ("10 men in a class of 30", 10, 30, 0.7),
    "election": ("5,000 of a city's 10,000 votes", 5000, 10_000, 0.6),
}


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    """Nothing here is random."""
    figure.set_size_inches(11, 7.5)
    figure.suptitle("Most likelihood is least divergence")
    thetas = np.linspace(0.1, 0.9, 161)
    numbers: dict[str, tuple[float, float, str]] = {}
    columns = figure.subplots(2, 2, sharex=True).T
    for (upper, lower), (name, (title, k, n, given)) in zip(columns, CASES.items(), strict=True):
        sample, share = np.arange(n) < k, k / n
        best = minimize_scalar(lambda p, v=sample: -gl.log_likelihood(v, p), bounds=(0, 1)).x
        at_given, at_best = gl.log_likelihood(sample, given), gl.log_likelihood(sample, best)
        kl = gl.kl_divergence(share, given)

        upper.plot(thetas, gl.log_likelihood(sample, thetas[:, None], axis=1))
        upper.plot(best, at_best, "o", color="C2", ms=9, label=f"best: {at_best:,.2f}")
        upper.plot(given, at_given, "s", color="C1", ms=9, label=f"given: {at_given:,.2f}")
        upper.set(title=title, ylabel="log-likelihood")
        upper.legend(loc="lower center", frameon=True, edgecolor="none", framealpha=1)
        lower.plot(thetas, [gl.kl_divergence(share, theta) for theta in thetas])
        lower.plot(share, 0, "o", color="C2", ms=9, label=f"best, θ = {best:.3g}: 0")
        lower.plot(given, kl, "s", color="C1", ms=9, label=f"given, θ = {given}: {kl:.4f}")
        lower.set(xlabel="the model's probability θ", ylabel="KL(data ‖ model), nats")
        lower.set_title(f"The log-likelihood lost is {n:,} x KL = {n * kl:.2f}")
        lower.legend(loc="upper center", frameon=True, edgecolor="none", framealpha=1)
        for axes in upper, lower:
            axes.axvline(share, color="0.6", linestyle=":", zorder=0)

        exact, most = (k * np.log(p) + (n - k) * np.log(1 - p) for p in (given, share))
        numbers |= {
            f"{name}: best theta": (best, share, "k / n"),
            f"{name}: log L at best": (at_best, most, "formula"),
            f"{name}: log L at {given}": (at_given, exact, "formula"),
            f"{name}: KL at {given}": (kl, (most - exact) / n, "log L lost / n"),
        }
    return numbers
