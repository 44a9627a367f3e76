import shutil
import tarfile
import threading
import time

import numpy as np
import pytest
import scipy.stats
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import glauber as gl
from glauber.engine.classifying import distances, linear, splits, trials
from glauber.engine.driver import Driver
from tests.image_cases import write_pets


def blobs(count, seed=0, gap=2.0, width=4):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(count, width)), np.arange(count) * 2 // count
    X[:, 0] += gap * y
    return X, y


def test_errors_fall_to_the_bayes_error_whatever_the_units():
    (X, y), (X_test, y_test), units = blobs(1000), blobs(4000, 1), [1e-4, 1e3, 1, 50]
    curve = gl.classify((X * units + 7, y), test=(X_test * units + 7, y_test), repeats=2, seed=0)
    bayes = scipy.stats.norm.sf(1)
    assert curve.error["linear"] == pytest.approx(bayes, abs=0.015)
    assert curve.error["knn"] == pytest.approx(bayes, abs=0.025)
    assert all(means[0] > means[-1] for means in curve.means.values())
    assert (curve.chance, curve.sizes[-1], curve.n_test, curve.n_samples) == (0.5, 1000, 4000, 1000)
    assert curve.spreads["linear"][-1] == pytest.approx(np.sqrt(bayes * (1 - bayes) / 4000), 0.05)


def test_the_sanity_check_matches_scikit_learns_errors():
    curve = gl.classify(seed=0)
    assert (curve.n_samples, curve.classes) == (569, ["benign", "malignant"])
    assert curve.error == pytest.approx({"knn": 0.035, "linear": 0.019}, abs=0.015)
    assert curve.chance == pytest.approx(212 / 569, abs=0.01)


def test_the_network_learns_what_no_plane_can():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = np.where(X.prod(axis=1) > 0, "same", "other")
    curve = gl.classify((X, y), classifiers=["linear", "network"], repeats=1, seed=0)
    assert curve.error["network"] < 0.1 < 0.3 < curve.error["linear"]
    assert curve.best.predict(np.array([[0.5, 0.5], [0.5, -0.5]])).labels == ["same", "other"]


@pytest.mark.parametrize("labels", [[False, True], ["1", "2"], [0.5, 1.5], [2, 10]])
def test_labels_come_back_as_they_were_given(labels, tmp_path):
    X, codes = blobs(40, gap=12)
    y = np.array(labels)[codes]
    gl.classify((X, y), classifiers="linear", repeats=1, seed=0).best.save(tmp_path / "saved")
    assert repr(gl.read_classifier(tmp_path / "saved").predict(X).labels) == repr(y.tolist())


def test_columns_without_names_are_not_shifted_by_a_dropped_identifier(tmp_path):
    X, y = blobs(40, gap=12)
    table, path = np.c_[np.arange(40), X, y], tmp_path / "table.csv"
    np.savetxt(path, table, delimiter=",")
    best = gl.classify(path, target=-1, classifiers="linear", repeats=1, seed=0).best
    for columns in table, table[:, :-1], X:
        assert best.predict(columns).labels == y.tolist()
    with pytest.raises(ValueError, match="column 5 may hold the labels"):
        best.predict(table[:, 1:])


def test_folders_from_macos_and_windows_have_the_same_labels(tmp_path):
    write_pets(tmp_path / "train", labels=["cat", "e\u0301lan"])
    write_pets(tmp_path / "test", numbers=[50], labels=["cat", "\xe9lan"])
    assert gl.classify(tmp_path, size=4, repeats=1).classes == ["cat", "\xe9lan"]


def test_copies_of_noise_cannot_be_learnt():
    X, y = blobs(300, gap=0)
    curve = gl.classify((np.tile(X, (4, 1)), np.tile(y, 4)), seed=0, repeats=3)
    assert (curve.duplicates, curve.conflicts) == (900, [])
    assert min(curve.error.values()) > 0.4


