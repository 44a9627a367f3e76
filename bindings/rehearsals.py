"""Tiny jobs that make each feature compile the kernels that its usual jobs call.

To add a feature to `glauber compile`, write one more function here.
"""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

import glauber as gl

REHEARSALS: dict[str, Callable[[], None]] = {}

REALS = np.float64, np.float32


def rehearsal(function: Callable[[], None]) -> Callable[[], None]:
    REHEARSALS[function.__name__] = function
    return function


def table(rows: int, columns: int, dtype: Any = np.float64) -> NDArray[Any]:
    """Values from 0 to 1 or, for bytes, to 255."""
    values = np.random.default_rng(0).random((rows, columns))
    return np.asarray((values * (255 if dtype is np.uint8 else 1)).astype(dtype))


def _gibbs_jobs() -> Iterator[tuple[gl.BoltzmannMachine, dict[str, Any]]]:
    """One for each kernel, with narrow integers and with wide ones."""
    glass, dense = (
        gl.lattice((32, 32), disorder="gaussian", seed=0),
        gl.sherrington_kirkpatrick(200, seed=0),
    )
    ways = [(glass, 64, "sweep"), (glass, 1, "sweep"), (dense, 1, "sweep"), (glass, 4, "random")]
    for (model, chains, order), beta in itertools.product(ways, (0.3, 1e5)):
        yield model, {"chains": chains, "order": order, "beta": beta, "seed": 0}
    yield gl.sherrington_kirkpatrick(70, seed=0), {"beta": 0.3, "seed": 0}


@rehearsal
def sampling() -> None:
    for model, options in _gibbs_jobs():
        gl.sample(model, 2, warmup=1, keep=("states", "moments"), **options)
        stepper = gl.Stepper(model, **options)
        stepper.update(model.couplings)
        stepper.states = -stepper.states
    lattice = gl.lattice((4, 4))
    for chains, moves in (512, "gibbs"), (64, "cluster"):
        options = {"chains": chains, "moves": moves, "keep": ("states", "moments")}
        gl.sample(lattice, 40, beta=0.2, seed=0, **options)
    driven = gl.BoltzmannMachine(lattice.couplings, input_weights=table(16, 2))
    run = gl.sample(driven, 2, chains=2, inputs=table(2, 2), warmup=1)
    driven.energy(run.final, table(2, 2))
    gl.exact(lattice)
    with tempfile.TemporaryDirectory() as folder:
        gl.sample(lattice, 2, warmup=1, store=Path(folder, "run.zarr"))


@rehearsal
def landscapes() -> None:
    sparse = gl.lattice((32, 32), disorder="gaussian", seed=0)
    for model in sparse, gl.lattice((32, 32)), gl.sherrington_kirkpatrick(30, seed=0):
        gl.temper(model, 2, beta=0.2, betas=[0.1], warmup=1, seed=0)
    for model in sparse, *(gl.sherrington_kirkpatrick(n, seed=0) for n in (30, 100, 400)):
        for reads in 1, 64:
            gl.anneal(model, reads=reads, sweeps=10, seed=0)


@rehearsal
def fitting() -> None:
    data = table(300, 4) < 0.4
    for method in "exact", "pseudolikelihood", "monte-carlo":
        gl.BoltzmannLearner(method=method, random_state=0).fit(data).score(data)
    gl.BoltzmannLearner(hidden=1, random_state=0).fit(data)
    gl.BoltzmannLearner(random_state=0).partial_fit(data)
    gl.log_partition(gl.lattice((8, 8), disorder="gaussian", seed=0), beta=0.05, seed=0)


@rehearsal
def rbm() -> None:
    for data in table(20, 8) < 0.5, *(table(20, 8, real) for real in REALS):
        machine = gl.BernoulliRBM(4, n_iter=1, random_state=0).fit(data)
        machine.partial_fit(data).transform(data), machine.score_samples(data)


@rehearsal
def learning() -> None:
    tables: list[Any] = [table(60, width, real) for width in (4, 20) for real in REALS]
    for x, outputs in itertools.product([*tables, scipy.sparse.csr_array(tables[2])], (1, 3)):
        y, labels = table(60, outputs), np.arange(60) % (outputs + 1)
        gl.DeltaRegressor(random_state=0).fit(x, y).predict(x)
        gl.LinearClassifier(random_state=0).fit(x, labels).predict(x)
    for x, classes in itertools.product(tables[::2], (2, 4)):
        labels = np.arange(60) % classes
        x = x + 4 * (labels[:, None] == np.arange(x.shape[1]))  # separable, so that all end soon
        for kind in gl.Perceptron, gl.MLPClassifier:
            kind(random_state=0).fit(x, labels).predict(x)


@rehearsal
def neighbors() -> None:
    for dtype, width in itertools.product((*REALS, np.uint8), (2, 300)):
        points = table(2000, width, dtype)
        for metric in "euclidean", "cosine":
            model = gl.NearestNeighbors(metric=metric).fit(points)
            model.kneighbors(points[:40]), model.radius_neighbors(points[:2], 1e-3)
        gl.pairwise_distances(points[:40])


@rehearsal
def unsupervised() -> None:
    for dtype, columns in itertools.product((*REALS, np.uint8), (3, 7, 20)):
        X = table(60, columns, dtype)
        for kind in "full", "diag":
            gl.GaussianMixture(2, covariance_type=kind, tol=1e9, random_state=0).fit(X).predict(X)
        gl.BernoulliMixture(2, binarize=0.5, tol=1e9, random_state=0).fit(X).predict(X)
        for outputs in 1, 2:
            gl.HebbianNetwork(outputs, epochs=1, random_state=0).fit(X).transform(X)
        for method in "online", "batch":
            gl.SelfOrganizingMap((2, 2), method=method, epochs=1, random_state=0).fit(X).predict(X)


@rehearsal
def classify() -> None:
    from PIL import Image

    with tempfile.TemporaryDirectory() as name:
        for classes in 2, 3:
            folder = Path(name, f"images{classes}")
            for number, pixels in enumerate(table(60, 192, np.uint8)):
                (own := folder / str(number % classes)).mkdir(parents=True, exist_ok=True)
                Image.fromarray(pixels.reshape(8, 8, 3)).save(own / f"{number}.png")
            gl.classify(folder, seed=0).best.predict(folder)
            for columns in 5, 40:
                arrays = Path(name, "table.npz")
                np.savez(arrays, X=table(60, columns), y=np.arange(60) % classes)
                gl.classify(arrays, target="y", seed=0)


@rehearsal
def backend() -> None:
    from glauber.backend import DeltaRule, Searcher

    for model, options in _gibbs_jobs():
        gl.Stepper(model, **options)._address  # noqa: B018
    for real in REALS:
        for inputs, outputs in itertools.product((4, 20), (1, 3)):
            DeltaRule(inputs, outputs, dtype=real)
        for width in 2, 64:
            Searcher(table(2000, width, real), threads=1)
