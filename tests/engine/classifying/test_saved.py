import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glauber as gl
from tests.image_cases import write_pets

FORMATS = Path(__file__).parent.parent / "formats"
NEW = "colour,size\nred,1\nblue,9\ngreen,1.5\nblue,\nred,5\n"
NEW_LABELS = ["small", "large", "small", "large", "medium"]


def write_fruit(path):
    random, kinds = np.random.default_rng(0), np.arange(90) % 3
    size = np.where(np.arange(90) % 10 == 9, np.nan, 1 + 4 * kinds + random.normal(0, 0.3, 90))
    colour = np.array(["red", "red", "blue"])[kinds]
    labels = np.array(["small", "medium", "large"])[kinds]
    pd.DataFrame({"size": size, "colour": colour, "label": labels}).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("kind", ["knn", "linear", "network"])
def test_a_saved_classifier_labels_new_rows(tmp_path, kind):
    best = gl.classify(write_fruit(tmp_path / "fruit"), classifiers=kind, repeats=1, seed=0).best
    best.save(tmp_path / "saved")
    (tmp_path / "new").write_text(NEW)
    for classifier in best, gl.read_classifier(tmp_path / "saved"):
        found = classifier.predict(tmp_path / "new")
        assert (classifier.kind, found.labels, found.items[0]) == (kind, NEW_LABELS, "line 2")


@pytest.mark.parametrize("kind", ["knn", "linear", "network"])
def test_format_1_opens(tmp_path, kind):
    (tmp_path / "new").write_text(NEW)
    classifier = gl.read_classifier(FORMATS / f"classifier-1-{kind}.npz")
    assert classifier.predict(tmp_path / "new").labels == NEW_LABELS


def test_format_1_opens_for_images(tmp_path):
    write_pets(tmp_path, numbers=[50, 51])
    found = gl.read_classifier(FORMATS / "classifier-1-images.npz").predict(tmp_path)
    assert found.labels == ["cat", "cat", "dog", "dog"]


@pytest.mark.parametrize(
    ("header", "arrays", "cause"),
    [
        ({"version": 2}, {}, "upgrade Glauber"),
        ({"format": "glauber-model"}, {}, "not a classifier saved by Glauber"),
        ({"classes": ["one"]}, {}, "do not fit together"),
        ({}, {"coef_0": np.zeros((3, 2))}, "do not fit together"),
        ({}, {"fill": np.array([print], object)}, "allow_pickle"),
        ({"layers": 2}, {}, "damaged"),
    ],
)
def test_a_file_that_is_not_whole_is_refused(tmp_path, header, arrays, cause):
    with np.load(FORMATS / "classifier-1-linear.npz") as whole:
        text = json.dumps(json.loads(whole["header"].tobytes()) | header)
        changed = dict(whole) | arrays | {"header": np.frombuffer(text.encode(), np.uint8)}
    np.savez(tmp_path / "saved.npz", **changed)
    with pytest.raises(ValueError, match=cause):
        gl.read_classifier(tmp_path / "saved.npz")
