"""`glauber classify` and `glauber predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glauber as gl

from ..engine.text import printable
from .options import AsJson, Exclude, Header, Key, Seed, Threads
from .output import check_path, check_plot_path, notify, print_json, print_table, save_figure

_CLASSES_SHOWN = 10


def classify(
    data: Annotated[
        Path | None,
        typer.Argument(
            help="A folder of images, or a table: CSV, TSV, .xlsx or .npz.",
            show_default="the breast-cancer data",
        ),
    ] = None,
    test: Annotated[Path | None, typer.Option(help="A fixed test set, of the same kind.")] = None,
    target: Annotated[
        str | None, typer.Option(help="The table's column of labels, by name or number.")
    ] = None,
    size: Annotated[
        int, typer.Option(min=1, help="Shrink images to this many pixels a side.")
    ] = 32,
    network: Annotated[
        bool, typer.Option("--network", help="Also try the neural network.")
    ] = False,
    repeats: Annotated[int, typer.Option(min=1, help="The number of random splits.")] = 5,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the curves to this file (.png, .svg, .pdf).")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Save the best classifier to this file, for glauber predict."),
    ] = None,
    seed: Seed = None,
    threads: Threads = None,
    as_json: AsJson = False,
    header: Header = None,
    key: Key = None,
    exclude: Exclude = None,
) -> None:
    """Compare classifiers: the error on unseen data against the size of the training set."""
    if out is not None:
        check_path("--out", out, data, test)
    if plot is not None:
        check_plot_path(plot, data, test, out)
    for path in filter(None, (out, plot)):
        _refuse_among_images(path, data, test)
    curve = gl.classify(
        data,
        test=test,
        target=target,
        size=size,
        classifiers=["knn", "linear", *["network"] * network],
        repeats=repeats,
        exclude=exclude or (),
        key=key,
        header=header,
        seed=seed,
        threads=threads,
        notify=notify,
    )
    facts: dict[str, Any] = {
        "data": str(data or curve.name),
        "n_samples": curve.n_samples,
        "classes": curve.classes,
        "skipped": list(curve.skipped),
        "error": curve.error,
        "chance": curve.chance,
        "best": curve.best_kind,
        "sizes": curve.sizes,
        "means": {kind: means.tolist() for kind, means in curve.means.items()},
        "spreads": {kind: spreads.tolist() for kind, spreads in curve.spreads.items()},
        "n_test": curve.n_test,
        "fixed_test": curve.fixed_test,
        "repeats": repeats,
        "duplicates": curve.duplicates,
        "conflicts": curve.conflicts,
        "seed": curve.seed,
    }
    (print_json if as_json else _print_report)(facts)
    if out is not None:
        curve.best.save(out)
        notify(f"saved the {curve.best_kind} classifier to {out}")
    if plot is not None:
        from ..engine.classifying.figure import draw_curve

        save_figure(draw_curve, curve, plot)


def predict(
    classifier: Annotated[Path, typer.Argument(help="A file from glauber classify --out.")],
    data: Annotated[list[Path], typer.Argument(help="Images and folders of them, or one table.")],
    threads: Threads = None,
    as_json: AsJson = False,
    header: Header = None,
    key: Key = None,
) -> None:
    """Label new images or rows with a saved classifier."""
    found = gl.read_classifier(classifier).predict(
        data[0] if len(data) == 1 else data, key=key, header=header, threads=threads, notify=notify
    )
    if as_json:
        print_json({"items": found.items, "labels": found.labels, "skipped": list(found.skipped)})
        return
    for item, label in zip(found.items, found.labels, strict=True):
        print(printable(item), printable(str(label)), sep="\t")


def _refuse_among_images(path: Path, *folders: Path | None) -> None:
    """A figure may lie in the folder, but must not take the place of a photograph."""
    from ..engine.files.folders import read_layout

    for folder in (folder.resolve() for folder in folders if folder and path.exists()):
        if folder in path.resolve().parents:
            listings = filter(None, read_layout(str(folder), []))
            if any(str(path.resolve()) in listing.labels for listing in listings):
                raise ValueError(f"{path} is among the images to classify; write to another file")


def _print_report(facts: dict[str, Any]) -> None:
    classes, means, spreads = facts["classes"], facts["means"], facts["spreads"]
    shown = [*map(str, classes[:_CLASSES_SHOWN]), *["..."] * (len(classes) > _CLASSES_SHOWN)]
    skipped = f"; files skipped: {len(facts['skipped']):,}" if facts["skipped"] else ""
    print(
        printable(
            f"{facts['data']}: {facts['n_samples']:,} samples of {len(classes):,} classes "
            f"({', '.join(shown)}){skipped}"
        )
    )
    print(
        f"error on {'a fixed test set of ' * facts['fixed_test']}{facts['n_test']:,} unseen "
        f"samples, over {facts['repeats']:,} splits, seed {facts['seed']}"
    )
    print_table(
        means,
        (
            (f"{size:,}", *(f"{means[kind][at]:.3f} ± {spreads[kind][at]:.3f}" for kind in means))
            for at, size in enumerate(facts["sizes"])
        ),
        corner="training samples",
    )
    best = facts["best"]
    print(f"best: {best}, at {facts['error'][best]:.3f}; chance is {facts['chance']:.3f}")
