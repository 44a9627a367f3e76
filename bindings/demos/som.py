"""A tangled grid of units unfolds over a square, as its neighbourhood shrinks."""

from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure

import glauber as gl

SIDE = 12
STOPS = [0, 5, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000]
SHOWN = [0, 10, 1000, 10_000, 100_000]


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    random = np.random.default_rng(seed)
    X, unseen = random.uniform(size=(STOPS[-1], 2)), random.uniform(size=(10_000, 2))
    figure.set_size_inches(12, 8.4)
    figure.suptitle(f"A self-organising map of {SIDE} x {SIDE} units unfolds over a square")
    *panels, progress = figure.subplots(2, 3).flat

    def sigma(seen: int) -> float:
        return float(0.3 + 5.7 / (1 + seen / 2000) ** 1.2)

    def rate(seen: int) -> float:
        return float(0.3 / (1 + seen / 4000))

    som = gl.SelfOrganizingMap((SIDE, SIDE), init=random.uniform(size=(SIDE, SIDE, 2)), epochs=0)
    som.fit(unseen)
    errors = []
    for first, last in pairwise([0, *STOPS]):
        if last:  # each stretch of samples goes on from the weights of the one before
            som.set_params(init=som.weights_, epochs=1, shuffle=False)
            som.set_params(sigma=sigma(first), final_sigma=sigma(last))
            som.set_params(learning_rate=rate(first), final_learning_rate=rate(last))
            som.fit(X[first:last])
        errors.append((som.quantization_error(unseen), som.topographic_error(unseen)))
        if last in SHOWN:
            axes, (x, y) = panels[SHOWN.index(last)], som.weights_.T
            axes.fill([0, 1, 1, 0], [0, 0, 1, 1], color="0.93")
            axes.plot(x, y, "C0", x.T, y.T, "C1", linewidth=1)
            axes.plot(x.ravel(), y.ravel(), "k.", markersize=4)
            axes.set(title=f"{last:,} samples, width {sigma(last):.1f}", aspect="equal")
            axes.set_axis_off()

    # The mean distance from the centre of a square cell
    regular = (np.sqrt(2) + np.arcsinh(1)) / (6 * SIDE)
    quantisation, topographic = np.transpose(errors)
    progress.plot(STOPS, quantisation, "o-", color="C2", label="to the nearest unit")
    progress.axhline(regular, color="black", linestyle="--", label="a regular grid's")
    progress.set_xscale("symlog", linthresh=10)
    progress.set(title="It orders first, and then spreads", xlabel="samples", ylim=(0, 0.33))
    progress.set(ylabel="mean distance", xlim=(0, None))
    progress.legend(loc="upper right")
    return {
        "quantisation error": (quantisation[-1], regular, "a regular grid"),
        "topographic error, start": (topographic[0], chance_of_strangers(), "random order"),
        "topographic error, end": (topographic[-1], 0, "perfect order"),
    }


def chance_of_strangers() -> float:
    """That two units picked at random do not touch, by a side or a corner."""
    return 1 - 4 * (SIDE - 1) * (2 * SIDE - 1) / (SIDE**2 * (SIDE**2 - 1))
