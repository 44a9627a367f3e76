"""The square Ising ferromagnet across its transition, beside the exact finite lattice."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import logsumexp

import glauber as gl

CRITICAL = np.log(1 + np.sqrt(2)) / 2
BETAS = [0.25, 0.3, 0.35, 0.38, 0.4, 0.42, CRITICAL, 0.46, 0.48, 0.52, 0.56, 0.6]
SHOWN = {0.3: "0.3", CRITICAL: "0.4407", 0.6: "0.6"}
CHAINS = 32


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    random, numbers = np.random.default_rng(seed), {}
    figure.set_size_inches(13, 6)
    figure.suptitle("The Ising transition: samples (points) on Kaufman's exact solution (lines)")
    panels = figure.subplot_mosaic("eca;ecb;ecd", width_ratios=(3, 3, 1))
    snapshots = dict(zip(SHOWN, "abd", strict=True))
    fine = np.linspace(BETAS[0], BETAS[-1], 141)
    for side, colour in (8, "C2"), (16, "C1"), (32, "C0"):
        lattice, found = gl.lattice((side, side)), []
        for beta in BETAS:
            # Single flips are slow near the transition, so whole clusters flip too.
            chains = gl.sample(
                lattice, 1000, chains=CHAINS, beta=beta, moves="cluster", keep=(), seed=random
            )
            deviations = chains.energy - chains.energy.mean()
            by_chain = np.mean([chains.energy, (beta * deviations) ** 2], axis=2) / side**2
            found.append(by_chain)
            if side == 32 and beta in SHOWN:
                names = (f"{name}, beta {SHOWN[beta]}" for name in ("energy", "specific heat"))
                for name, values, exact in zip(names, by_chain, kaufman(side, beta), strict=True):
                    numbers[name] = values.mean(), exact, "Kaufman, 32 x 32"
                axes, spins = panels[snapshots[beta]], chains.final[0].reshape(side, side)
                axes.imshow(spins * np.copysign(1, spins.sum()), "Blues", vmin=-1, vmax=1.3)
                axes.set(title=f"β = {SHOWN[beta]}", xticks=[], yticks=[])
                axes.spines[:].set_visible(True)
        means, errors = np.mean(found, axis=2), np.std(found, axis=2, ddof=1) / np.sqrt(CHAINS)
        curves = np.array([kaufman(side, beta) for beta in fine])
        for k, axes in enumerate((panels["e"], panels["c"])):
            axes.plot(fine, curves[:, k], color=colour, linewidth=1.3, label=f"{side} x {side}")
            axes.errorbar(BETAS, means[:, k], errors[:, k], fmt="o", color=colour)
    for key, title in ("e", "Energy per spin"), ("c", "Specific heat per spin"):
        panels[key].axvline(CRITICAL, color="0.6", linestyle=":", zorder=0, label="critical β")
        panels[key].set(title=title, xlabel="inverse temperature β")
    panels["e"].legend()
    return numbers


def kaufman(side: int, beta: float, step: float = 3e-5) -> tuple[float, float]:
    """The energy and the specific heat per spin, as derivatives of log Z."""
    below, at, above = (log_z(side, beta + k * step) / side**2 for k in (-1, 0, 1))
    return (below - above) / (2 * step), (below - 2 * at + above) * (beta / step) ** 2


def log_z(side: int, beta: float) -> float:
    """Of the periodic lattice: a sum of four products, of 2 cosh or 2 sinh, over its modes."""
    angles = np.pi * np.arange(1, 2 * side) / side
    gammas = np.arccosh(np.cosh(2 * beta) / np.tanh(2 * beta) - np.cos(angles))
    gammas = np.append(2 * beta + np.log(np.tanh(beta)), gammas)  # this one changes its sign
    modes = side * gammas.reshape(side, 2)  # the even and the odd
    rests = np.prod(1 + np.exp(-modes), axis=0) + np.prod(1 - np.exp(-modes), axis=0)
    total = logsumexp(modes.sum(axis=0) / 2, b=rests / 2)
    return float(side**2 / 2 * np.log(2 * np.sinh(2 * beta)) + total)
