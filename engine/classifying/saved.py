"""The file of a saved classifier, as docs/classify.md describes it."""

import os
from typing import Any

import numpy as np

from ..files.archive import Format
from ..files.features import Column
from ..files.read_table import naming
from ..learning.layers import Weights
from .classifier import Classifier
from .items import Coding
from .linear import Layers
from .neighbors import Vote

_FORMAT = Format("classifier", version=1)


def save_classifier(classifier: Classifier, path: str | os.PathLike[str]) -> None:
    coding, rule = classifier._coding, classifier._rule
    header: dict[str, Any] = {"kind": classifier.kind, "classes": classifier.classes}
    if isinstance(coding, int):
        header["size"] = coding
    else:
        header["columns"] = [column._asdict() for column in coding]
    arrays: dict[str, Any] = {"fill": classifier._fill}
    if isinstance(rule, Vote):
        header["k"] = rule.k
        arrays |= {"points": rule.points, "labels": rule.labels, "scale": rule.scale}
    else:
        header["layers"] = len(rule.weights)
        for depth, (coef, intercept) in enumerate(rule.weights):
            arrays |= {f"coef_{depth}": coef, f"intercept_{depth}": intercept}
    _FORMAT.save(path, header, {name: each for name, each in arrays.items() if each is not None})


def read_classifier(path: str | os.PathLike[str]) -> Classifier:
    """Open a file from `Classifier.save` or `glauber classify --out`. No code in it can run."""
    with open(path, "rb") as file, naming(path):
        if file.peek(2)[:2] != b"PK":
            raise ValueError("this is not a classifier saved by Glauber")
        return _FORMAT.load(file, _from_archive)


def _from_archive(header: dict[str, Any], arrays: dict[str, Any]) -> Classifier:
    coding: Coding = header.get("size") or [
        Column(column["name"], column["role"], tuple(column["words"]))
        for column in header["columns"]
    ]
    rule: Vote | Layers
    if header["kind"] == "knn":
        labels = arrays["labels"].astype(np.intp)
        rule = Vote(arrays["points"], labels, header["k"], arrays.get("scale"))
    else:
        depths = range(header["layers"])
        rule = Layers([Weights(arrays[f"coef_{n}"], arrays[f"intercept_{n}"]) for n in depths])
    classifier = Classifier(header["kind"], header["classes"], coding, arrays.get("fill"), rule)
    if not _fits_together(classifier):
        raise ValueError("the saved classifier is damaged: its arrays do not fit together")
    return classifier


def _fits_together(classifier: Classifier) -> bool:
    """The kernels trust the shapes that they are given."""
    coding, rule, classes = classifier._coding, classifier._rule, len(classifier.classes)
    width = 3 * coding**2 if isinstance(coding, int) else sum(column.width for column in coding)
    vectors = classifier._fill, rule.scale if isinstance(rule, Vote) else None
    if any(vector is not None and vector.shape != (width,) for vector in vectors):
        return False
    if isinstance(rule, Vote):
        are_known = bool(np.isin(rule.labels, range(classes)).all())
        return rule.points.shape == (*rule.labels.shape, width) and rule.k > 0 and are_known
    for coef, intercept in rule.weights:
        if intercept.ndim != 1 or coef.shape != (len(intercept), width):
            return False
        width = len(coef)
    return bool(rule.weights) and max(width, 2) == classes
