"""Whether chains agree, and how much their draws are worth."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .pieces import Readable, pieces
from .target import Target

Trace: TypeAlias = NDArray[np.float64]

AGREED_RHAT = 1.02
_MAGNETIZATION_ROUNDING = 1e-14

COLUMNS = ("mean", "mcse", "r_hat", "ess")

MOST_VALUES = 2**19
"""A trace with twice as many is summarised by the means of about so many batches of draws."""

_FEWEST_BATCHES = 128  # of a chain


class Summary(dict[str, dict[str, float]]):
    """For each quantity: its mean, that mean's Monte Carlo error, R-hat and effective sample size.

    A statistic is NaN where it has no value: with under four draws, or R-hat of a constant.
    """

    def cells(self) -> list[list[str]]:
        """The rows as text."""
        formats = dict(zip(COLUMNS, (".6g", ".2g", ".3f", ",.0f"), strict=True))
        return [
            [
                name,
                *(
                    "n/a" if math.isnan(row[key]) else format(row[key], formats[key])
                    for key in COLUMNS
                ),
            ]
            for name, row in self.items()
        ]

    def __repr__(self) -> str:
        rows = [["", *COLUMNS], *self.cells()]
        return "\n".join(
            f"{name:<18}" + "".join(f"{cell:>13}" for cell in cells) for name, *cells in rows
        )


def quantities(target: Target, energy: Trace, magnetization: Trace) -> dict[str, Trace]:
    traces = {"energy": energy, "magnetization": magnetization}
    if target.is_symmetric.all():
        traces["abs_magnetization"] = _folded(target, magnetization)
    return traces


def disagreements(target: Target, energy: Trace, magnetization: Trace) -> dict[str, float]:
    folded = _folded(target, magnetization)
    magnetization = np.where(target.is_symmetric[:, None], folded, magnetization)
    return {
        "energy": disagreement(energy, target.groups, target.energy_rounding),
        "magnetization": disagreement(magnetization, target.groups, _MAGNETIZATION_ROUNDING),
    }


def summarise(target: Target, energy: Readable, magnetization: Readable) -> Summary:
    summary, (chains, draws) = Summary(), energy.shape
    batch = max(1, min(chains * draws // MOST_VALUES, draws // _FEWEST_BATCHES))
    for name, (mean, trace, within) in _batched(target, energy, magnetization, batch).items():
        rounding = target.energy_rounding if name == "energy" else _MAGNETIZATION_ROUNDING
        if name == "magnetization" and target.is_symmetric.all():
            # Chains that all keep one sign look settled, until their mirror images join them.
            both = np.vstack([trace, 2 * target.mirror_point - trace])
            row = _statistics(both, np.zeros(1, np.intp), rounding, batch, within)
            row["mcse"], row["ess"] = row["mcse"] * math.sqrt(2), row["ess"] / 2
        else:
            row = _statistics(trace, target.groups, rounding, batch, within)
        summary[name] = {"mean": mean} | row
    return summary


def _batched(
    target: Target, energy: Readable, magnetization: Readable, batch: int
) -> dict[str, tuple[float, Trace, float]]:
    """For each quantity: its mean, the means of whole batches, and the deviation within them."""
    from scipy.linalg import norm

    chains, draws = energy.shape
    names = quantities(target, np.empty(0), np.empty(0))
    means = {name: np.empty((chains, draws // batch)) for name in names}
    overall, within = dict.fromkeys(names, 0.0 if draws else math.nan), dict.fromkeys(names, 0.0)
    for rows, span in pieces(chains, 0, draws, batch):
        some = (np.ascontiguousarray(trace[rows, span]) for trace in (energy, magnetization))
        for name, trace in quantities(target, *some).items():
            own = means[name][rows, span.start // batch : span.stop // batch]
            whole = trace[:, : own.shape[1] * batch].reshape(*own.shape, batch)
            own[:] = whole.mean(axis=2)
            overall[name] += float(trace.mean()) * (trace.size / (chains * draws))
            spread = norm((whole - own[..., None]).ravel())  # which cannot overflow
            within[name] = math.hypot(within[name], spread / math.sqrt(means[name].size * batch))
    return {name: (overall[name], means[name], within[name]) for name in names}


def disagreement(trace: Trace, groups: NDArray[np.intp], rounding: float = 0.0) -> float:
    """At most 1 if the chains of each group agree. For chains that mix, it falls as 1 / length."""
    scores = _standardised(_centred(trace, groups, rounding), groups)
    if not scores.any():
        return 0.0
    if not np.isfinite(scores).all():
        return math.inf
    # R-hat averages over chains, so it would miss one that is stuck among thousands.
    stray = float((scores.mean(axis=1) ** 2 / np.maximum(scores.var(axis=1), 1)).max())
    return max(_unexplained_variance(scores) / (AGREED_RHAT**2 - 1), stray)


def _folded(target: Target, magnetization: Trace) -> Trace:
    """The distance from the mirror point, which a flip of every free unit leaves alone."""
    return np.abs(magnetization - target.mirror_point)


def _statistics(
    trace: Trace, groups: NDArray[np.intp], rounding: float, batch: int, within: float
) -> dict[str, float]:
    """`trace` holds the means of batches of draws, which deviate from them by `within`."""
    from arviz_stats.base.array import array_stats

    row = dict.fromkeys(COLUMNS[1:], math.nan)
    chains, draws = trace.shape
    if draws < 4:
        return row
    centred = _centred(trace, groups, rounding)
    if not (size := float(np.abs(centred).max())):
        return row | {"mcse": 0.0, "ess": float(trace.size * batch)}
    scaled = centred / size  # arviz-stats takes a tiny range for a constant
    with np.errstate(divide="ignore", invalid="ignore"):
        row["mcse"] = size * float(array_stats.mcse(scaled))
        row["ess"] = float(array_stats.ess(scaled) * (1 + (within / size) ** 2 / scaled.var()))
        if chains > 1:
            # Where inputs differ so do the spreads, which the default R-hat would object to.
            method = "z_scale" if len(groups) > 1 else "rank"
            row["r_hat"] = float(array_stats.rhat(scaled, method=method))
        elif draws >= 8:
            row["r_hat"] = float(array_stats.rhat(scaled[0, draws % 2 :].reshape(2, -1)))
    return row


def _unexplained_variance(trace: Trace) -> float:
    """Split R-hat squared, less 1, for an even number of draws.

    Importing arviz-stats for this would cost every sampling call up to a second, and load
    matplotlib wherever xarray is installed. A test holds the two equal.
    """
    halves = trace.reshape(2 * len(trace), -1)
    between, within = halves.mean(axis=1).var(ddof=1), halves.var(axis=1, ddof=1).mean()
    return float(between / within) - 1 / halves.shape[1] if within else math.inf


def _group_means(values: NDArray[np.float64], groups: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each chain, as a column, the mean of a value over its group."""
    groups = np.broadcast_to(groups, len(values))
    return (np.bincount(groups, values) / np.bincount(groups))[groups, None]


def _centred(trace: Trace, groups: NDArray[np.intp], rounding: float) -> Trace:
    """Deviations from each group's mean, exactly zero for a group that is constant to rounding."""
    leaders = np.unique(groups, return_index=True)[1][groups]
    shifted = trace - trace[leaders, :1]
    shifted[np.abs(shifted) <= rounding] = 0
    return shifted - _group_means(shifted.mean(axis=1), groups)


def _standardised(centred: Trace, groups: NDArray[np.intp]) -> Trace:
    """Deviations in units of their group's spread within a chain: infinite if that is zero."""
    centred /= np.abs(centred).max() or 1.0  # so that squares neither overflow nor vanish
    spread = np.sqrt(_group_means((centred - centred[:, :1]).var(axis=1), groups))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(centred == 0, 0.0, centred / spread)
