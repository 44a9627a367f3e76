"""The figure of a learning curve."""

from matplotlib.figure import Figure

from ..text import printable
from .curve import LearningCurve

_STYLES = {
    "knn": ("nearest neighbours", "C0", "o"),
    "linear": ("linear", "C1", "s"),
    "network": ("neural network", "C2", "^"),
}
_LONGEST_TITLE = 70


def draw_curve(curve: LearningCurve, figure: Figure) -> Figure:
    figure.set_size_inches(7.5, 5)
    figure.set_layout_engine("constrained")
    axes, spreads = figure.subplots(), curve.spreads
    for kind, means in curve.means.items():
        name, colour, marker = _STYLES[kind]
        low, high = (means - spreads[kind]).clip(0), (means + spreads[kind]).clip(max=1)
        axes.fill_between(curve.sizes, low, high, color=colour, alpha=0.18, linewidth=0)
        axes.plot(curve.sizes, means, color=colour, marker=marker, label=f"{name}: {means[-1]:.3f}")
    axes.axhline(curve.chance, color="0.4", linestyle="--", label=f"chance: {curve.chance:.3f}")
    axes.set_xscale("log")
    axes.set_xticks(curve.sizes, [f"{size:,}" for size in curve.sizes])
    axes.set_xticks([], minor=True)
    axes.set_ylim(0, 1.08 * axes.dataLim.y1 or 1)
    axes.set(xlabel="training samples", ylabel="error on unseen samples")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend()
    figure.suptitle(_title(curve), parse_math=False)
    repeats = len(curve.errors[curve.best_kind])
    axes.set_title(
        f"mean ± one standard deviation over {repeats:,} splits, tested on "
        f"{'the same ' * curve.fixed_test}{curve.n_test:,} samples",
        fontsize="medium",
        color="0.35",
    )
    return figure


def _title(curve: LearningCurve) -> str:
    count = len(curve.classes)
    title = printable(f"{curve.name}: {' against '.join(map(str, curve.classes))}")
    if count == 2 and len(title) <= _LONGEST_TITLE:
        return title
    return f"{printable(curve.name)[: _LONGEST_TITLE - 15]}: {count:,} classes"
