"""Two correlated eyes compete for a cell, and then for a ring of cells that interact."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.linalg import circulant

import glauber as gl

Array = NDArray[np.float64]
Numbers = dict[str, tuple[float, float, str]]

CELLS, LENGTH, REACH = 512, 10, 0.066  # the last two in mm
RINGS = 8


def run(figure: Figure, seed: int) -> Numbers:
    random = np.random.default_rng(seed)
    eyes = random.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 500)
    # Each sample comes again with the eyes swapped, or chance would favour one eye everywhere.
    eyes = np.stack([eyes, eyes[:, ::-1]], axis=1).reshape(-1, 2)
    figure.set_size_inches(13, 8)
    figure.suptitle("Ocular dominance: two correlated eyes compete")
    panels = figure.subplot_mosaic("hsf;rrr", height_ratios=(3, 2))
    plain = one_cell(panels["h"], "hebb", eyes)
    competing = one_cell(panels["s"], "subtractive", eyes)
    panels["h"].set_title("Hebb's rule keeps both eyes")
    panels["s"].set_title("Subtractive normalisation: one wins")
    return {
        "dominance, Hebb's rule": (plain, 0, "both eyes"),
        "dominance, subtractive": (competing, 1, "one eye"),
    } | ring(panels["r"], panels["f"], eyes, random)


def one_cell(axes: Axes, rule: str, eyes: Array) -> float:
    """Gives the mean of |right - left| / (right + left) in the end, over several starts."""
    starts = np.array(
        [[0.1, 0.3], [0.3, 0.1], [0.3, 0.45], [0.45, 0.3], [0.45, 0.55], [0.55, 0.45]]
    )
    cells = gl.HebbianNetwork(6, rule, learning_rate=0.015, epochs=0, bounds=(0, 1), shuffle=False)
    cells.fit(eyes, components_init=starts)
    paths = np.array([starts] + [cells.partial_fit(x).components_ for x in np.split(eyes, 100)])
    axes.plot(paths[..., 0], paths[..., 1], "C2", clip_on=False)
    axes.plot(*starts.T, "ko", markerfacecolor="white", label="start")
    axes.plot(*paths[-1].T, "ko", clip_on=False, label="end")
    axes.set(xlabel="left eye's weight", ylabel="right eye's weight", aspect="equal")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="lower right" if rule == "hebb" else "upper right", frameon=True)
    return float(np.mean(np.ptp(paths[-1], axis=1) / paths[-1].sum(axis=1)))


def ring(stripes: Axes, spectrum: Axes, eyes: Array, random: Generator) -> Numbers:
    places = np.arange(CELLS) * LENGTH / CELLS
    squares = (np.minimum(places, LENGTH - places) / REACH) ** 2
    kernel = np.exp(-squares / 2) - np.exp(-squares / 18) / 9
    cortex = gl.HebbianNetwork(
        CELLS, "subtractive", learning_rate=5e-4, epochs=8, lateral=circulant(kernel), shuffle=False
    )
    patterns = np.empty((RINGS, CELLS))
    for pattern in patterns:
        start = 0.5 + random.normal(0, 0.005, (CELLS, 1)) * [1, -1]
        pattern[:] = cortex.fit(eyes, components_init=start).components_ @ [-1, 1]
    power = np.mean(np.abs(np.fft.rfft(patterns)) ** 2, axis=0)
    periods = np.mean(np.sum(patterns * np.roll(patterns, 1, axis=1) < 0, axis=1)) / 2
    peak = np.sqrt(np.log(3)) / (4 * np.pi * REACH)  # of the kernel's transform, in cycles per mm

    for sign in 1, -1:
        stripes.fill_between(places, sign * np.maximum(sign * patterns[0], 0), step="mid")
    stripes.set(title=f"Stripes on a ring of {CELLS} cells", xlabel="mm", xlim=(0, LENGTH))
    stripes.set(ylabel="right - left weight", yticks=[-1, 0, 1])
    frequencies, transform = np.arange(41) / LENGTH, np.fft.rfft(kernel).real[:41]
    spectrum.bar(
        frequencies, power[:41] / power.max(), 0.08, color="C2", label=f"power, {RINGS} rings"
    )
    spectrum.plot(frequencies, transform / transform.max(), "k", label="interaction's transform")
    spectrum.set(title="The interaction sets the stripes", xlabel="cycles per mm", ylim=(0, 1.4))
    spectrum.legend(loc="upper right")
    return {
        "stripes, cycles per mm": (periods / LENGTH, peak, "transform's peak"),
        "right eye's share of cells": (float(np.mean(patterns > 0)), 0.5, "symmetry"),
    }
