"""Figures of runs, ladders, fits and maps. It is imported only when one is drawn."""

import math
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from .sampling.run import Run

if TYPE_CHECKING:
    from .fitting.assessment import Assessment
    from .maps.grid import Grid
    from .tempering.ladder import Ladder

_CHAINS_SHOWN = 4
_POINTS_SHOWN = 2000
_VALUES_READ = 2**22
_BINS = 60
_MOST_LABELS = 30
_LONGEST_LABEL = 16


def draw_run(run: Run, figure: Figure) -> Figure:
    """A few chains' traces, each beside the histogram of all chains."""
    chains, draws = run._energy.shape
    figure.set_size_inches(9, 5.5)
    figure.set_layout_engine("constrained")
    figure.suptitle(
        f"{run.model.n_units:,} units at beta = {run.beta:g}: {chains:,} x {draws:,} draws"
    )
    axes = figure.subplots(2, 2, sharey="row", width_ratios=(3, 1))
    step = 1 + min(chains * draws // _VALUES_READ, draws // _POINTS_SHOWN)  # of a long run's draws
    shown = np.arange(0, draws, step * (1 + draws // step // _POINTS_SHOWN))
    for (left, right), name in zip(axes, ("energy", "magnetization"), strict=True):
        trace = getattr(run, f"_{name}")[:, ::step]
        left.plot(shown, trace[:_CHAINS_SHOWN, shown // step].T, linewidth=0.6, alpha=0.8)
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


def draw_ladder(ladder: "Ladder", figure: Figure) -> Figure:
    """Each observable against beta, with its standard error."""
    figure.set_size_inches(10, 6)
    figure.set_layout_engine("constrained")
    figure.suptitle(
        f"{ladder.runs[0].model.n_units:,} units at {len(ladder.runs):,} temperatures, "
        f"with {ladder.round_trips:,} round trips"
    )
    titles = ["Energy / n", "Specific heat", "Susceptibility"]
    titles += ["Binder cumulant", "Overlap $q^2$", "Binder cumulant of q"]
    grid = figure.subplots(2, 3, sharex=True)
    for axes, title, estimate in zip(grid.flat, titles, ladder.observables().values(), strict=True):
        axes.errorbar(ladder.betas, *estimate, fmt=".-", linewidth=0.8)
        axes.set_title(title)
    for axes in grid[1]:
        axes.set_xlabel("beta")
    return figure


def draw_assessment(assessment: "Assessment", figure: Figure) -> Figure:
    """The couplings, and data against model for rates, pair correlations and P(k)."""
    n, model = len(assessment.rates.data), assessment.model
    hidden = f" and {model.n_units - n:,} hidden" if model.n_units > n else ""
    figure.set_size_inches(10, 9)
    figure.set_layout_engine("constrained")
    figure.suptitle(f"A model of {n:,} units{hidden}, against {assessment.n_samples:,} samples")
    (couplings, counts), (rates, correlations) = figure.subplots(2, 2)
    _draw_couplings(assessment, couplings)
    _draw_counts(assessment, counts)
    _draw_agreement(rates, "Rates", *assessment.rates)
    pairs = np.triu_indices(n, 1)
    _draw_agreement(
        correlations, "Pair correlations", *(side[pairs] for side in assessment.correlations)
    )
    return figure


def _draw_couplings(assessment: "Assessment", axes: Axes) -> None:
    model = assessment.model
    matrix = model._graph.matrix
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    # One pair that is never on together would wash out all the others.
    sizes = np.abs(matrix[matrix != 0])
    reach = float(np.quantile(sizes, 0.98, method="higher")) if sizes.size else 1.0
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach)
    extend = "both" if (sizes > reach).any() else "neither"
    axes.figure.colorbar(image, axes.inset_axes((1.03, 0, 0.04, 1)), extend=extend)
    axes.set_title(f"Couplings ({'0/1' if model.units == 'binary' else '-1/+1'} units)")
    if model.n_units <= _MOST_LABELS:
        labels = [_shortened(str(label)) for label in model.labels or range(model.n_units)]
        style = {"fontsize": 8, "parse_math": False}
        axes.set_xticks(range(model.n_units), labels, rotation=90, minor=False, **style)
        axes.set_yticks(range(model.n_units), labels, minor=False, **style)
    else:
        axes.set(xlabel="unit", ylabel="unit")
    if (visible := len(assessment.rates.data)) < model.n_units:
        for line in (axes.axhline, axes.axvline):
            line(visible - 0.5, color="black", linewidth=0.6)


def _shortened(label: str) -> str:
    """Without its middle, since long names tend to differ at either end."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL + 1 else f"{label[:half]}…{label[-half:]}"


def _draw_counts(assessment: "Assessment", axes: Axes) -> None:
    data, model = assessment.counts
    floor = 0.1 / assessment.n_samples
    axes.plot(assessment.independent_counts, "--", color="0.55", label="independent")
    axes.plot(model, color="C0", label="model")
    seen = np.flatnonzero(data)
    axes.plot(seen, data[seen], "o", color="black", markersize=4, label="data")
    shown = np.flatnonzero(np.maximum(data, model) > floor)
    axes.set_yscale("log", nonpositive="mask")
    axes.set(xlim=(shown[0] - 0.5, shown[-1] + 0.5), ylim=(floor, 1.2))
    axes.set(title="Population count", xlabel="units on, k", ylabel="P(k)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()


def _draw_agreement(
    axes: Axes, title: str, data: NDArray[np.float64], model: NDArray[np.float64]
) -> None:
    is_crowded = len(data) > _POINTS_SHOWN
    size = 2 if is_crowded else 7
    axes.plot(data, model, ".", markersize=size, markeredgewidth=0, rasterized=is_crowded)
    ends = [*axes.get_xlim(), *axes.get_ylim()]
    span = min(ends), max(ends)
    axes.plot(span, span, color="0.55", linewidth=0.8, zorder=1)
    axes.set(title=title, xlabel="data", ylabel="model", xlim=span, ylim=span)


def draw_u_matrix(grid: "Grid", heights: NDArray[np.float64], figure: Figure) -> Figure:
    """A cell for each unit, the darker the further it lies from its neighbours."""
    corners = 6 if grid.hexagonal else 4
    angles = np.pi * (2 * np.arange(corners) + 1) / corners
    outline = np.stack([np.cos(angles), np.sin(angles)], 1) / (2 * np.cos(np.pi / corners))
    centres = grid.positions.reshape(-1, 1, 2)[..., ::-1]
    cells = PolyCollection(list(centres + outline), array=heights.ravel(), cmap="bone_r")
    cells.set_edgecolor("face")
    figure.set_layout_engine("constrained")
    axes = figure.subplots()
    axes.add_collection(cells)
    axes.margins(0.01)
    axes.autoscale_view()
    axes.invert_yaxis()
    axes.set(aspect="equal", title=f"U-matrix of {grid.rows:,} x {grid.columns:,} units")
    axes.set_axis_off()
    figure.colorbar(cells, label="mean distance to the neighbouring units")
    return figure