def test_test_items_are_taken_out_of_the_training_set():
    (X, y), notices = blobs(200, gap=0), []
    curve = gl.classify((X, y), test=(X[::2], y[::2]), repeats=1, seed=0, notify=notices.append)
    assert curve.sizes[-1] == 100
    assert "also in the test set: 100" in notices[-1]
    with pytest.raises(ValueError, match="every training item is also in the test set"):
        gl.classify((X, y), test=(X, y))


def test_nothing_is_learnt_from_the_test_set(tmp_path):
    (X, y), (X_test, y_test), saved = blobs(120), blobs(50, 1), []
    X[::7, 1] = np.nan
    for kind in "knn", "linear":
        for test in (X_test, y_test), (X_test * [1, 1e4, 1, 1] + 90, 1 - y_test):
            gl.classify((X, y), test=test, classifiers=kind, repeats=1, seed=0).best.save(
                tmp_path / "saved"
            )
            with np.load(tmp_path / "saved") as arrays:
                saved.append({name: array.tobytes() for name, array in arrays.items()})
        assert saved[-1] == saved[-2]


@pytest.mark.parametrize("seed", range(5))
def test_splits_are_stratified_and_part_no_copies(seed):
    random = np.random.default_rng(seed)
    groups = np.concatenate([np.arange(900), random.integers(900, size=100)])
    labels = np.searchsorted([600, 880], groups, "right")
    rows = splits.Rows(np.zeros((1000, 1)), labels, groups)
    order = splits.shuffled(rows, random)
    assert sorted(order) == list(range(1000))
    cut = splits.held_out(groups[order])
    training = rows.take(order[:cut])
    pairs = [(training, rows.take(order[cut:])), *splits.folds(training)]
    assert (len(pairs), abs(cut - 800) < 3) == (5, True)
    for one, other in pairs:
        assert not set(one.groups) & set(other.groups)
        assert_allclose(np.bincount(other.labels), np.bincount(labels) / 5, atol=4)
    assert set(labels[order[:8]]) == {0, 1, 2}


@pytest.mark.parametrize("classes", [2, 3])
def test_a_fit_is_scikit_learns_logistic_regression(classes):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 6)), random.integers(classes, size=300)
    X = (X + np.eye(6)[y]) * [1, 10, 100, 1, 1, 1]
    with Driver() as driver:
        fits = linear._Fits(splits.Rows(X, y, np.arange(300)), classes, driver)
        weights = fits.fit(2, fits.trial(3).weights[0], 0)
    scaler = StandardScaler().fit(X)
    expected = LogisticRegression(C=1 / 16, tol=1e-8).fit(scaler.transform(X), y)
    assert_allclose(weights.coef * scaler.scale_, expected.coef_, atol=2e-3)


def test_seeds_repeat_a_run_on_any_number_of_threads_with_or_without_the_table(
    tmp_path, monkeypatch
):
    write_pets(tmp_path, numbers=range(40), labels=["ant", "bee", "cat"])
    first = gl.classify(tmp_path, size=2, repeats=2, threads=3)
    monkeypatch.setattr(distances, "_MOST_PAIRS", 0)
    again = gl.classify(tmp_path, size=2, repeats=2, threads=1, seed=first.seed)
    for kind, errors in first.errors.items():
        assert_array_equal(errors, again.errors[kind])


def test_the_table_of_distances_breaks_ties_as_a_search_does():
    X = np.random.default_rng(0).choice(np.uint8([0, 255]), (300, 12))
    rows = splits.Rows(X, np.zeros(300, int), *splits.groups_of(X))
    queries, points = rows.take(slice(50)), rows.take(slice(None, 60, -1))
    with Driver() as driver:
        found = distances.Distances(rows, rows, driver).nearest(queries, points, 9, driver)
    squares = ((X[:50, None].astype(int) - points.features) ** 2).sum(axis=2)
    assert_array_equal(found, squares.argsort(kind="stable")[:, :9])


