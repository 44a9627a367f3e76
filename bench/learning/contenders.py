"""Each contender's way to do a job. It gives a call, and a way to judge what the call returns."""

import time
import warnings
from functools import partial

import joblib
import numpy as np
from sklearn import linear_model, neural_network
from sklearn.metrics import log_loss
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import glauber as gl
from tests.reference import learning as reference

from .cases import CASES, EPOCHS

CENTERS = np.arange(-10, 11, 2)
SLOW_ROWS = 1000


def glauber(case):
    rule = {"learning_rate": case.rate, "epochs": EPOCHS, "random_state": 0}
    return {
        "delta": partial(gl.DeltaRegressor, shuffle=False, **rule),
        "basis": partial(
            gl.DeltaRegressor, shuffle=False, basis=gl.TuningCurves(CENTERS), **rule | {"epochs": 1}
        ),
        "logistic": partial(gl.LinearClassifier, "sgd", **rule),
        "perceptron": partial(gl.Perceptron, eta0=1.0, max_iter=EPOCHS),
        # On standardised inputs the default penalty is scikit-learn's. On pixels it must be told.
        "lbfgs": partial(
            gl.LinearClassifier, l2=1 / case.count if case.source == "mnist" else "auto"
        ),
        "network": partial(gl.MLPClassifier, random_state=0),
        "stream": partial(gl.DeltaRegressor, case.rate),
        "automatic stream": gl.DeltaRegressor,
        "logistic stream": partial(gl.LinearClassifier, learning_rate=case.rate),
    }[case.job]


def scikit_learn(case):
    rule = {
        "learning_rate": "constant",
        "eta0": case.rate,
        "max_iter": EPOCHS,
        "tol": None,
        "penalty": None,
        "random_state": 0,
    }
    delta = partial(linear_model.SGDRegressor, shuffle=False, **rule)
    logistic = partial(
        linear_model.SGDClassifier, "log_loss", n_jobs=-1 if case.outputs > 1 else None, **rule
    )
    return {
        "delta": delta if case.outputs == 1 else lambda: MultiOutputRegressor(delta(), n_jobs=-1),
        "basis": lambda: make_pipeline(FunctionTransformer(_curves), delta(max_iter=1)),
        "logistic": logistic,
        "perceptron": partial(linear_model.Perceptron, max_iter=EPOCHS, tol=None),
        "lbfgs": partial(linear_model.LogisticRegression, max_iter=1000),
        "network": partial(neural_network.MLPClassifier, random_state=0),
        "stream": delta,
        "automatic stream": delta,
        "logistic stream": logistic,
    }[case.job]


def _curves(points):
    return np.exp(-0.5 * (points - CENTERS) ** 2)


def _fitting(make, case, X, y):
    if "stream" in case.job:
        model = make().partial_fit(
            X[:1], y[:1], **{} if case.is_regression else {"classes": [0, 1]}
        )
        singles = [(X[i : i + 1], y[i : i + 1]) for i in range(case.count)]
        return lambda: [model.partial_fit(*single) for single in singles][-1]
    learnt = slice(len(y) * 7 // 10) if case.job == "network" else slice(None)
    X, y = X[learnt], y[learnt]
    return lambda: make().fit(X, y)


def _quality(case, model, X, y):
    """The penalised loss, the accuracy on unseen rows, or the training score."""
    if case.job == "lbfgs":
        penalty = (model.coef_**2).sum() / (2 * len(y))
        return log_loss(y, model.predict_proba(X)) + penalty
    judged = slice(len(y) * 7 // 10, None) if case.job == "network" else slice(20_000)
    return model.score(X[judged], y[judged])


def _in_python(case, contender, X, y):
    """One epoch over some of the rows."""
    X, y = X[:SLOW_ROWS], y[:SLOW_ROWS]
    if contender == "padasip":
        from padasip.filters import FilterLMS

        return lambda: FilterLMS(case.width, case.rate, "zeros").run(y, X)
    X = X.toarray() if case.source == "sparse" else X.astype(float)
    error = getattr(reference, "squared" if case.job == "delta" else case.job)
    return partial(
        reference.train, X, y if case.is_regression else reference.signs(y), error, case.rate
    )


def prepare(name, contender):
    warnings.simplefilter("ignore")  # five epochs do not converge, and both say so
    case = CASES[name]
    X, y = case.data()
    if contender == "memory":
        call, repeats = X.max, EPOCHS
    elif contender in ("NumPy", "padasip"):
        call, repeats = _in_python(case, contender, X, y), EPOCHS * case.count / SLOW_ROWS
    else:
        make = (scikit_learn if "scikit-learn" in contender else glauber)(case)
        call, repeats = _fitting(make, case, X, y), None
    if contender in ("Glauber", "AVX2"):
        call()  # compiles

    def timed():
        with joblib.parallel_config("threading"):  # the peer's best: its loop frees the GIL
            start = time.perf_counter()
            result = call()
            seconds = time.perf_counter() - start
        return (seconds * repeats, None) if repeats else (seconds, _quality(case, result, X, y))

    return timed
