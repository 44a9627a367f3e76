import gzip
import re
import tarfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from glauber.engine.classifying.items import Reader
from glauber.engine.driver import Driver

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3)).round(3)
LABELS = ["a b"] * 30 + ["é[/x]"] * 30
FRAME = pd.DataFrame(X, columns=["u", "v", "w"]).assign(kind=LABELS)
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def run(content, target="kind", test=None, exclude=(), **options):
        paths = []
        for name, each in ("data", content), ("test", test):
            paths.append(None if each is None else tmp_path / name)
            if isinstance(each, pd.DataFrame):
                each = each.to_csv(index=False)
            if callable(each):
                with paths[-1].open("wb") as file:
                    each(file)
            elif each is not None:
                paths[-1].write_bytes(each.encode() if isinstance(each, str) else each)
        with Driver() as driver:
            reader = Reader(driver, run.notices.append, **options)
            return reader.labelled(*paths, 32, target, exclude)[test is not None]

    run.notices = []
    return run


FORMS = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Flowers, 2024\n\n" + CLEAN,
    "no header": FRAME.to_csv(index=False, header=False),
    "gzip": gzip.compress(CLEAN.encode()),
    "index": FRAME.to_csv(),
    "counted rows": FRAME.reset_index(names="n").to_csv(index=False),
    "identifiers": FRAME.assign(patient_id=np.arange(60) * 7 + 100)[["patient_id", *FRAME]],
    "names": FRAME.assign(who=[f"n{row}" for row in range(60)])[["who", *FRAME]],
    "labels first": FRAME[["kind", "u", "v", "w"]],
    "a total": CLEAN + "1,2,3,\n",
    "sheet": lambda file: FRAME.to_excel(file, index=False, startrow=2),
    "arrays": lambda file: np.savez(file, X=X, kind=LABELS),
    "column of labels": lambda file: np.savez(file, X=X, kind=np.array(LABELS)[:, None]),
    "array for each column": lambda file: np.savez(
        file, u=X[:, 0], v=X[:, 1], w=X[:, 2], kind=LABELS
    ),
    "images in an array": lambda file: np.savez(file, X=X.reshape(60, 1, 3), kind=LABELS),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("is_named", [True, False])
def test_every_form_gives_the_same_items(read, form, is_named):
    items = read(FORMS[form], ("-1" if form == "no header" else "kind") if is_named else None)
    assert_array_equal(items.features, X)
    assert items.labels == LABELS
    assert any("was taken as the labels" in notice for notice in read.notices) != is_named


ROWS = np.arange(60)
IDENTIFIERS = {
    "from 1001": ("No", ROWS + 1001),
    "falling": ("No", 60 - ROWS),
    "in no order": ("No", np.r_[RANDOM.permutation(30), 30 + RANDOM.permutation(30)]),
    "a series for each class": ("code", ROWS + 1000 * (ROWS // 30)),
    "with gaps": ("sample", np.cumsum(RANDOM.integers(1, 500, 60))),
    "one missing": ("No", np.where(ROWS == 5, np.nan, ROWS)),
    "one twice": ("No", np.maximum(ROWS, 1)),
    "repeated": ("patient_id", ROWS // 10),
    "repeated words": ("Subject", [f"p{row // 10}" for row in ROWS]),
    "with a letter": ("ID", ["7a", *map(str, ROWS[1:] * 3)]),
}


@pytest.mark.parametrize("form", IDENTIFIERS)
@pytest.mark.parametrize("place", [0, 2])
def test_an_identifier_cannot_give_the_label_away(read, form, place):
    name, values = IDENTIFIERS[form]
    (frame := FRAME.copy()).insert(place, name, values)
    assert_array_equal(read(frame).features, X)
    assert f"column {name!r} was left out" in read.notices[-1]


@pytest.mark.parametrize("seed", range(5))
def test_whole_measurements_are_no_identifiers(read, seed):
    random = np.random.default_rng(seed)
    columns = {
        "age": np.sort(random.integers(18, 80, 60)),
        "glycemic index": random.integers(300, size=60),
        "income": random.integers(10**5, size=60),
        "month": ROWS % 12,
        "has_id": ROWS % 2,
    }
    assert read(FRAME.assign(**columns)).features.shape == (60, 8)
    by_income = FRAME.assign(income=np.sort(columns["income"]), kind=["a", "b"] * 30)
    assert read(by_income).features.shape == (60, 4)


def test_words_become_features_and_another_file_is_matched_by_name(read):
    frame = FRAME[["u", "kind"]].assign(colour=["red", "blue", None] * 20)
    test = pd.DataFrame({"colour": ["blue", "green"], "extra": 1, "kind": "a b", "u": [2, None]})
    assert_array_equal(read(frame).features[:3, 1:], [[0, 1], [1, 0], [0, 0]])
    assert_array_equal(read(frame, test=test).features, [[2, 1, 0], [np.nan, 0, 0]])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["TRUE", "False"], ["true", "false"]),
        (["1.0", "-1"], ["1", "-1"]),
        (["2", "2+"], ["2", "2+"]),
        (["\xe9", "e\u0301"], ["\xe9", "\xe9"]),
    ],
)
def test_labels_keep_their_meaning(read, written, expected):
    assert read(FRAME.assign(kind=written * 30)).labels == expected * 30


