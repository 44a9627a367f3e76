"""`glauber demo`."""

from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

from .demos import DEMOS
from .options import AsJson, Seed
from .output import check_plot_path, print_json, print_table

# Large enough to read from the back of a hall, in colours that the colour-blind can tell apart.
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": "cycler(color=['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00'])",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 13,
    "figure.constrained_layout.h_pad": 0.09,
    "figure.constrained_layout.w_pad": 0.09,
    "figure.constrained_layout.use": True,
    "figure.titlesize": 16,
    "figure.titleweight": "bold",
    "font.size": 12,
    "legend.fontsize": 11,
    "legend.frameon": False,
    "lines.linewidth": 2,
    "savefig.dpi": 150,
}


def demo(
    name: Annotated[
        str | None, typer.Argument(help="Without one, they are listed.", show_default=False)
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(help="Draw the figure to this image file.", show_default="a new NAME.png"),
    ] = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Run a worked experiment: print its numbers beside the expected ones, and draw its figure."""
    if name is None:
        if plot is not None:
            raise ValueError(f"--plot needs the name of a demo: {', '.join(DEMOS)}")
        _print_list(as_json)
        return
    if name not in DEMOS:
        raise ValueError(f"there is no demo {name!r}; name one of {', '.join(DEMOS)}")
    check_plot_path(plot or _unused_path(name))

    import matplotlib
    from matplotlib.figure import Figure

    from ..engine import checks

    seed = checks.seed(seed)
    experiment = import_module(f".demos.{name.replace('-', '_')}", __package__)
    with matplotlib.rc_context(_STYLE):
        figure = Figure()
        numbers = experiment.run(figure, seed)
        plot = plot or _unused_path(name)
        figure.savefig(plot)

    facts: dict[str, Any] = {
        "demo": name,
        "seed": seed,
        "plot": str(plot),
        "source": experiment.__file__,
        "numbers": {
            label: {"found": float(found), "expected": float(expected), "from": origin}
            for label, (found, expected, origin) in numbers.items()
        },
    }
    if as_json:
        print_json(facts)
    else:
        _print_report(facts)


def _unused_path(name: str) -> Path:
    paths = (Path(f"{name}-{number}.png" if number > 1 else f"{name}.png") for number in count(1))
    return next(path for path in paths if not path.exists() and not path.is_symlink())


def _print_list(as_json: bool) -> None:
    if as_json:
        print_json({"demos": DEMOS})
        return
    for name, subject in DEMOS.items():
        print(f"{name:{max(map(len, DEMOS))}}  {subject}")
    print("\nTo run one: glauber demo NAME")


def _print_report(facts: dict[str, Any]) -> None:
    print(f"{DEMOS[facts['demo']]}, seed {facts['seed']}")
    rows = (
        (label, _rounded(row["found"]), _rounded(row["expected"]), row["from"])
        for label, row in facts["numbers"].items()
    )
    print_table(("found", "expected", "from"), rows)
    print("figure: {plot}\nsource: {source}".format(**facts))


def _rounded(value: float) -> str:
    return f"{value:.1e}" if 0 < abs(value) < 1e-3 else f"{value:.4f}"
