"""Figures. Only this module imports matplotlib's drawing code."""

import math

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from .sampling.run import Run

_CHAINS_SHOWN = 4
_POINTS_SHOWN = 2000
_BINS = 60


def draw_run(run: Run, figure: Figure) -> Figure:
    """A few chains' traces, each beside the histogram of all chains."""
    chains, draws = run.energy.shape
    figure.set_size_inches(9, 5.5)
    figure.set_layout_engine("constrained")
    figure.suptitle(
        f"{run.model.n_units:,} units at beta = {run.beta:g}: {chains:,} x {draws:,} draws"
    )
    axes = figure.subplots(2, 2, sharey="row", width_ratios=(3, 1))
    shown = np.arange(0, draws, 1 + draws // _POINTS_SHOWN)
    for (left, right), name in zip(axes, ("energy", "magnetization"), strict=True):
        trace = getattr(run, name)
        left.plot(shown, trace[:_CHAINS_SHOWN, shown].T, linewidth=0.6, alpha=0.8)
        left.set_ylabel(name)
        if trace.size:
            density, edges = np.histogram(trace, _bin_edges(trace), density=True)
            right.stairs(density, edges, orientation="horizontal", fill=True, color="0.45")
    axes[1, 0].set_xlabel(f"draw (first {min(chains, _CHAINS_SHOWN)} of {chains:,} chains)")
    axes[1, 1].set_xlabel("density (all chains)")
    return figure


def _bin_edges(trace: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bins that each hold as many levels of a discrete quantity, so that no false stripes show."""
    levels = np.unique(trace)
    lowest = float(levels[0])
    span = float(levels[-1]) - lowest or max(1.0, abs(lowest)) / 10
    gaps = np.diff(levels)
    step = float(gaps[gaps > 1e-9 * span].min(initial=span))
    width = step * math.ceil(span / step / _BINS)
    return lowest - step / 2 + width * np.arange((span + step / 2) // width + 2, dtype=np.float64)
