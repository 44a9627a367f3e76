"""`classify`: the error of each classifier against the size of its training set."""

import os
from collections.abc import Callable, Iterable

from .. import checks
from ..blas import one_blas_thread
from ..driver import Driver
from .classifier import KINDS, Classifier, log_notice
from .curve import LearningCurve
from .experiment import experiment_of
from .items import Data, Reader
from .trials import Trials

_LARGEST_SIDE = 1024


def classify(
    data: Data | None = None,
    *,
    test: Data | None = None,
    target: str | int | None = None,
    size: int = 32,
    classifiers: Iterable[str] = ("knn", "linear"),
    repeats: int = 5,
    exclude: Iterable[str | int] = (),
    key: str | None = None,
    header: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    notify: Callable[[str], object] = log_notice,
) -> LearningCurve:
    """Compare classifiers on unseen items, over repeated stratified splits.

    Args:
        data: A folder of images, a table's file, or a pair (X, y). None is the breast-cancer data.
        test: A fixed test set of the same kind. Without one, each split holds out a fifth.
        target: The table's column or array of labels: a name, or a place from 1.
        size: The side, in pixels, to which images are shrunk.
        classifiers: Any of "knn", "linear" and "network".
        repeats: The number of splits.
        exclude: Columns of the table to leave out.
        key: The array or the sheet, where there are several.
        header: Whether the table's first row holds names. None tells from the content.
        notify: Is told of each skipped file, copy and guess. By default they are logged.
    """
    named = [classifiers] if isinstance(classifiers, str) else classifiers
    kinds = list(dict.fromkeys(checks.choice("classifiers", kind, KINDS) for kind in named))
    if not kinds:
        raise ValueError("classifiers is empty")
    if (size := checks.integer("size", size, 1)) > _LARGEST_SIDE:
        raise ValueError(f"size can be at most {_LARGEST_SIDE:,}, not {size:,}")
    repeats, seed = checks.integer("repeats", repeats, 1, 10_000), checks.seed(seed)
    if not isinstance(data, str | os.PathLike) and target is not None:
        raise ValueError("--target names a column in a file, but no file was given")
    name, data = _named(data)
    excluded = [exclude] if isinstance(exclude, str) else list(map(str, exclude))

    with Driver(threads, progress) as driver, one_blas_thread():
        reader = Reader(driver, notify, key, header)
        items, fixed = reader.labelled(
            data, test, size, None if target is None else str(target), excluded
        )
        experiment = experiment_of(items, fixed, notify)
        trials = Trials(experiment, repeats, seed)
        errors = trials.errors(kinds, driver)

    def train_on_all(kind: str) -> Classifier:
        with Driver(threads) as driver, one_blas_thread():
            return trials.trained_on_all(kind, driver)

    chance, n_test = trials.chance_and_test_size()
    return LearningCurve(
        name=name,
        sizes=trials.sizes,
        errors=errors,
        chance=chance,
        classes=experiment.classes,
        n_samples=len(items.labels) + (len(fixed.labels) if fixed and test is None else 0),
        n_test=n_test,
        fixed_test=fixed is not None,
        skipped=reader.skipped,
        duplicates=experiment.duplicates,
        conflicts=experiment.conflicts,
        seed=seed,
        _train=train_on_all,
    )


def _named(data: Data | None) -> tuple[str, Data]:
    if data is None:
        from sklearn.datasets import load_breast_cancer

        cancer = load_breast_cancer(as_frame=True)
        return "breast cancer", (cancer.data, cancer.target_names[cancer.target])
    if isinstance(data, str | os.PathLike):
        return os.path.basename(os.path.abspath(data)), data
    if not (isinstance(data, tuple) and len(data) == 2):
        raise TypeError(f"data must be a path or a pair (X, y), not {type(data).__name__}")
    return "data", data
