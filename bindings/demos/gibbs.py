"""The share of time that a Gibbs chain spends in each state nears the Boltzmann distribution."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import glauber as gl

COUPLINGS = [[0, 1.5, -1, 0], [1.5, 0, 0.5, -1], [-1, 0.5, 0, 2], [0, -1, 2, 0]]
MODEL = gl.BoltzmannMachine(COUPLINGS, biases=[0.25, -0.5, -0.5, -0.5])
CHAINS, SWEEPS = 128, 10_000
BITS = 2 ** np.arange(MODEL.n_units)
NAMES = [f"{state:04b}"[::-1] for state in range(16)]  # unit 0 is the lowest bit


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    exact = gl.exact(MODEL)
    limit = exact.probabilities
    chains = gl.sample(MODEL, SWEEPS, chains=CHAINS, warmup=0, order="random", seed=seed)
    visited = chains.states @ BITS

    def histogram(chain: int, sweeps: int) -> NDArray[np.float64]:
        return np.bincount(visited[chain, :sweeps], minlength=len(limit)) / sweeps

    times = np.unique(np.geomspace(1, SWEEPS, 25).round().astype(int))
    kl = np.array(
        [[gl.kl_divergence(histogram(c, t), limit) for c in range(CHAINS)] for t in times]
    )
    theory = kl_times_sweeps(limit) / times

    figure.set_size_inches(12, 7)
    figure.suptitle("A Gibbs chain of four units nears its limit distribution")
    panels = figure.subplot_mosaic("ak;bk;ck")
    for key, sweeps in zip("abc", (30, 300, SWEEPS), strict=True):
        panels[key].bar(range(16), histogram(0, sweeps), alpha=0.7, label="one chain")
        panels[key].plot(limit, "ko", label=r"$e^{-E}/Z$")
        panels[key].set(title=f"After {sweeps:,} sweeps", ylabel="share of time", xticks=[])
        panels[key].sharey(panels["a"])
    panels["c"].margins(y=0.3)
    panels["c"].legend(ncols=2, loc="upper left")
    panels["c"].set_xticks(range(16), NAMES, rotation=90)
    axes = panels["k"]
    axes.loglog(times, kl[:, 0], label="that chain")
    axes.loglog(times, kl.mean(axis=1), "o", label=f"mean of {CHAINS} chains")
    axes.loglog(times, theory, "k--", label="theory, for long times")
    axes.set(title="KL(histogram ‖ limit) falls as 1 / time", xlabel="sweeps", ylabel="nats")
    axes.legend()

    likeliest = limit.argmax()
    return {
        "mean energy": (chains.energy.mean(), exact.mean_energy, "enumeration"),
        f"share of state {NAMES[likeliest]}": (
            np.mean(visited == likeliest),
            limit.max(),
            "enumeration",
        ),
    } | {
        f"mean KL, {t:,} sweeps": (found.mean(), expected, "transition matrix")
        for t, found, expected in zip(times, kl, theory, strict=True)
        if t in (100, 1000, SWEEPS)
    }


def kl_times_sweeps(limit: NDArray[np.float64]) -> float:
    """Its limit, by the central limit theorem for Markov chains."""
    states = np.arange(len(limit))
    update = np.zeros((len(limit), len(limit)))
    for bit in BITS:
        flips = limit[states ^ bit] / (limit + limit[states ^ bit])
        update[states, states ^ bit] = flips / len(BITS)
    update[states, states] = 1 - update.sum(axis=1)
    sweep = np.linalg.matrix_power(update, len(BITS))
    fundamental = np.linalg.inv(np.eye(len(limit)) - sweep + limit)
    return float(np.trace(fundamental) - (len(limit) + 1) / 2)
