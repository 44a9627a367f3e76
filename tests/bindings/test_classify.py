import json
import os
from pathlib import Path

import pytest

from tests.image_cases import picture, write_pets

QUICK = "--size", 4, "--repeats", 2, "--seed", 0


@pytest.fixture(autouse=True)
def pets(tmp_path):
    write_pets(tmp_path / "pets")


def test_json_has_the_errors_and_names_what_was_skipped(glauber):
    Path("pets/cat/empty.jpg").touch()
    status, out, err = glauber("classify", "pets", "--json", *QUICK)
    facts = json.loads(out)
    assert (status, facts["n_samples"], facts["classes"]) == (0, 24, ["cat", "dog"])
    assert (facts["skipped"], facts["error"]) == (["pets/cat/empty.jpg"], {"knn": 0, "linear": 0})
    assert "skipped pets/cat/empty.jpg: it is empty" in err


def test_a_fixed_test_set_is_what_the_error_is_measured_on(glauber):
    write_pets(Path("other"), numbers=range(50, 55))
    Path("other/cat/50.png").rename("other/dog/misfiled.png")
    status, out, _ = glauber("classify", "pets", "--test", "other", "--network", *QUICK)
    assert status == 0
    assert "a fixed test set of 10 unseen samples" in out
    assert out.splitlines()[-3].split() == ["24", *["0.100", "±", "0.095"] * 3]


def test_the_best_is_saved_and_labels_new_files(glauber):
    assert glauber("classify", "pets", "--out", "best.npz", *QUICK)[0] == 0
    Path("new").mkdir()
    picture("dog", 99, side=40).save("new/a.jpg")
    picture("cat", 99).save("b.png")
    Path("new/c.jpg").write_text("not a picture")
    status, out, err = glauber("predict", "best.npz", "new", "b.png")
    assert (status, out) == (0, "new/a.jpg\tdog\nb.png\tcat\n")
    assert "skipped new/c.jpg" in err
    facts = json.loads(glauber("predict", "best.npz", "new", "--json")[1])
    assert facts == {"items": ["new/a.jpg"], "labels": ["dog"], "skipped": ["new/c.jpg"]}
    for name in "Thumbs.db", "notes.txt":
        Path(name).touch()
    status, out, err = glauber("predict", "best.npz", "Thumbs.db", "b.png", "notes.txt")
    assert (status, out) == (0, "b.png\tcat\n")
    assert err.endswith("files that are not images: 'notes.txt'\n")


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("[bold]:smile:", "[bold]:smile:"),
        (r"$\b$", r"$\b$"),
        ("\x1b[31m", r"\x1b[31m"),
        (os.fsdecode(b"caf\xe9"), r"caf\udce9"),
    ],
    ids=["rich", "math", "terminal", "bytes"],
)
def test_names_are_shown_as_text(glauber, label, shown):
    Path("pets/dog").rename(Path("pets", label))
    Path("pets", label, "empty.jpg").touch()
    status, out, err = glauber("classify", "pets", "--plot", "curve.svg", "--out", "best", *QUICK)
    assert status == 0
    for text in out, err, Path("curve.svg").read_text(), glauber("predict", "best", "pets")[1]:
        assert shown in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("classify absent", "absent: No such file"),
        ("classify pets --test absent", "absent: No such file"),
        ("classify pets/cat", "the images have no labels"),
        ("classify pets/cat/1.png", "is one image"),
        ("classify empty", "holds no images"),
        ("classify pets --target kind", "are for tables"),
        ("classify pets --test table.csv", "must both be folders"),
        ("classify pets --plot curve.txt", "image type"),
        ("classify pets --plot pets/cat/1.png", "among the images"),
        ("classify table.csv --out table.csv", "would overwrite"),
        ("classify pets --size 99999", "size can be at most"),
        ("predict table.csv pets", "not a classifier"),
        ("predict {formats}/classifier-1-images.npz table.csv", "is not an image"),
        ("predict {formats}/classifier-1-knn.npz pets", "trained on a table"),
        ("predict {formats}/classifier-1-knn.npz table.csv table.csv", "one table"),
        ("predict {formats}/classifier-1-knn.npz table.csv", "lacks columns"),
    ],
)
def test_a_mistake_gets_one_line(glauber, arguments, cause):
    Path("empty").mkdir()
    Path("table.csv").write_text("a,b\n1,2\n")
    formats = Path(__file__).parent.parent / "engine/formats"
    status, out, err = glauber(*(word.format(formats=formats) for word in arguments.split()))
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