def test_rows_that_pass_for_comments_are_not_lost_in_silence(read):
    frame = FRAME.assign(kind=["a", "b", "# 1"] * 20)[["kind", "u", "v", "w"]]
    assert len(read(frame).labels) == 40
    assert re.search(r"20 lines .* as comments.* line 4", read.notices[0])


def test_the_target_is_found_in_a_header_of_numbers(read):
    assert_array_equal(read(CLEAN.replace("u,v,w", "400,410,420")).features, X)


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_a_long_table_of_decimals_with_gaps_is_read_exactly(read, sep, decimal):
    values = np.random.default_rng(1).normal(size=(20_000, 3)) * [1, 1e-9, 1e9]
    values[[5, 19_000], [1, 2]] = np.nan
    frame = pd.DataFrame(values, columns=["u", "v", "w"]).assign(kind=[True, False] * 10_000)
    items = read(frame[["u", "kind", "v", "w"]].to_csv(index=False, sep=sep, decimal=decimal))
    assert_array_equal(items.features, values)
    assert items.labels == ["true", "false"] * 10_000


def test_a_key_picks_the_features_beside_the_labels(read):
    items = read(lambda file: np.savez(file, X=X, other=-X, kind=LABELS), key="other")
    assert_array_equal(items.features, -X)


def test_a_test_archive_has_its_labels_under_the_same_name(read):
    def archive(file):
        np.savez(file, X=X, kind=LABELS)

    assert read(archive, test=archive).labels == LABELS


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CLEAN, {"target": "sort"}, "no column 'sort'; the columns are 'u', 'v', 'w', 'kind'"),
        (gzip.compress(tarfile.TarInfo("pets").tobuf()), {}, "tar archive: unpack it"),
        (CLEAN, {"target": "u"}, "not classes"),
        (FRAME.assign(kind=np.arange(60) % 25 / 10), {}, "not classes"),
        (FRAME.assign(u=[0, 1] * 30), {"target": None}, "say with --target"),
        (CLEAN + "1,2 kg,3,a b\n", {}, "column 'v' has the value '2 kg' on line 62.*--exclude v"),
        (FRAME.assign(v=[f"{n},250" for n in range(1, 61)]), {}, "the value '1,250' on line 2"),
        (CLEAN, {"exclude": ["u", "v", "w"]}, "no column is left"),
        (CLEAN.replace("v", "u", 1), {}, "2 columns are named 'u'"),
        (CLEAN, {"test": FRAME.drop(columns="v")}, "lacks columns .* 'v'"),
        (CLEAN, {"test": FRAME.drop(columns="kind")}, "needs the column of labels"),
        (lambda file: np.savez(file, X=X, kind=FRAME.kind.astype(object)), {}, "holds objects"),
        (lambda file: np.savez(file, X=X, kind=LABELS[1:]), {}, "'kind' has 59 values.* 60 rows"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_what_is_wrong_or_ambiguous_is_named(read, content, options, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, **options)