def test_an_image_under_two_labels_is_reported(tmp_path):
    shutil.copy(write_pets(tmp_path) / "cat/3.png", tmp_path / "dog/same.png")
    shutil.copy(tmp_path / "dog/1.png", tmp_path / "dog/again.png")
    curve = gl.classify(tmp_path, size=4, repeats=1, notify=(notices := []).append)
    copies = {str(tmp_path / "cat/3.png"): "cat", str(tmp_path / "dog/same.png"): "dog"}
    assert (curve.duplicates, curve.conflicts, curve.n_samples) == (2, [copies], 26)
    assert all(name in notices[-1] for name in copies)


def test_the_figure_shows_the_curves_and_chance_and_a_bar_shows_the_reading(tmp_path, capsys):
    curve = gl.classify(write_pets(tmp_path), size=1, repeats=2, seed=0, progress=True)
    (axes,) = (figure := curve.plot()).axes
    pyplot.close(figure)
    drawn = [list(line.get_ydata()) for line in axes.lines]
    assert drawn == [*map(list, curve.means.values()), [curve.chance] * 2]
    assert len(axes.collections) == 2
    assert "reading" in capsys.readouterr().err


def test_a_rare_class_and_a_constant_column_do_no_harm():
    X, y = blobs(40, gap=12)
    X[:, 2], y[0] = 0.1, 2
    curve = gl.classify((X, y), seed=0, repeats=2, notify=(notices := []).append)
    assert curve.error == gl.classify((X[:, [0, 1, 3]], y), seed=0, repeats=2).error
    assert curve.error["linear"] == 0
    assert "too few different items to train and test: '2'" in notices[-1]


def test_an_interrupt_stops_the_other_trials(monkeypatch):
    steps = []

    def train(kind, rows, classes, coding, seed, driver):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        for step in range(3000):
            steps.append(step)
            time.sleep(0.01)
            driver.advance(0)

    monkeypatch.setattr(trials, "train", train)
    with pytest.raises(KeyboardInterrupt):
        gl.classify(blobs(50), threads=2)
    assert len(steps) < 1000


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ((np.ones((9, 2)), [0, 1] * 4 + [0]), {}, "at least 6 different items"),
        ((blobs(20)[0], [3] * 20), {}, "every item has the label '3'"),
        ((blobs(20)[0], np.linspace(0, 1, 20)), {}, "not classes"),
        ((blobs(20)[0], [0, 1]), {}, "y has the shape"),
        (blobs(20), {"test": (blobs(4, 1)[0], [0, 1, 7, 1])}, "has the labels '7'"),
        (blobs(20), {"test": blobs(4, 1, width=3)}, "it has 3 columns"),
        (blobs(20), {"size": 1025}, "size can be at most 1,024, not 1,025"),
        (blobs(20), {"classifiers": ["tree"]}, "must be 'knn', 'linear' or 'network'"),
        ((np.full((20, 2), np.inf), blobs(20)[1]), {}, "'inf' in row 1"),
    ],
)
def test_a_mistake_is_named(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        gl.classify(data, **options)


@pytest.mark.long
def test_public_data(data, tmp_path):
    for archive in (data / "images").iterdir():
        with tarfile.open(archive) as files:
            files.extractall(tmp_path, filter="data")
    for seed in range(3):
        cifar = gl.classify(tmp_path / "cifar10_cat_dog", repeats=1, seed=seed)
        assert 0.35 < cifar.error["knn"] <= 0.415
        assert 0.35 < cifar.error["linear"] <= 0.405
    pets = gl.classify(tmp_path / "petimages_180", repeats=1)
    assert (pets.n_samples, pets.duplicates, len(pets.conflicts)) == (402, 2, 1)
    digits = gl.classify(data / "vectors/mnist_5k.csv.gz", repeats=1, seed=0)
    assert digits.error["knn"] < 0.08
    assert digits.error["linear"] < 0.12
