"""The experiment of `glauber classify`, as an expert would write it with Pillow and scikit-learn.

It has the same sizes, splits and tuning, and the same savings: JPEGs decoded at reduced size, one
search for all numbers of neighbours, warm starts and a loose tolerance.
Run as `peer.py DATA SIZES`.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

SIDE, REPEATS, COUNTS = 32, 5, (1, 3, 5, 9, 15, 25, 45)


def read_images(folder):
    paths, rows = sorted(folder.glob("*/*.jpg")), []
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (SIDE, SIDE))
            rows.append(np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.BILINEAR)))
    labels = np.unique([path.parent.name for path in paths], return_inverse=True)[1]
    return np.array(rows, np.float32).reshape(len(rows), -1), labels


def read_table(path):
    import pandas as pd

    table = pd.read_csv(path, header=None).to_numpy(np.float32)
    return table[:, :-1], table[:, -1].astype(int)


def folds(X, y):
    if X.size <= 50_000 and np.bincount(y).min() >= 4:
        return list(StratifiedKFold(4).split(X, y))
    held = max(min(len(y) // 4, 1000), y.max() + 1)
    return [train_test_split(np.arange(len(y)), test_size=held, stratify=y, random_state=0)]


def knn(X, y, X_test, is_table):
    parts, trials = folds(X, y), []
    counts = [k for k in COUNTS if k == 1 or 2 * k <= len(parts[0][0])]
    for scale in [1, StandardScaler().fit(X).scale_.astype(X.dtype)] if is_table else [1]:
        errors, Z = np.zeros(len(counts)), X / scale if is_table else X
        for fit, held in parts:
            search = KNeighborsClassifier(counts[-1], algorithm="brute").fit(Z[fit], y[fit])
            near = y[fit][search.kneighbors(Z[held], return_distance=False)]
            votes = np.eye(y.max() + 1)[near].cumsum(axis=1)
            truth = np.eye(y.max() + 1)[y[held]]
            errors += [np.sum((votes[:, k - 1] / k - truth) ** 2) for k in counts]
        trials.append((errors.min(), counts[errors.argmin()], Z, scale))
    _, k, Z, scale = min(trials, key=lambda trial: trial[0])
    model = KNeighborsClassifier(k, algorithm="brute").fit(Z, y)
    return model.predict(X_test / scale if is_table else X_test)


def linear(X, y, X_test, _):
    scaler = StandardScaler()
    Z, losses = scaler.fit_transform(X), {}
    parts = [
        (LogisticRegression(tol=1e-3, max_iter=200, warm_start=True), Z[a], y[a], Z[b], y[b])
        for a, b in folds(X, y)
    ]

    def loss_at(step):
        if step not in losses:
            losses[step] = 0
            for model, *fit, Z_held, y_held in parts:
                model.set_params(C=4.0**-step).fit(*fit)
                losses[step] += log_loss(y_held, model.predict_proba(Z_held), labels=model.classes_)
        return losses[step]

    best = round(math.log(X.shape[1], 4))
    for way in -1, 1:
        while -3 <= best + way < 12 and loss_at(best) - loss_at(best + way) > 0.002 * len(parts):
            best += way
    model = parts[0][0].set_params(C=4.0**-best, max_iter=20_000).fit(Z, y)
    return model.predict(scaler.transform(X_test))


def main(data, sizes):
    fixed = read_images(data / "test") if (data / "test").is_dir() else None
    read = read_images if data.is_dir() else read_table
    X, y = read(data / "train" if fixed else data)
    errors = {"knn": [], "linear": []}
    for repeat in range(REPEATS):
        pool, (X_test, y_test) = np.arange(len(y)), fixed or (None, None)
        if not fixed:
            pool, held = train_test_split(pool, test_size=0.2, stratify=y, random_state=repeat)
            X_test, y_test = X[held], y[held]
        for size in sizes[:-1] if fixed and repeat else sizes:
            rows = pool
            if size != sizes[-1]:
                rows = train_test_split(
                    pool, train_size=size, stratify=y[pool], random_state=repeat
                )[0]
            for learn in knn, linear:
                error = np.mean(learn(X[rows], y[rows], X_test, not data.is_dir()) != y_test)
                if size == sizes[-1]:
                    errors[learn.__name__].append(error)
    print(json.dumps({"error": {name: np.mean(each) for name, each in errors.items()}}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
